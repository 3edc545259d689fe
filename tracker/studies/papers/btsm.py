"""Section 4 of Zhou, Gu and Zhang: BTSM against ASM, with the same observer, starts and tuning effort."""

import cmath
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from tracker import measures
from tracker.btsm.em import Estimate
from tracker.btsm.model import ShapeModel
from tracker.btsm.prior import ShapePrior
from tracker.btsm.profiles import ProfileObserver
from tracker.btsm.search import RANKS, RULES, search
from tracker.detection.model import HeadModel
from tracker.errors import DataError
from tracker.geometry import Array, Similarity, as_xy
from tracker.io.model_files import load_model
from tracker.markup import IBUG, usual_markup
from tracker.progress import Progress
from tracker.studies.convergence import Convergence, convergence
from tracker.studies.intervals import mean_interval
from tracker.studies.papers.btsm_plots import Trace, differences_plot, modes_plot, traces_plot
from tracker.studies.report import Report, Section, Verdict
from tracker.training.data.faces import Faces, load_faces
from tracker.training.shape.profiles import learn_profiles
from tracker.training.shape.train import detect_faces

PAPER_BETTER = 91.5
# name: (rule, isotropic). The paper's figures are for the second.
METHODS = {"ASM": ("asm", True), "BTSM": ("btsm", True), "BTSM, per-point noise": ("btsm", False)}
LENGTHS, REACHES, NOISES = (16, 24, 32, 40), (1, 2, 3, 5, 7, 10), (0.3, 1, 3, 10, 30)


class Case(NamedTuple):
    pixels: Array
    truth: Array
    start: Estimate


class Outcome(NamedTuple):
    error: float  # % of the eye span
    milliseconds: float
    search: Convergence
    trace: Trace


def _cases(prior: ShapePrior, faces: Faces, rng: np.random.Generator) -> list[Case]:
    """The mean shape on the detected face, then turned by up to 45 degrees either way and enlarged by up to 1.2."""
    placer, cases = load_model(ShapeModel), []
    for pixels, truth, head in detect_faces(load_model(HeadModel), faces):
        placed = placer.start(head._replace(roll=0)).pose
        pose = placed.after(Similarity(cmath.rect(rng.uniform(1, 1.2), np.radians(rng.uniform(-45, 45))), 0))
        cases.append(Case(pixels, truth, Estimate.at(prior, pose.apply(prior.mean))))
    return cases


def _fit(prior: ShapePrior, observer: ProfileObserver, rule: str, case: Case) -> Outcome:
    began = perf_counter()
    steps = list(search(prior, observer, RULES[rule], case.pixels, case.start, range(len(RANKS))))
    spent, truth = 1000 * (perf_counter() - began), as_xy(case.truth)
    errors = measures.distances(
        as_xy(np.array([step.estimate.shape for step in steps])), truth, measures.eye_spans(truth)
    )
    trace = Trace(
        np.array([step.estimate.b[2] for step in steps]) / np.sqrt(prior.variances[2]),
        errors[:, IBUG.regions["eyes"]].mean(1),
    )
    return Outcome(errors[-1].mean(), spent, convergence(steps), trace)


def _tuned(
    prior: ShapePrior,
    observers: list[ProfileObserver],
    name: str,
    cases: list[Case],
    trials: int,
    seed: int,
    progress: Progress,
) -> ProfileObserver:
    """Every method is offered the same random settings. The mean log error keeps lost fits from deciding alone."""
    (rule, isotropic), rng = METHODS[name], np.random.default_rng(seed)
    grid = [(observer, reach) for observer in observers for reach in REACHES]
    options = [
        replace(
            grid[index][0],
            reach=grid[index][1],
            noise=NOISES[trial % len(NOISES)],
            isotropic=isotropic,
            iterations=100 // len(RANKS),
        )
        for trial, index in enumerate(rng.permutation(len(grid))[:trials])
    ]
    return min(
        progress(options, f"Tuning {name}"),
        key=lambda each: np.mean([np.log(_fit(prior, each, rule, case).error) for case in cases]),
    )


def _figures(observer: ProfileObserver, outcomes: list[Outcome]) -> dict[str, Any]:
    errors, searches = np.array([each.error for each in outcomes]), np.array([each.search for each in outcomes], float)
    return {
        "mean_error": errors.mean(),
        "median_error": np.median(errors),
        "iterations": searches[:, 0].mean(),
        "oscillating_percent": 100 * searches[:, 1].mean(),
        "last_step": measures.mean(searches[:, 2]),
        "ms_per_fit": np.mean([each.milliseconds for each in outcomes]),
        "profile_length": observer.means.shape[-1],
        "reach": observer.reach,
    }


