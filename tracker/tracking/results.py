"""What the tracker returns."""

from collections.abc import Iterator, Mapping, Sequence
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


class Expression(Mapping[str, float]):
    """Read-only amounts, by name."""

    __slots__ = ("_amounts", "_places")

    def __init__(self, places: Mapping[str, int], amounts: Sequence[float]) -> None:
        self._places, self._amounts = places, amounts

    def __getitem__(self, name: str) -> float:
        return self._amounts[self._places[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return repr(dict(self))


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
    # None with no landmarks, and with a model that has only two dimensions:
    landmarks_3d: Array | None = None  # (N, 3) millimetres from the camera: fixed points on the head
    visibility: Array | None = None  # (N,): that a point is neither covered, turned away nor outside the frame
    pupils: Array | None = None  # (2, 2), in the mark-up's order of the eyes
    gaze: tuple[float, float] | None = None  # degrees of yaw and pitch; (0, 0) looks into the lens
    expression: Mapping[str, float] | None = None  # from 0 to 1, by ARKit's names; left is the person's own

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
    expected_parts: tuple[Array, ...] = ()  # beside `parts`: where the constellation expects each, found or not
