"""The EM of section 3 and appendix C: pose and shape from observed points with per-point noise. No images."""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.prior import ShapePrior
from tracker.compute.jit import kernel, leaf
from tracker.compute.linear import dot, mix, padded_rows
from tracker.geometry import Array, Similarity

MOST_STEPS = 30
TOLERANCE = 1e-4  # of a step's movement, as a share of the shape's size


class Estimate(NamedTuple):
    shape: Array  # (N,) complex, in the image: sU<x> + c
    pose: Similarity  # s, θ and c
    b: Array  # (r,)
    steps: int  # of EM
    trust: float  # the mean of the weight p that (9) gives the observation

    @classmethod
    def at(cls, prior: ShapePrior, shape: Array, rank: int = 0) -> Estimate:
        """A start: any shape, with its pose and its projection on `rank` modes."""
        pose = prior.pose_of(shape)
        return cls(shape, pose, prior.project(pose.undo(shape), rank), 0, 0.0)


@leaf
def _expect(
    mean: Array, expected: Array, sigma2: float, y: Array, weights: Array, pose: Similarity, x: Array, spread: Array
) -> float:
    """(22) and (23): fill `x` with <x> and `spread` with each point's variance. Returns the mean of p."""
    scale2 = pose.linear.real**2 + pose.linear.imag**2
    undo = pose.linear.conjugate() * (1 / scale2)
    # The constraint Aᵀ(x - μ) = 0 is two complex equations; g is AᴴΔA and r is how far they are from met.
    g00, g01, g11, r0, r1, trust = 0.0, 0j, 0.0, 0j, 0j, 0.0
    for i in range(len(y)):
        spread[i] = 1 / (1 / sigma2 + scale2 * weights[i])
        p = spread[i] * scale2 * weights[i]
        x[i] = (1 - p) * expected[i] + p * (y[i] - pose.shift) * undo
        g00 += spread[i]
        g01 += spread[i] * mean[i]
        g11 += spread[i] * (mean[i].real ** 2 + mean[i].imag ** 2)
        r0 += x[i] - mean[i]
        r1 += mean[i].conjugate() * (x[i] - mean[i])
        trust += p
    inverse = 1 / (g00 * g11 - g01.real**2 - g01.imag**2)
    k0, k1 = (g11 * r0 - g01 * r1) * inverse, (g00 * r1 - g01.conjugate() * r0) * inverse
    for i in range(len(y)):
        x[i] -= spread[i] * (k0 + mean[i] * k1)
        leverage = g11 - 2 * (g01 * mean[i].conjugate()).real + g00 * (mean[i].real ** 2 + mean[i].imag ** 2)
        spread[i] -= spread[i] ** 2 * leverage * inverse
    return trust / len(y)


@leaf
def _best_pose(x: Array, spread: Array, y: Array, weights: Array) -> Similarity:
    """The weighted normal equations. (25) is their solution only when the weighted centroid of x is zero."""
    total, sum_x, sum_y, xy, xx = 0.0, 0j, 0j, 0j, 0.0
    for i in range(len(y)):
        total += weights[i]
        sum_x += weights[i] * x[i]
        sum_y += weights[i] * y[i]
        xy += weights[i] * x[i].conjugate() * y[i]
        xx += weights[i] * (x[i].real ** 2 + x[i].imag ** 2 + 2 * spread[i])
    centre_x = sum_x * (1 / total)
    linear = (xy - centre_x.conjugate() * sum_y) * (1 / (xx - (centre_x.conjugate() * sum_x).real))
    return Similarity(linear, sum_y * (1 / total) - linear * centre_x)


@kernel
def _iterate(
    prior: ShapePrior, y: Array, variances: Array, linear: complex, shift: complex, start: Array, rank: int, steps: int
) -> tuple[Array, complex, complex, Array, int, float]:
    count, pose = len(y), Similarity(linear, shift)
    b, weights, spread = np.zeros(rank), np.empty(count), np.empty(count)
    x, expected, shape = np.empty_like(y), np.empty_like(y), np.zeros_like(y)
    # In float32 the modes fit the nearest cache. They meet only offsets from the mean, so little is rounded away.
    modes, offsets = padded_rows(rank, 2 * count), padded_rows(1, 2 * count)
    for k in range(rank):
        for j in range(2 * count):
            modes[k, j] = prior.modes[k, j]
    sigma2, step, trust = 0.0, 0, 0.0
    for k in range(rank, len(prior.variances)):
        sigma2 += prior.variances[k] / (len(prior.variances) - rank)
    for k in range(min(rank, len(start))):
        b[k] = start[k]
    for i in range(count):
        weights[i] = 1 / variances[i]
    while True:
        mix(b, modes, offsets)
        for i in range(count):
            expected[i] = prior.mean[i] + complex(offsets[0, 2 * i], offsets[0, 2 * i + 1])
        trust = _expect(prior.mean, expected, sigma2, y, weights, pose, x, spread)
        moved = 0.0
        for i in range(count):
            change = pose.linear * x[i] + pose.shift - shape[i]
            shape[i] += change
            moved += change.real**2 + change.imag**2
        if step == steps or math.sqrt(moved) < TOLERANCE * abs(pose.linear):
            return shape, pose.linear, pose.shift, b, step, trust
        step += 1
        pose = _best_pose(x, spread, y, weights)
        for i in range(count):
            offsets[0, 2 * i], offsets[0, 2 * i + 1] = (x[i] - prior.mean[i]).real, (x[i] - prior.mean[i]).imag
        for k in range(rank):  # (11)
            b[k] = dot(modes, k, offsets, 0) * prior.variances[k] / (prior.variances[k] + sigma2)


def btsm_update(
    prior: ShapePrior, rank: int, points: Array, variances: Array, start: Estimate, steps: int = MOST_STEPS
) -> Estimate:
    """The MAP pose and b for observed `points` with per-axis `variances`, and the posterior shape under them."""
    if not len(points) == len(variances) == len(prior.mean):
        raise ValueError("the observation does not have the prior's number of points")
    rank = min(rank, len(prior.variances) - 1)
    shape, linear, shift, b, taken, trust = _iterate(prior, points, variances, *start.pose, start.b, rank, steps)
    return Estimate(shape, Similarity(linear, shift), b, taken, trust)
