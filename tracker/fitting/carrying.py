"""Frames between the point net's turns: while flow explains the picture, it carries the last observation along."""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.search import Observation
from tracker.btsm.solid import ANGLES
from tracker.btsm.solid_model import EYE_EXPRESSIONS
from tracker.compute.jit import helper, leaf
from tracker.fitting.aiming import Aim, Aiming, Look, miss, pose_seen
from tracker.fitting.flow import Flow
from tracker.fitting.measures import moves_of
from tracker.fitting.tuning import SolidTuning
from tracker.geometry import Array, Similarity


class Readings(NamedTuple):
    """Of the eyes on the image's left and right."""

    patches: Array  # (2, EYE_CROP, EYE_CROP): as they were last read
    outputs: Array  # (2, EYE_OUTPUTS)


class Carry(NamedTuple):
    seen: Observation  # the point and lip nets' last, as it lies on this frame
    eyes: Readings
    waited: float  # seconds since the point net's last turn
    misfit: float  # flow's since that observation; 0 if it is this frame's


@leaf
def waited_after(last: Carry, seconds: float, tuning: SolidTuning) -> float:
    """0 on a turn. An observation out of turn does not move the turns, or noise would decide which frames are seen."""
    waited = last.waited + max(seconds, tuning.shortest_frame)
    return waited if waited < tuning.observer_seconds else 0.0


@helper
def carried_look(aiming: Aiming, last: Observation, view: Similarity, aim: Aim, flow: Flow, motions: Array) -> Look:
    """What was `last` seen through `view`, moved by flow. `motions` are as in `Constants`."""
    count, (linear, shift) = len(last.points), aim.crop[1]
    change, growth = linear / view.linear, abs(linear / view.linear)
    seen = Observation(np.empty(count, np.complex128), np.empty(count), np.empty(count), last.extras.copy())
    for i in range(count):
        seen.points[i] = change * (last.points[i] - view.shift) + linear * flow.motion[i] + shift
        seen.variances[i], seen.sigma[i] = growth**2 * last.variances[i], growth * last.sigma[i]
    moves = moves_of(flow.amounts, motions, motions.shape[1])
    for k in range(ANGLES):
        seen.extras[count + k] += moves[k]
    for k in range(ANGLES, len(moves) - EYE_EXPRESSIONS):  # the net gives the other expressions, as their roots
        amount = max(last.extras[count + k], 0.0) ** 2 + moves[EYE_EXPRESSIONS + k]
        seen.extras[count + k] = math.sqrt(max(amount, 0.0))
    pose = pose_seen(aiming, seen)
    return Look(aim.crop, seen, pose, miss(aim.predicted, pose, aiming.observer.extent), False)
