"""The learned observer's loop, with the shape estimated in three dimensions."""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.eyes import EYE_CROP, eye_view, read_eyes
from tracker.btsm.learned import FACE
from tracker.btsm.model import ShapeModel
from tracker.btsm.search import RANKS, Crop, Observation, Step
from tracker.btsm.solid import ANGLES, Person, identity_count, mean_seen_from, pose_at, stranger, turning_modes
from tracker.btsm.solid_em import MOST_STEPS, Measurement, SolidEstimate, solid_update
from tracker.btsm.solid_model import EYE_EXPRESSIONS, SMILES, twin_expression
from tracker.compute import resample
from tracker.fitting.fitter import FINEST, Details, Fit
from tracker.fitting.learned import LearnedFitter
from tracker.fitting.measures import Direct, joined
from tracker.fitting.pose import Camera, euler_angles, in_camera_space
from tracker.fitting.solid_step import Eyes, Past, Tables, solid_step
from tracker.fitting.temporal import remember
from tracker.fitting.tuning import FitTuning
from tracker.geometry import Array, Head, Similarity, extent

NOTHING = np.empty(0)


class Solid(NamedTuple):
    """The inside of a fit in three dimensions."""

    estimate: SolidEstimate
    measured: Measurement  # what EM was given
    person: Person  # with this frame
    past: Past
    visibility: Array
    eyes: Eyes