def reproduce(data: Path, quick: bool, seed: int, progress: Progress) -> Report:
    rng = np.random.default_rng(seed)
    faces, test = (load_faces(data / "landmarks" / part, progress) for part in ("train", "test/common"))
    if any(usual_markup(each.shapes.shape[1]) is not IBUG for each in (faces, test)):
        raise DataError(f"{data / 'landmarks'}: the experiment needs the 68-point mark-up")
    order, held = rng.permutation(len(faces.shapes)), min(60 if quick else 300, len(faces.shapes) // 4)
    training = faces.subset(order[held : held + 599] if quick else order[held:])
    prior = ShapePrior.learn(training.shapes)
    observers = [learn_profiles(prior, IBUG, *training, progress, length) for length in LENGTHS]
    validation, cases = (
        _cases(prior, faces.subset(order[:held]), rng),
        _cases(prior, test.subset(np.s_[:: 4 if quick else 1]), rng),
    )
    if not validation or not cases:
        raise DataError(f"{data / 'landmarks'}: no faces were found in the validation or the test photos")
    trials = 8 if quick else len(LENGTHS) * len(REACHES)
    tuned = {name: _tuned(prior, observers, name, validation, trials, seed, progress) for name in METHODS}
    outcomes = {
        name: [_fit(prior, tuned[name], rule, case) for case in progress(cases, name)]
        for name, (rule, _) in METHODS.items()
    }

    errors = {name: np.array([each.error for each in results]) for name, results in outcomes.items()}
    better, per_point = (mean_interval(100.0 * (errors[name] < errors["ASM"])) for name in list(METHODS)[1:])
    calmer = mean_interval(
        np.nan_to_num(
            [asm.search.last_step - btsm.search.last_step for asm, btsm in zip(outcomes["ASM"], outcomes["BTSM"])]
        )
    )
    figures = {
        name: _figures(tuned[name], outcomes[name]) | {"c": tuned[name].noise if name != "ASM" else np.nan}
        for name in METHODS
    }
    results = {
        "btsm_better_percent": better.value,
        "btsm_better_interval": better[1:],
        "per_point_better_percent": per_point.value,
        "per_point_better_interval": per_point[1:],
        "last_step_asm_minus_btsm": calmer._asdict(),
        "methods": figures,
        "photos": {"training": len(training.shapes), "validation": len(validation), "test": len(cases)},
        "tuning_trials": trials,
    }
    as_published = "supported" if better.high >= PAPER_BETTER else "contradicted"
    verdicts = [
        Verdict("BTSM is more accurate than ASM on most photos", better.exceeds(50), f"Better on {better} %."),
        Verdict(
            f"It is better on {PAPER_BETTER} % of them",
            as_published,
            f"{better} %; with per-point noise, {per_point} %.",
        ),
        Verdict(
            "BTSM varies less than ASM as the search ends",
            calmer.exceeds(0),
            f"ASM's last step is longer by {calmer} % of the eye span.",
        ),
    ]
    lead = (
        f"{len(training.shapes)} training, {len(validation)} validation and {len(cases)} test photos of 300-W. "
        f"Each method had the same {trials} trials to choose its settings. Errors are in % of the eye span."
    )
    differences = errors["BTSM"] - errors["ASM"]
    typical = np.argsort(errors["BTSM"] + errors["ASM"])[np.array([1, 2, 3]) * len(cases) // 4]
    table: list[list[Any]] = [
        ["", *(key.replace("_", " ") for key in figures["ASM"])],
        *([name, *row.values()] for name, row in figures.items()),
    ]
    traces = [{name: results[index].trace for name, results in outcomes.items()} for index in typical]
    sections = [
        Section("The methods", "Means over the test photos, and the settings that each method chose.", table=table),
        Section("Modes of the prior (Figure 1)", "Each row varies one mode from -3√λ to 3√λ.", modes_plot(prior)),
        Section(
            "Accuracy (Figure 6)",
            "Below zero, BTSM is the better. The scale is logarithmic beyond 1.",
            differences_plot(differences),
        ),
        Section(
            "Stability (Figures 8 and 9)",
            "The photos at the three quartiles of error. A trace ends where its search has settled.",
            traces_plot(traces),
        ),
    ]
    return Report("Bayesian Tangent Shape Model (Zhou, Gu, Zhang 2003)", results, verdicts, [lead], sections)
