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
    def around(cls, value: float, draws: Iterable[float]) -> Interval:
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


def mean_interval(values: Array, groups: Array) -> Interval:
    """Whole groups are drawn, such as all the photos of one person."""
    members = np.unique(groups, return_inverse=True)[1]
    sums, counts = np.bincount(members, values), np.bincount(members)
    draws = np.random.default_rng(0).integers(len(sums), size=(DRAWS, len(sums)))
    return Interval.around(float(np.mean(values)), sums[draws].sum(1) / counts[draws].sum(1))


def over_seeds(figures: Array) -> Interval:
    """From a row for each seed: its figure, and then the figure on each draw of the test data, which all seeds share.

    Seeds are too few to be drawn again, so the doubt of their mean is Student's.
    """
    count, means = len(figures), figures.mean(0)
    luck = np.random.default_rng(0).standard_t(count - 1, len(means) - 1) * figures[:, 0].std(ddof=1) / count**0.5
    return Interval.around(means[0], means[1:] + luck)


def block_draws(length: int, block: int, rng: np.random.Generator, draws: int = DRAWS) -> Array:
    """(draws, length) frame indices, drawn in runs of `block` that wrap round, since neighbours are correlated."""
    starts = rng.integers(length, size=(draws, -(-length // block), 1))
    return ((starts + np.arange(block)) % length).reshape(draws, -1)[:, :length]
