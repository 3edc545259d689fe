"""The frame loop: follow the heads that are known, then look for new ones."""

import math

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.btsm.search import RANKS
from tracker.compute.patches import correlation
from tracker.compute.resample import as_pixels, size_of
from tracker.detection.model import Detection, HeadModel, is_among
from tracker.detection.search import HeadSearch
from tracker.detection.thumbnails import THUMBNAIL, thumbnail
from tracker.fitting.fitter import Fit
from tracker.fitting.pose import Camera, in_camera_axes, pose_angles
from tracker.geometry import Array, Head, Similarity, as_xy
from tracker.identity.descriptors import describe
from tracker.stopwatch import Stopwatch
from tracker.tracking.follower import PLAIN_FIT, Follower
from tracker.tracking.identities import Identities, Looks, Track
from tracker.tracking.results import Face, Result, Timings, frozen
from tracker.tracking.settings import Settings

CUT = 0.45  # the correlation between two frames' thumbnails below which the scene has changed
VIDEO_MARGIN = 1.5  # log odds: a video gives clutter many more chances than a photo does
FIT_EVIDENCE = 0.5  # the share of a fit's log odds that speaks for there being a head
FIT_REACH = 2.0  # the most log odds that a fit can add
CLEAR_SIGMA, FRONTAL = 1.5, math.radians(20)
UNFITTED = 1.0  # the log odds against a detection that no fit bears out
GLANCE = 0.3  # seconds between two looks at a head for its gallery
WATCHED = 2  # absent heads whose last place is checked on every frame


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _head_odds(log_odds: float, fit: Fit | None) -> float:
    return log_odds + (min(max(FIT_EVIDENCE * fit.log_odds, 0), FIT_REACH) if fit else 0) - UNFITTED


