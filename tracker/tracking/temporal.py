"""The temporal prior: what the last frame said of each point, carried along by the measured image motion.

What is carried is the last posterior with the shape prior divided out, so that this frame's EM counts that
prior once rather than once more on every frame. docs/method.md has the model.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.prior import ShapePrior
from tracker.btsm.search import Observation, Sight
from tracker.compute.jit import kernel
from tracker.geometry import Array, Similarity
from tracker.tracking.flow import measure_flow

FLOW_MODES = 16


class Tuning(NamedTuple):
    """The variance that a point gains between frames, in units of the observer's."""

    drift: float = 0.6  # in a second
    misfit: float = 0.2  # for the flow's residual
    surprise: float = 1.0  # for the squared distance from prediction to observation: a heavy tail
    shared: float = 1.0  # for that distance over the whole face
    trust: float = 0.05  # of the flow's pixels, which are far from independent
    flex: float = 0.1
    power: float = 1.0


TUNING = Tuning()


class Memory(NamedTuple):
    """One face's evidence so far, in the pixels of the crop it was last seen in."""

    patch: Array
    points: Array  # (N,) complex
    variances: Array  # (N,): of the noise left in them, in units of one observation's
    sigma: Array  # (N,)
    # For a backward pass:
    corrections: Array  # (N,) complex: how far this frame's observation moved each prediction, in the frame's pixels
    inherited: Array  # (N,): the share of each prediction's variance that it took over from the last frame


def flow_modes(prior: ShapePrior, crop_scale: float) -> Array:
    """The first modes, each one standard deviation long in a crop where the mean shape is `crop_scale` long."""
    return (prior.modes[:FLOW_MODES] * (TUNING.flex * crop_scale * np.sqrt(prior.variances[:FLOW_MODES, None]))).astype(
        np.float32
    )


def remember(sight: Sight, seen: Observation) -> Memory:
    """A memory that owes nothing to earlier frames."""
    count, sigma = len(seen.sigma), seen.sigma / abs(sight.view.linear)
    return Memory(
        sight.patch, sight.view.undo(seen.points), np.ones(count), sigma, np.zeros(count, complex), np.zeros(count)
    )


@kernel
def _combine(
    last: Memory,
    patch: Array,
    view: Similarity,
    seen: Observation,
    modes: Array,
    seconds: float,
    release: float,
    tuning: Tuning,
) -> tuple[Memory, Observation]:
    count, scale, undo = len(seen.points), abs(view.linear), 1 / view.linear
    now = Memory(
        patch, np.empty_like(last.points), np.empty(count), np.empty(count), np.empty_like(last.points), np.empty(count)
    )
    fused = Observation(np.empty_like(last.points), np.empty(count), np.empty(count))
    surprise, trust = np.empty_like(last.points), np.empty(count)
    for i in range(count):
        surprise[i] = (seen.points[i] - view.shift) * undo - last.points[i]
        trust[i] = tuning.trust / max(last.sigma[i], seen.sigma[i] / scale) ** 2
    motion, misfit = measure_flow(last.patch, patch, last.points, surprise, trust, modes)
    shared = 0.0
    for i in range(count):
        surprise[i] -= motion[i]
        shared += (surprise[i].real ** 2 + surprise[i].imag ** 2) * (scale / seen.sigma[i]) ** 2 / count
    for i in range(count):
        sigma = seen.sigma[i] / scale
        own = (surprise[i].real ** 2 + surprise[i].imag ** 2) / sigma**2
        gained = (
            tuning.drift * seconds
            + tuning.misfit * misfit[i] / sigma**2
            + (tuning.surprise * own) ** tuning.power
            + (tuning.shared * shared) ** tuning.power
        )
        variance = last.variances[i] + release * gained
        # The product of the two Gaussians, prior and observation, is what EM sees of this point.
        now.variances[i] = gain = variance / (variance + 1)
        now.points[i] = last.points[i] + motion[i] + gain * surprise[i]
        now.corrections[i], now.inherited[i] = gain * surprise[i] * view.linear, last.variances[i] / variance
        now.sigma[i] = last.sigma[i] + math.sqrt(gain) * (sigma - last.sigma[i])
        # An observer repeats its errors from frame to frame, so more frames do not shrink them.
        fused.points[i], fused.sigma[i] = view.linear * now.points[i] + view.shift, now.sigma[i] * scale
        fused.variances[i] = seen.variances[i] * (now.sigma[i] / sigma) ** 2
    return now, fused


def combine(
    last: Memory, sight: Sight, seen: Observation, modes: Array, seconds: float, steadiness: float
) -> tuple[Memory, Observation]:
    """Join this frame's observation with the prior from `seconds` ago. `steadiness` must be positive."""
    return _combine(last, sight.patch, sight.view, seen, modes, seconds, steadiness**-2.0, TUNING)
