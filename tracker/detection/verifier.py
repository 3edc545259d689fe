"""A closer look at one head: is it there, where exactly, and which way does it face?"""

import math
from dataclasses import dataclass

import numpy as np

from tracker.compute.network import Network, forward
from tracker.compute.patches import standardise
from tracker.compute.resample import glance
from tracker.geometry import USUAL_ASPECT, Array, Head, Similarity

CROP = 52
HEAD_HEIGHT = 31.0  # in the crop
OUTPUTS = 8  # score; x, y, log height, log aspect and roll against the crop; yaw and pitch
HOPELESS = -4.0  # a first score from which a second look does not recover
SURE, WELL_PLACED = 2.0, 0.1  # a first score, and a correction in head heights, that need no second look


def view_of(head: Head) -> Similarity:
    return head.view(HEAD_HEIGHT)


@dataclass(frozen=True)
class Verifier:
    net: Network
    calibration: Array  # (3,): from (score, constellation's log ratio, 1) to the log odds of a head

    def checked(self) -> Verifier:
        if self.net.output_shape(CROP, 1)[1] < OUTPUTS:
            raise ValueError("the verifier's layers do not match its outputs")
        return self

    def refine(self, pixels: Array, head: Head, mirror: bool = False) -> tuple[float, Head]:
        """The score of the head near `head`, and its corrected place. `mirror` gives a second opinion."""
        patch, side = glance(pixels, view_of(head), CROP), -1 if mirror else 1
        out = forward(self.net, standardise(np.ascontiguousarray(patch[:, ::side])))[0, 0, :OUTPUTS].tolist()
        x, y, growth, aspect, roll = (min(max(value, -0.7), 0.7) for value in out[1:6])
        height = head.height * math.exp(growth)
        place = head.frame.apply(complex(side * x, y)), height, height * USUAL_ASPECT * math.exp(aspect)
        return out[0], Head(*place, head.roll + side * roll, side * out[6], out[7])

    def verify(self, pixels: Array, head: Head) -> tuple[float, Head]:
        """Refine first, then judge from both sides: a badly placed head scores like clutter."""
        score, head = self.refine(pixels, head)
        if score < HOPELESS:
            return score, head
        first, head = self.refine(pixels, head, mirror=True)
        if first < HOPELESS:
            return first, head
        second, last = self.refine(pixels, head)
        return (first + second) / 2, Head._make((a + b) / 2 for a, b in zip(head, last))  # type: ignore[operator]

    def log_odds(self, score: float, log_ratio: float) -> float:
        return math.sumprod(self.calibration.tolist(), (score, log_ratio, 1))
