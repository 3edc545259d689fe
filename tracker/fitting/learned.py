"""The learned observer's loop: aim the crop, observe, join with the temporal prior, and estimate the shape."""

import math

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.learned import FACE, LearnedObserver, blended
from tracker.btsm.model import ShapeModel
from tracker.btsm.search import RANKS, Crop, Observation, Step
from tracker.btsm.solid import KNOTS
from tracker.compute.held import held
from tracker.compute.resample import wide_enough
from tracker.fitting.aiming import Aiming, aim_again, look_again
from tracker.fitting.fitter import FINEST, Fit, Fitter
from tracker.fitting.temporal import Memory, combine, flow_modes, flow_to, release_of, remember
from tracker.fitting.tuning import FitTuning, TemporalTuning
from tracker.geometry import Array, Head, Similarity


class LearnedFitter(Fitter):
    self_checking = True

    def __init__(
        self, model: ShapeModel, update: str, tuning: FitTuning, steadiness: float, wide: LearnedObserver | None = None
    ) -> None:
        assert model.learned
        super().__init__(model, update, tuning)
        self.observer = model.learned
        self._modes = flow_modes(model.prior, tuning.flow_modes, tuning.temporal.flex * (FACE / model.extent))
        self._release, self._temporal = release_of(steadiness), TemporalTuning(*map(float, tuning.temporal))
        self.slope, self.intercept = model.calibration.tolist()
        least, most = tuning.doubts
        aiming = Aiming(
            self.observer.as_held,
            (wide or self.observer).as_held,
            *self._mean_shape(),
            aim=float(tuning.aim),
            jerk=float(tuning.jerk),
            attempts=tuning.attempts,
            least_growth=float(tuning.least_growth),
            most_growth=float(tuning.most_growth),
            continuous=float(tuning.continuous),
            doubts=(float(least), float(most)),
            wide_share=float(tuning.wide_share if wide else 0),
        )
        self._aiming = held(aiming)

    def _mean_shape(self) -> tuple[Array, Array, bool]:
        """As `Aiming` has it."""
        mean = self.model.prior.mean
        return np.array([mean.real, mean.imag, np.zeros(len(mean))]), np.zeros((KNOTS, 3, len(mean))), False

    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        self.clock.cold_starts += 1
        _, crop, seen, estimate = self._search(self.observer, pixels, self.model.start(head), range(FINEST))
        if self._log_odds(estimate, seen.sigma) > self.tuning.hopeless:
            crop = self.observer.crop(pixels, estimate.pose, FINEST)
            seen = self.observer.observe(crop, estimate.shape, FINEST)
            if both_sides and len(self.model.markup.mirror):
                seen = self._with_mirror_image(self.observer, crop, seen)
        return self._estimate(crop, seen, estimate, remember(crop, seen))

    def warm(self, pixels: Array, last: Fit, motion: Similarity, seconds: float) -> Fit:
        self.clock.warm_starts += 1
        start, before = last.estimate, last.memory
        assert before, "a fit of another fitter"
        known = self._aiming, wide_enough(pixels), before, Similarity(*map(complex, start.pose))
        aim = aim_again(*known, (0.0, 0.0), last.missed, Similarity(*map(complex, motion)))
        crop, seen, pose, missed, abrupt = look_again(*known, aim)
        if self._release < math.inf:
            flow = flow_to(before, crop, seen.points, seen.sigma, self._modes, self._temporal)
            memory, seen = combine(before, crop, seen, flow, seconds, self._release, self._temporal)
        else:
            memory = remember(crop, seen)
        fit = self._estimate(crop, seen, Estimate(last.landmarks, pose, start.b, 0, 0.0), memory)
        return fit._replace(abrupt=abrupt, missed=missed)

    def _estimate(self, crop: Crop, seen: Observation, start: Estimate, memory: Memory) -> Fit:
        estimate = self._update(self.model.prior, RANKS[FINEST], seen.points, seen.variances, start)
        if self.watch:
            self.watch(Step(FINEST, crop, seen, estimate))
        return Fit(estimate.shape, seen.sigma, self._log_odds(estimate, seen.sigma), False, estimate, seen, memory)

    def _log_odds(self, estimate: Estimate, sigma: Array) -> float:
        return self.slope * self.model.log_mean_sigma(estimate, sigma) + self.intercept

    def clearest_log_odds(self, fit: Fit) -> float:
        usual = self.observer.errors
        best = np.sort(fit.sigma / usual)[: len(usual) // 4 + 1].mean()
        return self._log_odds(fit.estimate, best * usual)

    def _with_mirror_image(self, observer: LearnedObserver, crop: Crop, seen: Observation) -> Observation:
        flipped = Crop(np.ascontiguousarray(crop.patch[:, ::-1]), Similarity(complex(abs(crop.view.linear)), 0j))
        mirrored = observer.observe(flipped, seen.points, FINEST)
        points, variances, sigma = (each[self.model.markup.mirror] for each in mirrored[:3])
        twin = (
            crop.view.apply(-flipped.view.undo(points).conj()),
            variances,
            sigma,
            self._mirrored_extras(mirrored.extras),
        )
        return blended(seen, Observation(*twin), 0.5)

    def _mirrored_extras(self, extras: Array) -> Array:
        return extras
