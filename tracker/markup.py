"""What each landmark is. No other code knows a point by its number."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tracker.geometry import Array

EYE_POINTS = 6


@dataclass(frozen=True, eq=False)
class Markup:
    """Arrays of points' numbers. What is not known of a mark-up is empty. Left and right are the image's."""

    links: Array  # (L, 2): the contours, as the pairs of points that they join
    mirror: Array  # (N,): each point's twin across the face
    regions: Mapping[str, Array] = field(default_factory=dict)  # they share out the points, for reports
    features: Mapping[str, Array] = field(default_factory=dict)  # points that code asks for by name
    # (eyes, 6), the left one first. Each runs clockwise: its left corner, two upper points, a corner, two lower ones.
    eyes: Array = field(default_factory=lambda: np.empty((0, EYE_POINTS), np.int64))

    @property
    def lids(self) -> Array:
        """(2, pairs): the upper lids' points, and those below them."""
        return np.array([self.eyes[:, [1, 2]].ravel(), self.eyes[:, [5, 4]].ravel()])


def _runs(*bounds: tuple[int, int]) -> Array:
    """From the first point of each run to its last, up or down."""
    return np.concatenate([np.linspace(first, last, abs(last - first) + 1, dtype=np.int64) for first, last in bounds])


_OPEN, _CLOSED = ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35)), ((36, 41), (42, 47), (48, 59), (60, 67))
IBUG = Markup(
    links=np.array([(i, i + 1) for i in _runs(*((a, b - 1) for a, b in _OPEN + _CLOSED))] + [c[::-1] for c in _CLOSED]),
    mirror=np.r_[
        _runs((16, 0), (26, 17), (27, 30), (35, 31)),
        _runs((45, 42), (47, 46), (39, 36), (41, 40)),
        _runs((54, 48), (59, 55), (64, 60), (67, 65)),
    ],
    regions={
        "jaw": _runs((0, 16)),
        "brows": _runs((17, 26)),
        "nose": _runs((27, 35)),
        "eyes": _runs((36, 47)),
        "mouth": _runs((48, 67)),
    },
    features={
        "chin": np.array([8]),
        "nose_tip": np.array([30]),
        "outer_eye_corners": np.array([36, 45]),
        "outer_lips": _runs((48, 59)),
        "inner_lips": _runs((61, 63), (65, 67)),  # without the corners
    },
    eyes=_runs((36, 47)).reshape(2, EYE_POINTS),
)
UNKNOWN = Markup(np.empty((0, 2), np.int64), np.empty(0, np.int64))


def usual_markup(count: int) -> Markup:
    """For landmarks that come with no model: 68 points are taken for iBUG's."""
    return IBUG if count == len(IBUG.mirror) else UNKNOWN


def is_ibug(mean: Array) -> bool:
    """Whether an upright mean shape has the 68 points of 300-W, in their order."""
    if usual_markup(len(mean)) is not IBUG:
        return False
    lower_jaw, eye_corners = IBUG.regions["jaw"][3:-3], IBUG.eyes[:, [0, 3]].ravel()
    return all((np.diff(mean[points].real) > 0).all() for points in (lower_jaw, eye_corners))
