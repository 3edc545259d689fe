"""A study's findings as one page and one JSON file."""

import base64
import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from tracker.geometry import Array
from tracker.io.staging import staged

QUICK = "A quick run only shows that the experiment works. It has too little data and tuning for verdicts."


class Verdict(NamedTuple):
    claim: str
    verdict: str  # supported, contradicted, mixed or undecided
    evidence: str


class Section(NamedTuple):
    title: str
    text: str
    figure: Figure | None = None
    table: Sequence[Sequence[Any]] = ()  # the first row is the heading, with any unit on a second line
    picture: Array | None = None  # BGR
    video: str = ""  # a file beside the page, for which the picture stands until it is played


def panels(columns: int = 1, rows: int = 1, height: float = 3.4, **sharing: Any) -> tuple[Figure, list[Any]]:
    """A figure as wide as the page, and its axes. No pyplot, so no window and no global state."""
    figure = Figure((10, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "–" if not math.isfinite(value) else f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"
    return str(value)


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode()


def _jpeg(picture: Array) -> str:
    return base64.b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()


def _plain(value: Any) -> Any:
    """For strict JSON, in which a figure that could not be measured is null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return round(float(value), 5) if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


def report_files(folder: Path) -> list[Path]:
    return [folder / "report.html", folder / "results.json"]


@dataclass
class Report:
    title: str
    results: dict[str, Any]
    verdicts: list[Verdict] = field(default_factory=list)
    lead: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    colours: dict[str, str] = field(default_factory=dict)  # of the rows with these names

    def headlines(self) -> list[str]:
        return self.lead + [f"{verdict:>12}: {claim}" for claim, verdict, _ in self.verdicts]

    def write(self, folder: Path) -> list[Path]:
        environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
        environment.filters |= {"cell": cell, "png": _png, "jpeg": _jpeg}
        results = self.results | ({"verdicts": [each._asdict() for each in self.verdicts]} if self.verdicts else {})
        texts = environment.get_template("report.html.j2").render(report=self), json.dumps(_plain(results), indent=1)
        for path, text in zip(report_files(folder), texts):
            with staged(path) as partial:
                partial.write_text(text, "utf-8", errors="replace")
        return report_files(folder)
