"""NAME.timings.csv: where each frame's time went. docs/outputs.md describes it."""

from typing import NamedTuple

from tracker.jobs.sinks.base import Entry, Table

FORM = "%d,%.6f" + 7 * ",%.3f" + 4 * ",%d"


class TimingRow(NamedTuple):
    frame: int
    timestamp: float
    decode_ms: float
    detection_ms: float
    observation_ms: float
    em_ms: float
    drawing_ms: float
    encode_ms: float
    total_ms: float
    faces: int
    em_iterations: int
    cold_starts: int
    warm_starts: int

    @classmethod
    def of(cls, entry: Entry) -> TimingRow:
        info, result = entry.info, entry.result
        detection_ms, observation_ms, em_ms, tracking_ms, iterations, cold, warm = result.timings
        total = info.decode_ms + tracking_ms + entry.drawing_ms + entry.encode_ms
        times = info.decode_ms, detection_ms, observation_ms, em_ms, entry.drawing_ms, entry.encode_ms, total
        return cls(info.number, result.timestamp, *times, len(result.faces), iterations, cold, warm)


class TimingTable(Table):
    suffix = ".timings.csv"

    def columns(self) -> list[str]:
        return [*TimingRow._fields, *(() if self.setup.clip else ("latency_ms", "dropped"))]

    def rows(self, entry: Entry) -> list[str]:
        row = FORM % TimingRow.of(entry)
        return [row if self.setup.clip else f"{row},{entry.latency_ms:.3f},{entry.dropped}"]
