"""The people of one video: a few views of each, and whom they have been seen with. No images."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence

import numpy as np

from tracker.geometry import Array
from tracker.identity.descriptor import SIZE
from tracker.identity.model import TINY, Match
from tracker.identity.tuning import IdentityTuning


class Gallery:
    """Ids count from 0 and are never used again. Arrays have a row for each of `people`."""

    def __init__(self, tuning: IdentityTuning) -> None:
        self.tuning, self._next_id = tuning, 0
        self.people: list[int] = []
        self.rows: dict[int, int] = {}
        self._views = np.zeros((1, tuning.views, SIZE), np.float32)
        self._lengths = np.zeros((1, tuning.views), np.float32)
        self._weights = np.zeros((1, tuning.views), np.float32)  # the summed lengths of what went into each view
        self._companions: dict[int, set[int]] = {}
        self._gone = OrderedDict[int, float]()  # since when, for those whom no track holds; the earliest is first

    def enrol(self, descriptor: Array) -> int:
        """A new person's id. If the gallery is full, whoever has been gone longest makes room."""
        if len(self.people) >= self.tuning.capacity and self._gone:
            self.forget(next(iter(self._gone)))
        if len(self.people) == len(self._views):
            self._views, self._lengths, self._weights = (np.r_[each, 0 * each] for each in self._tables())
        person, self._next_id = self._next_id, self._next_id + 1
        self.rows[person], self._companions[person] = len(self.people), set()
        self.people.append(person)
        self.add(person, descriptor)
        return person

    def add(self, person: int, descriptor: Array) -> None:
        """Average it into a view that it is like, by how well each was seen. Else it replaces the slightest view."""
        views, lengths, weights = (each[self.rows[person]] for each in self._tables())
        length = float(np.linalg.norm(descriptor)) + TINY
        cosines = views @ descriptor / (lengths * length + TINY)
        if cosines[slot := cosines.argmax()] < self.tuning.same_view:
            weights[slot := weights.argmin()] = 0
        weights[slot] = min(weights[slot] + length, self.tuning.heaviest_view)
        views[slot] += length / weights[slot] * (descriptor - views[slot])
        lengths[slot] = np.linalg.norm(views[slot])

    def match(self, descriptor: Array, person: int | None = None) -> Match:
        """Against one person, or everyone."""
        rows = slice(len(self.people)) if person is None else slice(self.rows[person], self.rows[person] + 1)
        views, lengths, weights = (each[rows] for each in self._tables())
        products = (views.reshape(-1, SIZE) @ descriptor).reshape(lengths.shape)
        best, length, filled = lengths.max(1), np.linalg.norm(descriptor), weights > 0
        nearest = products.max(1, initial=-np.inf, where=filled)
        return Match(nearest / (best * length + TINY), np.minimum(best, length), filled.sum(1))

    def best_view(self, person: int) -> Array:
        return self._views[self.rows[person], self._lengths[self.rows[person]].argmax()]

    def seen_together(self, person: int, others: Iterable[int]) -> None:
        """Those on one frame are different people."""
        for other in others:
            self._companions[person].add(other)
            self._companions[other].add(person)

    def companions(self, person: int) -> set[int]:
        return self._companions[person]

    def join(self, person: int, duplicate: int) -> None:
        """`duplicate` has turned out to be `person`."""
        row = self.rows[duplicate]
        for view in self._views[row, self._weights[row] > 0]:
            self.add(person, view)
        self.seen_together(person, self._companions[duplicate])
        self.forget(duplicate)

    def release(self, person: int, time: float) -> None:
        """No track holds them any more, so they may be forgotten. They were last seen at `time`."""
        self._gone[person] = time

    def recall(self, person: int) -> None:
        self._gone.pop(person, None)

    def forget_before(self, time: float) -> None:
        while self._gone and next(iter(self._gone.values())) < time:
            self.forget(next(iter(self._gone)))

    def forget(self, person: int) -> None:
        """The last row takes theirs."""
        last, row = self.people[-1], self.rows[person]
        for table in self._tables():
            table[row] = table[self.rows[last]]
            table[self.rows[last]] = 0
        self.people[row], self.rows[last] = last, row
        del self.people[-1], self.rows[person]
        self.recall(person)
        for other in self._companions.pop(person):
            self._companions[other].remove(person)

    def _tables(self) -> Sequence[Array]:
        return self._views, self._lengths, self._weights
