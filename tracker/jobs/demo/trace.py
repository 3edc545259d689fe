"""The landmarks' acceleration over the last seconds. Steady motion leaves it at zero, and jitter does not."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from tracker.geometry import Array
from tracker.jobs.demo.canvas import MUTED, TRACK, Canvas
from tracker.overlay import Colour
from tracker.tracking.results import Face

TITLE, UNIT = "Landmark acceleration", "% of face height / frame^2"
FRAMES, RECENT = 120, 30  # that are plotted, and that the figure is the median of
SCALES = (0.5, 1, 2, 4, 10)


class Trace:
    def __init__(self) -> None:
        self.values = deque[float](maxlen=FRAMES)  # NaN where there is none
        self._past, self._id = deque[tuple[int, Array]](maxlen=3), -1

    def interrupt(self) -> None:
        """The jump to the next frame's points is no motion of theirs."""
        self._past.clear()

    def add(self, number: int, face: Face | None) -> None:
        """By divided differences, so that a dropped frame does not count as a jolt."""
        if face is None or face.landmarks is None or face.id != self._id:
            self.interrupt()
        value = np.nan
        if face is not None and face.landmarks is not None:
            self._id = face.id
            self._past.append((number, face.landmarks))
            if len(self._past) == 3:
                (first, a), (second, b), (third, c) = self._past
                change = 2 * ((c - b) / (third - second) - (b - a) / (second - first)) / (third - first)
                value = 100 * np.sqrt(2 * np.mean(change**2)) / face.box[3]
        self.values.append(value)

    @property
    def figure(self) -> str:
        recent = np.array(self.values)[-RECENT:]
        return f"{np.nanmedian(recent):.2f}" if np.isfinite(recent).any() else "-"

    def draw(self, canvas: Canvas, box: tuple[float, float, float, float], top: float, colour: Colour) -> None:
        """In the box (x, y, width, height), with a scale from 0 to `top`."""
        x, y, width, height = box
        left, right, values = x + 22, x + width, np.array(self.values)
        for share in (0, 0.5, 1):
            level = y + height * (1 - share)
            canvas.line([(left, level), (right, level)], TRACK)
            canvas.text(f"{share * top:g}", left - 4, level + 3, 9, MUTED, align=1, most=20)
        xs = np.linspace(left, right, FRAMES)[FRAMES - len(values) :]
        points = np.c_[xs, y + height * (1 - np.minimum(values / top, 1))]
        for piece in np.split(points, np.flatnonzero(np.diff(np.isnan(values))) + 1):
            if len(piece) > 1 and np.isfinite(piece).all():
                canvas.line(piece, colour, 1)


def scale_for(traces: Iterable[Trace]) -> float:
    """The finest that holds nine values in ten of each."""
    highs = [np.nanpercentile(each.values, 90) for each in traces if np.isfinite(each.values).any()]
    return next((top for top in SCALES if top >= max(highs, default=0)), SCALES[-1])
