"""One head from one frame to the next: by its landmarks, else by the verifier, else briefly by its picture.

Each step returns an outcome, or None if there is no head. None of them changes a track.
"""

from tracker.detection.model import Detection, HeadModel
from tracker.fitting.fitter import Fit, Fitter
from tracker.geometry import USUAL_ASPECT, Array, Head, overlap
from tracker.tracking.templates import find_template, template_of
from tracker.tracking.track import COASTING, DETECTED, FITTED, Outcome, Track
from tracker.tracking.tuning import TrackTuning


def agree(first: Head, second: Head, tuning: TrackTuning) -> bool:
    least, most = tuning.agree_growth
    near = abs(first.centre - second.centre) < tuning.agree_distance * second.height
    return near and least < first.height / second.height < most


def unseen_log_odds(seconds: float, tuning: TrackTuning) -> float:
    """That a head is still where it is expected, so long after it was last recognised."""
    return tuning.unseen - tuning.unseen_decay * seconds


class Follower:
    def __init__(self, heads: HeadModel, fitter: Fitter, warm_start: bool, tuning: TrackTuning) -> None:
        self.heads, self.fitter, self.warm_start, self.tuning = heads, fitter, warm_start, tuning
        # With no verifier, a self-checking fitter takes its place: a head that it cannot fit well is clutter.
        self._needs_fit = fitter.self_checking and not heads.verifier

    def start(self, pixels: Array, seen: Detection, both_sides: bool = False, abrupt: bool = False) -> Outcome | None:
        """A detected head, with landmarks unless they would be a guess."""
        fitter, fit = self.fitter, None
        fitter.clock.detected()
        if abs(seen.head.yaw) <= fitter.start_yaw:
            fit = fitter.cold(pixels, seen.head, both_sides)
            if not (fit.log_odds > self.tuning.start_fit and agree(self._box(seen.head, fit), seen.head, self.tuning)):
                fit = None
        return self._recognised(pixels, seen, fit, exact=False, abrupt=abrupt)

    def follow(self, pixels: Array, track: Track, time: float) -> Outcome | None:
        tuning, last, fit, abrupt = self.tuning, track.latest, None, False
        motion, seconds = track.motion.expected(time, tuning), time - track.motion.time
        if last.fit and self.warm_start:
            warm = self.fitter.warm(pixels, last.fit, motion, seconds)
            fit, abrupt = warm if warm.log_odds > tuning.keep_fit else None, warm.abrupt
        expected = self.fitter.head(fit) if fit and self.fitter.self_checking else last.head.moved(motion)
        if fit and fit.log_odds < tuning.sure_turn and expected.height < tuning.shrinkage * track.sure_height:
            fit, expected = None, expected._replace(height=track.sure_height, width=USUAL_ASPECT * track.sure_height)

        if fit and not abrupt:  # a good enough fit needs no verifier
            if fit.log_odds > tuning.sure_fit and last.unchecked < tuning.check_frames:
                template = self._template(pixels, expected, fit) if last.template is None else last.template
                vouched = last.vouched and last.vouched + seconds
                return Outcome(FITTED, expected, fit, last.log_odds, last.unchecked + 1, template, True, False, vouched)
            if fit.log_odds > tuning.plain_fit and last.log_odds > tuning.plain_head:
                return Outcome(FITTED, expected, fit, last.log_odds, exact=True)

        seen, vouched = self.heads.recheck(pixels, expected), 0.0
        if fit and seen.log_odds > tuning.keep_head and not self._needs_fit:
            fit = fit if self._belongs(fit, seen.head) else None
        elif fit and self._vouches(fit, abrupt, last.vouched):
            seen, vouched = Detection(expected, 0.0), last.vouched + seconds
        elif seen.log_odds <= tuning.keep_head:
            fit = None
        if abrupt and (fit or seen.log_odds > tuning.keep_head) and (whole := self.whole_face(pixels, expected, fit)):
            return whole
        if fit:
            outcome = self._recognised(pixels, seen, fit, exact=True, abrupt=abrupt)
            return outcome and outcome._replace(vouched=vouched)
        if seen.log_odds <= tuning.keep_head:
            seen, abrupt = self.heads.search_near(pixels, expected, tuning.search_reach), True
        if seen.log_odds > tuning.keep_head:
            return self.start(pixels, seen, abrupt=abrupt)
        return self._coast(pixels, track, expected, time)

    def whole_face(self, pixels: Array, expected: Head, fit: Fit | None) -> Outcome | None:
        """After a jump, half a face passes for a covered one. If so, there is a better fit close beside it."""
        tuning = self.tuning
        if fit and fit.log_odds > tuning.plain_fit:
            return None
        near = self.heads.search_near(pixels, expected, tuning.search_reach)
        if near.log_odds <= tuning.plain_head or overlap(near.head, expected) < tuning.alone:
            return None
        outcome, least = self.start(pixels, near, abrupt=True), fit.log_odds + tuning.better_fit if fit else 0
        return outcome if outcome and outcome.fit and outcome.fit.log_odds > max(least, tuning.sure_fit) else None

    def _box(self, detected: Head, fit: Fit | None) -> Head:
        """Checked landmarks give the better box. Others wander, and would lead the verifier astray."""
        return self.fitter.head(fit) if fit and self.fitter.self_checking else detected

    def _template(self, pixels: Array, head: Head, fit: Fit | None) -> Array | None:
        """A face that vanishes from plain view has gone, and is not coasted."""
        return None if fit and fit.log_odds > self.tuning.plain_fit else template_of(pixels, head)

    def _recognised(self, pixels: Array, seen: Detection, fit: Fit | None, exact: bool, abrupt: bool) -> Outcome | None:
        if self._needs_fit and not (fit and fit.log_odds > self.tuning.verifying_fit):
            return None
        head = self._box(seen.head, fit)
        template = self._template(pixels, head, fit)
        return Outcome(FITTED if fit else DETECTED, head, fit, seen.log_odds, 0, template, exact, abrupt)

    def _belongs(self, fit: Fit, head: Head) -> bool:
        return abs(head.yaw) < self.fitter.keep_yaw and agree(self.fitter.head(fit), head, self.tuning)

    def _vouches(self, fit: Fit, abrupt: bool, seconds: float) -> bool:
        """The observer may know a face that the verifier does not. But it can also fit what a face has left bare."""
        tuning, clearest = self.tuning, self.fitter.clearest_log_odds(fit)
        if self.heads.verifier and (abrupt or seconds > tuning.vouch_seconds):
            return clearest > tuning.plain_fit
        return fit.log_odds > tuning.sure_fit or clearest > tuning.clutter_fit

    def _coast(self, pixels: Array, track: Track, expected: Head, time: float) -> Outcome | None:
        template = track.latest.template
        if self._needs_fit or template is None or time - track.seen_time > self.tuning.coast_seconds:
            return None
        match, head = find_template(pixels, template, expected)
        if match > self.tuning.coast_match:
            log_odds = unseen_log_odds(time - track.seen_time, self.tuning)
            return Outcome(COASTING, head, None, log_odds, track.latest.unchecked, template_of(pixels, head))
        return None
