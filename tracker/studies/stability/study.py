"""The stability study, from its inputs to its files."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker import measures
from tracker.errors import DataError
from tracker.io.encoder import open_encoder
from tracker.io.landmark_tables import read_series
from tracker.io.staging import staged
from tracker.jobs.offline import Recipe
from tracker.progress import Progress
from tracker.studies.report import Report, Section, report_files
from tracker.studies.stability import comparison, sections
from tracker.studies.stability.claims import judge
from tracker.studies.stability.footage import load_footage
from tracker.studies.stability.inputs import check_series, read_truth
from tracker.studies.stability.scores import Scores, figure, pooled, score_variant
from tracker.studies.stability.variants import run_variant, variants

Input = tuple[Path, Path | None]  # and its true points
FRAMES, VIDEO = "frames.csv", "side_by_side.mp4"
PER_FRAME = ("held", "flicker", "reversal_gap", "movement", "acceleration", "nme", *sections.SEARCH)
USUAL_FPS, FASTEST_FPS = 30.0, 1e6


class Plan(NamedTuple):
    recipe: Recipe
    face: int | None
    learned: bool
    frames: int
    video: bool


def files(folder: Path, video: bool) -> list[Path]:
    return [*report_files(folder), folder / FRAMES, *[folder / VIDEO] * video]


def _write_frames(folder: Path, clips: Sequence[tuple[int, Mapping[str, Scores]]]) -> None:
    """Inputs are numbered rather than named: a spreadsheet would run a file's name that starts with =."""
    with staged(folder / FRAMES) as partial, partial.open("w", encoding="ascii", newline="") as file:
        table = csv.writer(file)
        table.writerow(["input", "variant", "frame", *PER_FRAME, "b_0", "b_1", "b_2", "b_3", "b_4"])
        for number, (first, scored) in enumerate(clips, 1):
            for variant, scores in scored.items():
                blank = np.full((len(scores.landmarks), 5), np.nan)
                columns = [figure(name, scores.series.get(name, blank), 1) for name in PER_FRAME]
                for frame, row in enumerate(np.c_[np.array(columns).T, scores.run.b if scores.run else blank], first):
                    table.writerow(
                        [number, variant, frame, *("" if np.isnan(value) else f"{value:.4g}" for value in row)]
                    )


def of_videos(inputs: Sequence[Input], plan: Plan, folder: Path, progress: Progress) -> Report:
    model, chosen, clips, about = plan.recipe.tracker().shape_model, variants(plan.learned), [], []
    with ExitStack() as stack:
        encoder, clock = None, 0.0
        for video, labels in inputs:
            footage = load_footage(video, plan.recipe.tracker(), plan.face, plan.frames, progress)
            reference = run_variant(model, chosen["default"], footage.plain).landmarks
            check_series(video, reference, footage.first)
            span, truth = measures.eye_span(reference), read_truth(labels, footage.face, footage.first, reference)
            scored = {
                name: score_variant(model, each, footage, span, truth)
                for name, each in progress(chosen.items(), "Variants")
            }
            clips.append((footage.first, scored))
            about.append(
                {"file": video.name, "face": footage.face, "first_frame": footage.first, "frames": len(reference)}
            )
            if plan.video:
                encoder = encoder or stack.enter_context(
                    open_encoder(stack.enter_context(staged(folder / VIDEO)), comparison.RATE, comparison.TIME_BASE)
                )
                landmarks = {name: scores.landmarks for name, scores in scored.items()}
                clock = comparison.add_comparison(encoder, footage.plain, landmarks, model.markup.links, clock)
    _write_frames(folder, clips)

    by_variant = {name: [scored[name] for _, scored in clips] for name in chosen}
    figures, (verdicts, differences) = {name: pooled(each) for name, each in by_variant.items()}, judge(by_variant)
    each_clip = [
        row | {"variants": {name: scores.figures() for name, scores in scored.items()}}
        for row, (_, scored) in zip(about, clips)
    ]
    rows = [
        [*row.values(), *(scores.figures()["flicker"] for scores in scored.values())]
        for row, (_, scored) in zip(about, clips)
    ]
    subject = "this clip" if len(inputs) == 1 else "these clips"
    lead = (
        f"The verdicts hold for {subject}. All variants ran on the same frames and detections; "
        "those whose names begin with asm or btsm use the published profile search."
    )
    return Report(
        f"Stability on {inputs[0][0].name if len(inputs) == 1 else f'{len(inputs)} clips'}",
        {"variants": figures, "differences": differences, "inputs": each_clip},
        verdicts,
        [lead],
        [
            *sections.steadiness_sections(by_variant, figures),
            *sections.search_sections(by_variant, figures, model),
            Section(
                "Inputs",
                "The frames that were studied, and each variant's flicker on them.",
                table=[["file", "face", "from frame", "frames", *chosen], *rows],
            ),
        ],
    )


def of_tables(inputs: Sequence[Input], face: int | None, folder: Path) -> Report:
    """Other trackers' output, one row of the report for each file."""
    scored, clips = dict[str, list[Scores]](), list[tuple[int, dict[str, Scores]]]()
    for number, (path, labels) in enumerate(inputs, 1):
        first, landmarks, fps = read_series(path, face)
        check_series(path, landmarks, first)
        if clips and landmarks.shape[1] != next(iter(scored.values()))[0].landmarks.shape[1]:
            raise DataError(f"{path}: not the same number of points as {inputs[0][0]}")
        scores = Scores.of_landmarks(
            landmarks,
            fps if fps and fps < FASTEST_FPS else USUAL_FPS,
            measures.eye_span(landmarks),
            read_truth(labels, face, first, landmarks),
        )
        scored[f"{path.stem} ({number})" if path.stem in scored else path.stem] = [scores]
        clips.append((first, {"landmarks": scores}))
    _write_frames(folder, clips)
    figures = {name: pooled(each) for name, each in scored.items()}
    lead = [
        f"{name}: landmarks on {each['held']:.1f} % of frames; "
        f"movement {each['movement']:.3f} and acceleration {each['acceleration']:.3f} % of the eye span."
        for name, each in figures.items()
    ]
    return Report(
        f"Stability of {', '.join(scored)}",
        {"variants": figures},
        lead=lead,
        sections=sections.steadiness_sections(scored, figures),
    )
