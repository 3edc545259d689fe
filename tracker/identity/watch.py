"""When a followed head's descriptor is due: often at first, then now and then, and when its picture jumps."""

import cmath
import math

import numpy as np

from tracker.compute.jit import float32, kernel
from tracker.compute.patches import correlation
from tracker.geometry import Array, Head
from tracker.identity.tuning import IdentityTuning

SIDE = 12
SPAN = 0.75  # of a head's height


@kernel
def _glimpse(pixels: Array, centre: complex, height: float, roll: float) -> Array:
    """The face from four pixels a cell, and 0 to 1: a hundredth of a descriptor's cost."""
    rows, columns, channels = pixels.shape
    out, step = np.zeros((SIDE, SIDE, 1), np.float32), cmath.rect(height * SPAN / (2 * SIDE), roll)
    for i in range(2 * SIDE):
        place = centre + step * complex(0.5 - SIDE, i + 0.5 - SIDE) + (0.5 + 0.5j)
        for j in range(2 * SIDE):
            row, column = min(max(int(place.imag), 0), rows - 1), min(max(int(place.real), 0), columns - 1)
            out[i // 2, j // 2, 0] += pixels[row, column, min(1, channels - 1)] * float32(1 / 255)
            place += step
    return out


@kernel
def _change(pixels: Array, centre: complex, height: float, roll: float, last: Array) -> float:
    """Since `last`, which is replaced."""
    now = _glimpse(pixels, centre, height, roll)
    change = 1 - correlation(now, last)
    for i in range(SIDE):
        for j in range(SIDE):
            last[i, j, 0] = now[i, j, 0]
    return change


class Watch:
    __slots__ = ("due", "frames", "glimpse", "interval", "looks", "tuning", "usual_change")

    def __init__(self, time: float, tuning: IdentityTuning) -> None:
        self.tuning, self.frames, self.looks, self.usual_change = tuning, 0, 0, 0.0
        self.glimpse = np.zeros((SIDE, SIDE, 1), np.float32)
        self.described(time, sure=False)

    def begin(self, pixels: Array, head: Head) -> None:
        _change(pixels, head.centre, head.height, head.roll, self.glimpse)

    def suddenness(self, pixels: Array, head: Head) -> float:
        """How far the head's picture has changed since the last frame: 0 is as usual, and 1 is as at a splice."""
        tuning, change = self.tuning, _change(pixels, head.centre, head.height, head.roll, self.glimpse)
        self.frames += 1
        usual, (least, most) = self.usual_change if self.frames > 1 else change, tuning.sudden
        limit = tuning.least_change + least * usual
        self.usual_change += max(tuning.change_rate, 1 / self.frames) * (min(change, limit) - self.usual_change)
        if change <= limit:
            return 0.0
        return 1.0 if change >= most * usual else math.log(change / (least * usual), most / least)

    def is_due(self, time: float) -> bool:
        if time < self.due:
            return False
        tuning = self.tuning
        is_calm = self.interval == tuning.intervals[1] and self.usual_change < tuning.calm_change
        return not is_calm or time >= self.due + tuning.calm_delay * self.interval

    def described(self, time: float, sure: bool) -> None:
        shortest, longest = self.tuning.intervals
        self.interval: float = min(2 * self.interval, longest) if sure else shortest
        self.due, self.looks = time + self.interval, self.looks + 1
