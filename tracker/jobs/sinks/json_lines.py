"""A line of JSON for each frame, with every field of each `Face`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tracker.jobs.sinks.base import Entry


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: round(amount, 3) for name, amount in value.items()}
    return value.round(2).tolist()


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
        self.emit(json.dumps(line, default=_plain))
