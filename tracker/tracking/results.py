"""What the tracker returns."""

from typing import NamedTuple

from tracker.geometry import Array, Box


def frozen(values: Array) -> Array:
    copy = values.copy()
    copy.setflags(write=False)
    return copy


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


class Timings(NamedTuple):
    """Where one frame's time went, and the work that was done."""

    detection_ms: float
    observation_ms: float
    em_ms: float
    total_ms: float
    em_iterations: int
    cold_starts: int
    warm_starts: int


class Result(NamedTuple):
    faces: tuple[Face, ...]  # by id
    timings: Timings
    timestamp: float  # seconds
    parts: tuple[Array, ...] = ()  # with `show_parts`: (F, 2) for each constellation, NaN where a part is missing
