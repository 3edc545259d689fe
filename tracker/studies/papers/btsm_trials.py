"""One method's search on one photo, from a start as in section 4.2 of Zhou, Gu and Zhang."""

import cmath
from collections.abc import Sequence
from time import process_time
from typing import NamedTuple

import numpy as np

from tracker import measures
from tracker.btsm.em import Estimate
from tracker.btsm.prior import ShapePrior
from tracker.btsm.profiles import ProfileObserver
from tracker.btsm.search import RANKS, Rule, Step, search
from tracker.compute.resample import as_pixels
from tracker.geometry import Array, Head, Similarity, as_xy
from tracker.markup import Markup
from tracker.studies.convergence import Convergence, convergence
from tracker.studies.papers.btsm_plots import Trace

ITERATIONS = 100 // len(RANKS)  # on each level


class Case(NamedTuple):
    pixels: Array
    truth: Array
    start: Estimate
    span: float


class Method(NamedTuple):
    rule: Rule
    observer: ProfileObserver


class Outcome(NamedTuple):
    error: float  # % of the eye span
    milliseconds: float
    search: Convergence
    trace: Trace


class Bench(NamedTuple):
    prior: ShapePrior
    markup: Markup
    placed: Similarity  # the mean shape's usual pose in a detected head

    def case(self, photo: Array, truth: Array, head: Head, rng: np.random.Generator) -> Case:
        """The mean shape on the detected face, then turned by up to 45 degrees either way and enlarged by up to 1.2."""
        turn = Similarity(cmath.rect(rng.uniform(1, 1.2), np.radians(rng.uniform(-45, 45))), 0)
        start = head._replace(roll=0).frame.after(self.placed).after(turn).apply(self.prior.mean)
        left, right = truth[self.markup.features["outer_eye_corners"]]
        return Case(as_pixels(photo), truth, Estimate.at(self.prior, start), abs(left - right))

    def steps(self, method: Method, case: Case, stop_early: bool = True) -> list[Step]:
        levels = range(len(RANKS))
        return list(search(self.prior, method.observer, method.rule, case.pixels, case.start, levels, stop_early))

    def errors(self, steps: Sequence[Step], case: Case) -> Array:
        """(steps, points), in % of the eye span."""
        return measures.distances(
            as_xy(np.array([step.estimate.shape for step in steps])), as_xy(case.truth), case.span
        )

    def fit(self, method: Method, case: Case) -> Outcome:
        began, steps = process_time(), self.steps(method, case)
        spent, errors = 1000 * (process_time() - began), self.errors(steps, case)
        b = np.array([step.estimate.b[2] for step in steps]) / np.sqrt(self.prior.variances[2])
        trace = Trace(b, errors[:, self.markup.regions["eyes"]].mean(1))
        return Outcome(errors[-1].mean(), spent, convergence(steps), trace)
