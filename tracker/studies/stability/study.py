"""The stability study, from its inputs to its files."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracker import measures
from tracker.btsm.model import BOX_MODES
from tracker.btsm.prior import ShapePrior
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.encoder import open_encoder
from tracker.io.landmark_tables import read_series
from tracker.io.staging import staged
from tracker.jobs.recipe import Recipe
from tracker.progress import Progress
from tracker.studies.report import Report, Section, report_files
from tracker.studies.stability import comparison, failures, sections, stiffness
from tracker.studies.stability.claims import judge
from tracker.studies.stability.footage import Conditions, make_footage
from tracker.studies.stability.inputs import check_series, read_truth
from tracker.studies.stability.runs import Variant, run_variant
from tracker.studies.stability.sampling import sample_clip
from tracker.studies.stability.scores import Scores, Yardstick, figure, pooled, score_variant
from tracker.studies.stability.units import SEARCH, SPAN
from tracker.studies.stability.variants import DEFAULT, Variants, colours_of

Input = tuple[Path, Path | None]  # and its true points
FRAMES, VIDEO = "frames.csv", "side_by_side.mp4"
PER_FRAME = ("held", "flicker", "reversal_gap", "movement", "acceleration", "nme", *list(SEARCH)[:5])
LATER_COLUMNS = ("unconverged_percent", "pose_flicker", "pupil_flicker", "expression_flicker")
USUAL_FPS, FASTEST_FPS = 30.0, 1e6
LISTED = 8  # stretches of frames that the page names


class Plan(NamedTuple):
    recipe: Recipe
    conditions: Conditions
    face: int | None
    frames: int
    iterations: int
    learned: bool
    only: Sequence[str]
    trackers: Sequence[str]
    video: bool


class Studied(NamedTuple):
    """What is kept of a clip once its pictures are dropped."""

    about: dict[str, Any]
    numbers: Array
    scored: dict[str, Scores]
    curves: dict[str, dict[float, Scores]]
    true_expressions: bool
    circumstances: dict[str, Array]
    worst: dict[tuple[str, str], failures.Worst]
    picture: Array


def files(folder: Path, video: bool) -> list[Path]:
    return [*report_files(folder), folder / FRAMES, *[folder / VIDEO] * video]


def _write_frames(folder: Path, clips: Sequence[tuple[Array, Mapping[str, Scores]]], prior: ShapePrior | None) -> None:
    """Inputs are numbered rather than named: a spreadsheet would run a file's name that starts with =."""
    with staged(folder / FRAMES) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["input", "variant", "frame", *PER_FRAME, *(f"b_{k}" for k in range(BOX_MODES)), *LATER_COLUMNS])
        for number, (frames, scored) in enumerate(clips, 1):
            for variant, scores in scored.items():
                blank = np.full((len(frames), BOX_MODES), np.nan)
                first, later = (
                    np.transpose([figure(name, scores.series.get(name, blank), 1) for name in names])
                    for names in (PER_FRAME, LATER_COLUMNS)
                )
                rows = np.c_[first, sections.modes_of(prior, scores.landmarks) if prior else blank, later]
                shown = np.isfinite(scores.series["held"][:, 0])
                for frame, row in zip(frames[shown], rows[shown]):
                    table.writerow([number, variant, frame, *("" if np.isnan(each) else f"{each:.4g}" for each in row)])


