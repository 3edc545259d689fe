"""The figures that end a run, gathered in constant memory."""

import math
from collections import Counter
from dataclasses import dataclass, field

from tracker.io.tables import TimingRow
from tracker.tracking.results import Result

BIN = 1.02  # the ratio between neighbouring bins of a histogram
STAGES = tuple(name for name in TimingRow._fields if name.endswith("_ms"))


@dataclass
class Summary:
    frames: int = 0
    fitted: int = 0  # frames with landmarks
    people: int = 0
    dropped: int = 0
    seconds: float = 0.0
    histograms: dict[str, Counter[int]] = field(default_factory=dict)

    def time(self, stage: str, milliseconds: float) -> None:
        if stage not in self.histograms:
            self.histograms[stage] = Counter()
        self.histograms[stage][round(math.log(max(milliseconds, 1e-4), BIN))] += 1

    def add(self, result: Result, row: TimingRow) -> None:
        self.frames += 1
        self.fitted += any(face.landmarks is not None for face in result.faces)
        self.people = max(self.people, result.faces[-1].id + 1 if result.faces else 0)
        for stage in STAGES:
            self.time(stage, getattr(row, stage))

    def percentile(self, stage: str, percent: float) -> float:
        left = self.histograms[stage].total() * percent / 100
        for index, count in sorted(self.histograms[stage].items()):
            if (left := left - count) <= 0:
                return BIN**index
        raise ValueError("a percentile is at most 100")
