"""The people of one video, and which of them a head is. No images."""

from collections.abc import Sequence, Set
from itertools import combinations
from typing import NamedTuple

from tracker.identity.descriptors import Descriptor
from tracker.identity.tuning import IdentityTuning


class Candidate(NamedTuple):
    """A person whom a head may be, with what their track says of that."""

    id: int
    displacement: float  # from 0, for a head just where they should be, to 1 for one that may as well be anywhere
    occluded: bool  # they went behind another head
    seen_time: float


class Gallery:
    """Ids count from 0 and are never used again."""

    def __init__(self, tuning: IdentityTuning) -> None:
        self.tuning, self._next_id = tuning, 0
        self._descriptors: dict[int, list[Descriptor]] = {}
        self._companions: dict[int, set[int]] = {}

    def enrol(self) -> int:
        """A new person's id."""
        person, self._next_id = self._next_id, self._next_id + 1
        self._descriptors[person], self._companions[person] = [], set()
        return person

    def add(self, person: int, descriptor: Descriptor) -> None:
        if self.similarity(person, descriptor) < self.tuning.novel:
            kept = self._descriptors[person]
            kept.append(descriptor)
            if len(kept) > self.tuning.capacity:  # the first ones stay, so that it cannot drift to someone else
                del kept[self.tuning.capacity // 4]

    def forget(self, person: int) -> None:
        del self._descriptors[person], self._companions[person]
        for others in self._companions.values():
            others.discard(person)

    def seen_together(self, people: Set[int]) -> None:
        """Those on one frame are different people."""
        for person in people:
            self._companions[person] |= people

    def were_together(self, person: int, other: int) -> bool:
        return other in self._companions[person]

    def similarity(self, person: int, descriptor: Descriptor) -> float:
        return max((float(each.vector @ descriptor.vector) for each in self._descriptors[person]), default=0.0)

    def margin(self, candidate: Candidate, descriptor: Descriptor) -> float:
        """By how much a head is more like a person than it has to be."""
        tuning = self.tuning
        emerging = candidate.occluded and candidate.displacement < tuning.emerging  # it may now be lit differently
        comparable = descriptor.clear and not emerging and any(each.clear for each in self._descriptors[candidate.id])
        needed = tuning.nearby + (tuning.anywhere - tuning.nearby) * candidate.displacement
        return self.similarity(candidate.id, descriptor) - (needed + tuning.clearly * comparable)

    def identify(self, candidates: Sequence[Candidate], descriptor: Descriptor) -> int | None:
        """The candidate that a head clearly is. In doubt between two people, none."""
        margins = {each: self.margin(each, descriptor) for each in candidates}
        if (best := max(margins.values(), default=-1)) < 0:
            return None
        rivals = [each for each, margin in margins.items() if margin > best - self.tuning.lead]
        # Those who look alike, were in one place and were never seen together are one person who has had two ids.
        for a, b in combinations(rivals, 2):
            if self.were_together(a.id, b.id) or max(a.displacement, b.displacement) >= 1:
                return None
        return max((each for each in rivals if margins[each] >= 0), key=lambda each: each.seen_time).id
