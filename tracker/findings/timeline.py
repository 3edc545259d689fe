"""A video's frames in time, and stretches of them."""

from typing import NamedTuple

import numpy as np

from tracker.geometry import Array

LONGEST_HOLE = 1.0  # seconds. If frames are missing for longer, as in a paused recording, that time is not counted.


class Timeline(NamedTuple):
    """Each frame lasts until the next, or for the usual time if a hole or the end follows."""

    numbers: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, numbers: Array, times: Array) -> Timeline:
        """Of two frames or more."""
        steps = np.diff(times)
        usual = np.median(steps)
        holes = (np.diff(numbers) > 1) & (steps > LONGEST_HOLE)
        return cls(numbers, times, np.r_[np.where(holes, times[:-1] + usual, times[1:]), times[-1] + usual])

    def part(self, rows: slice) -> Timeline:
        return Timeline(*(each[rows] for each in self))

    @property
    def lengths(self) -> Array:
        return self.ends - self.starts

    def runs(self, mask: Array) -> Array:
        """(runs, 2): the first and last row of each unbroken stretch in which `mask` holds."""
        linked = mask[:-1] & mask[1:] & (self.ends[:-1] >= self.starts[1:])
        return np.c_[np.flatnonzero(mask & ~np.r_[False, linked]), np.flatnonzero(mask & ~np.r_[linked, False])]

    def times(self, runs: Array) -> Array:
        """(runs, 2): when each starts and ends."""
        return np.c_[self.starts[runs[:, 0]], self.ends[runs[:, 1]]]


def bridged(runs: Array, times: Array, seconds: float) -> Array:
    """The runs, with those joined whose `times` are less than `seconds` apart."""
    if not len(runs):
        return runs
    apart = times[1:, 0] - times[:-1, 1] >= seconds
    return np.c_[runs[np.r_[True, apart], 0], runs[np.r_[apart, True], 1]]
