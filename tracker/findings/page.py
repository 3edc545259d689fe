"""report.html: a timeline for each person, as SVG in a page that needs no script and no other file."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from tracker.findings.people import Person
from tracker.findings.timeline import Timeline, bridged
from tracker.geometry import Array

WIDTH = 1000  # of a timeline, in its own units. Nothing finer is drawn, so an hour's page stays small.
TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
MOST_TICKS = 8


def clock(seconds: float, decimals: int = 1) -> str:
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    start = f"{hours}:{minutes:02d}" if hours else str(minutes)
    return f"{start}:{rest:0{2 + decimals + bool(decimals)}.{decimals}f}"


def _figure(value: float | None, form: str) -> str:
    return "–" if value is None or math.isnan(value) else format(value, form)


class Axis:
    """A video's time, from 0 to `WIDTH`."""

    def __init__(self, timeline: Timeline) -> None:
        self.start, self.end = float(timeline.starts[0]), float(timeline.ends[-1])
        self.length = self.end - self.start

    def place(self, seconds: Any) -> Any:
        return (seconds - self.start) * WIDTH / self.length

    def ticks(self) -> list[tuple[float, str]]:
        least = self.length / MOST_TICKS
        step = next((each for each in TICK_SECONDS if each >= least), 3600 * math.ceil(least / 3600))
        times = np.arange(math.ceil(self.start / step), (self.end - 0.05 * self.length) / step) * step
        return [(round(100 * self.place(time) / WIDTH, 2), clock(time, int(step < 1))) for time in times]

    def marks(self, person: Person, runs: Array) -> list[tuple[float, float, str]]:
        """Each stretch's place, width and times."""
        times = person.timeline.times
        return [
            (round(self.place(start), 1), round(max(self.place(end) - self.place(start), 1.5), 1), span)
            for start, end in times(bridged(runs, times(runs), 0.5 * self.length / WIDTH))
            for span in [f"{clock(start)} to {clock(end)}"]
        ]

    def yaw_path(self, person: Person) -> str:
        """The pen is lifted where the yaw is not trusted."""
        means = pd.Series(person.yaw).groupby(self.place(person.timeline.starts).round()).mean()
        pens = np.where(means.shift().isna(), "M", "L")
        return "".join(f"{pen}{x:.0f} {-yaw:.0f}" for pen, (x, yaw) in zip(pens, means.items()) if not math.isnan(yaw))


def render(title: str, videos: Sequence[Any], errors: Sequence[str]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"clock": clock, "figure": _figure}
    return environment.get_template("page.html.j2").render(
        title=title, videos=videos, errors=errors, Axis=Axis, width=WIDTH
    )
