"""The paper's view of stability: what a search does from one iteration to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.btsm.search import SETTLED, Step
from tracker.geometry import extent
from tracker.measures import SPAN_OF_EXTENT

TAIL = 4  # iterations at the end of a search in which swinging back and forth is looked for


class Convergence(NamedTuple):
    iterations: int
    oscillates: bool
    last_step: float  # the points' mean movement in the last iteration, in % of the eye span
    weight_p: float


def convergence(steps: Sequence[Step]) -> Convergence:
    """A search oscillates if it never settles, and ends nearer to where it just was than half the way it went."""
    last = steps[-1].estimate
    shapes = np.array([step.estimate.shape for step in steps[-TAIL - 1 :] if step.level == steps[-1].level])
    moves = np.linalg.norm(np.diff(shapes, axis=0), axis=1)
    unsettled = len(moves) == TAIL and moves[-1] >= SETTLED * abs(last.pose.linear)
    oscillates = bool(unsettled and np.linalg.norm(shapes[-1] - shapes[0]) < moves.sum() / 2)
    step = 100 * abs(shapes[-1] - shapes[-2]).mean() / (SPAN_OF_EXTENT * extent(last.shape)) if len(moves) else np.nan
    return Convergence(len(steps), oscillates, float(step), last.trust)
