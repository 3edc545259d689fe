"""The frame loop: follow the heads that are known, then look for new ones."""

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.compute.patches import correlation
from tracker.compute.resample import as_pixels, size_of
from tracker.detection.model import Detection, HeadModel, is_among
from tracker.detection.search import HeadSearch
from tracker.detection.thumbnails import THUMBNAIL, thumbnail
from tracker.fitting.choice import choose_fitter
from tracker.fitting.fitter import Fit
from tracker.geometry import Array, Head, Similarity, as_xy
from tracker.identity.descriptors import Descriptor, describe
from tracker.stopwatch import Stopwatch
from tracker.tracking.faces import FaceBuilder, head_log_odds
from tracker.tracking.follower import Follower
from tracker.tracking.results import Result, Timings, frozen
from tracker.tracking.roster import Roster
from tracker.tracking.settings import Settings
from tracker.tracking.track import COASTING, FITTED, UNPLACED, Outcome, Track
from tracker.tracking.tuning import Tuning

Reported = tuple[int, Head, float, Fit | None]  # the arguments of `FaceBuilder.face`


class FrameLoop:
    """Holds all that changes from frame to frame. It takes frames in the form that `as_pixels` gives."""

    def __init__(self, heads: HeadModel, shapes: ShapeModel, settings: Settings, tuning: Tuning) -> None:
        self.heads, self.shapes, self.tuning, self.roster = heads, shapes, tuning, Roster(tuning)
        self._thumbnails = (np.zeros((*THUMBNAIL, 1), np.float32),) * 2  # of the last frame and this one
        self._size, self._rescan = (0, 0), False
        self._adopt(settings)

    def _adopt(self, settings: Settings) -> None:
        fitter = choose_fitter(self.shapes, settings.observer, settings.update, settings.steadiness, self.tuning.fit)
        self.settings, self.fitter = settings, fitter
        self.follower = Follower(self.heads, fitter, settings.warm_start, self.tuning.track)
        self._resize(self._size)

    def _resize(self, size: tuple[int, int]) -> None:
        self._size = size
        self.search = HeadSearch(self.heads, *size, self.settings.smallest(*size), self.tuning.search)
        self.builder = FaceBuilder(self.fitter, self.settings.camera, size, self.tuning.track)

    def configure(self, settings: Settings) -> None:
        """Ids are kept, but nothing that only the old settings allowed."""
        old, old_fitter, old_min_face = self.settings, self.fitter, self.search.min_face
        self._adopt(settings)
        tuning = self.tuning.track
        for track in list(self.roster.present):
            found = track.latest
            too_weak = head_log_odds(found.log_odds, found.fit, tuning) <= settings.log_odds + tuning.video_margin
            too_small = not self.search.is_tall_enough(found.head)
            if (settings.threshold > old.threshold and too_weak) or (self.search.min_face > old_min_face and too_small):
                self.roster.lose(track)
                track.unplace()  # or the watch on its last place would let it in again
            elif type(self.fitter) is not type(old_fitter):
                track.drop_fit()
        self.roster.keep_largest(settings.max_faces or len(self.roster.present))
        sought = {(each.threshold, each.min_face, each.max_faces) for each in (old, settings)}
        self._rescan |= len(sought) > 1

    def warm_up(self) -> None:
        """Run every kernel once, on a blank picture."""
        pixels, head = as_pixels(np.zeros((96, 96), np.uint8)), Head(32 + 32j, 40, 30)
        rehearsal = FrameLoop(self.heads, self.shapes, self.settings, self.tuning)
        for time in range(2):
            rehearsal.update(pixels, time)
        self.heads.warm_up()
        self.heads.recheck(pixels, head)
        fitter = rehearsal.fitter
        fit = fitter.warm(pixels, fitter.cold(pixels, head), Similarity(1 + 0j, 0j), 0.1)
        rehearsal._describe(pixels, Outcome(FITTED, head, fit))
        rehearsal.builder.face(0, fitter.head(fit), 0, fit)

    def photo(self, pixels: Array) -> Result:
        """Every face in a picture that stands alone, largest first. Tracks are not touched."""
        clock = self.fitter.clock = Stopwatch()
        self._resize(size_of(pixels))
        least, most, tuning, found = self.settings.log_odds, self.settings.max_faces, self.tuning.track, []
        for seen in self.search.everywhere(pixels, least + tuning.unfitted - tuning.fit_reach, enough=most):
            outcome = self.follower.start(pixels, seen, both_sides=True)
            if outcome and head_log_odds(seen.log_odds, outcome.fit, tuning) > least:
                found.append(outcome)
        found = sorted(found, key=lambda each: -each.head.height)[:most]
        return self._result(
            pixels, [(i, each.head, each.log_odds, each.fit) for i, each in enumerate(found)], clock, 0.0
        )

    def update(self, pixels: Array, time: float) -> Result:
        clock = self.fitter.clock = Stopwatch()
        cut, roster = self._is_cut(pixels), self.roster
        if roster.absent:
            roster.expire(time)
        for track in list(roster.present):
            clock.detected()
            if not self._follow(pixels, track, time, cut):
                roster.lose(track)
        if len(roster.present) > 1:
            self._separate(pixels)
        if cut:
            roster.cut()
        self._discover(pixels, time, thorough=cut or self._rescan)
        occluded = roster.review(time)
        found = [(track.id, track.latest.head, track.latest.log_odds, track.latest.fit) for track in roster.present]
        if occluded:
            found += [(track.id, place, 0.0, None) for track, place in occluded]
            found = sorted(found[: self.settings.max_faces], key=lambda each: each[0])
        return self._result(pixels, found, clock, time)

    def _is_cut(self, pixels: Array) -> bool:
        """The first frame and a change of size count as cuts."""
        self._thumbnails = self._thumbnails[1], thumbnail(pixels)
        if size_of(pixels) != self._size:
            self._resize(size_of(pixels))
            for track in list(self.roster.present):
                self.roster.lose(track)
            return True
        return correlation(*self._thumbnails) < self.tuning.track.cut

    def _describe(self, pixels: Array, outcome: Outcome) -> Descriptor:
        clear = outcome.fit is not None and self.fitter.is_clear(outcome.fit)
        return describe(pixels, outcome.head, self.heads.verifier, clear)

    def _follow(self, pixels: Array, track: Track, time: float, cut: bool) -> bool:
        """Move a track on. Returns whether it still has its own head."""
        tuning, roster = self.tuning.track, self.roster
        if not (outcome := self.follower.follow(pixels, track, time)):
            return False
        track.advance(outcome, time, tuning)
        shortest, tallest = tuning.least_height * self.search.min_face, tuning.most_height * max(self._size)
        if not (self.search.in_frame(outcome.head) and shortest < outcome.head.height < tallest):
            return False
        maybe_another = cut or outcome.abrupt or outcome.state is COASTING
        if maybe_another or (not outcome.unchecked and time - track.described_time > tuning.describe_seconds):
            descriptor = self._describe(pixels, outcome)
            if maybe_another and not roster.is_same_person(track, descriptor, cut):
                return False
            if outcome.state is not COASTING and roster.is_alone(track):
                roster.gallery.add(track.id, descriptor)
            track.note_described(time)
        return True

    def _separate(self, pixels: Array) -> None:
        """Where two tracks have met on one head, it goes to the one that it looks like."""

        def claim(track: Track) -> tuple[float, float]:
            return track.seen_time, self.roster.gallery.similarity(track.id, self._describe(pixels, track.latest))

        for pair in self.roster.merged():
            self.roster.lose(min(pair, key=claim))

    def _discover(self, pixels: Array, time: float, thorough: bool) -> None:
        roster, tuning, larger = self.roster, self.tuning.track, self.tuning.search.larger
        least, most = self.settings.log_odds, self.settings.max_faces
        known = [track.latest.head for track in roster.present]
        if thorough:
            found, self._rescan = self.search.everywhere(pixels, least, known, most), False
        elif most and len(known) >= most:
            found = self.search.next_part(pixels, least, known, larger * min(head.height for head in known))
        else:
            self.search.notice(*self._thumbnails, known)
            lately = roster.absent[max(len(roster.absent) - tuning.watched, 0) :]
            watched = [track.motion.head for track in lately if track.state is not UNPLACED]
            found = [self.heads.search_near(pixels, h, tuning.watch_reach) for h in watched if not is_among(h, known)]
            found = [each for each in found if each.log_odds > least] + self.search.next_part(pixels, least, known)
        for seen in sorted(found, key=lambda each: -(each.head.height if most else each.log_odds)):
            heights = [track.latest.head.height for track in roster.present]
            if not most or len(heights) < most or seen.head.height > larger * min(heights):
                self._admit(pixels, seen, time)
                roster.keep_largest(most or len(roster.present))

    def _admit(self, pixels: Array, seen: Detection, time: float) -> None:
        roster, tuning = self.roster, self.tuning.track
        if is_among(seen.head, [track.latest.head for track in roster.present]):
            return
        if not (outcome := self.follower.start(pixels, seen)):
            return
        descriptor, fit = self._describe(pixels, outcome), outcome.fit
        expected = roster.identify(outcome.head, descriptor, time) is not None
        fits_poorly = fit and self.fitter.self_checking and fit.log_odds < tuning.plain_fit
        if not expected and fits_poorly and roster.is_on_a_chest(outcome.head):
            return
        margin = -tuning.unfitted if expected else tuning.video_margin
        if head_log_odds(seen.log_odds, fit, tuning) > self.settings.log_odds + margin:
            roster.admit(outcome, descriptor, time)

    def _result(self, pixels: Array, found: list[Reported], clock: Stopwatch, time: float) -> Result:
        parts: tuple[Array, ...] = ()
        if self.settings.show_parts:
            reach = self.tuning.track.parts_reach
            best = filter(None, (self.heads.constellation_near(pixels, head, reach) for _, head, *_ in found))
            parts = tuple(frozen(as_xy(each.parts)) for each in best)
        clock.detected()
        return Result(tuple([self.builder.face(*each) for each in found]), Timings(*clock.totals()), time, parts)
