"""Points that errors can be measured against."""

import numpy as np

from tracker import measures
from tracker.errors import DataError
from tracker.geometry import Array

FARTHEST = 1e7  # pixels; no picture is that large
FLATTEST = 1e-3  # the least eye span, width or height, as a share of a face's longer side
SMALLEST = 1e-6  # a face's longer side, in any unit


def check_points(points: Array, origin: str) -> None:
    """Measures divide by the eye span of (N, 2) points, or by the area of their box."""
    if abs(points).max() > FARTHEST:
        raise DataError(f"{origin}: a point lies over {FARTHEST:.0f} pixels from the corner")
    sides = np.ptp(points, axis=0)
    if sides.max() < SMALLEST or min(*sides, measures.eye_spans(points)) < FLATTEST * sides.max():
        raise DataError(f"{origin}: the points are no face; they lie on one line, or the eyes are in one place")
