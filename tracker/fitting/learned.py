"""The learned observer's loop: aim the crop, observe, join with the temporal prior, and estimate the shape."""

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
        self._modes = flow_modes(model.prior, tuning.flow_modes, tuning.temporal.flex * (FACE / model.extent))
        self.temporal = TemporalPrior(steadiness, tuning.temporal) if steadiness else None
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
            aimed = self._pose_moved(last, slipped.apply(before.points))
            if tuning.aim < self._miss(pose, aimed) < 2 * tuning.jerk:
                pose, crop = aimed, observer.crop(pixels, aimed, FINEST)
        for attempt in range(tuning.attempts):
            crop = observer.crop(pixels, pose, FINEST) if attempt else crop
            seen = observer.observe(crop, start.shape, FINEST)
            aimed, pose = pose, self._pose_seen(seen)
            if self._miss(aimed, pose) < tuning.jerk:
                break
            if not tuning.least_growth < abs(pose.linear / start.pose.linear) < tuning.most_growth:
                break
        fit = self._fit(pixels, crop, seen, pose, last, seconds)
        abrupt = correlation(crop.patch, before.patch) < tuning.continuous
        return Fit(*fit[:3], abrupt, *fit[4:7], self._miss(predicted, pose), fit.solid)

    def _pose_seen(self, seen: Observation) -> Similarity:
        """Where a crop is best aimed."""
        return self.model.prior.pose_of(seen.points)

    def _pose_moved(self, last: Fit, points: Array) -> Similarity:
        """The same for the last frame's points, moved."""
        return self.model.prior.pose_of(points)

    def _fit(self, pixels: Array, crop: Crop, seen: Observation, pose: Similarity, last: Fit, seconds: float) -> Fit:
        """From this frame's observation, which lies at `pose`, and the last frame's fit."""
        if self.temporal and last.memory:
            memory, seen = self.temporal.combine(last.memory, crop, seen, seconds, self._modes)
        else:
            memory = remember(crop, seen)
        return self._estimate(crop, seen, Estimate(last.landmarks, pose, last.estimate.b, 0, 0.0), memory)

    def _estimate(self, crop: Crop, seen: Observation, start: Estimate, memory: Memory) -> Fit:
        estimate = self._update(self.model.prior, RANKS[FINEST], seen.points, seen.variances, start)
        if self.watch:
            self.watch(Step(FINEST, crop, seen, estimate))
        return Fit(estimate.shape, seen.sigma, self._log_odds(estimate, seen.sigma), False, estimate, seen, memory)

    def _log_odds(self, estimate: Estimate, sigma: Array) -> float:
        return self.slope * self.model.log_mean_sigma(estimate, sigma) + self.intercept

    def _miss(self, aimed: Similarity, found: Similarity) -> float:
        """About how far a face's points lie, in a crop's pixels, from where the crop was aimed to have them."""
        return FACE * (abs(aimed.undo(found.shift)) / self.model.extent + abs(found.linear / aimed.linear - 1) / 3)

    def _with_mirror_image(self, crop: Crop, seen: Observation) -> Observation:
        flipped = Crop(np.ascontiguousarray(crop.patch[:, ::-1]), Similarity(complex(abs(crop.view.linear)), 0j))
        mirrored = self.observer.observe(flipped, seen.points, FINEST)
        points, variances, sigma = (each[self.model.markup.mirror] for each in mirrored[:3])
        twin = (
            crop.view.apply(-flipped.view.undo(points).conj()),
            variances,
            sigma,
            self._mirrored_extras(mirrored.extras),
        )
        return Observation(*((one + other) / 2 for one, other in zip(seen, twin)))

    def _mirrored_extras(self, extras: Array) -> Array:
        return extras
