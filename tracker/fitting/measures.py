"""What the nets measure of a face in three dimensions, in the form that the temporal prior and EM take."""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.eyes import COVER, EYE_MM, FIRST_LOOK, LOOKS, PUPIL, SPREADS
from tracker.btsm.learned import FACE
from tracker.btsm.search import Observation
from tracker.btsm.solid import ANGLES
from tracker.btsm.solid_model import BLINK, EYE_EXPRESSIONS, LOOK, LOOK_DOWN, ROOT_FLOOR, WIDE
from tracker.compute.jit import helper, kernel, leaf
from tracker.fitting.tuning import SolidTuning
from tracker.geometry import Array

SIGMA_OF_SPREAD = math.sqrt(math.pi / 2)  # a net's spread is its mean absolute error


class Direct(NamedTuple):
    """What is measured besides the points."""

    values: Array  # the angles, then the expressions
    sigma: Array
    pupils: Array  # (2,) complex, in the frame
    pupil_sigma: Array  # (2,) millimetres
    covered: Array  # (N,) probabilities


@leaf
def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@helper
def moves_of(amounts: Array, motions: Array, size: int) -> Array:
    """The change of the measures that these amounts of flow's modes stand for, padded with zeros to `size`."""
    moves = np.zeros(size)
    for mode in range(len(amounts)):
        for k in range(motions.shape[1]):
            moves[k] += amounts[mode] * motions[mode, k]
    return moves


@leaf
def _expression(root: float, log_spread: float) -> tuple[float, float]:
    root = min(max(root, 0.0), 1.05)
    return root * root - ROOT_FLOOR, 2 * max(root, 0.15) * SIGMA_OF_SPREAD * math.exp(min(log_spread, 2.0))


@helper
def joined(
    given: Observation,
    usual_sigma: Array,
    eyes: Array,
    eye_points: Array,
    linear: complex,
    count: int,
    gains: tuple[float, float],
    tuning: SolidTuning,
) -> tuple[Observation, Direct]:
    """The point net's observation with the eye net's, for a face of `linear` pixels a millimetre.

    `count` is the number of expressions, and `eye_points` (2, 6) lists each eye's points in the eye net's order.
    """
    size = len(given.points)
    seen = Observation(np.empty(size, np.complex128), given.variances, np.empty(size), given.extras)
    direct = Direct(
        np.zeros(ANGLES + count), np.empty(ANGLES + count), np.empty(2, np.complex128), np.empty(2), np.empty(size)
    )
    direct.sigma[:] = 1
    # The net has seen only made-up covers labelled, but its sigmas have learned from real ones too.
    common = 0.0
    for i in range(size):
        seen.points[i], direct.covered[i] = given.points[i], math.log(given.sigma[i] / usual_sigma[i])
        common += direct.covered[i] / size
    for i in range(size):
        direct.covered[i] = probability(given.extras[i] + tuning.cover_sigma * (direct.covered[i] - common))
    measures = ANGLES + count - EYE_EXPRESSIONS
    for k in range(measures):
        value, log_spread = given.extras[size + k], given.extras[size + measures + k]
        if k < ANGLES:
            direct.values[k], direct.sigma[k] = (
                min(max(value, -2.0), 2.0),
                SIGMA_OF_SPREAD * math.exp(min(log_spread, 2.0)),
            )
        else:
            direct.values[EYE_EXPRESSIONS + k], direct.sigma[EYE_EXPRESSIONS + k] = _expression(value, log_spread)

    millimetre, (eye_gain, profile_gain) = abs(linear), gains
    for eye in range(2):
        out, points = eyes[eye], eye_points[eye]
        centre = (given.points[points[0]] + given.points[points[3]]) / 2
        offset, near, far = 0j, 0.0, 0.0
        for k in range(PUPIL):
            offset += (given.points[points[k]] - centre - linear * complex(out[2 * k], out[2 * k + 1])) / PUPIL
            near += (eye_gain * EYE_MM * millimetre * math.exp(min(out[SPREADS + k], 4.0))) ** 2
            far += given.sigma[points[k]] ** 2
        # The whole face says more of where an eye is than of its lids, and says all when the eye is out of sight.
        placed, shaped = centre + offset * (near / (near + far)), 1 - probability(out[COVER])
        shaped *= far / (far + tuning.lid_doubt * near)
        for k in range(PUPIL):
            i = points[k]
            seen.points[i] += shaped * (placed + linear * complex(out[2 * k], out[2 * k + 1]) - seen.points[i])
        for k in range(LOOKS):
            at = ANGLES + LOOK + 2 * k + eye
            direct.values[at], direct.sigma[at] = _expression(out[FIRST_LOOK + k], out[FIRST_LOOK + LOOKS + k])
        own = centre + offset * (1 - shaped)
        direct.pupils[eye] = own + linear * complex(out[2 * PUPIL], out[2 * PUPIL + 1])
        direct.pupil_sigma[eye] = eye_gain * EYE_MM * math.exp(min(out[SPREADS + PUPIL], 4.0)) / max(shaped, 0.05)
    turned = 1 + (profile_gain - 1) * math.sin(direct.values[0]) ** 2
    for i in range(size):
        seen.sigma[i] = given.sigma[i] * turned
    return seen, direct


