"""Any tracker as a variant. docs/stability.md says what an adapter is."""

import math
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np

from tracker.errors import DataError
from tracker.geometry import Array, Head, as_complex
from tracker.io.annotations import FEWEST_POINTS
from tracker.studies.labels import check_points
from tracker.studies.stability.runs import Follow, Sighting, Variant

Adapter = Callable[[], Callable[[Array, float], Any]]
ON_THE_HEAD = 0.5  # head heights from its centre to the landmarks'


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # it is the user's code
        raise DataError(f"the tracker {name}: {type(error).__name__}: {error}") from error


def load_adapter(name: str) -> Adapter:
    """`module:name`, from the current folder or the installed packages."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    with _blamed(name):
        return pkgutil.resolve_name(name)  # type: ignore[no-any-return]


def _field(face: Any, name: str, default: Any = None) -> Any:
    value = face.get(name) if isinstance(face, Mapping) else getattr(face, name, None)
    return default if value is None else value


def _points(values: Any, least: int, what: str) -> Array:
    points = np.asarray(values, float)
    if points.ndim != 2 or len(points) < least or points.shape[1] not in (2, 3):
        raise ValueError(f"it must return a list of faces with {what}, not an array of shape {points.shape}")
    return points[:, :2]


def adapted(name: str, adapter: Adapter) -> Variant:
    """Of the faces that it returns, the one nearest to the studied head is taken."""
    counts = set[int]()

    def sighting(faces: Any, head: Head, milliseconds: float) -> Sighting:
        nearest, least = None, ON_THE_HEAD * head.height
        for face in faces:
            values = face if isinstance(face, np.ndarray | list) else _field(face, "landmarks")
            if values is not None:
                points = _points(values, FEWEST_POINTS, f"(N, 2) landmarks, where N is {FEWEST_POINTS} or more")
                if (distance := abs(complex(*points.mean(0)) - head.centre)) < least:
                    nearest, least = (face, points), distance
        if nearest is None:
            return Sighting(None, milliseconds)
        face, points = nearest
        if len(points) not in counts:
            check_points(points, f"the tracker {name}")
        counts.add(len(points))
        if len(counts) > 1:
            raise ValueError(f"its faces have {min(counts)} points at one time and {max(counts)} at another")
        return Sighting(
            as_complex(points),
            milliseconds,
            [float(_field(face, angle, math.nan)) for angle in ("pitch", "yaw", "roll")],
            as_complex(_points(_field(face, "pupils", np.full((2, 2), math.nan)), 2, "(2, 2) pupils")[:2]),
            {str(key): float(amount) for key, amount in _field(face, "expression", {}).items()},
        )

    def start() -> Follow:
        with _blamed(name):
            update = adapter()

        def follow(pixels: Array, time: float, head: Head) -> Sighting:
            frame = pixels.copy()  # so that it may draw on it
            with _blamed(name):
                began = perf_counter()
                faces = update(frame, float(time))
                faces = [] if faces is None else list(faces)
                return sighting(faces, head, 1000 * (perf_counter() - began))

        return follow

    return Variant(start)
