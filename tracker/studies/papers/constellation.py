"""Section 5 of Weber et al.: head or no head, by models of one view, of a segment and of the whole quadrant."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.constellation.templates import HEAD_HEIGHT, TemplateView
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.progress import Progress
from tracker.studies.intervals import DRAWS, over_seeds
from tracker.studies.papers import blending
from tracker.studies.papers import constellation_plots as plots
from tracker.studies.papers.blending import Cutout, Picture
from tracker.studies.report import QUICK, Report, Section, Verdict
from tracker.training.heads.unlabelled import TRIALS, Choice, PartSelection
from tracker.training.roc import equal_error

SINGLE = {"0°": (0, 0), "45°": (45, 45), "90°": (90, 90)}
SEGMENTS = {"0-30°": (0, 30), "30-60°": (30, 60), "60-90°": (60, 90)}
QUADRANT, COMBINED = "0-90°", "segments combined"
MODELS = SINGLE | SEGMENTS | {QUADRANT: (0, 90)}
SPANS = MODELS | {COMBINED: (0, 90)}
VIEWS = range(0, 91, 15)
COVERS = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
PAPER_CORRECT = 90
# The text of each claim, the figure that it says is above a bound, the bound, and the figure's unit.
CLAIMS = (
    (f"Models of 30-degree segments are over {PAPER_CORRECT} % correct", "segments", PAPER_CORRECT, "% correct"),
    ("They beat one model of the whole quadrant", "segments_minus_quadrant", 0, "points better"),
    ("They beat models of one view, even on that view", "segments_minus_single_views", 0, "points better"),
    ("A fourth part overfits", "three_parts_minus_four", 0, "points worse with it"),
)


class Effort(NamedTuple):
    every: int  # head of each view
    photos: int  # the most for training, and for validation
    trials: int


class Outcome(NamedTuple):
    """What one seed's models do on the bench."""

    draws: dict[str, Array]  # as `Bench.correct` gives them, for each model and each figure of `CLAIMS`
    scores: dict[str, tuple[Array, Array]]  # each model's, on the heads and on the empty scenes
    occlusion: Array  # the segment models' error at each of `COVERS`
    located: float  # the % of their pictures in which the best hypothesis lies on the face
    views: dict[str, TemplateView]
    choices: dict[str, Choice]
    codebooks: dict[str, Array]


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
        for draw in range(DRAWS + 1):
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


