"""Section 5 of Weber et al.: head or no head, by models of one view, of a segment and of the whole quadrant."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.constellation.templates import HEAD_HEIGHT, TemplateView
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.progress import Progress
from tracker.studies.intervals import DRAWS, Interval
from tracker.studies.papers import blending
from tracker.studies.papers import constellation_plots as plots
from tracker.studies.papers.blending import Cutout, Picture
from tracker.studies.report import Report, Section, Verdict
from tracker.training.heads.unlabelled import TRIALS, Choice, PartSelection
from tracker.training.roc import equal_error

SINGLE = {"0°": (0, 0), "45°": (45, 45), "90°": (90, 90)}
SEGMENTS = {"0-30°": (0, 30), "30-60°": (30, 60), "60-90°": (60, 90)}
QUADRANT, COMBINED = "0-90°", "segments combined"
MODELS = SINGLE | SEGMENTS | {QUADRANT: (0, 90)}
VIEWS = range(0, 91, 15)
COVERS = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
PAPER_CORRECT = 90


class Effort(NamedTuple):
    every: int  # head of each view
    photos: int  # the most for training, and for validation
    trials: int


class Bench:
    """The test pictures: people and scenes that no model has seen."""

    def __init__(self, data: Path, every: int, rng: np.random.Generator, progress: Progress) -> None:
        # Heads are set on other scenes than those that stand for "no head".
        scenes = blending.load_backdrops(data / "backgrounds" / "test", 200, rng)
        self.empty, self.backdrops = scenes, [scene[:, ::-1].copy() for scene in scenes]
        self.pictures = blending.in_clutter(blending.load_cutouts(data, "test", every, progress), self.backdrops, rng)
        self.yaws = np.array([picture.head.yaw for picture in self.pictures])
        self.people = np.array([picture.head.person for picture in self.pictures])

    def within(self, span: tuple[int, int]) -> Array:
        return np.flatnonzero((span[0] <= self.yaws) & (self.yaws <= span[1]))

    def scores(self, view: TemplateView) -> tuple[Array, Array]:
        return _ratios(view, [picture.image for picture in self.pictures]), _ratios(view, self.empty)

    def correct(self, tests: Sequence[tuple[tuple[Array, Array], tuple[int, int]]]) -> Array:
        """The mean % correct of (scores, span) pairs; then that of each fixed draw of people and scenes."""
        rng, people, figures = np.random.default_rng(0), np.unique(self.people), []
        for draw in range(DRAWS // 2 + 1):
            uses, scenes = np.ones(len(people), int), np.arange(len(self.empty))
            if draw:
                uses, scenes = rng.multinomial(len(people), uses / len(people)), rng.choice(scenes, len(scenes))
            repeats = uses[np.searchsorted(people, self.people)]
            chosen = [
                (heads[rows].repeat(repeats[rows]), empty[scenes])
                for (heads, empty), span in tests
                for rows in [self.within(span)]
            ]
            figures.append(np.mean([100 - 100 * equal_error(*pair)[0] if len(pair[0]) else np.nan for pair in chosen]))
        return np.array(figures)


def _ratios(view: TemplateView, images: Sequence[Array]) -> Array:
    return view.locate(view.candidates(images))[0]


def _interval(figures: Array) -> Interval:
    return Interval.around(figures[0], figures[1:])


def _selection(
    heads: list[Cutout], scenes: list[Array], span: tuple[int, int], most: int, rng: np.random.Generator
) -> PartSelection:
    """Every third person is kept for validation."""
    validating = set(sorted({head.person for head in heads})[::3])
    inside = [heads[index] for index in rng.permutation(len(heads)) if span[0] <= heads[index].yaw <= span[1]]
    training, validation = (
        [head for head in inside if (head.person in validating) == kept][:most] for kept in (False, True)
    )
    if min(len(training), len(validation)) < 4:
        raise DataError(f"too few training heads that are turned by {span[0]} to {span[1]} degrees")
    blended: list[Picture] = blending.in_clutter((validation * 2)[:most], scenes[1::2], rng)
    return PartSelection(
        blending.on_black_and_white(training, rng), [each.image for each in blended], scenes[::2][:most], rng
    )


def reproduce(data: Path, quick: bool, seed: int, progress: Progress) -> Report:
    rng, effort = np.random.default_rng(seed), Effort(3, 60, 30) if quick else Effort(1, 250, TRIALS)
    heads = blending.load_cutouts(data, "train", effort.every, progress)
    scenes, bench = (
        blending.load_backdrops(data / "backgrounds" / "train", 2 * effort.photos, rng),
        Bench(data, effort.every, rng, progress),
    )
    views, choices, codebooks = dict[str, TemplateView](), dict[str, Choice](), {}
    larger: dict[int, dict[str, TemplateView]] = {4: {}, 5: {}}
    for name, span in progress(MODELS.items(), "Models"):
        selection = _selection(heads, scenes, span, effort.photos, rng)
        choice = choices[name] = selection.select(3, effort.trials, progress)
        views[name], codebooks[name] = selection.view(choice), selection.codebook
        for parts in larger if name in SEGMENTS else ():
            choice = selection.select(parts, effort.trials // 3, progress, choice.parts)
            larger[parts][name] = selection.view(choice)

    scores = {name: bench.scores(view) for name, view in views.items()}
    # "A head in any of the views" is a mixture, whose ratio is the mean of theirs.
    both = np.logaddexp.reduce([np.concatenate(scores[name]) for name in SEGMENTS]) - np.log(len(SEGMENTS))
    scores[COMBINED], spans = (both[: len(bench.pictures)], both[len(bench.pictures) :]), MODELS | {COMBINED: (0, 90)}
    draws = {name: bench.correct([(scores[name], span)]) for name, span in spans.items()}
    by_parts = {3: np.mean([draws[name] for name in SEGMENTS], 0)}
    by_parts |= {
        parts: bench.correct([(bench.scores(each[name]), SEGMENTS[name]) for name in SEGMENTS])
        for parts, each in larger.items()
    }
    segments = _interval(by_parts[3])
    over_quadrant = _interval(by_parts[3] - bench.correct([(scores[QUADRANT], span) for span in SEGMENTS.values()]))
    over_single = _interval(
        bench.correct([(scores[name], span) for name, span in zip(SEGMENTS, SINGLE.values())])
        - np.mean([draws[name] for name in SINGLE], 0)
    )

    # Only Pointing'04 has every view, so the tuning curves use it alone.
    every_view = np.char.startswith(bench.people, blending.SETS[0])
    tuning = {
        name: [100 - 100 * equal_error(found[every_view & (bench.yaws == yaw)], empty)[0] for yaw in VIEWS]
        for name, (found, empty) in scores.items()
    }
    occlusion, located = np.zeros(len(COVERS)), []
    for name, span in SEGMENTS.items():
        pictures = [bench.pictures[index] for index in bench.within(span)]
        centres = views[name].locate(views[name].candidates([each.image for each in pictures]))[2]
        located += [abs(centre - each.centre) < HEAD_HEIGHT / 3 for centre, each in zip(centres, pictures)]
        for index, share in enumerate(COVERS):
            hidden = [blending.covered(each, share, bench.backdrops, rng) for each in pictures]
            occlusion[index] += 100 * equal_error(_ratios(views[name], hidden), scores[name][1])[0] / len(SEGMENTS)

    correct = {name: _interval(figures) for name, figures in draws.items()}
    errors = {parts: _interval(100 - figures) for parts, figures in by_parts.items()}
    results = {
        "segment_models_correct_percent": segments.value,
        "segment_models_correct_interval": segments[1:],
        "segment_models_located_percent": 100 * np.mean(located),
        "segments_minus_quadrant": over_quadrant._asdict(),
        "segments_minus_single_views": over_single._asdict(),
        "correct_percent": {name: interval._asdict() for name, interval in correct.items()},
        "tuning_curves": {"yaw": list(VIEWS), **tuning},
        "error_percent_by_cover": dict(zip(map(str, COVERS), occlusion)),
        "error_percent_by_parts": {str(parts): interval._asdict() for parts, interval in errors.items()},
        "codebook_sizes": {name: len(codebook) for name, codebook in codebooks.items()},
        "test": {"heads": len(bench.pictures), "people": len(set(bench.people)), "scenes": len(bench.empty)},
    }
    verdicts = [
        Verdict(
            f"Models of 30-degree segments are over {PAPER_CORRECT} % correct",
            segments.exceeds(PAPER_CORRECT),
            f"{segments} % at equal error rates.",
        ),
        Verdict("They beat one model of the whole quadrant", over_quadrant.exceeds(0), f"By {over_quadrant} points."),
        Verdict("They beat models of one view, even on that view", over_single.exceeds(0), f"By {over_single} points."),
    ]
    lead = (
        f"Tested on {len(bench.pictures)} heads of {len(set(bench.people))} unseen people "
        f"and {len(bench.empty)} empty scenes. "
        f"Intervals come from drawing people and scenes afresh. "
        f"The best hypothesis lies on the face in {100 * np.mean(located):.0f} % of the segments' pictures."
    )
    rows = [
        [name, str(correct[name]), 100 - 100 * choices[name].error if name in choices else np.nan] for name in spans
    ]
    own = {name: (scores[name][0][bench.within(span)], scores[name][1]) for name, span in spans.items()}
    examples = [
        (views[name], choices[name].threshold, [bench.pictures[i].image for i in bench.within(span)], bench.empty)
        for name, span in SINGLE.items()
    ]
    sections = [
        Section(
            "Each model on its own views",
            "% correct at equal error rates.",
            plots.roc_plot(own),
            [["model", "test", "validation"], *rows],
        ),
        Section(
            "Codebooks (Figure 3)",
            "The patterns of two views, with the chosen parts framed.",
            plots.codebook_plot({name: (codebooks[name], choices[name].parts) for name in list(SINGLE)[:2]}),
        ),
        Section(
            "Tuning curves (Figure 5)",
            "On Pointing'04 alone, which has every view.",
            plots.tuning_plot(VIEWS, tuning, list(SINGLE)),
        ),
        Section(
            "Examples (Figure 6)",
            "Rows are the models of 0°, 45° and 90°. "
            "Large marks are the best hypothesis; small ones are other candidates.",
            plots.examples_plot(examples),
        ),
        Section(
            "Cover, and the number of parts",
            "The segment models' mean error at equal rates.",
            plots.robustness_plot(COVERS, occlusion, errors),
        ),
    ]
    return Report("Constellation model (Weber, Einhäuser, Welling, Perona 2000)", results, verdicts, [lead], sections)
