"""One frame of a face in three dimensions: from its evidence and its past to its posterior."""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.eyes import gaze_of, looks_of
from tracker.btsm.person import learned
from tracker.btsm.search import Observation
from tracker.btsm.solid import ANGLES, Person, SolidPrior, axes, identity_count, pose_at
from tracker.btsm.solid_em import MOST_STEPS, Measurement, SolidEstimate, solid_update
from tracker.btsm.solid_model import BLINK, EYE_EXPRESSIONS, LOOK, WIDE, head_around, profile_share
from tracker.compute.held import hold, read_only
from tracker.compute.jit import helper, kernel, leaf, routine
from tracker.fitting.leaning import leaning
from tracker.fitting.measures import Direct, moves_of, probability, read_lids
from tracker.fitting.pose import euler_angles, placed
from tracker.fitting.solid_evidence import Constants, Evidence, Past, eye_middle
from tracker.fitting.temporal import filter_measures
from tracker.fitting.tuning import SolidTuning
from tracker.geometry import Array, Similarity

PUPIL_VALUES = 4  # they follow the angles and the expressions among the filtered measures


class Eyes(NamedTuple):
    pupils: Array  # (2,) complex
    yaw: float  # of the gaze, in radians
    pitch: float


class Solid(NamedTuple):
    """The inside of a fit in three dimensions. It is held."""

    estimate: SolidEstimate
    eyes: Eyes
    pose: Similarity  # at which the next crop is aimed
    evidence: Evidence
    measured: Measurement  # what EM was given
    person: Person  # with this frame
    past: Past
    visibility: Array
    elevation: float  # the estimate's, less its bias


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
def _filtered(model: Constants, given: Evidence) -> tuple[Array, Array]:
    """The measures, and their change by flow. A pupil is filtered as its offset from its eye's corners."""
    direct = given.direct
    count = len(direct.values)
    size = count + PUPIL_VALUES
    values, sigma, moves = np.empty(size), np.empty(size), moves_of(given.memory.amounts, model.motions, size)
    for k in range(count):
        values[k], sigma[k] = direct.values[k], direct.sigma[k]
    for eye in range(2):
        middle, at = eye_middle(given.seen.points, model.eye_points[eye]), count + 2 * eye
        offset = (direct.pupils[eye] - middle) / given.start.linear
        values[at], values[at + 1] = offset.real, offset.imag
        sigma[at] = sigma[at + 1] = direct.pupil_sigma[eye]
    last = given.past.measures
    return filter_measures(last, values, sigma, moves, given.seconds, model.release, model.temporal), moves


@helper
def _measurement(
    prior: SolidPrior, person: Person, seen: Observation, direct: Direct, now: Past, tuning: SolidTuning
) -> Measurement:
    size, skipped = ANGLES + len(prior.modes), identity_count(prior)
    measured = Measurement(seen.points, np.empty(len(seen.points)), np.zeros(size), np.zeros(size))
    for k in range(len(direct.values)):
        at, floor = (k, tuning.angle_floor) if k < ANGLES else (k + skipped, tuning.expression_floor)
        is_look = LOOK <= k - ANGLES < EYE_EXPRESSIONS
        weight = tuning.angle_weight if k < ANGLES else tuning.look_weight if is_look else 1.0
        measured.state[at], measured.precisions[at] = now.measures[0, k], weight / (direct.sigma[k] ** 2 + floor**2)
    for i in range(len(seen.points)):
        # Under a cover the observer guesses an average face, which says nothing new of a known one.
        known = person.looks[i] / (person.looks[i] + 1)
        measured.variances[i] = (
            tuning.noise * seen.variances[i] * (1 + tuning.cover_doubt * known * now.covered[i] ** 2)
        )
    return measured


@leaf
def _lids_in_view(visibility: Array, eye: Array) -> float:
    return (visibility[eye[1]] + visibility[eye[2]]) / 2


