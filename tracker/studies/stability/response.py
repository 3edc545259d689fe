"""How fully and how soon landmarks follow a change of shape, so that stiffness cannot pass for steadiness."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker import measures
from tracker.btsm.procrustes import procrustes_mean, to_tangent
from tracker.geometry import Array, Head, Similarity, as_complex, as_xy

DELAYS = np.arange(-3, 11)  # frames
LEAST_CHANGE = 0.01  # of the true shape, as a share of its size; under it there is nothing to follow
LEAST_GAIN = 10.0  # %, under which a lag would be noise
FEWEST_FRAMES = 20
# Where each pull acts, which way and how widely, in head units: the mouth's corners, the chin and the brows.
PULLS = (
    (-0.17 + 0.25j, -0.7 - 0.7j, 0.09),
    (0.17 + 0.25j, 0.7 - 0.7j, 0.09),
    (0.42j, 1j, 0.13),
    (-0.17 - 0.2j, -0.8j, 0.09),
    (0.17 - 0.2j, -0.8j, 0.09),
)
REACH, HERTZ = 0.03, 2.0  # head heights; about the rate of speech's large movements


class Response(NamedTuple):
    gain: float  # the % of the true change that is followed
    lag_ms: float


def response(landmarks: Array, truth: Array, fps: float) -> Response:
    """The peak of the cross-correlation of the two changes of shape, once position, size and roll are taken out."""
    both = np.isfinite(landmarks + truth).all((1, 2))
    if both.sum() < FEWEST_FRAMES:
        return Response(np.nan, np.nan)
    mean, changes = procrustes_mean(as_complex(truth[both])), np.zeros((2, *truth.shape[:2]), complex)
    for change, points in zip(changes, (landmarks, truth)):
        tangents = to_tangent(as_complex(points[both]), mean)
        change[both] = tangents - tangents.mean(0)
    found, true = changes
    if (power := np.vdot(true, true).real) < LEAST_CHANGE**2 * both.sum():
        return Response(np.nan, np.nan)
    gains = np.array([100 * np.vdot(np.roll(true, delay, 0), found).real / power for delay in DELAYS])
    peak = 1 + gains[1:-1].argmax()
    before, at, after = gains[peak - 1 : peak + 2]
    if not at >= max(before, after, LEAST_GAIN):
        return Response(float(at), np.nan)
    offset = (before - after) / (2 * (before - 2 * at + after))
    return Response(float(at + offset * (after - before) / 4), float(1000 * (DELAYS[peak] + offset) / fps))


class Grimace(NamedTuple):
    """A known, smooth warp of a still face: it smiles, lengthens the jaw and raises the brows, and then the reverse.

    The motion of every pixel is known, so it gives exact truth for any mark-up on any clip.
    """

    head: Head
    times: Array

    @property
    def _amounts(self) -> Array:
        return REACH * np.sin(2 * np.pi * HERTZ * self.times)

    def _pull(self, points: Array) -> Array:
        own = self.head.frame.undo(points)
        pulls = sum(way * np.exp(-((abs(own - place) / width) ** 2) / 2) for place, way, width in PULLS)
        return np.asarray(self.head.frame.linear * pulls)

    def pictures(self, picture: Array, cut: Similarity, place: Similarity, size: tuple[int, int]) -> list[Array]:
        """`cut` leads from the head's pixels to the picture's, and `place` from those to the results'."""
        grid = place.undo(np.arange(size[0]) + 1j * np.arange(size[1])[:, None])
        origins, pull = (as_xy(each).astype(np.float32) for each in (grid, cut.linear * self._pull(cut.undo(grid))))
        return [
            cv2.remap(picture, origins - amount * pull, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for amount in self._amounts.tolist()
        ]

    def truth(self, landmarks: Array) -> Array:
        """Where a tracker's points should be on each frame, taking their mean for their place at rest."""
        points = rest = as_complex(measures.mean(landmarks, 0))
        for _ in range(8):  # the pictures are drawn backwards, so this inverts the warp
            points = rest + self._amounts[:, None] * self._pull(points)
        return as_xy(points)
