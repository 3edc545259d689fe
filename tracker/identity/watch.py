"""When a followed head's descriptor is due: often at first, then now and then, and when its picture jumps."""

import cmath
import math

import cv2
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
def _change(pixels: Array, centre: complex, height: float, roll: float, last: Array, out: Array) -> float:
    """Since the `last` glimpse. This one goes into `out`."""
    now = _glimpse(pixels, centre, height, roll)
    for i in range(SIDE):
        for j in range(SIDE):
            out[i, j, 0] = now[i, j, 0]
    return 1 - correlation(now, last)


def _median_change(first: Array, second: Array) -> float:
    """The squared change of the median cell, against the contrast. A grimace leaves most cells as they were.

    A new exposure keeps the cells in their order of brightness, and a new focus blurs one picture. Neither counts.
    """
    # A caption or a cover upsets that order, but leaves the other cells as bright as they were.
    changes = [np.median((first - second) ** 2) / (max(first.var(), second.var()) + 1e-12)]
    for one, other in ((first, second), (second, first)):
        levels = other.ravel() / (other.std() + 1e-6)
        for source in (one, cv2.GaussianBlur(one, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)):
            changes.append(np.median((np.sort(levels) - levels[source.argsort(None, stable=True)]) ** 2))
    return float(min(changes))


class Watch:
    __slots__ = ("before", "due", "frames", "glimpse", "interval", "looks", "tuning", "usual_change", "viewed")

    def __init__(self, time: float, tuning: IdentityTuning) -> None:
        self.tuning, self.frames, self.looks, self.usual_change = tuning, 0, 0, 0.0
        self.before, self.glimpse = np.zeros((2, SIDE, SIDE, 1), np.float32)
        self.described(time, sure=False)

    def begin(self, pixels: Array, head: Head) -> None:
        _change(pixels, head.centre, head.height, head.roll, self.before, self.glimpse)

    def suddenness(self, pixels: Array, head: Head) -> float | None:
        """None if the head's picture has changed as usual since the last frame. Else from 0 to 1, as at a splice."""
        self.before, self.glimpse = self.glimpse, self.before
        tuning, change = self.tuning, _change(pixels, head.centre, head.height, head.roll, self.before, self.glimpse)
        self.frames += 1
        usual, (least, most) = self.usual_change if self.frames > 1 else change, tuning.sudden
        limit = tuning.least_change + least * usual
        self.usual_change += max(tuning.change_rate, 1 / self.frames) * (min(change, limit) - self.usual_change)
        if change <= limit:
            return None
        size = 1.0 if change >= most * usual else math.log(change / (least * usual), most / least)
        return min(size, self.breadth())

    def breadth(self) -> float:
        """Of the last change: 0 if most of the face looks as it did, and 1 if it is as unlike as another's."""
        return float(np.interp(_median_change(self.before, self.glimpse), self.tuning.widespread, (0, 1)))

    def is_due(self, time: float) -> bool:
        if time < self.due:
            return False
        tuning = self.tuning
        may_wait = self.interval == tuning.intervals[1] and time < self.due + tuning.calm_delay * self.interval
        return not may_wait or 1 - correlation(self.glimpse, self.viewed) > tuning.new_view

    def described(self, time: float, sure: bool) -> None:
        shortest, longest = self.tuning.intervals
        self.interval: float = min(2 * self.interval, longest) if sure else shortest
        self.due, self.looks, self.viewed = time + self.interval, self.looks + 1, self.glimpse.copy()
