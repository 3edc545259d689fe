"""A slower and finer look at a head that the constellation and the verifier leave in doubt."""

from dataclasses import dataclass

import numpy as np

from tracker.compute.network import Network, forward
from tracker.compute.patches import standardise
from tracker.compute.resample import glance
from tracker.geometry import Array, Head

CROP = 92
HEAD_HEIGHT = 70.0  # in the crop
DOUBTFUL = -4.5, 7.0  # the log odds between which a review may change the verdict


def is_doubtful(log_odds: float) -> bool:
    return DOUBTFUL[0] < log_odds < DOUBTFUL[1]


def review_score(net: Network, pixels: Array, head: Head) -> float:
    """The mean for the crop and its mirror image."""
    patch = standardise(glance(pixels, head.view(HEAD_HEIGHT), CROP))
    return float(forward(net, patch)[0, 0, 0] + forward(net, np.ascontiguousarray(patch[:, ::-1]))[0, 0, 0]) / 2


@dataclass(frozen=True)
class Reviewer:
    net: Network
    calibration: Array  # (4,): from (the verifier's score, the constellation's log ratio, its own score, 1) to log odds

    def checked(self) -> Reviewer:
        if self.net.output_shape(CROP, 1)[0] != 1:
            raise ValueError("the reviewer's layers do not match its crop")
        return self

    def log_odds(self, pixels: Array, head: Head, score: float, log_ratio: float) -> float:
        return float(self.calibration @ (score, log_ratio, review_score(self.net, pixels, head), 1))
