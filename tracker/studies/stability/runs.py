"""One variant's run over a take."""

import cmath
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tracker.btsm.search import Step
from tracker.geometry import Array, Head, as_xy
from tracker.studies.convergence import Convergence
from tracker.studies.stability.footage import Take


class Sighting(NamedTuple):
    """The studied face on one frame. What a variant does not give is NaN or empty."""

    points: Array | None  # (N,) complex; None if there is no fit on the head
    milliseconds: float
    angles: Sequence[float] = (math.nan,) * 3  # pitch, yaw and roll, in degrees
    pupils: Array = np.full(2, complex(math.nan, math.nan))
    expression: Mapping[str, float] = {}
    search: Convergence = Convergence()
    steps: Sequence[Step] = ()


Follow = Callable[[Array, float, Head], Sighting]  # a frame, its time and the detection


class Variant(NamedTuple):
    start: Callable[[], Follow]  # afresh
    remembers: bool = True  # from one frame to the next


class Run(NamedTuple):
    """A row for each of the take's, with its motion undone."""

    landmarks: Array  # (frames, N, 2); NaN where there is no fit on the head. N is 1 if there never is one.
    angles: Array
    pupils: Array
    expressions: dict[str, Array]
    searches: Array  # (frames, the fields of Convergence)
    milliseconds: Array
    example: Sequence[Step]  # the iterations of the middle frame


def run_variant(variant: Variant, take: Take, whole: bool = False) -> Run:
    """Unless the `whole` take is wanted, a variant that remembers nothing is spared the frames for warming up."""
    shown = take.shown if whole or variant.remembers else ~take.warming_up
    follow, rows, example = None, list[Any](), Sighting(None, math.nan).steps
    for index, (pixels, time, head, motion) in enumerate(zip(*take)):
        follow = (follow or variant.start()) if shown[index] else None
        seen = follow(pixels, time, head) if follow else Sighting(None, math.nan)
        example = seen.steps if seen.steps and index <= len(take.frames) // 2 else example
        points = motion.undo(seen.pupils[:1] * math.nan if seen.points is None else seen.points)
        angles = np.subtract(seen.angles, (0, 0, math.degrees(cmath.phase(motion.linear))))
        rows.append((points, angles, motion.undo(seen.pupils), seen.expression, seen.search, seen.milliseconds))
    shapes, poses, pupils, amounts, searches, milliseconds = zip(*rows)
    names = sorted({name for each in amounts for name in each})
    count = max(map(len, shapes))
    return Run(
        as_xy(np.array([np.broadcast_to(shape, count) for shape in shapes])),
        np.array(poses),
        as_xy(np.array(pupils)),
        {name: np.array([each.get(name, math.nan) for each in amounts]) for name in names},
        np.array(searches, float),
        np.array(milliseconds),
        example,
    )
