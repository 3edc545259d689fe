"""The search as published: grey profiles on a pyramid, with no temporal prior."""

from collections.abc import Sequence

from tracker.btsm.em import Estimate
from tracker.fitting.fitter import FINEST, Fit, Fitter
from tracker.geometry import Array, Head, Similarity


class PublishedFitter(Fitter):
    self_checking = False

    def _fit(self, pixels: Array, start: Estimate, levels: Sequence[int]) -> Fit:
        """Profiles cannot tell a right fit from a wrong one, so the odds are even."""
        _, _, seen, estimate = self._search(self.model.profiles, pixels, start, levels)
        return Fit(estimate.shape, seen.sigma, 0.0, False, estimate, seen)

    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        self.clock.cold_starts += 1
        return self._fit(pixels, self.model.start(head), range(FINEST + 1))

    def warm(self, pixels: Array, last: Fit, motion: Similarity, seconds: float) -> Fit:
        self.clock.warm_starts += 1
        return self._fit(pixels, last.estimate, range(1, FINEST + 1))
