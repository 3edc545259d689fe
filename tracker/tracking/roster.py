"""The tracks of one video, present and absent, and how they bear on each other. No images."""

from collections.abc import Iterator
from itertools import combinations

from tracker.geometry import Head, overlap
from tracker.identity.descriptors import Descriptor
from tracker.identity.gallery import Candidate, Gallery
from tracker.tracking.track import COASTING, UNPLACED, Outcome, Track
from tracker.tracking.tuning import Tuning


class Roster:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self.gallery = tuning.track, Gallery(tuning.identity)
        self.present: list[Track] = []  # by id
        self.absent: list[Track] = []  # in the order of their loss

    def _candidate(self, track: Track, head: Head, time: float) -> Candidate:
        far = 1.0 if track.state is UNPLACED else track.motion.displacement(head, time, track.cover, self.tuning)
        return Candidate(track.id, far, track.cover is not None, track.seen_time)

    def identify(self, head: Head, descriptor: Descriptor, time: float) -> Track | None:
        """The track that a newly found head clearly is: an absent one, or one that is coasting nearby."""
        coasting = (self._candidate(track, head, time) for track in self.present if track.state is COASTING)
        candidates = [self._candidate(track, head, time) for track in self.absent]
        person = self.gallery.identify(candidates + [each for each in coasting if each.displacement < 1], descriptor)
        return next((track for track in self.absent + self.present if track.id == person), None)

    def is_same_person(self, track: Track, descriptor: Descriptor, cut: bool) -> bool:
        """Whether the head that a track has been followed to is still its own."""
        return self.gallery.margin(Candidate(track.id, float(cut), False, track.seen_time), descriptor) > 0

    def admit(self, outcome: Outcome, descriptor: Descriptor, time: float) -> Track:
        """Give a newly found head its old track, or a new one."""
        if track := self.identify(outcome.head, descriptor, time):
            (self.absent if track in self.absent else self.present).remove(track)
            track.restart(outcome, time)
        else:
            track = Track(self.gallery.enrol(), outcome, time)
        self.gallery.add(track.id, descriptor)
        self.present.append(track)
        self.present.sort(key=lambda each: each.id)
        return track

    def lose(self, track: Track) -> None:
        self.present.remove(track)
        track.lose()
        self.absent.append(track)

    def expire(self, time: float) -> None:
        for track in [each for each in self.absent if time - each.motion.time > self.tuning.memory_seconds]:
            self.absent.remove(track)
            self.gallery.forget(track.id)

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

    def is_alone(self, track: Track) -> bool:
        head = track.motion.head
        return all(other is track or overlap(other.motion.head, head) < self.tuning.alone for other in self.present)

    def is_on_a_chest(self, head: Head) -> bool:
        """Whether a head lies where a face printed on a shirt would: right under a smaller one."""
        tuning, (top, bottom) = self.tuning, self.tuning.chest_down
        wearers = (track.motion.head for track in self.present)
        places = (each.frame.undo(head.centre) for each in wearers if head.height / each.height > tuning.chest_height)
        return any(abs(place.real) < tuning.chest_across and top < place.imag < bottom for place in places)

    def _cover(self, track: Track, place: Head) -> Head | None:
        """The head at `place` of someone whom this track has been seen with."""
        for other in self.present:
            is_companion = other.state is not COASTING and self.gallery.were_together(track.id, other.id)
            if is_companion and overlap(place, other.motion.head) > self.tuning.crowded:
                return other.motion.head
        return None

    def review(self, time: float) -> list[tuple[Track, Head]]:
        """End a frame: note who is with whom and who is clear. Returns the occluded tracks, each with its place."""
        crowded: set[Track] = set()
        occluded, patience = [], self.tuning.occluded_seconds
        if len(self.present) > 1:
            self.gallery.seen_together({track.id for track in self.present if track.state is not COASTING})
            crowded.update(*self._overlapping(self.tuning.crowded))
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
