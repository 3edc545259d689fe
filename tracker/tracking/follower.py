"""One head from one frame to the next: by its landmarks, else by the verifier, else briefly by its picture."""

import math

from tracker.btsm.model import ShapeModel
from tracker.compute.patches import correlation
from tracker.detection.model import Detection, HeadModel
from tracker.fitting.fitter import Fit, Fitter
from tracker.geometry import Array, Head, Similarity
from tracker.tracking.identities import Track
from tracker.tracking.settings import Settings
from tracker.tracking.templates import find_template, template_of

# All in log odds. A fit is dropped later than it is taken up, so that landmarks do not flicker on and off.
START_FIT, KEEP_FIT, SURE_FIT = -1.0, -2.0, 2.0
PLAIN_FIT = 7.0  # real faces usually reach it; clutter, profiles and printed faces do not
KEEP_HEAD = -1.0
START_YAW, KEEP_YAW = math.radians(62), math.radians(68)
CHECK_FRAMES = 30  # how often the verifier looks at a face whose fit is sure but not plain
COAST_SECONDS, COAST_MATCH = 0.8, 0.6
CONTINUOUS = 0.6  # the correlation between a face's crops below which it may have become someone else


def agree(first: Head, second: Head) -> bool:
    return abs(first.centre - second.centre) < 0.3 * second.height and 0.65 < first.height / second.height < 1.5


class Follower:
    def __init__(self, heads: HeadModel, shapes: ShapeModel, settings: Settings) -> None:
        self.heads, self.shapes, self.warm_start = heads, shapes, settings.warm_start
        self.fitter = Fitter(shapes, settings.observer, settings.update, settings.steadiness)

    def start(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit | None:
        """Landmarks for a detected head, unless they would be a guess."""
        self.fitter.clock.detected()
        if abs(head.yaw) > START_YAW:
            return None
        fit = self.fitter.cold(pixels, head, both_sides)
        return fit if fit.log_odds > START_FIT and agree(self.place(head, fit), head) else None

    def place(self, head: Head, fit: Fit | None) -> Head:
        """Learned landmarks give the better box. Profiles wander, and would lead the verifier astray."""
        return self.shapes.head_around(fit.estimate) if fit and fit.memory else head

    def believes(self, fit: Fit | None) -> bool:
        """With no verifier, the learned observer takes its place: a head that it cannot fit well is clutter."""
        return bool(self.heads.verifier or not self.fitter.learned or (fit and fit.log_odds > 2 * SURE_FIT))

    def settle(self, pixels: Array, track: Track, seen: Detection, fit: Fit | None, time: float, warm: bool) -> None:
        """Record that a track's head has been recognised."""
        head = self.place(seen.head, fit)
        track.move(head, time, exact=warm)
        track.fit, track.log_odds, track.sure_time, track.unchecked = fit, seen.log_odds, time, 0
        track.template = None if fit and fit.log_odds > SURE_FIT else template_of(pixels, head)

    def _coast(self, pixels: Array, track: Track, expected: Head, time: float) -> bool:
        if track.template is None or time - track.sure_time > COAST_SECONDS:
            return False
        match, head = find_template(pixels, track.template, expected)
        if match > COAST_MATCH:
            track.move(head, time, exact=False)
            track.fit, track.log_odds, track.template = None, 0.0, template_of(pixels, head)
        return match > COAST_MATCH

    def _refit(self, pixels: Array, track: Track, motion: Similarity, time: float) -> tuple[Fit | None, bool]:
        """The warm fit, if it is worth keeping, and whether the face's picture changed abruptly."""
        if not (last := track.fit) or not self.warm_start:
            return None, False
        fit = self.fitter.warm(pixels, last, motion, time - track.time)
        abrupt = bool(fit.memory and last.memory and correlation(fit.memory.patch, last.memory.patch) < CONTINUOUS)
        return fit if fit.log_odds > KEEP_FIT else None, abrupt

    def _take_on_trust(self, pixels: Array, track: Track, fit: Fit, head: Head, time: float) -> bool:
        """Move a track on without the verifier, if its fit is good enough."""
        if fit.log_odds > SURE_FIT and track.unchecked < CHECK_FRAMES:
            track.move(head, time, exact=True)
            track.fit, track.sure_time, track.unchecked = fit, time, track.unchecked + 1
            return True
        if plain := min(fit.log_odds, track.log_odds) > PLAIN_FIT:
            self.settle(pixels, track, Detection(head, track.log_odds), fit, time, warm=True)
        return plain

    def _verify(self, pixels: Array, expected: Head, fit: Fit | None) -> tuple[Detection, Fit | None]:
        """The head where it is expected, and the fit if that belongs to it."""
        seen = self.heads.recheck(pixels, expected)
        if fit and seen.log_odds > KEEP_HEAD and (self.heads.verifier or not fit.memory):
            fitting = abs(seen.head.yaw) < KEEP_YAW and agree(self.shapes.head_around(fit.estimate), seen.head)
            return seen, fit if fitting else None
        if fit and fit.log_odds > SURE_FIT:  # the observer knows a face that the verifier does not
            return Detection(expected, 0.0), fit
        return seen, fit if seen.log_odds > KEEP_HEAD else None

    def follow(self, pixels: Array, track: Track, time: float) -> tuple[bool, bool]:
        """Move a track on. Returns whether it still has a head, and whether that head's picture changed abruptly."""
        motion = track.expected_motion(time)
        fit, abrupt = self._refit(pixels, track, motion, time)
        expected = self.place(track.head.moved(motion), fit)
        if fit and not abrupt and self._take_on_trust(pixels, track, fit, expected, time):
            return True, False
        seen, fit = self._verify(pixels, expected, fit)
        if seen.log_odds <= KEEP_HEAD:
            seen, abrupt = self.heads.search_near(pixels, expected, 0.9), True
        if seen.log_odds <= KEEP_HEAD:
            return self.believes(None) and self._coast(pixels, track, expected, time), False
        self.settle(pixels, track, seen, fit or self.start(pixels, seen.head), time, warm=fit is not None)
        return self.believes(track.fit), abrupt
