"""Everything besides the input that decides the results."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tracker.api import Tracker
from tracker.io.clips import WHOLE, Span
from tracker.io.video import Source
from tracker.tracking.settings import Settings


def _as_stored(values: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(values))


@dataclass(frozen=True)
class Recipe:
    """How every input of a batch is treated."""

    settings: Settings
    shape_model: Path | None = None
    head_model: Path | None = None
    identity_model: Path | None = None
    smooth: bool = False
    fps: float | None = None
    span: Span = WHOLE
    weights: str = "default"

    @property
    def models(self) -> dict[str, Any]:
        return {"shape_model": self.shape_model, "head_model": self.head_model, "identity_model": self.identity_model}

    def tracker(self) -> Tracker:
        return Tracker(weights=self.weights, **self.models, **asdict(self.settings))

    def describe(self, source: Source, fingerprint: Callable[[Source], str]) -> dict[str, Any]:
        marks = {name: path and fingerprint(Source(path)) for name, path in self.models.items()}
        return _as_stored(asdict(self) | marks | {"source": fingerprint(source)})

    @classmethod
    def completed(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """A stored description, with the defaults of the settings that were added after it was written."""
        defaults = _as_stored(asdict(cls(Settings())))
        return defaults | stored | {"settings": defaults["settings"] | stored["settings"]}
