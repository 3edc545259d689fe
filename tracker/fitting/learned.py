"""The learned observer's loop: aim the crop, observe, join with the temporal prior, and estimate the shape."""

import math

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.learned import FACE
from tracker.btsm.model import ShapeModel
from tracker.btsm.search import RANKS, Crop, Observation, Step
from tracker.compute.patches import correlation
from tracker.errors import ModelError
from tracker.fitting.fitter import FINEST, Fit, Fitter
from tracker.fitting.temporal import Memory, TemporalPrior, flow_modes, remember, rigid_motion
from tracker.fitting.tuning import FitTuning
from tracker.geometry import Array, Head, Similarity


class LearnedFitter(Fitter):
    self_checking = True

    def __init__(self, model: ShapeModel, update: str, tuning: FitTuning, steadiness: float) -> None:
        if model.learned is None:
            raise ModelError("this shape model has no learned observer; choose the profile observer")
        super().__init__(model, update, tuning)
        self.observer = model.learned
        modes = flow_modes(model.prior, tuning.flow_modes, tuning.temporal.flex * (FACE / model.extent))
        self.temporal = TemporalPrior(modes, steadiness, tuning.temporal) if steadiness else None
        self.slope, self.intercept = model.calibration.tolist()

    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        self.clock.cold_starts += 1
        _, crop, seen, estimate = self._search(self.observer, pixels, self.model.start(head), range(FINEST))
        if self._log_odds(estimate, seen.sigma) > self.tuning.hopeless:
            crop = self.observer.crop(pixels, estimate.pose, FINEST)
            seen = self.observer.observe(crop, estimate.shape, FINEST)
            if both_sides and len(self.model.markup.mirror):
                seen = self._with_mirror_image(crop, seen)
        return self._estimate(crop, seen, estimate, remember(crop, seen))

    def warm(self, pixels: Array, last: Fit, motion: Similarity, seconds: float) -> Fit:
        self.clock.warm_starts += 1
        start, before, observer, tuning = last.estimate, last.memory, self.observer, self.tuning
        assert before, "a fit of another fitter"
        pose = predicted = motion.after(start.pose)
        crop = observer.crop(pixels, pose, FINEST)
        if last.missed > tuning.aim:
            # The net's errors depend a little on where the face lies in its crop, so a poor aim is put right.
            slipped = crop.view.after(Similarity(*rigid_motion(before, crop.patch)))
            aimed = self.model.prior.pose_of(slipped.apply(before.points))
            if tuning.aim < self._miss(pose, aimed) < 2 * tuning.jerk:
                pose, crop = aimed, observer.crop(pixels, aimed, FINEST)
        for attempt in range(tuning.attempts):
            crop = observer.crop(pixels, pose, FINEST) if attempt else crop
            seen = observer.observe(crop, start.shape, FINEST)
            aimed, pose = pose, self.model.prior.pose_of(seen.points)
            if self._miss(aimed, pose) < tuning.jerk:
                break
            if not tuning.least_growth < abs(pose.linear / start.pose.linear) < tuning.most_growth:
                break
        if self.temporal:
            memory, seen = self.temporal.combine(before, crop, seen, seconds)
        else:
            memory = remember(crop, seen)
        abrupt = correlation(crop.patch, before.patch) < tuning.continuous
        start = Estimate(start.shape, pose, start.b, 0, 0.0)
        return self._estimate(crop, seen, start, memory, self._miss(predicted, pose), abrupt)

    def _estimate(
        self,
        crop: Crop,
        seen: Observation,
        start: Estimate,
        memory: Memory,
        missed: float = math.inf,
        abrupt: bool = False,
    ) -> Fit:
        """The last step of both starts: from a frame's evidence to its fit."""
        estimate = self._update(self.model.prior, RANKS[FINEST], seen.points, seen.variances, start)
        if self.watch:
            self.watch(Step(FINEST, crop, seen, estimate))
        log_odds = self._log_odds(estimate, seen.sigma)
        return Fit(estimate.shape, seen.sigma, log_odds, abrupt, estimate, seen, memory, missed)

    def _log_odds(self, estimate: Estimate, sigma: Array) -> float:
        return self.slope * self.model.log_mean_sigma(estimate, sigma) + self.intercept

    def _miss(self, aimed: Similarity, found: Similarity) -> float:
        """About how far a face's points lie, in a crop's pixels, from where the crop was aimed to have them."""
        return FACE * (abs(aimed.undo(found.shift)) / self.model.extent + abs(found.linear / aimed.linear - 1) / 3)

    def _with_mirror_image(self, crop: Crop, seen: Observation) -> Observation:
        flipped = Crop(np.ascontiguousarray(crop.patch[:, ::-1]), Similarity(complex(abs(crop.view.linear)), 0j))
        mirrored = self.observer.observe(flipped, seen.points, FINEST)
        points, variances, sigma = (each[self.model.markup.mirror] for each in mirrored)
        points = crop.view.apply(-flipped.view.undo(points).conj())
        return Observation((seen.points + points) / 2, (seen.variances + variances) / 2, (seen.sigma + sigma) / 2)
