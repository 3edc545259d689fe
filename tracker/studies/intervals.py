"""Bootstrap confidence intervals, and the verdicts that follow from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tracker.geometry import Array
from tracker.studies.report import cell

DRAWS = 1000


class Interval(NamedTuple):
    """A figure and its 95 % interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, draws: Iterable[float]) -> "Interval":
        finite = [draw for draw in draws if np.isfinite(draw)]
        return cls(float(value), *(np.percentile(finite, [2.5, 97.5]).tolist() if finite else [np.nan, np.nan]))

    def __str__(self) -> str:
        return f"{cell(self.value)} [{cell(self.low)}, {cell(self.high)}]"

    def exceeds(self, bound: float) -> str:
        """The verdict on a claim that the figure is above `bound`."""
        return "supported" if self.low > bound else "contradicted" if self.high < bound else "undecided"


def combined(gains: Sequence[Interval]) -> str:
    """The verdict on a claim that all these figures are above zero. The first is the main one.

    The others need not be beyond doubt, but none may point the other way.
    """
    verdicts = [gain.exceeds(0) for gain in gains]
    if {"supported", "contradicted"} <= set(verdicts):
        return "mixed"
    return verdicts[0] if all(gain.value * gains[0].value >= 0 for gain in gains) else "undecided"


def mean_interval(values: Array) -> Interval:
    """For independent values, such as one from each photo."""
    draws = np.random.default_rng(0).integers(len(values), size=(DRAWS, len(values)))
    return Interval.around(float(np.mean(values)), np.asarray(values)[draws].mean(1))


def block_draws(length: int, block: int, rng: np.random.Generator, draws: int = DRAWS) -> Array:
    """(draws, length) frame indices, drawn in runs of `block` that wrap round, since neighbours are correlated."""
    starts = rng.integers(length, size=(draws, -(-length // block), 1))
    return ((starts + np.arange(block)) % length).reshape(draws, -1)[:, :length]
