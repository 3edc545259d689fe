"""The frame loop: follow the heads that are known, then look for new ones."""

import math
from operator import attrgetter

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.compute.resample import as_pixels, size_of
from tracker.detection.model import Detection, HeadModel, is_among
from tracker.detection.search import HeadSearch
from tracker.fitting.choice import choose_fitter
from tracker.fitting.fitter import Fit
from tracker.fitting.pose import Angles, angles_of, line_of_sight, points_in_camera_axes
from tracker.fitting.smoothing import revised_points
from tracker.geometry import Array, Head, Similarity, as_xy, overlap
from tracker.identity.model import IdentityModel
from tracker.identity.tuning import Prior
from tracker.identity.watch import Watch
from tracker.stopwatch import Stopwatch
from tracker.tracking.continuity import continued
from tracker.tracking.faces import FaceBuilder, head_log_odds
from tracker.tracking.follower import Follower, unseen_log_odds
from tracker.tracking.recognition import Recogniser, Sighting
from tracker.tracking.results import Result, Timings, frozen
from tracker.tracking.roster import Roster
from tracker.tracking.scene import Scene
from tracker.tracking.settings import Settings
from tracker.tracking.track import COASTING, FITTED, LOST, UNPLACED, Outcome, Track
from tracker.tracking.tuning import Tuning

Reported = tuple[int, Head, float, Fit | None, Angles | None]  # the arguments of `FaceBuilder.face`


