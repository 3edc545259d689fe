"""The temporal prior: what the last frame said of each point, carried along by the measured image motion.

What is carried is the last posterior with the shape prior divided out, so that this frame's EM counts that
prior once rather than once more on every frame. docs/method.md has the model.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.prior import ShapePrior
from tracker.btsm.search import Crop, Observation
from tracker.compute.jit import helper, kernel, leaf
from tracker.fitting.flow import Flow, measure_flow
from tracker.fitting.tuning import TemporalTuning
from tracker.geometry import Array

LEAST_STEADINESS = 1e-6  # as good as none; nearer to zero, variances would overflow


class Memory(NamedTuple):
    """One face's evidence so far, in the pixels of the crop it was last seen in."""

    patch: Array
    points: Array  # (N,) complex
    variances: Array  # (N,): of the noise left in them, in units of one observation's
    sigma: Array  # (N,)
    trends: Array  # (N,) complex: the running mean of the observations' distance from the predictions
    amounts: Array  # of each of flow's modes, since the last frame
    activity: Array  # the running mean of their squares; empty at first
    # For a backward pass:
    corrections: Array  # (N,) complex: how far this frame's observation moved each prediction, in the frame's pixels
    inherited: Array  # (N,): the share of each prediction's variance that it took over from the last frame


def flow_modes(prior: ShapePrior, count: int, length: float) -> Array:
    """The first modes, each `length` times its standard deviation long."""
    return (prior.modes[:count] * (length * np.sqrt(prior.variances[:count, None]))).astype(np.float32)


def release_of(steadiness: float) -> float:
    """The factor on the variance that is gained between frames. Infinity stands for no temporal prior."""
    return max(steadiness, LEAST_STEADINESS) ** -2.0 if steadiness else math.inf


@helper
def _blank(patch: Array, count: int, amounts: Array) -> Memory:
    points, trends = np.zeros(count, np.complex128), np.zeros(count, np.complex128)
    variances, sigma, activity = np.zeros(count), np.zeros(count), np.zeros(len(amounts))
    corrections, inherited = np.zeros(count, np.complex128), np.zeros(count)
    return Memory(patch, points, variances, sigma, trends, amounts, activity, corrections, inherited)


@kernel
def remember(crop: Crop, seen: Observation) -> Memory:
    """A memory that owes nothing to earlier frames."""
    patch, view = crop
    now = _blank(patch, len(seen.sigma), np.zeros(0))
    for i in range(len(seen.sigma)):
        now.points[i] = (seen.points[i] - view.shift) / view.linear
        now.variances[i], now.sigma[i] = 1, seen.sigma[i] / abs(view.linear)
    return now


@helper
def rigid_motion(last: Memory, patch: Array) -> tuple[complex, complex]:
    """The similarity by which the face has moved from the last crop to this one, judged from a third of its points."""
    count = (len(last.points) + 2) // 3
    few, trust, rigid = np.empty(count, np.complex128), np.empty(count), np.empty((0, 2 * count), np.float32)
    for i in range(count):
        few[i], trust[i] = last.points[3 * i], 1 / last.sigma[3 * i] ** 2
    motion = measure_flow(last.patch, patch, few, np.zeros(count, np.complex128), trust, rigid, np.zeros(0)).motion
    turn = (motion[-1] - motion[0]) / (few[-1] - few[0] + 1e-9)
    return 1 + turn, motion[0] - turn * few[0]


@helper
def _squared(vector: complex) -> float:
    return vector.real**2 + vector.imag**2


@leaf
def _activity(last: Memory, mode: int) -> float:
    return last.activity[mode] if len(last.activity) else 1.0


