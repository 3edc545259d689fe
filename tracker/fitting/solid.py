"""The learned observer's loop, with the shape estimated in three dimensions."""

import math

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.learned import FACE, blended
from tracker.btsm.model import ShapeModel
from tracker.btsm.regions import read_regions
from tracker.btsm.search import RANKS, Observation, Step
from tracker.btsm.solid import ANGLES, identity_count, mean_seen_from, narrowed
from tracker.btsm.solid_model import EYE_EXPRESSIONS, SMILES, twin_expression
from tracker.compute.held import held
from tracker.compute.resample import wide_enough
from tracker.fitting.aiming import miss, pose_seen
from tracker.fitting.fitter import FINEST, Details, Fit
from tracker.fitting.learned import LearnedFitter
from tracker.fitting.measures import with_close_up
from tracker.fitting.pose import Angles, Camera
from tracker.fitting.solid_evidence import Constants, Evidence, cold_evidence, warm_evidence
from tracker.fitting.solid_step import Solid, covered_share, details_of, solid_step, step_again
from tracker.fitting.tuning import FitTuning, SolidTuning
from tracker.geometry import Array, Head, Similarity, extent

NOTHING = np.empty(0)


class SolidFitter(LearnedFitter):
    """An `Estimate`'s pose is where the next crop is aimed, in the flat model's units."""

    def __init__(self, model: ShapeModel, tuning: FitTuning, steadiness: float) -> None:
        assert model.solid
        self.solid = solid = model.solid
        prior, count = narrowed(solid.prior, tuning.identity_spread), len(model.prior.mean)
        self._millimetres = extent(mean_seen_from(prior, 0.0, 0.0)) / model.extent  # in a unit of the flat model
        super().__init__(model, "btsm", tuning, steadiness, solid.wide)
        self.start_yaw = self.keep_yaw = math.inf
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
        lips = model.markup.regions["mouth"] if solid.lip_net else np.empty(0, np.int64)
        constants = Constants(
            aiming=self._aiming,
            prior=prior,
            millimetres=self._millimetres,
            usual_sigma=self.observer.errors,
            eye_net=tuple(solid.eye_net),
            eye_points=np.array([model.markup.eyes[0], model.markup.mirror[model.markup.eyes[0]]]),
            lip_net=tuple(solid.lip_net or solid.eye_net),
            lip_points=lips,
            lip_twins=(model.markup.mirror[lips, None] == lips).nonzero()[1].copy(),
            gains=(solid.eye_gain, solid.profile_gain),
            false_elevation=np.zeros(2) if solid.false_elevation is None else solid.false_elevation,
            eyeballs=solid.eyeballs,
            pupil_radius=solid.pupil_radius,
            facing=solid.facing,
            box_map=solid.box_map,
            smiles=np.array([solid.expressions.index(name) for name in SMILES]),
            flow_turns=flex * crop_scale * turns,
            flow_moves=(flex * crop_scale * moves).astype(np.float32),
            motions=flex * motions,
            release=self._release,
            temporal=self._temporal,
            tuning=SolidTuning(*map(float, tuning.solid)),
        )
        self._constants = held(constants)

    def _mean_shape(self) -> tuple[Array, Array, bool]:
        return self.solid.prior.mean / self._millimetres, self.solid.prior.outline / self._millimetres, True

    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        self.clock.cold_starts += 1
        start, tuning = self.solid.start(head), self.tuning
        pose = Similarity(start.linear * self._millimetres, start.shift)
        for attempt in range(tuning.cold_attempts):
            crop = self.observer.crop(pixels, pose, FINEST)
            seen = self.observer.observe(crop, NOTHING, FINEST)
            aimed, pose = pose, pose_seen(self._aiming, seen)
            hopeless = self._log_odds(Estimate(seen.points, pose, NOTHING, 0, 0.0), seen.sigma) < tuning.hopeless
            lost = not tuning.least_growth < abs(pose.linear / aimed.linear) < tuning.most_growth
            if lost or (attempt and (hopeless or miss(aimed, pose, self.model.extent) < tuning.settled)):
                break
        if both_sides:
            seen = self._with_mirror_image(self.observer, crop, seen)
        if (wide := self.solid.wide) and not (lost or hopeless):
            crop = self.observer.crop(pixels, pose_seen(self._aiming, seen), FINEST)
            closer = wide.observe(crop, NOTHING, FINEST)
            seen = blended(
                seen, self._with_mirror_image(wide, crop, closer) if both_sides else closer, tuning.wide_share
            )
        pose = pose_seen(self._aiming, seen)
        if both_sides and not (lost or hopeless):
            seen = self._in_a_photo(pixels, seen, pose)
        return self._step(pixels, cold_evidence(self._constants, wide_enough(pixels), crop, seen, pose))

    def _in_a_photo(self, pixels: Array, seen: Observation, pose: Similarity) -> Observation:
        """Nothing need be steadied, so EM leaves clear points nearly alone, and fills in covered ones."""
        if net := self.solid.region_net:
            which, points, spreads = read_regions(net, pixels, seen.points, pose.linear / self._millimetres)
            seen = with_close_up(seen, which, points, spreads, np.ones(len(which)), float(self.tuning.region_weight))
        covered, (clear, hidden) = 0.5 + 0.5 * np.tanh(seen.extras[: len(seen.points)] / 2), self.tuning.photo_noise
        return seen._replace(variances=seen.variances * (clear + (hidden - clear) * covered**2))

    def warm(self, pixels: Array, last: Fit, motion: Similarity, seconds: float) -> Fit:
        self.clock.warm_starts += 1
        move = complex(motion.linear), complex(motion.shift), float(seconds)
        return self._step(pixels, warm_evidence(self._constants, wide_enough(pixels), last.solid, *move))

    def _mirrored_extras(self, extras: Array) -> Array:
        count, names = len(self.model.prior.mean), self.solid.expressions[EYE_EXPRESSIONS:]
        twins = count + np.r_[:ANGLES, [ANGLES + names.index(twin_expression(name)) for name in names]]
        order = np.r_[self.model.markup.mirror, twins, twins + len(twins)]
        mirrored = np.r_[extras[order], extras[len(order) :]]
        mirrored[count] *= -1  # the azimuth
        return mirrored

    def _step(self, pixels: Array, evidence: Evidence) -> Fit:
        self.clock.observed()
        fit = self._fit(*solid_step(self._constants, evidence, pixels.shape[1], pixels.shape[0]))
        self.clock.estimated(fit.estimate.steps)
        if self.watch:
            flat, trust = Estimate.at(self.model.prior, fit.landmarks, RANKS[FINEST]), fit.solid.estimate.trust.mean()
            self.watch(Step(FINEST, evidence.crop, evidence.seen, flat._replace(steps=fit.estimate.steps, trust=trust)))
        return fit

    def _fit(
        self,
        solid: Solid,
        shape: Array,
        sigma: Array,
        linear: complex,
        shift: complex,
        steps: int,
        abrupt: bool,
        head: tuple,
        angles: Angles,
    ) -> Fit:
        estimate = Estimate(shape, Similarity(linear, shift), NOTHING, steps, 0.0)
        log_odds, place = self._log_odds(estimate, sigma), (Head(*head), angles)
        return Fit(shape, sigma, log_odds, abrupt, estimate, None, None, math.inf, solid, place)

    def refit(self, fit: Fit, points: Array) -> Fit:
        return self._fit(*step_again(self._constants, fit.solid, points))._replace(log_odds=fit.log_odds)

    def head(self, fit: Fit) -> Head:
        return fit.place[0]

    def angles(self, fit: Fit) -> Angles:
        return fit.place[1]

    def aligned_head(self, fit: Fit, head: Head) -> Head:
        return self.model.aligned_head(fit.landmarks, head)

    def uncovered(self, fit: Fit) -> float:
        return 1 - covered_share(fit.solid, self._inner)

    def details(self, fit: Fit, camera: Camera) -> Details:
        *fields, state = details_of(fit.solid, *camera)
        return Details._make((*fields, self._names, state[self._first :].tolist()))
