"""The figures that end a run, gathered in constant memory."""

import math
from collections import Counter
from dataclasses import dataclass, field

from tracker.jobs.sinks.base import Entry
from tracker.jobs.sinks.timing_table import TimingRow

BIN = 1.02  # the ratio between neighbouring bins of a histogram
STAGES = tuple(name for name in TimingRow._fields if name.endswith("_ms"))


@dataclass
class Summary:
    photos: bool = False  # each frame stands alone
    frames: int = 0
    fitted: int = 0  # frames with landmarks
    people: int = 0  # ids, or all the faces in the photos
    joined: int = 0  # ids that turned out to be someone else's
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
        self.fitted += any(face.landmarks is not None for face in result.faces)
        self.dropped += entry.dropped
        for later, _ in result.joined:
            self.people, self.joined = max(self.people, later + 1 - self.joined) - 1, self.joined + 1
        if self.photos:
            self.people += row.faces
        elif result.faces:
            self.people = max(self.people, result.faces[-1].id + 1 - self.joined)
        for stage in STAGES:
            self.time(stage, getattr(row, stage))

    def percentile(self, stage: str, percent: float) -> float:
        left = self.histograms[stage].total() * percent / 100
        for index, count in sorted(self.histograms[stage].items()):
            if (left := left - count) <= 0:
                return BIN**index
        raise ValueError("a percentile is at most 100")
