"""The prior on faces in three dimensions: a mean, identity modes, expressions and a residual at each point.

Lengths are millimetres, in the head's own axes: x to the image's right, y down and z away, when it faces the camera.
A head is turned by an azimuth and an elevation, projected along z, and then placed by the paper's similarity.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.compute.jit import helper, kernel, leaf
from tracker.compute.linear import mix, padded_rows, with_room
from tracker.geometry import Array, Similarity

ANGLES = 2  # a state is the azimuth, the elevation, the identity and the expression
KNOTS, KNOT_STEP = 13, math.radians(15)  # the azimuths at which the outline is stored, about 0


class SolidPrior(NamedTuple):
    mean: Array  # μ: (3, N)
    modes: Array  # (I + E, 3N) in the form of `mode_rows`: identity in standard deviations, then expressions
    expression_mean: Array  # (E,)
    expression_precision: Array  # (E, E)
    outline: Array  # (KNOTS, 3, N): how far each point slides to stay on the outline
    residuals: Array  # τ²: (KNOTS, N), the variance that the modes leave unexplained


class Person(NamedTuple):
    """What has been learned of one face."""

    precision: Array  # Λ: (I, I), of its identity
    information: Array  # Λ times the identity's mean
    offsets: Array  # (3, N): the lasting part of the residual
    looks: Array  # (N,): the independent looks that each offset rests on


def mode_rows(modes: Array) -> Array:
    """(K, 3, N) modes as the kernels take them."""
    return with_room(modes.reshape(len(modes), -1))


@kernel
def identity_count(prior: SolidPrior) -> int:
    return len(prior.modes) - len(prior.expression_mean)


def narrowed(prior: SolidPrior, share: float) -> SolidPrior:
    """With this share of its identity's spread."""
    modes = prior.modes.copy()
    modes[: identity_count(prior)] *= share
    return prior._replace(modes=modes)


@kernel
def stranger(prior: SolidPrior) -> Person:
    count = identity_count(prior)
    precision = np.zeros((count, count))
    for k in range(count):
        precision[k, k] = 1
    return Person(precision, np.zeros(count), np.zeros(prior.mean.shape), np.zeros(prior.mean.shape[1]))


@leaf
def knot_at(azimuth: float) -> tuple[int, float]:
    """The knot below an azimuth, and the fraction of the way to the next."""
    place = min(KNOTS - 1.000001, max(0.0, azimuth / KNOT_STEP + KNOTS // 2))
    return int(place), place - int(place)


@leaf
def axes(azimuth: float, elevation: float) -> tuple[tuple[complex, complex, complex], tuple[float, float, float]]:
    """Where the head's three axes point under Rx(elevation) Ry(azimuth): in the image, and in depth."""
    ca, sa, ce, se = math.cos(azimuth), math.sin(azimuth), math.cos(elevation), math.sin(elevation)
    return (complex(ca, se * sa), complex(0, ce), complex(sa, -se * ca)), (-ce * sa, se, ce * ca)


@helper
def deformed(prior: SolidPrior, state: Array, base: Array, offsets: Array) -> Array:
    """`base` (3, N), with a person's offsets and a state's identity and expression added."""
    count = base.shape[1]
    moves, points = padded_rows(1, prior.modes.shape[1]), np.empty((3, count))
    mix(state[ANGLES:], prior.modes, moves)
    for axis in range(3):
        line = moves[0, axis * count :]
        for i in range(count):
            points[axis, i] = base[axis, i] + offsets[axis, i] + line[i]
    return points


@leaf
def _slid(mean: Array, outline: Array, knot: int, part: float, axis: int, i: int) -> float:
    return mean[axis, i] + outline[knot, axis, i] + part * (outline[knot + 1, axis, i] - outline[knot, axis, i])


@kernel
def slid(prior: SolidPrior, azimuth: float) -> Array:
    """The mean (3, N), with its jaw on the outline."""
    (knot, part), points = knot_at(azimuth), np.empty(prior.mean.shape)
    for axis in range(3):
        for i in range(prior.mean.shape[1]):
            points[axis, i] = _slid(prior.mean, prior.outline, knot, part, axis, i)
    return points


@kernel
def projected(points: Array, azimuth: float, elevation: float) -> Array:
    """(3, N) points as (N,) complex ones in the tangent frame."""
    (x, y, z), flat = axes(azimuth, elevation)[0], np.empty(points.shape[1], np.complex128)
    for i in range(len(flat)):
        flat[i] = x * points[0, i] + y * points[1, i] + z * points[2, i]
    return flat


def mean_seen_from(prior: SolidPrior, azimuth: float, elevation: float) -> Array:
    return projected(slid(prior, azimuth), azimuth, elevation)


@kernel
def pose_at(mean: Array, outline: Array, shape: Array, azimuth: float, elevation: float) -> Similarity:
    """The least-squares similarity to a shape from the mean, as that is seen from these angles."""
    (knot, part), (x, y, z), count = knot_at(azimuth), axes(azimuth, elevation)[0], len(shape)
    if count != mean.shape[1]:
        raise ValueError("the shape does not have the prior's number of points")
    centre, middle, product, power = 0j, 0j, 0j, 0.0
    for i in range(count):
        point = x * _slid(mean, outline, knot, part, 0, i) + y * _slid(mean, outline, knot, part, 1, i)
        point += z * _slid(mean, outline, knot, part, 2, i)
        centre, middle = centre + point * (1 / count), middle + shape[i] * (1 / count)
        product, power = product + point.conjugate() * shape[i], power + point.real**2 + point.imag**2
    linear = (product - count * centre.conjugate() * middle) * (1 / (power - count * (centre.real**2 + centre.imag**2)))
    return Similarity(linear, middle - linear * centre)


@leaf
def turned(points: Array, i: int, azimuth_axes: tuple) -> tuple[complex, complex, complex]:
    """A point in the tangent frame, and how fast the azimuth and the elevation move it. Takes the result of `axes`."""
    (x, y, z), depth = azimuth_axes
    away = depth[0] * points[0, i] + depth[1] * points[1, i] + depth[2] * points[2, i]
    return (
        x * points[0, i] + y * points[1, i] + z * points[2, i],
        x * points[2, i] - z * points[0, i],
        complex(0, -away),
    )


@helper
def turning_modes(mean: Array, turns: Array, moves: Array, azimuth: float, elevation: float) -> Array:
    """(ANGLES + K, 2N), with x and y interleaved: how the points move under the two `turns` and the (K, 3N) `moves`."""
    count, view = mean.shape[1], axes(azimuth, elevation)
    modes, (x, y, z) = np.empty((ANGLES + len(moves), 2 * count), np.float32), view[0]
    for i in range(count):
        rates = turned(mean, i, view)
        for k in range(ANGLES):
            modes[k, 2 * i], modes[k, 2 * i + 1] = turns[k] * rates[1 + k].real, turns[k] * rates[1 + k].imag
    for k in range(len(moves)):
        for i in range(count):
            move = x * moves[k, i] + y * moves[k, count + i] + z * moves[k, 2 * count + i]
            modes[ANGLES + k, 2 * i], modes[ANGLES + k, 2 * i + 1] = move.real, move.imag
    return modes