def _study_clip(
    source: Input, prefix: str, plan: Plan, variants: Variants, chosen: Mapping[str, Variant], progress: Progress
) -> tuple[Studied, comparison.Comparison]:
    """`prefix` tells its frames from those of other clips."""
    (video, labels), tracker = source, plan.recipe.tracker()
    sample = sample_clip(video, tracker, plan.face, plan.recipe.span, plan.frames, progress)
    footage = make_footage(sample, tracker.head_model, plan.conditions)
    best, numbers, shown = run_variant(chosen[DEFAULT], footage.plain), footage.numbers, footage.plain.shown
    check_series(video, best.landmarks, numbers)
    truth = read_truth(labels, sample.face, numbers, best.landmarks)
    against = Yardstick(footage.fps, measures.eye_span(best.landmarks), truth, best.landmarks, best.expressions)

    scored = {}
    for name, variant in progress(chosen.items(), "Variants"):
        run = best if name == DEFAULT else run_variant(variant, footage.plain, whole=True)
        if np.isnan(run.landmarks).all():
            raise DataError(f"{video}: {name} never has landmarks, in pixels, on the face that is studied")
        scored[name] = score_variant(variant, run, footage, against)
    curves = {
        name: {setting: stiffness.score_setting(variant, footage, against) for setting, variant in sweep.items()}
        for name, sweep in progress(stiffness.sweeps(variants, chosen).items(), "Stiffness")
    }

    landmarks = {name: scores.landmarks for name, scores in scored.items()}
    views = comparison.Comparison(footage.plain, landmarks, colours_of(chosen), variants.model.markup)
    edges = np.flatnonzero(np.diff(np.r_[False, shown, False])).reshape(-1, 2) - (0, 1)
    about = {"file": video.name, "face": sample.face, "first_frame": numbers[0], "frames": shown.sum()}
    return Studied(
        about | {"frames_in_view": sample.in_view, "stretches": numbers[edges].tolist()},
        numbers,
        scored,
        curves,
        stiffness.true_expressions(against) is not None,
        failures.circumstances(footage, against),
        failures.worst_frames(scored, views, [f"{prefix}frame {number}" for number in numbers]),
        views.side_by_side(list(views.views)[len(views.views) // 2]),
    ), views


def _inputs_section(clips: Sequence[Studied]) -> Section:
    rows = [["", "file", "face", "frames", "stretches", *(f"{name}\n{SPAN}" for name in clips[0].scored)]]
    for number, (about, _, scored, *_) in enumerate(clips, 1):
        named = [f"{first}–{last}" for first, last in about["stretches"]]
        stretches = ", ".join(named[:LISTED]) + f" and {len(named) - LISTED} more" * (len(named) > LISTED)
        flickers = [figure("flicker", scores.series["flicker"]) for scores in scored.values()]
        used = f"{about['frames']} of {about['frames_in_view']}"
        rows.append([str(number), about["file"], about["face"], used, stretches, *flickers])
    return Section("Inputs", "The frames that were studied, and each variant's flicker on them.", table=rows)


def _lead(clips: Sequence[Studied], plan: Plan) -> list[str]:
    used, in_view = (sum(clip.about[key] for clip in clips) for key in ("frames", "frames_in_view"))
    (start, end), (noise, sway, seed) = plan.recipe.span, plan.conditions
    part = f" from {start:g} s {'on' if end is None else f'to {end:g} s'}" if start or end else ""
    frames = f"all {used}" if used == in_view else f"{used} of the {in_view}"
    return [
        f"The verdicts hold for {'this clip' if len(clips) == 1 else 'these clips'}: {frames} frames{part} "
        f"that show the face. Replays have noise of {noise:g} grey levels and a sway of {sway:g} pixels (seed {seed})."
    ]


def of_videos(inputs: Sequence[Input], plan: Plan, folder: Path, progress: Progress) -> Report:
    variants, clips = Variants(plan.recipe, plan.iterations), list[Studied]()
    chosen = variants.chosen(plan.learned, plan.only, plan.trackers)
    with ExitStack() as stack:
        encoder, clock = None, 0.0
        for number, source in enumerate(inputs, 1):
            clip, views = _study_clip(source, f"clip {number}, " * (len(inputs) > 1), plan, variants, chosen, progress)
            clips.append(clip)
            if plan.video:
                encoder = encoder or stack.enter_context(
                    open_encoder(stack.enter_context(staged(folder / VIDEO)), comparison.RATE, comparison.TIME_BASE)
                )
                clock = views.add_to(encoder, clock)
            del views  # and with it the pictures
    _write_frames(folder, [(clip.numbers, clip.scored) for clip in clips], variants.model.prior)

    scored, colours = {name: [clip.scored[name] for clip in clips] for name in chosen}, colours_of(chosen)
    curves = {
        name: {setting: [clip.curves[name][setting] for clip in clips] for setting in curve}
        for name, curve in clips[0].curves.items()
    }
    figures, (verdicts, differences) = {name: pooled(each) for name, each in scored.items()}, judge(scored)
    breakdown = failures.breakdown(scored, [clip.circumstances for clip in clips])
    results = {
        "variants": figures,
        "differences": differences,
        "inputs": [
            clip.about | {"variants": {name: scores.figures() for name, scores in clip.scored.items()}}
            for clip in clips
        ],
        "conditions": plan.conditions._asdict() | {"iterations": plan.iterations},
        "stiffness": stiffness.curve_figures(curves),
        "breakdown": breakdown,
    }
    about = (
        "All variants saw the same frames. Those with asm or btsm in their names start from the same detections, on "
        "every frame (cold) or only when they have lost the head (warm), and use the published profile search unless "
        "they are named learned. The default is the whole tracker."
    )
    return Report(
        f"Stability on {inputs[0][0].name if len(inputs) == 1 else f'{len(inputs)} clips'}",
        results,
        verdicts + stiffness.judge_stiffness(curves),
        _lead(clips, plan),
        [
            Section("Side by side", about, picture=clips[0].picture, video=VIDEO * plan.video),
            *sections.table_sections(figures),
            stiffness.stiffness_section(curves, colours, [clip.true_expressions for clip in clips]),
            *failures.breakdown_sections(breakdown),
            failures.worst_section([clip.worst for clip in clips], colours),
            *sections.detail_sections(scored, figures, colours),
            sections.search_section(scored, figures, colours, variants.model),
            _inputs_section(clips),
        ],
        colours,
    )


def of_tables(inputs: Sequence[Input], face: int | None, folder: Path) -> Report:
    """Other trackers' output, one row of the report for each file."""
    scored, clips = dict[str, list[Scores]](), list[tuple[Array, dict[str, Scores]]]()
    for number, (path, labels) in enumerate(inputs, 1):
        first, landmarks, fps = read_series(path, face)
        check_series(path, landmarks, numbers := first + np.arange(len(landmarks)))
        if clips and landmarks.shape[1] != next(iter(scored.values()))[0].landmarks.shape[1]:
            raise DataError(f"{path}: not the same number of points as {inputs[0][0]}")
        fps, truth = fps if fps and fps < FASTEST_FPS else USUAL_FPS, read_truth(labels, face, numbers, landmarks)
        scores = Scores.of_landmarks(landmarks, Yardstick(fps, measures.eye_span(landmarks), truth, landmarks))
        scored[f"{path.stem} ({number})" if path.stem in scored else path.stem] = [scores]
        clips.append((numbers, {"landmarks": scores}))
    _write_frames(folder, clips, None)
    figures, colours = {name: pooled(each) for name, each in scored.items()}, colours_of(scored)
    lead = [
        f"{name}: landmarks on {measures.held(scored[name][0].landmarks):.1f} % of frames; "
        f"movement {each['movement']:.3f} and acceleration {each['acceleration']:.3f} % of the eye span."
        for name, each in figures.items()
    ]
    parts = [*sections.table_sections(figures), *sections.detail_sections(scored, figures, colours)]
    return Report(f"Stability of {', '.join(scored)}", {"variants": figures}, [], lead, parts, colours)
