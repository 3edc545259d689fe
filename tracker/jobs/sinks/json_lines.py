"""A line of JSON for each frame, with every field of each `Face`."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from tracker.jobs.sinks.base import Entry


@dataclass
class JsonLines:
    emit: Callable[[str], None]

    def write(self, entry: Entry) -> None:
        line = {
            "frame": entry.info.number,
            "timestamp": entry.result.timestamp,
            "latency_ms": entry.latency_ms,
            "dropped": entry.dropped,
            "faces": [face._asdict() for face in entry.result.faces],
            "joined": entry.result.joined,
        }
        self.emit(json.dumps(line, default=lambda array: array.round(2).tolist()))
