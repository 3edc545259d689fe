"""The classic Active Shape Model rule (Figure 3), against which BTSM is compared."""

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.prior import ShapePrior
from tracker.geometry import Array, align

LIMIT = 3.0  # standard deviations


def asm_update(
    prior: ShapePrior, rank: int, points: Array, variances: Array, start: Estimate, limit: float = LIMIT
) -> Estimate:
    """Project on `rank` modes, cut each b at ±`limit` √λ and place the result by least squares. Ignore variances."""
    b = Estimate.at(prior, points, rank).b
    limits = limit * np.sqrt(prior.variances[: len(b)])
    b = b.clip(-limits, limits)
    tangent = prior.shape(b)
    pose = align(tangent, points)
    return Estimate(pose.apply(tangent), pose, b, 1, 0.0)
