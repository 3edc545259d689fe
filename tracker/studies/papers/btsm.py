"""Section 4 of Zhou, Gu and Zhang: BTSM against ASM, with the same kind of observer and the same starts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tracker import measures
from tracker.btsm.asm import LIMIT, asm_update
from tracker.btsm.em import btsm_update
from tracker.btsm.prior import ShapePrior
from tracker.btsm.profiles import ProfileObserver
from tracker.detection.model import HeadModel
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.model_files import load_model
from tracker.progress import Progress
from tracker.studies.convergence import Convergence
from tracker.studies.intervals import Interval, combined, mean_interval
from tracker.studies.papers import oscillation
from tracker.studies.papers.btsm_plots import differences_plot, modes_plot, traces_plot
from tracker.studies.papers.btsm_trials import ITERATIONS, Bench, Case, Method, Outcome
from tracker.studies.papers.portraits import Portraits, load_300w, load_muct
from tracker.studies.report import QUICK, Report, Section, Verdict
from tracker.training.shape.profiles import learn_profiles
from tracker.training.shape.train import detect_face

PAPER_BETTER = 91.5
ASM, BTSM, PER_POINT, TIGHT_ASM = "ASM", "BTSM", "BTSM, per-point noise", "ASM, tuned limit"
LENGTHS, REACHES = (16, 24, 32, 40), (1, 2, 3, 5, 8)
NOISES, LIMITS = (0.5, 1.5, 3, 5, 10, 30), (1, 1.25, 1.5, 2, 2.5, LIMIT)
UNITS = {"error": "% span", "step": "% span", "percent": "of photos", "fit": "CPU time"}


def _tuned(
    bench: Bench, observers: Sequence[ProfileObserver], cases: Sequence[Case], progress: Progress
) -> dict[str, Method]:
    """Each rule picks its profiles and reach from the same list, and then its own stiffness from six."""

    def best(methods: Iterable[Method]) -> Method:
        """The mean log error keeps lost fits from deciding alone."""
        return min(
            progress(list(methods), "Tuning"),
            key=lambda method: np.mean([np.log(bench.errors(bench.steps(method, x)[-1:], x).mean()) for x in cases]),
        )

    def with_best_noise(observer: ProfileObserver) -> Method:
        return best(Method(btsm_update, replace(observer, noise=noise)) for noise in NOISES)

    asm, btsm = (best(Method(rule, observer) for observer in observers) for rule in (asm_update, btsm_update))
    return {
        ASM: asm,
        BTSM: with_best_noise(btsm.observer),
        PER_POINT: with_best_noise(replace(btsm.observer, isotropic=False)),
        TIGHT_ASM: best(asm._replace(rule=partial(asm_update, limit=limit)) for limit in LIMITS),
    }


def _bench(photos: Portraits, data: Path, rng: np.random.Generator) -> tuple[Bench, list[Case], list[Case], Array]:
    """With the validation cases, the test cases and who is in those. Faces that are not detected are left out."""
    model, prior = load_model(HeadModel), ShapePrior.learn(photos.training.shapes)
    validation, test = (
        {index: (*face, head) for index, face in enumerate(zip(*faces)) if (head := detect_face(model, *face))}
        for faces in (photos.validation, photos.test)
    )
    if not validation or not test:
        raise DataError(f"{data}: no faces were found in the validation or the test photos")
    usual = np.mean([head.frame.undo(shape) for _, shape, head in validation.values()], 0)
    bench = Bench(prior, photos.markup, prior.pose_of(usual))
    tuning, testing = ([bench.case(*face, rng) for face in each.values()] for each in (validation, test))
    return bench, tuning, testing, photos.people[list(test)]


def _figures(method: Method, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    errors, observer = np.array([each.error for each in outcomes]), method.observer
    search, is_btsm = (
        Convergence(*measures.mean(np.array([each.search for each in outcomes]), 0)),
        method.rule is btsm_update,
    )
    return {
        "mean_error": errors.mean(),
        "median_error": np.median(errors),
        "iterations": search.iterations,
        "converged_percent": 100 * search.converged,
        "oscillating_percent": 100 * search.oscillates,
        "last_step": search.last_step,
        "ms_per_fit": np.mean([each.milliseconds for each in outcomes]),
        "profile_length": observer.means.shape[-1],
        "reach": observer.reach,
        "c": observer.noise if is_btsm else np.nan,
        "limit": np.nan if is_btsm else getattr(method.rule, "keywords", {}).get("limit", LIMIT),
    }


def judge(better: Interval, calmer: Mapping[str, Interval]) -> list[Verdict]:
    """From the % of photos on which BTSM is the more accurate, and by how much each measure is greater for ASM."""
    # An interval that holds the paper's figure agrees with it; one that is wide enough to hold anything does not.
    as_published = "contradicted" if better.high < PAPER_BETTER else "supported" if better.low > 80 else "undecided"
    return [
        Verdict("BTSM is more accurate than ASM on most photos", better.exceeds(50), f"Better on {better} %."),
        Verdict(f"It is better on {PAPER_BETTER} % of them", as_published, f"{better} %."),
        Verdict(
            "BTSM varies less than ASM as the search ends",
            combined(list(calmer.values())),
            "\n".join(f"{name}: lower by {gain}" for name, gain in calmer.items()),
        ),
    ]


def reproduce(data: Path, source: str, quick: bool, seed: int, progress: Progress) -> Report:
    rng = np.random.default_rng(seed)
    photos = (load_muct if source == "muct" else load_300w)(data, quick, rng, progress)
    bench, validation, cases, people = _bench(photos, data, rng)
    observers = [
        replace(observer, reach=reach, iterations=ITERATIONS)
        for length in LENGTHS[:: 1 + quick]
        for observer in [learn_profiles(bench.prior, photos.markup, *photos.training, progress, length)]
        for reach in REACHES[:: 1 + quick]
    ]
    methods = _tuned(bench, observers, validation, progress)
    outcomes = {name: [bench.fit(method, case) for case in progress(cases, name)] for name, method in methods.items()}

    errors = {name: np.array([each.error for each in results]) for name, results in outcomes.items()}
    wins = {
        pair: mean_interval(100.0 * (errors[pair[0]] < errors[pair[1]]), people)
        for pair in ((BTSM, ASM), (PER_POINT, ASM), (BTSM, TIGHT_ASM))
    }
    better, per_point, against_tight = wins.values()
    asm, btsm = (np.array([each.search for each in outcomes[name]]) for name in (ASM, BTSM))
    excess = Convergence(*np.nan_to_num(asm - btsm).T)
    calmer = {
        "last step (% of the eye span)": mean_interval(np.array(excess.last_step), people),
        "oscillating (% of photos)": mean_interval(100 * np.array(excess.oscillates), people),
        "not converged (% of photos)": mean_interval(-100 * np.array(excess.converged), people),
    }
    figures = {name: _figures(method, outcomes[name]) for name, method in methods.items()}
    causes, causes_section = oscillation.causes(bench, methods[BTSM].observer, cases, progress)
    results = {
        "btsm_better_percent": better.value,
        "btsm_better_interval": better[1:],
        "per_point_better_percent": per_point.value,
        "per_point_better_interval": per_point[1:],
        "btsm_better_than_tuned_limit": against_tight._asdict(),
        "last_step_asm_minus_btsm": next(iter(calmer.values()))._asdict(),
        "methods": figures,
        "oscillation": causes,
        "photos": {"training": len(photos.training.shapes), "validation": len(validation), "test": len(cases)},
        "tuning_trials": len(observers),
    }
    lead = (
        f"{len(photos.training.shapes)} training, {len(validation)} validation and {len(cases)} test photos of "
        f"{photos.name}. Each rule had the same {len(observers)} trials to choose its profiles and reach."
    )
    typical = np.argsort(errors[BTSM] + errors[ASM])[np.array([1, 2, 3]) * len(cases) // 4]
    heading = [f"{key.replace('_', ' ')}\n{UNITS.get(key.split('_')[-1], '')}" for key in figures[ASM]]
    traces = [{name: outcomes[name][index].trace for name in (ASM, BTSM, PER_POINT)} for index in typical]
    sections = [
        Section(
            "The methods",
            "Means over the test photos, and the settings that each chose; errors are in % of the eye span, and "
            "lengths in pixels. The paper compares the first two. "
            f"Its ASM cuts b at {LIMIT:g} standard deviations; the last row may choose that limit.",
            table=[["", *heading], *([name, *row.values()] for name, row in figures.items())],
        ),
        Section(
            "Modes of the prior (Figure 1)",
            "Each row varies one mode from -3√λ to 3√λ.",
            modes_plot(bench.prior, photos.markup),
        ),
        Section(
            "Accuracy (Figure 6)",
            "Below zero, BTSM is better than ASM. The scale is logarithmic beyond 1.",
            differences_plot(errors[BTSM] - errors[ASM]),
            [["", "is better than", "on\n% of photos"], *([*pair, str(share)] for pair, share in wins.items())],
        ),
        Section(
            "Stability (Figures 8 and 9)",
            "The photos at the three quartiles of error. A trace ends where its search has settled.",
            traces_plot(traces),
        ),
        causes_section,
    ]
    title = "Bayesian Tangent Shape Model (Zhou, Gu, Zhang 2003)"
    return Report(title, results, [] if quick else judge(better, calmer), [QUICK] * quick + [lead], sections)
