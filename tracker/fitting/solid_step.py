"""One frame of a face in three dimensions: from its evidence and its past to its posterior."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracker.btsm.eyes import gaze_of
from tracker.btsm.person import learned
from tracker.btsm.search import Observation
from tracker.btsm.solid import ANGLES, Person, SolidPrior, axes, identity_count
from tracker.btsm.solid_em import MOST_STEPS, Measurement, SolidEstimate, solid_update
from tracker.btsm.solid_model import BLINK, EYE_EXPRESSIONS, WIDE
from tracker.compute.jit import helper, kernel, leaf
from tracker.fitting.measures import Direct, probability, read_lids
from tracker.fitting.temporal import filter_measures
from tracker.fitting.tuning import SolidTuning, TemporalTuning
from tracker.geometry import Array

PUPIL_VALUES = 4  # they follow the angles and the expressions among the filtered measures


class Past(NamedTuple):
    """What a face carries to the next frame, besides its points."""

    measures: Array  # (3, M): the filtered values, their variances and their trends
    covered: Array  # (N,)
    openings: Array  # (2, 2): for each eye, the weighted sum of its openings and the sum of the weights


class Tables(NamedTuple):
    facing: Array
    eye_points: Array  # (2, 6), in the eye net's order
    eyeballs: Array
    pupil_radius: float
    smiles: Array  # (2,): the expression on each eye's side
    motions: Array  # (K, ANGLES + E): the change of the measures that each of flow's modes stands for


class Eyes(NamedTuple):
    pupils: Array  # (2,) complex
    yaw: float  # of the gaze, in radians
    pitch: float


@leaf
def _middle(points: Array, eye: Array) -> complex:
    return (points[eye[0]] + points[eye[3]]) / 2


@helper
def _visibility(facing: Array, covered: Array, points: Array, angles: Array, width: int, height: int) -> Array:
    (x, y, z), visibility = axes(angles[0], angles[1])[1], np.empty(len(points))
    for i in range(len(points)):
        turned = probability(facing[i, 0] * x + facing[i, 1] * y + facing[i, 2] * z + facing[i, 3])
        inside = min(
            points[i].real + 0.5, width - 0.5 - points[i].real, points[i].imag + 0.5, height - 0.5 - points[i].imag
        )
        visibility[i] = (1 - covered[i]) * turned * min(1.0, max(0.0, 0.5 + inside / 2))
    return visibility


@helper
def _filtered(
    past: Past, direct: Direct, seen: Observation, tables: Tables, linear: complex, amounts: Array, step: tuple
) -> Array:
    """A pupil is filtered as its offset from its eye's corners, which the points' own prior carries."""
    count = len(direct.values)
    values, sigma, moves = (
        np.empty(count + PUPIL_VALUES),
        np.empty(count + PUPIL_VALUES),
        np.zeros(count + PUPIL_VALUES),
    )
    for k in range(count):
        values[k], sigma[k] = direct.values[k], direct.sigma[k]
        for mode in range(len(amounts)):
            moves[k] += amounts[mode] * tables.motions[mode, k]
    for eye in range(2):
        offset, at = (direct.pupils[eye] - _middle(seen.points, tables.eye_points[eye])) / linear, count + 2 * eye
        values[at], values[at + 1] = offset.real, offset.imag
        sigma[at] = sigma[at + 1] = direct.pupil_sigma[eye]
    seconds, release, numbers = step
    return filter_measures(past.measures, values, sigma, moves, seconds, release, TemporalTuning(*numbers))


@helper
def _measurement(
    prior: SolidPrior, person: Person, seen: Observation, direct: Direct, now: Past, tuning: SolidTuning
) -> Measurement:
    size, skipped = ANGLES + len(prior.modes), identity_count(prior)
    measured = Measurement(seen.points, np.empty_like(seen.variances), np.zeros(size), np.zeros(size))
    for k in range(len(direct.values)):
        at, floor = (k, tuning.angle_floor) if k < ANGLES else (k + skipped, tuning.expression_floor)
        measured.state[at], measured.precisions[at] = now.measures[0, k], 1 / (direct.sigma[k] ** 2 + floor**2)
    measured.precisions[:ANGLES] *= tuning.angle_weight
    for i in range(len(seen.points)):
        # Under a cover the observer guesses an average face, which says nothing new of a known one.
        known = person.looks[i] / (person.looks[i] + 1)
        measured.variances[i] = (
            tuning.noise * seen.variances[i] * (1 + tuning.cover_doubt * known * now.covered[i] ** 2)
        )
    return measured


@helper
def _eyes(fit: SolidEstimate, seen: Array, offsets: Array, sigma: Array, visibility: Array, tables: Tables) -> Eyes:
    (x, y, z), pupils = axes(fit.state[0], fit.state[1])[0], np.empty(2, np.complex128)
    rays, weights = np.empty(2, np.complex128), np.empty(2)
    for eye in range(2):
        points, ball = tables.eye_points[eye], tables.eyeballs[eye]
        offset, clear = (
            complex(offsets[2 * eye], offsets[2 * eye + 1]),
            (visibility[points[1]] + visibility[points[2]]) / 2,
        )
        middle = _middle(fit.shape, points)
        pupils[eye] = middle + clear * (_middle(seen, points) - middle) + fit.linear * offset
        rays[eye], weights[eye] = offset - (x * ball[0] + y * ball[1] + z * ball[2]), clear / sigma[eye] ** 2
    line, towards = gaze_of(rays, weights, tables.pupil_radius, fit.state[0], fit.state[1])
    line *= fit.linear / abs(fit.linear)
    return Eyes(
        pupils,
        math.atan2(-line.real, math.copysign(math.hypot(line.imag, towards), towards)),
        math.atan2(line.imag, abs(towards)),
    )


@kernel
def solid_step(
    model: Any, last: Any, face: tuple, given: tuple, pose: tuple, amounts: Array, step: tuple, size: tuple[int, int]
) -> tuple[SolidEstimate, Measurement, Person, Past, Array, Eyes]:
    """Everything comes as bare tuples, which numba takes sooner.

    `model` is a SolidPrior, Tables and SolidTuning; `last` the last state, Person and Past; `face` an Observation and
    `given` its Direct; `pose` the similarity that EM starts from; `amounts` flow's; and `step` the seconds since the
    last frame, with the temporal prior's release and tuning. `size` is the frame's.
    """
    prior, tables, tuning = SolidPrior(*model[0]), Tables(*model[1]), SolidTuning(*model[2])
    start, person, past = last[0].copy(), Person(*last[1]), Past(*last[2])
    seen, direct, (linear, shift), seconds = Observation(*face), Direct(*given), pose, step[0]
    looks, kept = min(seconds / tuning.look_seconds, 1.0), math.exp(-min(seconds, 1.0) / tuning.memory_seconds)

    covered = past.covered + min(seconds / tuning.cover_seconds, 1.0) * (direct.covered - past.covered)
    now = Past(_filtered(past, direct, seen, tables, linear, amounts, step), covered, kept * past.openings)
    visibility = _visibility(tables.facing, covered, seen.points, now.measures[0], size[0], size[1])
    measured, first = _measurement(prior, person, seen, direct, now, tuning), ANGLES + identity_count(prior)
    for eye in range(2):
        points = tables.eye_points[eye]
        gap = (
            seen.points[points[4]] + seen.points[points[5]] - seen.points[points[1]] - seen.points[points[2]]
        ) / linear
        clear = (visibility[points[1]] + visibility[points[2]]) / 2
        opening = gap.imag / 2 / max(math.cos(measured.state[1]), 0.7)
        read_lids(
            opening,
            eye,
            measured.state[first + tables.smiles[eye]],
            now.openings[eye],
            looks * clear,
            measured.state[first:],
            tuning,
        )
        measured.precisions[first + BLINK + eye] = measured.precisions[first + WIDE + eye] = (
            clear**2 / tuning.lid_error**2
        )

    if not past.measures.size:
        start[:ANGLES] = measured.state[:ANGLES]
    fit = solid_update(prior, person, measured, linear, shift, start, MOST_STEPS)
    # What an expression's mode gets wrong must not pass for the person's shape.
    grimace = 0.0
    for amount in fit.state[first + EYE_EXPRESSIONS :]:
        grimace += amount * amount
    person = learned(person, fit, visibility, looks / (1 + tuning.grimace * grimace), kept)
    eyes = _eyes(fit, seen.points, now.measures[0, -PUPIL_VALUES:], direct.pupil_sigma, visibility, tables)
    return fit, measured, person, now, visibility, eyes
