"""The figures that end a run, gathered without keeping the frames."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tracker.jobs.sinks.base import Entry
from tracker.jobs.sinks.timing_table import TimingRow

BIN = 1.02  # the ratio between neighbouring bins of a histogram
STAGES = tuple(name for name in TimingRow._fields if name.endswith("_ms"))


@dataclass
class Person:
    """Counts of frames."""

    in_view: int = 0
    fitted: int = 0


@dataclass
class Summary:
    photos: bool = False  # each frame stands alone
    frames: int = 0
    people: defaultdict[int, Person] = field(default_factory=lambda: defaultdict(Person))  # by id
    dropped: int = 0
    seconds: float = 0.0
    histograms: dict[str, Counter[int]] = field(default_factory=dict)

    def time(self, stage: str, milliseconds: float) -> None:
        if stage not in self.histograms:
            self.histograms[stage] = Counter()
        self.histograms[stage][round(math.log(max(milliseconds, 1e-4), BIN))] += 1

    def write(self, entry: Entry) -> None:
        result, row = entry.result, TimingRow.of(entry)
        self.frames += 1
        self.dropped += entry.dropped
        for face in result.faces:
            person = self.people[face.id]
            person.in_view += 1
            person.fitted += face.landmarks is not None
        for later, earlier in result.joined:
            gone, person = self.people.pop(later, Person()), self.people[earlier]
            person.in_view = min(person.in_view + gone.in_view, self.frames)  # both ids may have been on some frames
            person.fitted += gone.fitted
        for stage in STAGES:
            self.time(stage, getattr(row, stage))

    def percentile(self, stage: str, percent: float) -> float:
        left = self.histograms[stage].total() * percent / 100
        for index, count in sorted(self.histograms[stage].items()):
            if (left := left - count) <= 0:
                return BIN**index
        raise ValueError("a percentile is at most 100")
