"""The coarse-to-fine search of section 4.1: observe, update, repeat. Observers and rules are interchangeable."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tracker.btsm.asm import asm_update
from tracker.btsm.em import Estimate, btsm_update
from tracker.btsm.prior import ShapePrior
from tracker.geometry import Array, Similarity

Rule = Callable[[ShapePrior, int, Array, Array, Estimate], Estimate]
RULES: dict[str, Rule] = {"btsm": btsm_update, "asm": asm_update}
RANKS = (5, 20, 40)  # r on each level
# The movement that ends each level, as a share of the shape's size: about an eighth of that level's pixel.
SETTLED = (8e-3, 4e-3, 2e-3)


class Crop(NamedTuple):
    """The picture that an observer works on for one level."""

    patch: Array
    view: Similarity  # from the patch's pixels, counted from its centre, to the frame's


class Observation(NamedTuple):
    points: Array  # y: (N,) complex
    variances: Array  # ρ²: (N,), the noise that EM is given
    sigma: Array  # (N,) pixels: the error that is reported; the published ρ is no such estimate
    extras: Array = np.empty(0, np.float32)  # what else a net says: each point's odds of a cover, and direct measures


class Observer(Protocol):
    @property
    def iterations(self) -> int:
        """The most that are spent on one level."""

    def crop(self, pixels: Array, pose: Similarity, level: int) -> Crop: ...

    def observe(self, crop: Crop, shape: Array, level: int) -> Observation: ...


class Step(NamedTuple):
    level: int
    crop: Crop
    observation: Observation
    estimate: Estimate


def has_settled(before: Estimate, after: Estimate, level: int) -> bool:
    step = after.shape - before.shape
    return bool(np.vdot(step, step).real < (SETTLED[level] * abs(after.pose.linear)) ** 2)


def search(
    prior: ShapePrior,
    observer: Observer,
    rule: Rule,
    pixels: Array,
    estimate: Estimate,
    levels: Sequence[int],
    stop_early: bool = True,
) -> Iterator[Step]:
    """Every iteration of a search; the last one is the fit."""
    for level in levels:
        crop = observer.crop(pixels, estimate.pose, level)
        for _ in range(observer.iterations):
            before, observation = estimate, observer.observe(crop, estimate.shape, level)
            estimate = rule(prior, RANKS[level], observation.points, observation.variances, before)
            yield Step(level, crop, observation, estimate)
            if stop_early and has_settled(before, estimate, level):
                break
