"""The life of a track, and which id a head gets. No images: a head's looks are a unit vector."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from tracker.geometry import Array, Head, Similarity, overlap
from tracker.tracking.fitter import Fit

MEMORY_SECONDS = 5.0  # for how long an absent head can get its id back
HIDDEN_SECONDS = 0.5  # for how long a head behind another is still reported
GALLERY = 40
NOVEL = 0.88  # looks that are less like all kept ones than this are kept too
# The likeness that gives a head an old id: where and when it is expected, and anywhere else.
LIKE_NEARBY, LIKE_ANYWHERE = 0.38, 0.58
LIKE_CLEARLY = 0.2  # more is asked when both have been seen clearly and from the front
CLEAR_LEAD = 0.05  # by which the best claim to a head must beat the next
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
    behind: bool = False  # it was last seen going behind another head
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
        distance = min(abs(head.centre - self.head.centre), abs(head.centre - drifted)) / self.head.height
        growth = abs(math.log(head.height / self.head.height))
        return min(1.0, (distance / (1.5 + 2 * absence)) ** 2 + (growth / (0.7 + 0.3 * absence)) ** 2)


class Identities:
    def __init__(self) -> None:
        self.present: list[Track] = []
        self.absent: list[Track] = []
        self._next_id = 0

    def claimant(self, head: Head, looks: Looks, time: float) -> Track | None:
        """The absent track that this head clearly is. In doubt, none."""
        leads = sorted((track.claim(looks, track.strangeness(head, time)), i) for i, track in enumerate(self.absent))
        if not leads or leads[-1][0] < 0 or (len(leads) > 1 and leads[-1][0] - leads[-2][0] < CLEAR_LEAD):
            return None
        return self.absent[leads[-1][1]]

    def admit(self, head: Head, looks: Looks, time: float) -> Track:
        track = Track(self._next_id, head, time, time)
        if old := self.claimant(head, looks, time):
            self.absent.remove(old)
            track.id, track.gallery = old.id, old.gallery
        else:
            self._next_id += 1
        track.memorise(looks)
        self.present.append(track)
        self.present.sort(key=lambda each: each.id)
        return track

    def lose(self, track: Track) -> None:
        self.present.remove(track)
        track.fit = track.template = None
        self.absent.append(track)

    def forget(self, time: float) -> None:
        if self.absent:
            self.absent = [track for track in self.absent if time - track.time <= MEMORY_SECONDS]

    def cut(self) -> None:
        for track in self.absent:
            track.placed = False

    def merged(self) -> Iterator[tuple[Track, Track]]:
        """Pairs of tracks that have come to follow one head."""
        for first, second in combinations(list(self.present), 2):
            if overlap(first.head, second.head) > MERGED and first in self.present and second in self.present:
                yield first, second

    def hidden(self, time: float) -> Iterator[tuple[int, Head]]:
        """The ids and expected places of heads that have just gone behind another."""
        for track in self.absent:
            if track.placed and time - track.sure_time < HIDDEN_SECONDS:
                head = track.head._replace(centre=track.head.centre + track.velocity * (time - track.time) / 2)
                if any(overlap(head, other.head) > 0.4 and other.sure_time == time for other in self.present):
                    track.behind = True
                    yield track.id, head

    def is_on_a_chest(self, head: Head) -> bool:
        """Whether a head lies where a face printed on a shirt would: right under a smaller one."""
        places = ((other.head.frame.undo(head.centre), head.height / other.head.height) for other in self.present)
        return any(abs(place.real) < 0.6 and 1 < place.imag < 2.5 and size > 1.2 for place, size in places)

    def is_alone(self, track: Track) -> bool:
        return all(other is track or overlap(other.head, track.head) < 0.25 for other in self.present)

    def keep_largest(self, count: int) -> None:
        for track in sorted(self.present, key=lambda each: -each.head.height)[count:]:
            self.lose(track)
