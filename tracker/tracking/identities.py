"""The life of a track, and which id a head gets. No images: a head's looks are a unit vector."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from tracker.fitting.fitter import Fit
from tracker.geometry import Array, Head, Similarity, overlap

MEMORY_SECONDS = 5.0  # for how long an absent head can get its id back
HIDDEN_SECONDS = 0.5  # for how long a head behind another is still reported
GALLERY = 40
NOVEL = 0.88  # looks that are less like all kept ones than this are kept too
# The likeness that gives a head an old id: where and when it is expected, and anywhere else.
LIKE_NEARBY, LIKE_ANYWHERE = 0.38, 0.58
LIKE_CLEARLY = 0.2  # more is asked when both have been seen clearly and from the front
CLEAR_LEAD = 0.05  # by which the best claim to a head must beat the next
CROWDED = 0.4  # the overlap from which a head may be covered, and its track led astray
MERGED = 0.7  # the overlap from which two tracks are on one head
SHORTEST_STEP = 1e-3  # seconds; frames that arrive in a burst say nothing of speed
LONGEST_LEAP = 0.15  # seconds over which a velocity is extrapolated


class Looks(NamedTuple):
    vector: Array
    clear: bool  # a whole face, from the front


@dataclass(eq=False)
class Track:
    id: int
    head: Head
    time: float  # when `head` was placed
    sure_time: float  # when it was last recognised as a head
    log_odds: float = 0.0
    fit: Fit | None = None
    velocity: complex = 0j  # pixels a second
    spin: complex = 0j  # a second's change in log size and, as the imaginary part, in roll
    gallery: list[Looks] = field(default_factory=list)
    memorised: float = -math.inf  # when its looks were last taken
    unchecked: int = 0  # frames since the verifier last looked
    template: Array | None = None  # its picture, for following it while it cannot be recognised
    last_clear: tuple[Head, complex, float] | None = None  # head, velocity and time when no other head crowded it
    beside: set[int] = field(default_factory=set)  # the ids it has been seen together with, which are other people
    behind: Head | None = None  # the head that it went behind
    placed: bool = True  # False after a cut, when its position says nothing

    def expected_motion(self, time: float) -> Similarity:
        seconds = min(time - self.time, LONGEST_LEAP)
        turn, shift = self.spin * seconds, self.velocity * seconds
        # After a short step a long one would magnify noise, so a guess stays within a head's reach.
        linear = cmath.exp(turn / max(abs(turn) / 0.3, 1))
        return Similarity(linear, self.head.centre * (1 - linear) + shift / max(abs(shift) / self.head.height, 1))

    def move(self, head: Head, time: float, exact: bool) -> None:
        """`exact` says that both this place and the last came from landmarks; a box alone is too noisy to spin on."""
        if (seconds := time - self.time) > SHORTEST_STEP:
            velocity = (head.centre - self.head.centre) / seconds
            turn = math.remainder(head.roll - self.head.roll, math.tau)
            self.velocity = velocity if exact else (velocity + self.velocity) / 3
            self.spin = complex(math.log(head.height / self.head.height), turn) / seconds if exact else 0j
        self.head, self.time = head, time

    def likeness(self, looks: Looks) -> float:
        return max((float(each.vector @ looks.vector) for each in self.gallery), default=0.0)

    def claim(self, looks: Looks, strangeness: float) -> float:
        """By how much a head is more like this one than it has to be."""
        # A head that comes out from behind another is expected, though it may now be lit differently.
        comparable = (
            looks.clear and not (self.behind and strangeness < 0.5) and any(each.clear for each in self.gallery)
        )
        needed = LIKE_NEARBY + (LIKE_ANYWHERE - LIKE_NEARBY) * strangeness + LIKE_CLEARLY * comparable
        return self.likeness(looks) - needed

    def memorise(self, looks: Looks) -> None:
        if self.likeness(looks) < NOVEL:
            self.gallery.append(looks)
            if len(self.gallery) > GALLERY:  # the first looks stay, so that it cannot drift to someone else
                del self.gallery[GALLERY // 4]

    def strangeness(self, head: Head, time: float) -> float:
        """From 0, for a head just where this one should be, to 1 for one that may as well be anywhere."""
        if not self.placed:
            return 1.0
        absence = time - self.time
        drifted = self.head.centre + self.velocity * min(absence, 1.0)
        distance = min(abs(head.centre - self.head.centre), abs(head.centre - drifted))
        if self.behind:  # it may come out on any side
            distance = min(distance, max(abs(head.centre - self.behind.centre) - self.behind.height / 2, 0))
        distance /= self.head.height
        growth = abs(math.log(head.height / self.head.height))
        return min(1.0, (distance / (1.5 + 2 * absence)) ** 2 + (growth / (0.7 + 0.3 * absence)) ** 2)


class Identities:
    def __init__(self) -> None:
        self.present: list[Track] = []
        self.absent: list[Track] = []
        self._next_id = 0

    def claimant(self, head: Head, looks: Looks, time: float) -> Track | None:
        """The absent or unrecognised track that this head clearly is. In doubt between two people, none."""
        near = [track for track in self.present + self.absent if track.strangeness(head, time) < 1]
        adrift = [track for track in self.present if track.sure_time < time and track in near]
        claims = {track: track.claim(looks, track.strangeness(head, time)) for track in self.absent + adrift}
        if (best := max(claims.values(), default=-1)) < 0:
            return None
        rivals = [track for track, claim in claims.items() if claim > best - CLEAR_LEAD]
        # Tracks that look alike, were in one place and were never seen together are one person who has had two ids.
        if any(b.id in a.beside or a not in near or b not in near for a, b in combinations(rivals, 2)):
            return None
        return max((track for track in rivals if claims[track] >= 0), key=lambda track: track.sure_time)

    def admit(self, head: Head, looks: Looks, time: float) -> Track:
        track = Track(self._next_id, head, time, time)
        if old := self.claimant(head, looks, time):
            (self.absent if old in self.absent else self.present).remove(old)
            track.id, track.gallery, track.beside = old.id, old.gallery, old.beside
        else:
            self._next_id += 1
        track.memorise(looks)
        self.present.append(track)
        self.present.sort(key=lambda each: each.id)
        return track

    def lose(self, track: Track) -> None:
        """Its last steps may have been onto something else, so it is left where it was last clear."""
        self.present.remove(track)
        if track.last_clear:
            track.head, track.velocity, track.time = track.last_clear
        track.fit = track.template = None
        self.absent.append(track)

    def forget(self, time: float) -> None:
        for expired in [track for track in self.absent if time - track.time > MEMORY_SECONDS]:
            self.absent.remove(expired)
            for track in self.present + self.absent:
                track.beside.discard(expired.id)

    def cut(self) -> None:
        for track in self.absent:
            track.placed = False

    def _overlapping(self, least: float) -> list[tuple[Track, Track]]:
        return [(a, b) for a, b in combinations(self.present, 2) if overlap(a.head, b.head) > least]

    def merged(self) -> Iterator[tuple[Track, Track]]:
        """Pairs of tracks that have come to follow one head."""
        for first, second in self._overlapping(MERGED):
            if first in self.present and second in self.present:
                yield first, second

    def hidden(self, time: float) -> Iterator[tuple[Track, Head, Head]]:
        """Each track that has just gone behind another head, with its expected place and that head."""
        for track in self.absent:
            if track.placed and time - track.sure_time < HIDDEN_SECONDS:
                head = track.head._replace(centre=track.head.centre + track.velocity * (time - track.time) / 2)
                others = (other.head for other in self.present if other.sure_time == time and other.id in track.beside)
                if cover := next((other for other in others if overlap(head, other) > CROWDED), None):
                    yield track, head, cover

    def review(self, time: float) -> list[tuple[Track, Head, Head]]:
        """End a frame: note who is with whom, who is clear of the others and who is `hidden`, which is returned."""
        seen = {track.id for track in self.present if track.sure_time == time}
        crowded = {track for pair in self._overlapping(CROWDED) for track in pair}
        for track in self.present:
            if track.id in seen:
                track.beside |= seen
            if track not in crowded or not track.last_clear or time - track.last_clear[2] > HIDDEN_SECONDS:
                track.last_clear = track.head, track.velocity, track.time
        hidden = list(self.hidden(time))
        for track, _, cover in hidden:
            track.behind = cover
        return hidden

    def is_on_a_chest(self, head: Head) -> bool:
        """Whether a head lies where a face printed on a shirt would: right under a smaller one."""
        places = ((other.head.frame.undo(head.centre), head.height / other.head.height) for other in self.present)
        return any(abs(place.real) < 0.6 and 1 < place.imag < 2.5 and size > 1.2 for place, size in places)

    def is_alone(self, track: Track) -> bool:
        return all(other is track or overlap(other.head, track.head) < 0.25 for other in self.present)

    def keep_largest(self, count: int) -> None:
        for track in sorted(self.present, key=lambda each: -each.head.height)[count:]:
            self.lose(track)
