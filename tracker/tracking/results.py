"""What the tracker returns."""

from typing import Any, NamedTuple

import numpy as np

from tracker.geometry import Array, Box


def frozen(values: Array) -> Array:
    copy = values.copy()
    copy.setflags(write=False)
    return copy


def _same(first: object, second: object) -> bool:
    """Equality of fields that may be arrays, or tuples of them. A missing part, which is NaN, equals another."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    return not isinstance(first, np.ndarray) and not isinstance(second, np.ndarray) and bool(first == second)


def _compared_by_value(kind: Any) -> Any:
    """A tuple's own == raises on arrays."""
    kind.__eq__ = lambda self, other: _same(self, other) if isinstance(other, tuple) else NotImplemented
    kind.__ne__ = lambda self, other: not _same(self, other) if isinstance(other, tuple) else NotImplemented
    return kind


@_compared_by_value
class Face(NamedTuple):
    """One head in one frame. Its arrays are read-only. Pixel (0, 0) is the centre of the top-left pixel."""

    id: int
    box: Box  # x, y, w, h, from forehead to chin
    confidence: float  # that this is a head and, if it has landmarks, that they are right
    landmarks: Array | None  # (N, 2), or None while the head is too turned or hidden to fit
    sigma: Array | None  # (N,) pixels: the per-axis standard deviation of each point's error
    yaw: float  # degrees; positive turns to the image's left
    pitch: float  # positive looks down
    roll: float  # positive is clockwise
    position: tuple[float, float, float]  # millimetres from the camera, for a head of usual size

    def __hash__(self) -> int:
        return hash((self.id, self.box))


class Timings(NamedTuple):
    """Where one frame's time went, and the work that was done."""

    detection_ms: float
    observation_ms: float
    em_ms: float
    total_ms: float
    em_iterations: int
    cold_starts: int
    warm_starts: int


@_compared_by_value
class Result(NamedTuple):
    faces: tuple[Face, ...]  # by id
    timings: Timings
    timestamp: float  # seconds
    parts: tuple[Array, ...] = ()  # with `show_parts`: (F, 2) for each constellation, NaN where a part is missing
    joined: tuple[tuple[int, int], ...] = ()  # ids that end here, each with the earlier id of the same person