class FrameLoop:
    """Holds all that changes from frame to frame. It takes frames in the form that `as_pixels` gives."""

    def __init__(self, heads: HeadModel, shapes: ShapeModel, settings: Settings) -> None:
        self.heads, self.shapes, self.identities = heads, shapes, Identities()
        self._thumbnails = (np.zeros((*THUMBNAIL, 1), np.float32),) * 2  # of the last frame and this one
        self._size = (0, 0)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.follower, self.settings = Follower(self.heads, self.shapes, settings), settings
        self._resize(*self._size)

    def _resize(self, width: int, height: int) -> None:
        self._size = width, height
        self.search = HeadSearch(self.heads, width, height, self.settings.smallest(width, height))
        self.camera = Camera(*self.settings.camera) if self.settings.camera else Camera.guess(width, height)

    def _face(self, face_id: int, head: Head, log_odds: float, fit: Fit | None) -> Face:
        confidence, position = _probability(_head_odds(log_odds, fit)), self.camera.locate(head.centre, head.height)
        angles, landmarks, sigma = (head.pitch, head.yaw, math.remainder(head.roll, math.tau)), None, None
        if fit:
            angles = pose_angles(self.shapes.projection, fit.estimate.shape)
            landmarks, sigma = frozen(as_xy(fit.estimate.shape)), frozen(fit.sigma)
            confidence *= _probability(fit.log_odds)
        pitch, yaw, roll = map(math.degrees, in_camera_axes(angles, position) if self.settings.camera else angles)
        return Face(face_id, head.box, confidence, landmarks, sigma, yaw, pitch, roll, position)

    def refitted(self, face: Face, fit: Fit, points: Array) -> Face:
        """The same face, had its last EM been given other points."""
        estimate = self.follower.fitter.rule(self.shapes.prior, RANKS[-1], points, fit.evidence.variances, fit.estimate)
        moved = self._face(face.id, self.shapes.head_around(estimate), 0, fit._replace(estimate=estimate))
        return moved._replace(confidence=face.confidence)

    def _result(
        self, pixels: Array, found: list[tuple[int, Head, float, Fit | None]], clock: Stopwatch, time: float
    ) -> Result:
        parts: tuple[Array, ...] = ()
        if self.settings.show_parts:
            best = filter(None, (self.heads.constellation_near(pixels, head, 0.3) for _, head, *_ in found))
            parts = tuple(frozen(as_xy(each.parts)) for each in best)
        clock.detected()
        return Result(tuple(self._face(*each) for each in found), Timings(*clock.totals()), time, parts)

    def photo(self, pixels: Array) -> Result:
        """Every face in a picture that stands alone, largest first. Tracks are not touched."""
        clock = self.follower.fitter.clock = Stopwatch()
        self._resize(*size_of(pixels))
        least, found = self.settings.log_odds, []
        for head, log_odds in self.search.everywhere(
            pixels, least + UNFITTED - FIT_REACH, enough=self.settings.max_faces
        ):
            fit = self.follower.start(pixels, head, both_sides=True)
            if _head_odds(log_odds, fit) > least and self.follower.believes(fit):
                found.append((self.follower.place(head, fit), log_odds, fit))
        found = sorted(found, key=lambda each: -each[0].height)[: self.settings.max_faces]
        return self._result(pixels, [(index, *each) for index, each in enumerate(found)], clock, 0.0)

    def warm_up(self) -> None:
        """Run every kernel once, on a blank picture."""
        pixels, head = as_pixels(np.zeros((96, 96), np.uint8)), Head(32 + 32j, 40, 30)
        rehearsal = FrameLoop(self.heads, self.shapes, self.settings)
        for time in range(2):
            rehearsal.update(pixels, time)
        self.heads.warm_up()
        rehearsal._looks(pixels, self.heads.recheck(pixels, head).head, None)
        fitter = self.follower.fitter
        fit = fitter.warm(pixels, fitter.cold(pixels, head), Similarity(1 + 0j, 0j), 0.1)
        rehearsal._face(0, self.shapes.head_around(fit.estimate), 0, fit)

    def _is_cut(self, pixels: Array) -> bool:
        """The first frame and a change of size count as cuts."""
        self._thumbnails = self._thumbnails[1], thumbnail(pixels)
        if size_of(pixels) != self._size:
            self._resize(*size_of(pixels))
            for track in list(self.identities.present):
                self.identities.lose(track)
            return True
        return correlation(*self._thumbnails) < CUT

    def _looks(self, pixels: Array, head: Head, fit: Fit | None) -> Looks:
        clear = False
        if fit and fit.memory and self.shapes.unusualness(fit.estimate.shape, fit.sigma).max() < CLEAR_SIGMA:
            clear = math.hypot(*pose_angles(self.shapes.projection, fit.estimate.shape)[:2]) < FRONTAL
        return Looks(describe(pixels, head, self.heads.verifier), clear)

    def _follow(self, pixels: Array, track: Track, time: float, cut: bool) -> None:
        """Move a track on, or mark it absent if it has lost its head."""
        held, abrupt = self.follower.follow(pixels, track, time)
        held = held and self.search.in_frame(track.head)
        held = held and 0.5 * self.search.min_face < track.head.height < 2 * max(self._size)
        coasting = track.sure_time < time
        suspect = cut or abrupt or coasting
        if held and (suspect or (not track.unchecked and time - track.memorised > GLANCE)):
            looks = self._looks(pixels, track.head, track.fit)
            held = not suspect or track.claim(looks, strangeness=float(cut)) > 0
            if held and not coasting and self.identities.is_alone(track):
                track.memorise(looks)
            track.memorised = time
        if not held:
            self.identities.lose(track)

    def _separate(self, pixels: Array) -> None:
        """Where two tracks have met on one head, it goes to the one that it looks like."""
        for pair in self.identities.merged():
            self.identities.lose(min(pair, key=lambda t: (t.sure_time, t.likeness(self._looks(pixels, t.head, t.fit)))))

    def _admit(self, pixels: Array, seen: Detection, time: float) -> None:
        if is_among(seen.head, [track.head for track in self.identities.present]):
            return
        fit = self.follower.start(pixels, seen.head)
        if not self.follower.believes(fit):
            return
        head = self.follower.place(seen.head, fit)
        looks = self._looks(pixels, head, fit)
        expected = self.identities.claimant(head, looks, time) is not None
        if not expected and fit and fit.memory and fit.log_odds < PLAIN_FIT and self.identities.is_on_a_chest(head):
            return
        if _head_odds(seen.log_odds, fit) > self.settings.log_odds + (-UNFITTED if expected else VIDEO_MARGIN):
            self.follower.settle(pixels, self.identities.admit(head, looks, time), seen, fit, time, warm=False)

    def _discover(self, pixels: Array, time: float, thorough: bool) -> None:
        least, most = self.settings.log_odds, self.settings.max_faces
        known = [track.head for track in self.identities.present]
        if thorough:
            found = self.search.everywhere(pixels, least, known, most)
        elif most and len(known) >= most:
            found = self.search.next_part(pixels, least, known, 1.2 * min(head.height for head in known))
        else:
            self.search.schedule.notice(*self._thumbnails, known)
            watched = [track.head for track in self.identities.absent[-WATCHED:] if track.placed]
            found = [self.heads.search_near(pixels, head, 0.7) for head in watched if not is_among(head, known)]
            found = [each for each in found if each.log_odds > least] + self.search.next_part(pixels, least, known)
        for seen in sorted(found, key=lambda each: -(each.head.height if most else each.log_odds)):
            heights = [track.head.height for track in self.identities.present]
            if not most or len(heights) < most or seen.head.height > 1.2 * min(heights):
                self._admit(pixels, seen, time)
                self.identities.keep_largest(most or len(self.identities.present))

    def update(self, pixels: Array, time: float) -> Result:
        clock = self.follower.fitter.clock = Stopwatch()
        cut, identities = self._is_cut(pixels), self.identities
        identities.forget(time)
        for track in list(identities.present):
            clock.detected()
            self._follow(pixels, track, time, cut)
        if len(identities.present) > 1:
            self._separate(pixels)
        if cut:
            identities.cut()
        self._discover(pixels, time, thorough=cut)
        hidden = identities.review(time)
        found = [(track.id, track.head, track.log_odds, track.fit) for track in identities.present]
        found += [(track.id, head, 0.0, None) for track, head, _ in hidden]
        return self._result(pixels, sorted(found[: self.settings.max_faces], key=lambda each: each[0]), clock, time)