@kernel
def flow_to(last: Memory, crop: Crop, points: Array, sigma: Array, modes: Array, tuning: TemporalTuning) -> Flow:
    """It starts from the `points` that were seen in the crop, if there are any. `modes` are in a crop's pixels."""
    (patch, view), count = crop, len(last.points)
    scale, undo = abs(view.linear), 1 / view.linear
    guess, trust, variances = np.zeros(count, np.complex128), np.empty(count), np.empty(len(modes))
    for i in range(count):
        trust[i] = tuning.flow_trust / last.sigma[i] ** 2
    for i in range(len(points)):
        guess[i] = (points[i] - view.shift) * undo - last.points[i]
        trust[i] = min(trust[i], tuning.flow_trust * (scale / sigma[i]) ** 2)
    for k in range(len(modes)):  # a mode that has been idle would only pick up noise
        variances[k] = min(tuning.idle_mode + tuning.active_mode * _activity(last, k), tuning.busiest_mode)
    return measure_flow(last.patch, patch, last.points, guess, trust, modes, variances)


@kernel
def combine(
    last: Memory, crop: Crop, seen: Observation, flow: Flow, seconds: float, release: float, tuning: TemporalTuning
) -> tuple[Memory, Observation]:
    """Join this frame's observation with the prior from `seconds` ago."""
    (patch, view), (motion, misfit, amounts) = crop, flow
    count, scale, undo = len(seen.points), abs(view.linear), 1 / view.linear
    now, innovation = _blank(patch, count, amounts), np.empty(count, np.complex128)
    for k in range(len(amounts)):
        now.activity[k] = _activity(last, k) + tuning.activity_rate * (amounts[k] ** 2 - _activity(last, k))
    fused = Observation(np.empty(count, np.complex128), np.empty(count), np.empty(count), seen.extras)
    common_misfit = common_trend = 0.0
    for i in range(count):
        innovation[i] = (seen.points[i] - view.shift) * undo - last.points[i] - motion[i]
        now.trends[i] = last.trends[i] + tuning.trend_rate * (innovation[i] - last.trends[i])
        common_trend += _squared(now.trends[i] * (scale / seen.sigma[i])) / count
        common_misfit += misfit[i] / count
    clarity = (min(max(scale, 1.0), tuning.largest_scale) / tuning.usual_scale) ** tuning.scale_power
    for i in range(count):
        sigma = seen.sigma[i] / scale
        gained = tuning.drift * seconds + tuning.misfit * misfit[i] + tuning.common_misfit * common_misfit
        gained += (
            tuning.trend * _squared(now.trends[i]) / sigma**2 + tuning.common_trend * common_trend
        ) ** tuning.trend_power
        gained = clarity * gained + (tuning.jump * _squared(innovation[i] * scale) / seen.variances[i]) ** 2
        variance = last.variances[i] + release * gained
        # The product of the two Gaussians, prior and observation, is what EM sees of this point.
        now.variances[i] = gain = variance / (variance + 1)
        now.points[i] = last.points[i] + motion[i] + gain * innovation[i]
        now.corrections[i], now.inherited[i] = gain * innovation[i] * view.linear, last.variances[i] / variance
        now.sigma[i] = last.sigma[i] + math.sqrt(gain) * (sigma - last.sigma[i])
        # An observer repeats its errors from frame to frame, so more frames do not shrink them.
        fused.points[i], fused.sigma[i] = view.linear * now.points[i] + view.shift, now.sigma[i] * scale
        fused.variances[i] = seen.variances[i] * (now.sigma[i] / sigma) ** 2
    return now, fused


@helper
def filter_measures(
    last: Array, values: Array, sigma: Array, moves: Array, seconds: float, release: float, tuning: TemporalTuning
) -> Array:
    """The same prior on single numbers, which flow expects to have changed by `moves`.

    The result, like `last`, has rows of values, variances and trends. With no `last` or no prior, it owes them nothing.
    """
    now = np.empty((3, len(values)))
    for k in range(len(values)):
        now[0, k], now[1, k], now[2, k] = values[k], 1, 0
        if last.size and release < math.inf:
            innovation = values[k] - last[0, k] - moves[k]
            now[2, k] = last[2, k] + tuning.trend_rate * (innovation - last[2, k])
            gained = (
                tuning.drift * seconds + (tuning.measure_trend * (now[2, k] / sigma[k]) ** 2) ** tuning.measure_power
            )
            variance = last[1, k] + release * (gained + (tuning.measure_jump * (innovation / sigma[k]) ** 2) ** 2)
            now[1, k] = variance / (variance + 1)
            now[0, k] -= (1 - now[1, k]) * innovation
    return now