class FrameLoop:
    """Holds all that changes from frame to frame. It takes frames in the form that `as_pixels` gives."""

    def __init__(
        self, heads: HeadModel, shapes: ShapeModel, identities: IdentityModel, settings: Settings, tuning: Tuning
    ) -> None:
        self.heads, self.shapes, self.tuning, self.roster = heads, shapes, tuning, Roster(tuning)
        self.identities, self.recogniser = identities, Recogniser(identities, self.roster, tuning)
        self.scene = Scene(tuning.track)
        self._size, self._rescan, self._time = (0, 0), False, -math.inf
        self.changed = True  # the last frame was unlike the one before, as after a cut
        self._joined: tuple[tuple[int, int], ...] = ()  # on this frame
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
        for track in list(self.roster.present):
            found = track.latest
            # One that needs its fit's help is sought afresh.
            too_weak = found.log_odds - self.tuning.track.unfitted <= settings.log_odds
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
        pixels, head = as_pixels(np.zeros((96, 96), np.uint8)), Head(32 + 32j, 40.0, 30.0)
        rehearsal = FrameLoop(self.heads, self.shapes, self.identities, self.settings, self.tuning)
        for time in (0, 0.1):
            rehearsal.update(pixels, time)
        self.heads.warm_up(pixels, head)
        rehearsal.search.warm_up(head)
        fitter = rehearsal.fitter
        fit = fitter.warm(pixels, fitter.cold(pixels, head), Similarity(1 + 0j, 0j), 0.1)
        fitter.refit(fit, revised_points(fit, []))
        rehearsal._describe(pixels, Outcome(FITTED, head, fit))
        Watch(0, self.tuning.identity).begin(pixels, head)
        rehearsal.builder.face(0, fitter.head(fit), 0, fit, angles_of(np.eye(3)))
        rehearsal.builder.face(0, head, 0, None)
        line_of_sight(0.0, 0.0, ahead := (0.0, 0.0, 1.0))
        points_in_camera_axes(frozen(np.zeros((1, 3))), ahead)

    def photo(self, pixels: Array) -> Result:
        """Every face in a picture that stands alone, largest first. Tracks are not touched."""
        clock = self.fitter.clock = Stopwatch()
        self._resize(size_of(pixels))
        least, most, found = self.settings.log_odds, self.settings.max_faces, []
        for seen in self.search.everywhere(pixels, self._worth_fitting(), enough=most):
            outcome = self.follower.start(pixels, seen, both_sides=True)
            if outcome and self._log_odds(outcome) > least:
                found.append(outcome)
        found = sorted(found, key=lambda each: -each.head.height)[:most]
        return self._result(
            pixels, [(i, each.head, each.log_odds, each.fit, None) for i, each in enumerate(found)], clock, 0.0
        )

    def update(self, pixels: Array, time: float) -> Result:
        clock = self.fitter.clock = Stopwatch()
        (changed, cut), roster, self._joined = self._scene_change(pixels), self.roster, ()
        if roster.absent or self.settings.remember is not None:
            roster.expire(time, self.settings.remember)
        due, seconds, self._time, self.changed = [], time - self._time, time, changed
        for track in list(roster.present):
            clock.detected()
            if prior := self._follow(pixels, track, time, cut):
                due.append((track, prior))
        if len(roster.present) > 1:
            self._separate(pixels)
        if cut:
            roster.cut()
        doubted = [self._look(pixels, track, prior, time) for track, prior in due if track in roster.present]
        if sightings := [*filter(None, doubted), *self._discover(pixels, seconds, thorough=changed or self._rescan)]:
            self._identify(pixels, sightings, time, cut)
        occluded = roster.review(time)
        followed, latest = self.tuning.track.followed, [(track.id, track.latest) for track in roster.present]
        found: list[Reported] = [
            (id, each.head, each.log_odds + followed, each.fit, each.angles) for id, each in latest
        ]
        if occluded:
            found += [
                (track.id, place, unseen_log_odds(time - track.seen_time, self.tuning.track) + followed, None, None)
                for track, place in occluded
            ]
            found = sorted(found[: self.settings.max_faces], key=lambda each: each[0])
        return self._result(pixels, found, clock, time)

    def _scene_change(self, pixels: Array) -> tuple[bool, bool]:
        """As `Scene.advance`. The first frame and a change of size count as cuts."""
        change = self.scene.advance(pixels)
        if size_of(pixels) == self._size:
            return change
        self._resize(size_of(pixels))
        for track in list(self.roster.present):
            self.roster.lose(track)
        return True, True

    def is_in_view(self, head: Head) -> bool:
        """Whether a head that is being followed is still inside the frame, and of a size that can be."""
        tuning = self.tuning.track
        shortest, tallest = tuning.least_height * self.search.min_face, tuning.most_height * max(self._size)
        return self.search.in_frame(head) and shortest < head.height < tallest

    def _follow(self, pixels: Array, track: Track, time: float, cut: bool) -> Prior | None:
        """Move a track on, or lose it. If its descriptor is due, returns the prior that it is still its person."""
        tuning, priors, roster, coasted = self.tuning.track, self.tuning.identity, self.roster, track.state is COASTING
        if outcome := self.follower.follow(pixels, track, time):
            if self.settings.warm_start and not cut:
                outcome = continued(track.latest, outcome, self.fitter, time - track.motion.time, tuning)
            track.advance(outcome, time, tuning)
        if not outcome or not self.is_in_view(outcome.head) or (cut and outcome.state is COASTING):
            roster.lose(track)
        elif outcome.state is not COASTING:
            suddenness = track.watch.suddenness(pixels, outcome.head)
            if cut:  # or the camera was knocked, or a slide has changed beside the speaker
                breadth = 1.0 if self.scene.dissolved else track.watch.breadth()
                is_sharp = outcome.fit and self.fitter.clearest_log_odds(outcome.fit) > tuning.plain_fit
                is_certain = is_sharp and not self.scene.was_dark  # neither a blur nor a lamp made the scene look new
                return priors.abruptly.towards(priors.over_a_certain_cut if is_certain else priors.over_a_cut, breadth)
            if suddenness is not None or outcome.abrupt or coasted:
                is_plain = outcome.fit and outcome.fit.log_odds > tuning.plain_fit
                splice = priors.over_a_plain_splice if is_plain else priors.over_a_splice
                return priors.abruptly.towards(splice, suddenness or 0.0)
            if track.watch.is_due(time):
                return priors.smoothly
        return None

    def _describe(self, pixels: Array, outcome: Outcome, track: Track | None = None) -> Array:
        head, visibility = outcome.head, self.recogniser.visibility(outcome, track, self.fitter.self_checking)
        if outcome.fit:
            head = self.fitter.aligned_head(outcome.fit, head)
            visibility *= self.fitter.uncovered(outcome.fit) ** 2  # a masked face fits well, but could be anyone's
        in_frame = overlap(head, Head.from_box((0, 0, *size_of(pixels))))
        return self.identities.describe(pixels, head) * np.float32(visibility * in_frame**2)

    def _look(self, pixels: Array, track: Track, prior: Prior, time: float) -> Sighting | None:
        """Take a followed head's descriptor, and learn from it. Returns it if it leaves a doubt who this is."""
        roster, seen = self.roster, track.latest
        # A fit that has slid over a splice would pass someone else off as too unclear to tell.
        if prior.is_splice and seen.exact and not seen.abrupt:  # else the follower has looked already
            seen = self.follower.whole_face(pixels, seen.head, seen.fit) or seen
        descriptor = self._describe(pixels, seen, track)
        sure = self.recogniser.is_sure(descriptor, track.id, prior)
        track.watch.described(time, sure)
        if not sure:
            return Sighting(seen, descriptor, track, prior)
        roster.note_companions(track)
        if roster.is_alone(track.latest.head, track):
            roster.gallery.add(track.id, descriptor)
            if (person := self.recogniser.double(track, descriptor)) is not None:
                self._joined += (roster.join(track, person),)
        return None

    def _separate(self, pixels: Array) -> None:
        """Where two tracks have met on one head, it goes to the one that it looks like."""

        def claim(track: Track) -> tuple[float, float]:
            descriptor = self.identities.describe(pixels, track.latest.head)
            return track.seen_time, self.roster.gallery.match(descriptor, track.id).score[0]

        for pair in self.roster.merged():
            self.roster.lose(min(pair, key=claim))

    def _worth_fitting(self) -> float:
        """The log odds of a detection that the best fit would just lift to the threshold."""
        return self.settings.log_odds + self.tuning.track.unfitted - self.tuning.track.fit_reach

    def _new_heads(self, pixels: Array, known: list[Head], seconds: float, thorough: bool) -> list[Detection]:
        roster, tuning, most = self.roster, self.tuning.track, self.settings.max_faces
        least = self._worth_fitting()
        if thorough:
            self._rescan = False
            return self.search.whole_frame(pixels, least, known, self.scene.now, most)
        is_full = most and len(known) >= most
        taller_than = self.tuning.search.larger * min(head.height for head in known) if is_full else 0
        found = self.search.next_part(pixels, least, known, self.scene.now, seconds, taller_than)
        if roster.absent:
            places = [track.motion.head for track in roster.absent if track.state is not UNPLACED]
            watched = [head for head in places if head.height > taller_than][::-1][: tuning.watched]
            near = (self.heads.search_near(pixels, h, tuning.watch_reach) for h in watched if not is_among(h, known))
            found += [each for each in near if each.log_odds > least]
        for track in [each for each in (*roster.present, *roster.absent) if self._is_just_missed(each)][
            : tuning.watched
        ]:
            found += self.search.around(pixels, track.motion.head, tuning.lost_reach, least, known)
        return found

    def _is_just_missed(self, track: Track) -> bool:
        return track.state in (COASTING, LOST) and self._time - track.seen_time < self.tuning.track.lost_seconds

    def _discover(self, pixels: Array, seconds: float, thorough: bool) -> list[Sighting]:
        """The likeliest first, so that it is seated before a head of like size."""
        known = [track.latest.head for track in self.roster.present]
        found = self._new_heads(pixels, known, seconds, thorough)
        sightings: list[Sighting] = []
        for seen in sorted(found, key=attrgetter("log_odds"), reverse=True):
            wanted = self._has_room(seen.head) and not is_among(seen.head, known)
            if wanted and (outcome := self.follower.start(pixels, seen)) and self._is_credible(outcome, True):
                known.append(outcome.head)
                sightings.append(Sighting(outcome, self._describe(pixels, outcome)))
        return sightings

    def _has_room(self, head: Head) -> bool:
        """Whether `max_faces` lets a new head in, perhaps in place of a smaller one."""
        most, heights = self.settings.max_faces, [track.latest.head.height for track in self.roster.present]
        return not most or len(heights) < most or head.height > self.tuning.search.larger * min(heights)

    def _identify(self, pixels: Array, sightings: list[Sighting], time: float, cut: bool) -> None:
        """Give this frame's new and doubted heads their ids. A track that has come to someone else is lost."""
        roster, arrivals = self.roster, []
        for (outcome, descriptor, track, _), person in zip(sightings, self.recogniser.identify(sightings, time, cut)):
            if not track:
                arrivals.append((outcome, descriptor, person))
            elif track.id != person:
                roster.lose(track)
                # A warm fit carries the last person's face.
                if afresh := self.follower.start(pixels, Detection(outcome.head, outcome.log_odds)):
                    arrivals.append((afresh, descriptor, person))
        if cut:
            roster.cut()
        for outcome, descriptor, person in arrivals:
            before = roster.track_of(person)
            if self._has_room(outcome.head) and self._is_credible(outcome, before is not None):
                if before and before.state is not UNPLACED:
                    outcome = continued(before.latest, outcome, self.fitter, time - before.seen_time, self.tuning.track)
                roster.admit(outcome, descriptor, person, time).watch.begin(pixels, outcome.head)
                roster.keep_largest(self.settings.max_faces or len(roster.present))

    def _is_credible(self, outcome: Outcome, expected: bool) -> bool:
        """Less is asked of a head that is taken for someone who was just here."""
        tuning = self.tuning.track
        margin = -tuning.unfitted if expected else 0 if self.changed else tuning.repeated
        return self._log_odds(outcome) > self.settings.log_odds + margin

    def _log_odds(self, outcome: Outcome) -> float:
        return head_log_odds(outcome.log_odds, outcome.fit, self.fitter, self.tuning.track)

    def _result(self, pixels: Array, found: list[Reported], clock: Stopwatch, time: float) -> Result:
        parts: tuple[Array, ...] = ()
        usual = parts
        if self.settings.show_parts:
            best = [each for _, head, *_ in found if (each := self.heads.constellation_at(pixels, head))]
            parts = tuple(frozen(as_xy(each.parts)) for each in best)
            usual = tuple(frozen(as_xy(each.usual)) for each in best)
        clock.detected()
        faces = tuple([self.builder.face(*each) for each in found])
        return Result(faces, Timings(*clock.totals()), time, parts, self._joined, usual)
