"""The paper's view of stability: what a search does from one iteration to the next."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.btsm.search import Step, has_settled
from tracker.geometry import extent
from tracker.measures import SPAN_OF_EXTENT

TAIL = 4  # iterations at the end of a search in which swinging back and forth is looked for


class Convergence(NamedTuple):
    """NaN is what does not apply to a search."""

    iterations: float = math.nan
    oscillates: float = math.nan  # 0 or 1
    last_step: float = math.nan  # the points' mean movement in the last iteration, in % of the eye span
    weight_p: float = math.nan
    converged: float = math.nan  # 1 if every level ended with a step that is small enough


def convergence(steps: Sequence[Step]) -> Convergence:
    """A search oscillates if it never settles, and ends nearer to where it just was than half the way it went."""
    last, ends = steps[-1].estimate, {step.level: index for index, step in enumerate(steps)}
    settled = [
        not end or has_settled(steps[end - 1].estimate, steps[end].estimate, level) for level, end in ends.items()
    ]
    shapes = np.array([step.estimate.shape for step in steps[-TAIL - 1 :] if step.level == steps[-1].level])
    moves = np.linalg.norm(np.diff(shapes, axis=0), axis=1)
    swings = len(moves) == TAIL and np.linalg.norm(shapes[-1] - shapes[0]) < moves.sum() / 2
    step = 100 * abs(shapes[-1] - shapes[-2]).mean() / (SPAN_OF_EXTENT * extent(last.shape)) if len(moves) else np.nan
    return Convergence(len(steps), float(swings and not settled[-1]), float(step), last.trust, float(all(settled)))