@routine
def _gaze(model: Constants, offsets: Array, sigma: Array, visibility: Array, angles: Array) -> tuple:
    """The rays from the eyeballs' centres to their pupils, and what `gaze_of` makes of them."""
    (x, y, z), rays, weights = axes(angles[0], angles[1])[0], np.empty(2, np.complex128), np.empty(2)
    for eye in range(2):
        ball = model.eyeballs[eye]
        rays[eye] = complex(offsets[2 * eye], offsets[2 * eye + 1]) - (x * ball[0] + y * ball[1] + z * ball[2])
        # Eyeballs differ in depth, which a turned head shows as a glance.
        variance = sigma[eye] ** 2 + (model.tuning.eyeball_depth_mm * z.real) ** 2
        weights[eye] = _lids_in_view(visibility, model.eye_points[eye]) / variance
    return rays, gaze_of(rays, weights, model.pupil_radius, angles[0], angles[1])


@helper
def _eyes(fit: SolidEstimate, seen: Array, offsets: Array, sigma: Array, visibility: Array, model: Constants) -> Eyes:
    (rays, (line, towards, _)), pupils = _gaze(model, offsets, sigma, visibility, fit.state), np.empty(2, np.complex128)
    for eye in range(2):
        points, offset = model.eye_points[eye], complex(offsets[2 * eye], offsets[2 * eye + 1])
        middle, clear = eye_middle(fit.shape, points), _lids_in_view(visibility, points)
        pupils[eye] = middle + clear * (eye_middle(seen, points) - middle) + fit.linear * offset
        # The eyes turn together, so the clearer one helps to place the other's pupil.
        doubt = sigma[eye] ** 2 / (sigma[eye] ** 2 + model.tuning.pupil_residual_mm**2)
        pupils[eye] += fit.linear * doubt * (model.pupil_radius * line - rays[eye])
    line *= fit.linear / abs(fit.linear)
    return Eyes(
        pupils,
        math.atan2(-line.real, math.copysign(math.hypot(line.imag, towards), towards)),
        math.atan2(line.imag, abs(towards)),
    )


@routine
def _concluded(
    model: Constants,
    fit: SolidEstimate,
    eyes: Eyes,
    given: Evidence,
    measured: Measurement,
    person: Person,
    past: Past,
    visibility: Array,
) -> tuple:
    """The `Solid`, and what Python needs of it on every frame."""
    azimuth, elevation = fit.state[0], fit.state[1]
    pose = pose_at(model.aiming.mean, model.aiming.outline, fit.shape, azimuth, elevation)
    head = head_around(model.box_map, fit.linear, fit.shift, azimuth, elevation)
    share = profile_share(azimuth)
    elevation -= (1 - share) * model.false_elevation[0] + share * model.false_elevation[1]
    solid = hold(Solid(fit, eyes, pose, given, measured, person, past, visibility, elevation))
    linear = fit.linear
    if past.lean.size:
        azimuth, elevation, linear = (
            azimuth - past.lean[0],
            elevation - past.lean[1],
            linear * complex(1, -past.lean[2]),
        )
    angles = euler_angles(azimuth, elevation, linear)
    return solid, fit.shape, given.seen.sigma, pose.linear, pose.shift, fit.steps, given.abrupt, head, angles