def _learn_and_test(
    heads: list[Cutout], scenes: list[Array], bench: Bench, effort: Effort, rng: np.random.Generator, progress: Progress
) -> Outcome:
    """All that is left to chance: the training pictures, the codebooks and the greedy search."""
    views, larger, choices, codebooks = dict[str, TemplateView](), dict[str, TemplateView](), dict[str, Choice](), {}
    for name, span in progress(MODELS.items(), "Models"):
        selection = _selection(heads, scenes, span, effort.photos, rng)
        choice = choices[name] = selection.select(3, effort.trials, progress)
        views[name], codebooks[name] = selection.view(choice), selection.codebook
        if name in SEGMENTS:
            larger[name] = selection.view(selection.select(4, effort.trials // 3, progress, choice.parts))

    scores = {name: bench.scores(view) for name, view in views.items()}
    # "A head in any of the views" is a mixture, whose ratio is the mean of theirs.
    both = np.logaddexp.reduce([np.concatenate(scores[name]) for name in SEGMENTS]) - np.log(len(SEGMENTS))
    scores[COMBINED] = both[: len(bench.pictures)], both[len(bench.pictures) :]
    draws = {name: bench.correct([(scores[name], span)]) for name, span in SPANS.items()}
    segments, singles = (np.mean([draws[name] for name in names], 0) for names in (SEGMENTS, SINGLE))
    on_one_view = bench.correct([(scores[name], span) for name, span in zip(SEGMENTS, SINGLE.values())])
    four_parts = bench.correct([(bench.scores(larger[name]), span) for name, span in SEGMENTS.items()])
    draws |= {
        "segments": segments,
        "four_parts": four_parts,
        "segments_minus_quadrant": segments - bench.correct([(scores[QUADRANT], span) for span in SEGMENTS.values()]),
        "segments_minus_single_views": on_one_view - singles,
        "three_parts_minus_four": segments - four_parts,
    }

    occlusion, located = np.zeros(len(COVERS)), []
    for name, span in SEGMENTS.items():
        pictures = [bench.pictures[index] for index in bench.within(span)]
        centres = views[name].locate(views[name].candidates([each.image for each in pictures]))[2]
        located += [abs(centre - each.centre) < HEAD_HEIGHT / 3 for centre, each in zip(centres, pictures)]
        for index, share in enumerate(COVERS):
            hidden = [blending.covered(each, share, bench.backdrops, rng) for each in pictures]
            occlusion[index] += 100 * equal_error(_ratios(views[name], hidden), scores[name][1])[0] / len(SEGMENTS)
    return Outcome(draws, scores, occlusion, 100 * float(np.mean(located)), views, choices, codebooks)


def judge(draws: Mapping[str, Array]) -> list[Verdict]:
    """From each figure's table for `over_seeds`."""
    verdicts = []
    for text, name, bound, unit in CLAIMS:
        interval, each = over_seeds(draws[name]), draws[name][:, 0]
        evidence = f"{interval} {unit}; it holds for {(each > bound).sum()} of {len(each)} seeds."
        verdicts.append(Verdict(text, interval.exceeds(bound), evidence))
    return verdicts


def _tuning_curve(bench: Bench, heads: Array, empty: Array) -> list[float]:
    """Only Pointing'04 has every view."""
    every_view = np.char.startswith(bench.people, blending.SETS[0])
    return [100 - 100 * equal_error(heads[every_view & (bench.yaws == yaw)], empty)[0] for yaw in VIEWS]


def reproduce(data: Path, quick: bool, seeds: range, progress: Progress) -> Report:
    rng, effort = np.random.default_rng(seeds[0]), Effort(3, 60, 30) if quick else Effort(1, 250, TRIALS)
    heads = blending.load_cutouts(data, "train", effort.every, progress)
    scenes = blending.load_backdrops(data / "backgrounds" / "train", 2 * effort.photos, rng)
    bench = Bench(data, effort.every, rng, progress)
    outcomes = [
        _learn_and_test(heads, scenes, bench, effort, np.random.default_rng([seed, 1]), progress)
        for seed in progress(seeds, "Seeds")
    ]

    first = outcomes[0]
    draws = {name: np.array([each.draws[name] for each in outcomes]) for name in first.draws}
    intervals = {name: over_seeds(table) for name, table in draws.items()}
    errors = {parts: over_seeds(100 - draws[name]) for parts, name in ((3, "segments"), (4, "four_parts"))}
    tuning = {name: np.mean([_tuning_curve(bench, *each.scores[name]) for each in outcomes], 0) for name in SPANS}
    occlusion, located = np.array([each.occlusion for each in outcomes]), np.mean([each.located for each in outcomes])
    results = {
        "segment_models_correct_percent": intervals["segments"].value,
        "segment_models_correct_interval": intervals["segments"][1:],
        "segment_models_located_percent": located,
        **{name: intervals[name]._asdict() for _, name, *_ in CLAIMS[1:]},
        "correct_percent": {name: intervals[name]._asdict() for name in SPANS},
        "by_seed": {"seed": list(seeds)} | {name: table[:, 0] for name, table in draws.items()},
        "tuning_curves": {"yaw": list(VIEWS), **tuning},
        "error_percent_by_cover": dict(zip(map(str, COVERS), occlusion.mean(0))),
        "error_percent_by_parts": {str(parts): interval._asdict() for parts, interval in errors.items()},
        "codebook_sizes": {name: len(codebook) for name, codebook in first.codebooks.items()},
        "test": {"heads": len(bench.pictures), "people": len(set(bench.people)), "scenes": len(bench.empty)},
    }
    lead = (
        f"Tested on {len(bench.pictures)} heads of {len(set(bench.people))} unseen people "
        f"and {len(bench.empty)} empty scenes. Each of {len(seeds)} seeds learned every model afresh. "
        "Intervals cover both that luck and the choice of people and scenes. "
        f"The best hypothesis lies on the face in {located:.0f} % of the segments' pictures."
    )
    rows = [[name, str(intervals[name]), *draws[name][:, 0]] for name in SPANS]
    own = {name: (first.scores[name][0][bench.within(span)], first.scores[name][1]) for name, span in SPANS.items()}
    images = {name: [bench.pictures[index].image for index in bench.within(span)] for name, span in SINGLE.items()}
    examples = [(first.views[name], first.choices[name].threshold, images[name], bench.empty) for name in SINGLE]
    codebooks = {name: (first.codebooks[name], first.choices[name].parts) for name in list(SINGLE)[:2]}
    sections = [
        Section(
            "Each model on its own views",
            "% correct at equal error rates. The curves are the first seed's.",
            plots.roc_plot(own),
            [["model", "mean", *(f"seed {seed}" for seed in seeds)], *rows],
        ),
        Section(
            "Codebooks (Figure 3)",
            "The first seed's patterns of two views, with the chosen parts framed.",
            plots.codebook_plot(codebooks),
        ),
        Section(
            "Tuning curves (Figure 5)",
            "The mean over the seeds, on Pointing'04 alone, which has every view.",
            plots.tuning_plot(VIEWS, tuning, list(SINGLE)),
        ),
        Section(
            "Examples (Figure 6)",
            "Rows are the first seed's models of 0°, 45° and 90°. "
            "Large marks are the best hypothesis; small ones are other candidates.",
            plots.examples_plot(examples),
        ),
        Section(
            "Cover, and the number of parts",
            "The segment models' mean error at equal rates. Each thin line is one seed.",
            plots.robustness_plot(COVERS, occlusion, errors),
        ),
    ]
    title = "Constellation model (Weber, Einhäuser, Welling, Perona 2000)"
    return Report(title, results, [] if quick else judge(draws), [QUICK] * quick + [lead], sections)
