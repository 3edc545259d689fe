"""All that is known of a face in three dimensions before EM: the nets' measures, flow and its past."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracker.btsm.eyes import EYE_CROP, EYE_OUTPUTS, SPREADS, eye_change, eye_view, read_eye
from tracker.btsm.lips import LIP_CROP, lip_view, read_lips
from tracker.btsm.search import Crop, Observation
from tracker.btsm.solid import ANGLES, Person, SolidPrior, stranger, turning_modes
from tracker.compute.held import hold
from tracker.compute.jit import kernel, leaf, routine
from tracker.compute.resample import square_view
from tracker.fitting.aiming import Aiming, aim_again, doubt_of, look_again
from tracker.fitting.carrying import Carry, Readings, carried_look, waited_after
from tracker.fitting.measures import Direct, joined, lip_share, probability, with_close_up
from tracker.fitting.temporal import Memory, combine, flow_to, remember
from tracker.fitting.tuning import SolidTuning, TemporalTuning
from tracker.geometry import Array, Similarity

ZOOMS = 1.0, 0.88, 1.13  # of an eye's crop; a cold start has no other frames to average over, so it takes all


class Constants(NamedTuple):
    """The model and the tuning. It is held."""

    aiming: Aiming
    prior: SolidPrior
    millimetres: float  # in a unit of the flat model
    usual_sigma: Array  # (N,)
    eye_net: tuple  # a `Network`
    eye_points: Array  # (2, 6), in the eye net's order
    lip_net: tuple
    lip_points: Array  # none, if the model has no such net
    lip_twins: Array  # counted among those
    gains: tuple[float, float]  # `SolidModel`'s, on the eyes' sigmas and on a profile's
    false_elevation: Array
    eyeballs: Array
    pupil_radius: float
    facing: Array
    box_map: Array
    smiles: Array  # (2,): the expression on each eye's side
    flow_turns: Array  # flow's modes in a crop's pixels, as `turning_modes` takes them
    flow_moves: Array
    motions: Array  # (K, ANGLES + E): the change of the measures that each of those stands for
    release: float  # the temporal prior's
    temporal: TemporalTuning
    tuning: SolidTuning


class Past(NamedTuple):
    """What a face carries to the next frame, besides its points."""

    measures: Array  # (3, M): the filtered values, their variances and their trends
    covered: Array  # (N,)
    openings: Array  # (2, 3): for each eye, the weighted sum of its openings, the sum of the weights, and a recent mean
    lean: Array  # as `leaning` gives it


class Evidence(NamedTuple):
    """It is held."""

    crop: Crop
    seen: Observation  # joined with the temporal prior
    direct: Direct
    memory: Memory
    carry: Carry
    missed: float  # as `Look`'s
    abrupt: bool
    start: Similarity  # where EM starts, in millimetres
    # From the last frame:
    seconds: float
    state: Array
    person: Person
    past: Past


@leaf
def eye_middle(points: Array, eye: Array) -> complex:
    return (points[eye[0]] + points[eye[3]]) / 2


@routine
def _with_lips(model: Constants, pixels: Array, seen: Observation, pose: Similarity, share: float) -> Observation:
    lips = np.empty(len(model.lip_points), np.complex128)
    if share == 0 or not len(lips):
        return seen
    for k, i in enumerate(model.lip_points):
        lips[k] = seen.points[i]
    view = lip_view(lips, pose.linear / model.millimetres)
    points, spreads, covers = read_lips(model.lip_net, square_view(pixels, view, LIP_CROP), view, model.lip_twins)
    shares = np.empty(len(covers))
    for k in range(len(covers)):
        shares[k] = share * (1 - probability(covers[k]))
    return with_close_up(seen, model.lip_points, points, spreads, shares, model.tuning.lip_weight)


@routine
def _read_eyes(
    model: Constants, pixels: Array, seen: Observation, pose: Similarity, zooms: int, last: Readings, still: float
) -> Readings:
    """At the first so many of ZOOMS. An eye that has changed by less than `still` keeps its `last` reading."""
    now = Readings(np.empty((2, EYE_CROP, EYE_CROP), np.float32), np.zeros((2, EYE_OUTPUTS)))
    for eye in range(2):
        for index in range(zooms):
            zoom = ZOOMS[index]
            view = eye_view(eye_middle(seen.points, model.eye_points[eye]), pose.linear / model.millimetres * zoom)
            patch = square_view(pixels, view, EYE_CROP)
            if still and eye_change(last.patches[eye], patch) < still:
                patch, outputs = last.patches[eye], last.outputs[eye]
            else:
                outputs = read_eye(model.eye_net, patch, eye == 1)
            for k in range(EYE_OUTPUTS):
                now.outputs[eye, k] += outputs[k] * (zoom if k < SPREADS else 1.0) / zooms
            for row in range(0 if index else EYE_CROP):
                for column in range(EYE_CROP):
                    now.patches[eye, row, column] = patch[row, column]
    return now


@routine
def _with_eyes(model: Constants, seen: Observation, eyes: Readings, pose: Similarity) -> tuple[Observation, Direct]:
    linear, count = pose.linear / model.millimetres, len(model.prior.expression_mean)
    return joined(seen, model.usual_sigma, eyes.outputs, model.eye_points, linear, count, model.gains, model.tuning)


@kernel
def cold_evidence(model: Constants, pixels: Array, crop: Crop, seen: Observation, pose: Similarity) -> Evidence:
    """Of a stranger, whom the observer has seen at `pose`."""
    seen, unread = (
        _with_lips(model, pixels, seen, pose, 1.0),
        Readings(np.zeros((0, 0, 0), np.float32), np.zeros((0, 0))),
    )
    carry = Carry(seen, _read_eyes(model, pixels, seen, pose, len(ZOOMS), unread, 0.0), math.inf, 0.0)
    seen, direct = _with_eyes(model, seen, carry.eyes, pose)
    start, state = Similarity(pose.linear / model.millimetres, pose.shift), np.zeros(ANGLES + len(model.prior.modes))
    person, past = (
        stranger(model.prior),
        Past(np.zeros((3, 0)), np.zeros(len(seen.points)), np.zeros((2, 3)), np.zeros(0)),
    )
    memory = remember(crop, seen)
    return hold(Evidence(crop, seen, direct, memory, carry, math.inf, False, start, math.inf, state, person, past))


@kernel
def warm_evidence(
    model: Constants, pixels: Array, last: Any, linear: complex, shift: complex, seconds: float
) -> Evidence:
    """`last` is the `Solid` of `seconds` ago, which is expected to have moved by the similarity (linear, shift)."""
    known, given, aimed, aiming = last.estimate, last.evidence, last.pose, model.aiming
    before, angles, carry = given.memory, (known.state[0], known.state[1]), given.carry
    aim = aim_again(aiming, pixels, before, aimed, angles, given.missed, Similarity(linear, shift))
    modes = turning_modes(model.prior.mean, model.flow_turns, model.flow_moves, angles[0], angles[1])
    waited, misfit = waited_after(carry, seconds, model.tuning), math.inf
    if waited and model.release < math.inf and not doubt_of(aiming, before.sigma):
        flow = flow_to(before, aim.crop, before.points[:0], before.sigma, modes, model.temporal)
        misfit = carry.misfit + model.release * flow.misfit.mean()
    is_carried = misfit < model.tuning.carried_misfit
    if is_carried:
        look = carried_look(aiming, carry.seen, given.crop[1], aim, flow, model.motions)
        seen, still = look.seen, model.tuning.still_eye_mm
    else:
        look = look_again(aiming, pixels, before, aimed, aim)
        share = lip_share(before.sigma, model.usual_sigma, model.lip_points, model.tuning)
        seen, still, misfit = _with_lips(model, pixels, look.seen, look.pose, share), 0.0, 0.0
    carry = Carry(seen, _read_eyes(model, pixels, seen, look.pose, 1, carry.eyes, still), waited, misfit)
    crop, (seen, direct) = look.crop, _with_eyes(model, seen, carry.eyes, look.pose)
    if model.release < math.inf:
        if not is_carried:
            flow = flow_to(before, crop, seen.points, seen.sigma, modes, model.temporal)
        memory, seen = combine(before, crop, seen, flow, seconds, model.release, model.temporal)
    else:
        memory = remember(crop, seen)
    moved = look.pose.linear / aimed.linear
    start = Similarity(known.linear * moved, look.pose.shift + moved * (known.shift - aimed.shift))
    past = seconds, known.state, last.person, last.past
    return hold(Evidence(crop, seen, direct, memory, carry, look.missed, look.abrupt, start, *past))
