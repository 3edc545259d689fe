"""Grimaces, made by warping a calm mouth: photos rarely catch one.

Places are in the mouth's own units, in which its corners lie at -1 and 1. Lips are iBUG's 20 points.
"""

from typing import NamedTuple

import numpy as np

from tracker.geometry import Array
from tracker.training.data.augment import Augmenter
from tracker.training.solid import ibug

CORNERS, UPPER, LOWER = (
    np.searchsorted(ibug.LIPS, each) for each in (ibug.LIP_CORNERS, ibug.UPPER_LIP, ibug.LOWER_LIP)
)
ABOVE, BELOW = 1.0, 2.6  # how far the skin follows a lip that parts from the other
FAR = 50.0


class Pull(NamedTuple):
    """Three shears in a row, so that it can be undone exactly."""

    before: Array  # places along the mouth
    after: Array  # and where they go
    heights: Array  # at those: the factor on distances from the lips' line
    bends: Array  # and that line's way down
    levels: Array  # places down the face
    lags: Array  # and how far each goes aside

    @classmethod
    def random(cls, vary: Augmenter, aside: float) -> Pull:
        """`aside` is from -1, for the image's left, to 1. The nose stays behind, and the chin may."""
        width, lead, height, lopsided, slant, smile, droop, chin = vary.rng.standard_normal(8).clip(-2, 2)
        before, near = np.array([-FAR, -2.2, -1, -0.5, 0, 0.5, 1, 2.2, FAR]), np.array([0, 0, 1, 1, 1, 1, 1, 0, 0])
        middle, x = near * (1 - before**2), before.clip(-1.5, 1.5)
        after = before * np.exp(near * (0.15 * width - 0.07)) + middle * (0.14 * aside + 0.05 * lead)
        heights = np.exp(near * (0.16 * height - 0.08 * width + 0.04 + x * (0.12 * lopsided + 0.15 * aside)))
        bends = 0.15 * slant * x + 0.08 * smile * middle + near * (0.13 * droop + 0.08) * np.maximum(aside * x, 0) ** 2
        levels, lags = np.array([-1.1, -0.3, 0.4, 1.8]), np.array([-0.5 * aside, 0, 0, 0.15 * chin - 0.2 * aside])
        return cls(before, after, heights, bends, levels, lags)

    def apply(self, places: Array) -> Array:
        x = np.interp(places.real, self.before, self.after)
        y = places.imag * np.interp(x, self.after, self.heights) + np.interp(x, self.after, self.bends)
        return x + np.interp(y, self.levels, self.lags) + 1j * y

    def undo(self, places: Array) -> Array:
        x = places.real - np.interp(places.imag, self.levels, self.lags)
        y = (places.imag - np.interp(x, self.after, self.bends)) / np.interp(x, self.after, self.heights)
        return np.interp(x, self.after, self.before) + 1j * y


class Parting:
    """The gap between the lips is opened on the side to which they are pulled, and closed on the other."""

    def __init__(self, vary: Augmenter, lips: Array, aside: float) -> None:
        self._x = x = np.linspace(-1, 1, 17)
        edges = (np.r_[-1, np.sort(lip[abs(lip.real) < 1]), 1] for lip in (lips[UPPER], lips[LOWER]))
        upper, lower = (np.interp(x, each.real, each.imag) for each in edges)
        lower, here = np.maximum(lower, upper + 0.01), np.exp(-(((x - 0.9 * aside) / vary.between(0.6, 1.6)) ** 4))
        opening = (0.15 + 1.1 * vary.between(0, 1) ** 2) * vary.chance(0.7) * np.sqrt(1 - x**4)
        change, upper_share = opening * here - vary.between(0, 0.9) * (1 - here) * (lower - upper), vary.between(0, 0.4)
        self._before, self._after = (upper, lower), (upper - upper_share * change, lower + (1 - upper_share) * change)
        self._new = (change / (lower - upper + change + 0.04)).clip(0, 1) ** 0.5

    def _edges(self, places: Array, edges: tuple[Array, Array]) -> list[Array]:
        return [np.interp(places.real, self._x, each) for each in edges]

    def _moved(self, places: Array, y: Array, old: tuple[Array, Array], new: tuple[Array, Array]) -> Array:
        (upper, lower), (top, bottom) = self._edges(places, old), self._edges(places, new)
        above = (top - upper) * ((y + ABOVE) / (upper + ABOVE).clip(0.1)).clip(0, 1)
        below = (bottom - lower) * ((BELOW - y) / (BELOW - lower).clip(0.1)).clip(0, 1)
        return places + 1j * (above + ((y - upper) / (lower - upper)).clip(0, 1) * (below - above))

    def apply(self, lips: Array) -> Array:
        y = lips.imag.copy()
        y[UPPER], y[LOWER] = y[UPPER] - 0.03, y[LOWER] + 0.03  # so that closed lips go apart
        return self._moved(lips, y, self._before, self._after)

    def undo(self, places: Array) -> Array:
        return self._moved(places, places.imag, self._after, self._before)

    def paint(self, vary: Augmenter, patch: Array, places: Array) -> None:
        """Fill the new gap with darkness, and perhaps teeth and a tongue. `places` are those of the patch's pixels."""
        (top, bottom), x = self._edges(places, self._after), places.real
        below_upper, above_lower = places.imag - top, bottom - places.imag
        teeth, flesh = np.zeros(patch.shape), vary.between(0.2, 0.95) * vary.chance(0.6)
        tongue = flesh * np.tanh(4 * (below_upper - vary.between(0.1, 0.5)).clip(0)) * (1 - 0.6 * x**2).clip(0)
        for depth, odds in ((below_upper, 0.75), (above_lower, 0.65)):
            depth = depth - vary.rng.normal(0, 0.08) * x + 0.04 * np.cos(vary.between(17, 25) * x) ** 8
            edge = vary.between(0.05, 0.42) * vary.chance(odds)  # where it is over a tooth's height, the gum shows
            teeth = np.maximum(
                teeth, (20 * (edge - depth)).clip(0, 1) * (1.3 - 10 * (edge - depth - 0.24)).clip(0.45, 1)
            )
        teeth *= (1 - vary.between(0.3, 1.3) * (x - vary.rng.normal(0, 0.25)) ** 2).clip(0)
        inside = vary.between(0.1, 0.35) + np.maximum(vary.between(0.5, 1.8) * teeth, tongue)
        share = (13 * np.minimum(below_upper, above_lower) + 0.3).clip(0, 1) * np.interp(x, self._x, self._new)
        patch += share * (patch.mean() * inside - patch)
