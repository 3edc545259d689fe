"""Landmarks for one head: cold from a detection, or warm from the last frame."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.learned import FACE, LearnedObserver
from tracker.btsm.model import ShapeModel
from tracker.btsm.prior import ShapePrior
from tracker.btsm.search import RANKS, RULES, Observation, Observer, Sight, Step, search
from tracker.errors import ModelError
from tracker.fitting import temporal
from tracker.geometry import Array, Head, Similarity
from tracker.stopwatch import Stopwatch

FINEST = len(RANKS) - 1
COLD_LEVELS = (0, 1, FINEST)
# In crop pixels: the miss from which a face is cropped again before it is observed, and is observed again.
AIM, JERK = 0.35, 3.0
HOPELESS = -7.0  # log odds after a cold start's second look


class Fit(NamedTuple):
    estimate: Estimate
    evidence: Observation  # what the last EM was given
    log_odds: float  # that the landmarks are right
    memory: temporal.Memory | None  # with the learned observer
    missed: float = math.inf  # by how many crop pixels its place was mispredicted

    @property
    def sigma(self) -> Array:
        return self.evidence.sigma


class Fitter:
    def __init__(
        self,
        model: ShapeModel,
        observer: str | None,
        update: str,
        steadiness: float,
        watch: Callable[[Step], None] | None = None,
    ) -> None:
        """`watch` is shown every iteration."""
        if observer == "learned" and model.learned is None:
            raise ModelError("this shape model has no learned observer; choose the profile observer")
        self.model, self.steadiness, self.watch = model, steadiness, watch
        self.learned: LearnedObserver | None = None if observer == "profile" else model.learned
        self.observer: Observer = self.learned or model.profiles
        self.rule, self.clock = RULES[update], Stopwatch()
        self.flow_modes = temporal.flow_modes(model.prior, FACE / model.extent)
        self.slope, self.intercept = model.rightness.tolist()

    def _update(self, prior: ShapePrior, rank: int, points: Array, variances: Array, start: Estimate) -> Estimate:
        self.clock.observed()
        estimate = self.rule(prior, rank, points, variances, start)
        self.clock.estimated(estimate.steps)
        return estimate

    def _search(self, pixels: Array, start: Estimate, levels: Sequence[int]) -> Step:
        for step in search(self.model.prior, self.observer, self._update, pixels, start, levels):
            if self.watch:
                self.watch(step)
        return step

    def _judge(self, estimate: Estimate, sigma: Array) -> float:
        return self.slope * self.model.doubt(estimate, sigma) + self.intercept

    def _finish(
        self, sight: Sight, seen: Observation, start: Estimate, memory: temporal.Memory, missed: float = math.inf
    ) -> Fit:
        estimate = self._update(self.model.prior, RANKS[FINEST], seen.points, seen.variances, start)
        if self.watch:
            self.watch(Step(FINEST, sight, seen, estimate))
        return Fit(estimate, seen, self._judge(estimate, seen.sigma), memory, missed)

    def _published(self, pixels: Array, start: Estimate, levels: Sequence[int]) -> Fit:
        """Profiles cannot tell a right fit from a wrong one, so the odds are even."""
        _, _, seen, estimate = self._search(pixels, start, levels)
        return Fit(estimate, seen, 0.0, None)

    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        """Coarse to fine. `both_sides` averages in the mirror image, which is worth its cost on a photo."""
        self.clock.cold_starts += 1
        if self.learned is None:
            return self._published(pixels, self.model.start(head), COLD_LEVELS)
        _, sight, seen, estimate = self._search(pixels, self.model.start(head), COLD_LEVELS[:-1])
        if self._judge(estimate, seen.sigma) > HOPELESS:
            sight = self.learned.look(pixels, estimate.pose, FINEST)
            seen = self.learned.observe(sight, estimate.shape, FINEST)
            if both_sides and len(self.model.mirror):
                seen = self._with_mirror_image(sight, seen)
        return self._finish(sight, seen, estimate, temporal.remember(sight, seen))

    def _with_mirror_image(self, sight: Sight, seen: Observation) -> Observation:
        flipped = Sight(np.ascontiguousarray(sight.patch[:, ::-1]), Similarity(complex(abs(sight.view.linear)), 0j))
        points, variances, sigma = (
            each[self.model.mirror] for each in self.observer.observe(flipped, seen.points, FINEST)
        )
        points = sight.view.apply(-flipped.view.undo(points).conj())
        return Observation((seen.points + points) / 2, (seen.variances + variances) / 2, (seen.sigma + sigma) / 2)

    def _miss(self, aimed: Similarity, found: Similarity) -> float:
        """About how far a face's points lie, in a crop's pixels, from where the crop was aimed to have them."""
        return FACE * (abs(aimed.undo(found.shift)) / self.model.extent + abs(found.linear / aimed.linear - 1) / 3)

    def warm(self, pixels: Array, last: Fit, motion: Similarity, seconds: float) -> Fit:
        """From the last frame's fit, `seconds` ago, which is expected to have moved by `motion`."""
        self.clock.warm_starts += 1
        start = last.estimate
        if self.learned is None or last.memory is None:
            return self._published(pixels, start, COLD_LEVELS[1:])
        pose = predicted = motion.after(start.pose)
        sight = self.learned.look(pixels, pose, FINEST)
        if last.missed > AIM:
            # The net's errors depend a little on where the face lies in its crop, so a poor aim is put right.
            slipped = sight.view.after(Similarity(*temporal.slippage(last.memory, sight.patch)))
            aimed = self.model.prior.pose_of(slipped.apply(last.memory.points))
            if AIM < self._miss(pose, aimed) < 2 * JERK:
                pose, sight = aimed, self.learned.look(pixels, aimed, FINEST)
        for attempt in range(3):
            sight = self.learned.look(pixels, pose, FINEST) if attempt else sight
            seen = self.learned.observe(sight, start.shape, FINEST)
            aimed, pose = pose, self.model.prior.pose_of(seen.points)
            if self._miss(aimed, pose) < JERK or not 0.6 < abs(pose.linear / start.pose.linear) < 1.6:
                break
        if self.steadiness:
            memory, seen = temporal.combine(last.memory, sight, seen, self.flow_modes, seconds, self.steadiness)
        else:
            memory = temporal.remember(sight, seen)
        return self._finish(
            sight, seen, Estimate(start.shape, pose, start.b, 0, 0.0), memory, self._miss(predicted, pose)
        )
