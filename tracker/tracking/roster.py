"""The tracks of one video, present and absent, and how they bear on each other. No images."""

from collections.abc import Iterator
from itertools import combinations

from tracker.geometry import Array, Head, overlap
from tracker.identity.gallery import Gallery
from tracker.identity.watch import Watch
from tracker.tracking.track import COASTING, UNPLACED, Outcome, Track
from tracker.tracking.tuning import Tuning


class Roster:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self.gallery = tuning.track, Gallery(tuning.identity)
        self.present: list[Track] = []  # by id
        self.absent: list[Track] = []  # for a few seconds, in the order of their loss; then only the gallery knows them
        self.returns = 0  # of people who were not expected in any place

    def track_of(self, person: int | None) -> Track | None:
        return next((track for track in self.absent + self.present if track.id == person), None)

    def admit(self, outcome: Outcome, descriptor: Array, person: int | None, time: float) -> Track:
        """Start following a newly found head: a known person's, or with None a newcomer's."""
        watch, track = Watch(time, self.gallery.tuning), self.track_of(person)
        self.returns += person is not None and (not track or track.state is UNPLACED)
        has_jumped = person is not None and not (track and overlap(track.motion.head, outcome.head))
        if track:
            (self.absent if track in self.absent else self.present).remove(track)
            track.restart(outcome, watch, time)
        else:
            track = Track(self.gallery.enrol(descriptor) if person is None else person, outcome, watch, time)
        if has_jumped:
            track.note_arrival(time)
        self._seat(track)
        return track

    def _seat(self, track: Track) -> None:
        self.gallery.recall(track.id)
        self.note_companions(track)
        self.present.append(track)
        self.present.sort(key=lambda each: each.id)

    def note_companions(self, track: Track) -> None:
        others = (other.id for other in self.present if other is not track and other.state is not COASTING)
        self.gallery.seen_together(track.id, others)

    def join(self, track: Track, person: int) -> tuple[int, int]:
        """A track has turned out to be an absent person. Returns the later id, and the earlier one that replaces it."""
        earlier, later = sorted((track.id, person))
        self.absent = [each for each in self.absent if each.id != person]
        self.present.remove(track)
        self.gallery.join(earlier, later)
        track.rename(earlier)
        self._seat(track)
        return later, earlier

    def lose(self, track: Track) -> None:
        self.present.remove(track)
        track.lose()
        self.absent.append(track)

    def expire(self, time: float, remember: float | None) -> None:
        """End the tracks that have been absent too long, and forget people after `remember` seconds."""
        patience = self.tuning.absent_seconds if remember is None else min(self.tuning.absent_seconds, remember)
        for track in [each for each in self.absent if time - each.seen_time > patience]:
            self.absent.remove(track)
            self.gallery.release(track.id, track.seen_time)
        if remember is not None:
            self.gallery.forget_before(time - remember)

    def cut(self) -> None:
        for track in self.absent:
            track.unplace()

    def keep_largest(self, count: int) -> None:
        for track in sorted(self.present, key=lambda each: -each.motion.head.height)[count:]:
            self.lose(track)

    def _overlapping(self, least: float) -> list[tuple[Track, Track]]:
        return [(a, b) for a, b in combinations(self.present, 2) if overlap(a.motion.head, b.motion.head) > least]

    def merged(self) -> Iterator[tuple[Track, Track]]:
        """Pairs of tracks that have come to follow one head."""
        for first, second in self._overlapping(self.tuning.merged):
            if first in self.present and second in self.present:
                yield first, second

    def is_alone(self, head: Head, track: Track | None) -> bool:
        """Whether no track but its own overlaps a head."""
        return all(other is track or overlap(other.motion.head, head) < self.tuning.alone for other in self.present)

    def _cover(self, track: Track, place: Head) -> Head | None:
        """The head at `place` of someone whom this track has been seen with, unless it has just appeared there."""
        for other in self.present:
            is_companion = other.state is not COASTING and other.id in self.gallery.companions(track.id)
            has_passed = is_companion and other.arrival < track.seen_time
            if has_passed and overlap(place, other.motion.head) > self.tuning.crowded:
                return other.motion.head
        return None

    def review(self, time: float) -> list[tuple[Track, Head]]:
        """End a frame: note who is clear of the others. Returns the occluded tracks, each with its place."""
        crowded: set[Track] = set()
        occluded, patience = [], self.tuning.occluded_seconds
        if len(self.present) > 1:
            crowded.update(*self._overlapping(self.tuning.crowded))
            for track in self.present:  # a doubtful fit is led astray sooner
                fit = track.latest.fit
                if fit and fit.log_odds < self.tuning.sure_fit and not self.is_alone(track.motion.head, track):
                    crowded.add(track)
        for track in self.present:
            if track not in crowded or not track.clear or time - track.clear.time > patience:
                track.note_clear()
        for track in self.absent:
            if track.state is not UNPLACED:
                cover = None
                if time - track.seen_time < patience:
                    head, then, velocity, _ = track.motion
                    place = head._replace(centre=head.centre + velocity * (time - then) / 2)
                    if cover := self._cover(track, place):
                        occluded.append((track, place))
                track.hide_behind(cover)
        return occluded