@kernel
def solid_step(model: Constants, given: Evidence, width: int, height: int) -> tuple:
    """For a frame of this size. Returns as `_concluded` does."""
    prior, tuning, person, past = model.prior, model.tuning, given.person, given.past
    seen, direct, (linear, shift), seconds = given.seen, given.direct, given.start, given.seconds
    looks, kept = min(seconds / tuning.look_seconds, 1.0), math.exp(-min(seconds, 1.0) / tuning.memory_seconds)

    covered, openings = np.empty(len(past.covered)), np.empty((2, 3))
    for i in range(len(covered)):
        covered[i] = past.covered[i] + min(seconds / tuning.cover_seconds, 1.0) * (direct.covered[i] - past.covered[i])
    measures, moves = _filtered(model, given)
    now = Past(measures, covered, openings, past.lean)
    visibility = _visibility(model.facing, covered, seen.points, now.measures[0], width, height)
    measured, first = _measurement(prior, person, seen, direct, now, tuning), ANGLES + identity_count(prior)
    pupils = now.measures[0, -PUPIL_VALUES:]
    for k, look in enumerate(looks_of(_gaze(model, pupils, direct.pupil_sigma, visibility, measured.state)[1][2])):
        measured.state[first + LOOK + k] += tuning.gaze_share * (max(look, 0.0) - measured.state[first + LOOK + k])
    for eye in range(2):
        points = model.eye_points[eye]
        gap = (
            seen.points[points[4]] + seen.points[points[5]] - seen.points[points[1]] - seen.points[points[2]]
        ) / linear
        clear = _lids_in_view(visibility, points)
        opening = gap.imag / 2 / max(math.cos(measured.state[1]), 0.7)
        openings[eye, 0], openings[eye, 1] = kept * past.openings[eye, 0], kept * past.openings[eye, 1]
        openings[eye, 2], smile = past.openings[eye, 2], measured.state[first + model.smiles[eye]]
        read_lids(opening, eye, smile, openings[eye], looks * clear, seconds, measured.state[first:], tuning)
        measured.precisions[first + BLINK + eye] = measured.precisions[first + WIDE + eye] = (
            clear**2 / tuning.lid_error**2
        )

    start = given.state if past.measures.size else np.zeros(len(given.state))
    if not past.measures.size:
        start[0], start[1] = measured.state[0], measured.state[1]
    fit = solid_update(prior, person, measured, linear, shift, start, MOST_STEPS)
    # What an expression's mode gets wrong must not pass for the person's shape.
    grimace = 0.0
    for amount in fit.state[first + EYE_EXPRESSIONS :]:
        grimace += amount * amount
    person = learned(person, fit, visibility, looks / (1 + tuning.grimace * grimace), kept)
    eyes = _eyes(fit, seen.points, pupils, direct.pupil_sigma, visibility, model)
    if model.release < math.inf:
        lean = leaning(past.lean, given.state, fit, first + EYE_EXPRESSIONS, moves, model.eye_points, seconds, tuning)
        now = Past(measures, covered, openings, lean)
    return _concluded(model, fit, eyes, given, measured, person, now, visibility)


@kernel
def step_again(model: Constants, solid: Solid, points: Array) -> tuple:
    """The same step, had EM been given other points."""
    known, measured, pupils = solid.estimate, solid.measured, np.empty(2, np.complex128)
    other = Measurement(points, measured.variances, measured.state, measured.precisions)
    fit = solid_update(model.prior, solid.person, other, known.linear, known.shift, known.state, MOST_STEPS)
    for eye in range(2):
        corners = model.eye_points[eye]
        pupils[eye] = solid.eyes.pupils[eye] + eye_middle(fit.shape, corners) - eye_middle(known.shape, corners)
    eyes = Eyes(pupils, solid.eyes.yaw, solid.eyes.pitch)
    return _concluded(model, fit, eyes, solid.evidence, measured, solid.person, solid.past, solid.visibility)


@helper
def _coordinates(points: Array) -> Array:
    xy = np.empty((len(points), 2))
    for i in range(len(points)):
        xy[i, 0], xy[i, 1] = points[i].real, points[i].imag
    return read_only(xy)


@kernel
def details_of(solid: Solid, fx: float, fy: float, cx: float, cy: float) -> tuple:
    """The fields of `Details` up to the gaze, and the state."""
    fit, eyes = solid.estimate, solid.eyes
    sigma, visibility = read_only(solid.evidence.seen.sigma.copy()), read_only(solid.visibility.copy())
    points = read_only(placed(fit.solid, (fit.state[0], solid.elevation), fit.linear, fit.shift, fx, fy, cx, cy))
    gaze = eyes.yaw, eyes.pitch
    return _coordinates(fit.shape), sigma, points, visibility, _coordinates(eyes.pupils), gaze, fit.state


@kernel
def covered_share(solid: Solid, points: Array) -> float:
    """A faint suspicion, as of a beard or glasses, counts for little."""
    covered, total = solid.past.covered, 0.0
    for i in points:
        total += covered[i] ** 2
    return total / len(points)


@kernel
def forward_pass(solid: Solid) -> tuple[Array, Array, Array]:
    """What the backward pass revises."""
    given = solid.evidence
    return given.seen.points, given.memory.inherited, given.memory.corrections