class SolidFitter(LearnedFitter):
    """An `Estimate`'s pose is where the next crop is aimed, in the flat model's units."""

    def __init__(self, model: ShapeModel, tuning: FitTuning, steadiness: float) -> None:
        super().__init__(model, "btsm", tuning, steadiness)
        assert model.solid
        self.solid = solid = model.solid
        self.start_yaw = self.keep_yaw = math.inf
        prior, count = solid.prior, len(model.prior.mean)
        self._millimetres = extent(mean_seen_from(prior, 0.0, 0.0)) / model.extent  # in a unit of the flat model
        self._eye_points = np.array([model.markup.eyes[0], model.markup.mirror[model.markup.eyes[0]]])
        self._corners = self._eye_points[:, [0, 3]].tolist()
        self._gains = solid.eye_gain, solid.profile_gain
        self._inner = np.setdiff1d(range(count), model.markup.regions.get("jaw", ()))
        self._names = solid.reported_names
        self._first = ANGLES + identity_count(prior)

        flex, turns = tuning.solid_flex, np.array(tuning.turn_spreads)
        motions = np.block(
            [
                [np.diag(turns), np.zeros((ANGLES, len(solid.expressions)))],
                [np.zeros((len(solid.motions), ANGLES)), solid.motions],
            ]
        )
        crop_scale = FACE / (self._millimetres * model.extent)
        moves = solid.motions @ prior.modes[self._first - ANGLES :, : 3 * count]
        self._flow = prior.mean, flex * crop_scale * turns, (flex * crop_scale * moves).astype(np.float32)
        smiles = np.array([solid.expressions.index(name) for name in SMILES])
        tables = Tables(solid.facing, self._eye_points, solid.eyeballs, solid.pupil_radius, smiles, flex * motions)
        self._tuning = tuple(map(float, tuning.solid))
        self._model, self._eye_net = (tuple(prior), tuple(tables), self._tuning), tuple(solid.eye_net)
        nothing = Past(np.empty((3, 0)), np.zeros(count), np.zeros((2, 2)))
        self._stranger = np.zeros(ANGLES + len(prior.modes)), tuple(stranger(prior)), tuple(nothing)

    def _aim(self, points: Array, azimuth: float, elevation: float) -> Similarity:
        linear, shift = pose_at(self._model[0], points, azimuth, elevation)
        return Similarity(linear * self._millimetres, shift)

    def _pose_seen(self, seen: Observation) -> Similarity:
        count = len(seen.points)
        return self._aim(seen.points, *seen.extras[count : count + ANGLES].tolist())

    def _pose_moved(self, last: Fit, points: Array) -> Similarity:
        return self._aim(points, *last.solid.estimate.state[:ANGLES].tolist())

    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        self.clock.cold_starts += 1
        start, tuning = self.solid.start(head), self.tuning
        pose = Similarity(start.linear * self._millimetres, start.shift)
        for attempt in range(tuning.cold_attempts):
            crop = self.observer.crop(pixels, pose, FINEST)
            seen = self.observer.observe(crop, NOTHING, FINEST)
            aimed, pose = pose, self._pose_seen(seen)
            hopeless = self._log_odds(Estimate(seen.points, pose, NOTHING, 0, 0.0), seen.sigma) < tuning.hopeless
            lost = not tuning.least_growth < abs(pose.linear / aimed.linear) < tuning.most_growth
            if lost or (attempt and (hopeless or self._miss(aimed, pose) < tuning.settled)):
                break
        if both_sides:
            seen = self._with_mirror_image(crop, seen)
        return self._fit(pixels, crop, seen, self._pose_seen(seen), None, math.inf)

    def _mirrored_extras(self, extras: Array) -> Array:
        count, names = len(self.model.prior.mean), self.solid.expressions[EYE_EXPRESSIONS:]
        twins = count + np.r_[:ANGLES, [ANGLES + names.index(twin_expression(name)) for name in names]]
        order = np.r_[self.model.markup.mirror, twins, twins + len(twins)]
        mirrored = np.r_[extras[order], extras[len(order) :]]
        mirrored[count] *= -1  # the azimuth
        return mirrored

    def _with_eyes(self, pixels: Array, seen: Observation, linear: complex) -> tuple[Observation, Direct]:
        left, right = (
            resample.crop(pixels, eye_view((seen.points[outer] + seen.points[inner]) / 2, linear), EYE_CROP)
            for outer, inner in self._corners
        )
        eyes, count = read_eyes(self._eye_net, left, right), len(self.solid.expressions)
        return joined(
            tuple(seen), self.observer.errors, eyes, self._eye_points, linear, count, self._gains, self._tuning
        )

    def _fit(
        self, pixels: Array, crop: Crop, seen: Observation, pose: Similarity, last: Fit | None, seconds: float
    ) -> Fit:
        linear = pose.linear / self._millimetres
        seen, direct = self._with_eyes(pixels, seen, linear)
        before, start = self._stranger, (linear, pose.shift)
        if last:
            known = last.solid.estimate
            before = known.state, tuple(last.solid.person), tuple(last.solid.past)
            moved = pose.linear / last.estimate.pose.linear
            start = known.linear * moved, pose.shift + moved * (known.shift - last.estimate.pose.shift)
        if last and last.memory and self.temporal:
            modes = turning_modes(*self._flow, *last.solid.estimate.state[:ANGLES].tolist())
            memory, seen = self.temporal.combine(last.memory, crop, seen, seconds, modes)
            step = seconds, self.temporal.release, self.temporal.numbers
        else:
            memory, step = remember(crop, seen), (seconds, math.inf, tuple(map(float, self.tuning.temporal)))
        self.clock.observed()
        inside = Solid(
            *solid_step(
                self._model, before, tuple(seen), tuple(direct), start, memory.amounts, step, resample.size_of(pixels)
            )
        )
        fit = self._with_estimate(inside.estimate)
        self.clock.estimated(inside.estimate.steps)
        if self.watch:
            flat = Estimate.at(self.model.prior, fit.shape, RANKS[FINEST])
            self.watch(Step(FINEST, crop, seen, flat._replace(steps=fit.steps, trust=inside.estimate.trust.mean())))
        return Fit(fit.shape, seen.sigma, self._log_odds(fit, seen.sigma), False, fit, seen, memory, math.inf, inside)

    def _with_estimate(self, estimate: SolidEstimate) -> Estimate:
        return Estimate(
            estimate.shape, self._aim(estimate.shape, *estimate.state[:ANGLES].tolist()), NOTHING, estimate.steps, 0.0
        )

    def refit(self, fit: Fit, points: Array) -> Fit:
        known, measured, person, *_ = inside = fit.solid
        start = known.linear, known.shift, known.state
        estimate = solid_update(self.solid.prior, person, measured._replace(points=points), *start, MOST_STEPS)
        corners = (estimate.shape - known.shape)[self._corners].mean(1)
        inside = inside._replace(estimate=estimate, eyes=inside.eyes._replace(pupils=inside.eyes.pupils + corners))
        return fit._replace(landmarks=estimate.shape, estimate=self._with_estimate(estimate), solid=inside)

    def head(self, fit: Fit) -> Head:
        estimate = fit.solid.estimate
        return self.solid.head_around(estimate.linear, estimate.shift, *estimate.state[:ANGLES].tolist())

    def angles(self, fit: Fit) -> tuple[float, float, float]:
        azimuth, elevation = fit.solid.estimate.state[:ANGLES].tolist()
        return euler_angles(azimuth, elevation, fit.solid.estimate.linear)

    def aligned_head(self, fit: Fit, head: Head) -> Head:
        """The reported box is rigid, so one that follows the landmarks lines a face's features up better."""
        return self.model.head_at(fit.landmarks) if abs(head.yaw) < self.tuning.flat_yaw else head

    def uncovered(self, fit: Fit) -> float:
        return 1 - float(fit.solid.past.covered[self._inner].mean())

    def details(self, fit: Fit, camera: Camera) -> Details:
        estimate, _, _, _, visibility, (pupils, yaw, pitch) = fit.solid
        points = in_camera_space(estimate.solid, estimate.state, estimate.linear, estimate.shift, *camera)
        return Details(points, visibility, pupils, (yaw, pitch), self._names, estimate.state[self._first :].tolist())