@kernel
def with_close_up(
    given: Observation, which: Array, points: Array, spreads: Array, shares: Array, trust: float
) -> Observation:
    """The point net's observation with these shares of what another net, whose spreads weigh `trust`, adds to it."""
    seen = Observation(given.points.copy(), given.variances.copy(), given.sigma, given.extras)
    for k, i in enumerate(which):
        far = trust * given.sigma[i] ** 2
        weight = shares[k] * far / (far + spreads[k] ** 2)
        seen.points[i] += weight * (points[k] - seen.points[i])
        seen.variances[i] *= 1 - weight
    return seen


@leaf
def rising(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`."""
    return min(1.0, max(0.0, (value - low) / (high - low)))


@leaf
def lip_share(sigma: Array, usual_sigma: Array, lips: Array, tuning: SolidTuning) -> float:
    """It rises smoothly with the last frame's `sigma`, in a crop's pixels, so that the lips do not jump."""
    doubt = 0.0
    for i in lips:
        doubt += sigma[i] / (FACE * usual_sigma[i]) / len(lips)
    return rising(doubt, tuning.calm_lips, tuning.doubtful_lips)


@leaf
def read_lids(
    opening: float,
    eye: int,
    smile: float,
    usual: Array,
    looks: float,
    seconds: float,
    expression: Array,
    tuning: SolidTuning,
) -> None:
    """Set an eye's blink and wideness from its `opening` in millimetres, against this person's own open eye.

    `usual` is that eye's row of `Past.openings` from `seconds` ago, and is brought up to date.
    """
    narrowed = (1 - tuning.narrowing * max(expression[LOOK_DOWN + eye], 0.0)) * (1 - tuning.narrowing * max(smile, 0.0))
    known, own = usual[1] / (usual[1] + tuning.opening_looks), usual[0] / max(usual[1], 1e-9)
    narrow = (tuning.narrow_mm + known * (own - tuning.narrow_mm)) * (1 + known * (narrowed - 1))
    wide = tuning.wide_mm + known * (own - tuning.wide_mm)
    # A fall from wide open to the usual gap is no blink.
    fall = (usual[2] - min(opening, narrow) / narrowed) * math.exp(-seconds / tuning.fall_seconds)
    blur = min(tuning.fall_gain * (max(fall, 0.0) / max(usual[2], tuning.narrow_mm)) ** 2, tuning.most_blur)
    expression[BLINK + eye] = blink = rising(opening / narrow - blur, tuning.open_share, tuning.shut_share)
    expression[WIDE + eye] = rising(opening / wide, 2 - tuning.open_share, tuning.widest_share)
    weight = looks * rising(blink, 0.6, 0.2)
    usual[0] += weight * opening / narrowed
    usual[1] += weight
    usual[2] = min(opening, narrow) / narrowed + fall
