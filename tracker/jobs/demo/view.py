"""The window's picture: the frame or the comparison, with the panel, the keys and notices."""

from collections import deque
from time import perf_counter
from typing import NamedTuple

import cv2
import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.geometry import Array
from tracker.jobs.demo.canvas import ACCENT, ALERT, INK, LAYOUT, MUTED, TRACK, Canvas
from tracker.jobs.demo.comparison import Comparison
from tracker.jobs.demo.panel import PADDING, WIDTH, draw_panel
from tracker.jobs.demo.trace import Trace
from tracker.jobs.sinks.base import Entry
from tracker.jobs.subject import Subject
from tracker.overlay import STAGES, WHITE, Painter, Placing

LARGEST = 1920, 1200  # a picture is enlarged no further, since drawing it would cost frames
KEYS_HEIGHT, HEADING_WIDTH = 42, 220
NOTICE_SECONDS = 3.0


class Status(NamedTuple):
    dropped: int = 0
    paused: bool = False
    recording: bool = False
    screen: tuple[int, int] | None = None  # if the window fills it


class LiveView:
    def __init__(self, model: ShapeModel, subject: Subject, mirror: bool) -> None:
        self.painter, self.subject, self.mirror = Painter(model, labelled=False), subject, mirror
        self.trace, self.shows_panel = Trace(), True
        self._panel_on_left = False
        self.comparison: Comparison | None = None
        self._times, self._notice, self._notice_ends = deque[float](maxlen=30), "", 0.0

    def add(self, entry: Entry) -> None:
        self._times.append(entry.result.timestamp)
        self.trace.add(entry.info.number, self.subject.face)
        if self.comparison:
            self.comparison.fit(entry, self.subject.face)

    def announce(self, notice: str) -> None:
        self._notice, self._notice_ends = notice, perf_counter() + NOTICE_SECONDS

    def _is_published(self, entry: Entry) -> bool:
        return entry.settings.observer == "profile" or self.painter.model.learned is None

    def _give_way(self, canvas: Canvas, placing: Placing) -> None:
        """The panel changes sides if it would cover the subject, and the other side is free."""
        if face := self.subject.face:
            x, y, width, _ = face.box
            left, right = np.sort(placing.points(np.array([(x, y), (x + width, y)]))[:, 0]) / canvas.unit
            covers_left, covers_right = left < WIDTH + PADDING, right > canvas.width - WIDTH - PADDING
            if covers_left != covers_right:
                self._panel_on_left = bool(covers_right)

    def _heading_left(self, canvas: Canvas) -> float:
        return canvas.width - HEADING_WIDTH - PADDING if self._panel_on_left else PADDING

    def _heading(self, canvas: Canvas, entry: Entry, dropped: int) -> None:
        observer, timings = "profile search" if self._is_published(entry) else "learned observer", entry.result.timings
        span = self._times[-1] - self._times[0]
        rate = (len(self._times) - 1) / span if span else 0
        canvas.card(left := self._heading_left(canvas), PADDING, HEADING_WIDTH, 56)
        x, most = left + PADDING, HEADING_WIDTH - 2 * PADDING
        canvas.text(f"{entry.settings.update.upper()}, {observer}", x, 27, 15, most=most)
        canvas.text(f"{timings.total_ms:.2f} ms a frame, {rate:.0f} fps, {dropped} dropped", x, 43, 11, most=most)
        for place, ((name, colour), spent) in enumerate(zip(STAGES.items(), timings)):
            canvas.text(f"{name} {spent:.2f}", x + place * most / 3, 57, 10, colour, most=most / 3 - 4)

    def _keys(self, canvas: Canvas, entry: Entry, status: Status) -> None:
        """Those that are switched on are lit."""
        settings = entry.settings
        methods = [
            ("C", "compare", self.comparison is not None),
            ("O", "profiles", self._is_published(entry)),
            ("B", "ASM", settings.update == "asm"),
            ("W", "cold start", not settings.warm_start),
            ("P", "parts", settings.show_parts),
            ("U", "uncertainty", self.painter.uncertainty),
            ("Z", "zero pose", self.subject.is_zeroed),
        ]
        others = [
            ("Space", "pause", status.paused),
            ("S", "snapshot", False),
            ("R", "record", status.recording),
            ("F", "full screen", status.screen is not None),
            ("H", "hide panel", False),
            ("Q", "quit", False),
        ]
        top, pitch = canvas.height - KEYS_HEIGHT, (LAYOUT[0] - 2 * PADDING) / len(methods)
        canvas.card(0, top, canvas.width, KEYS_HEIGHT)
        for y, row in ((top + 5, methods), (top + 23, others)):
            x = (canvas.width - LAYOUT[0]) / 2 + PADDING
            for key, name, is_on in row:
                cap = 40 if len(key) > 1 else 14
                canvas.fill(x, y, cap, 14, ACCENT if is_on else TRACK)
                canvas.text(key, x + cap / 2, y + 11, 10, INK if is_on else WHITE, align=0.5)
                canvas.text(name, x + cap + 5, y + 11, 11, WHITE if is_on else MUTED, most=pitch - cap - 9)
                x += pitch

    def _badges(self, canvas: Canvas, status: Status) -> None:
        """They stay when the panel is hidden: nobody should be recorded unawares."""
        x, y = self._heading_left(canvas), 70.0 if self.shows_panel or self.comparison else PADDING
        if status.recording:
            x += canvas.badge("RECORDING", x, y, ALERT, WHITE) + 4
        if status.paused:
            canvas.badge("PAUSED", x, y, WHITE)

    def picture(self, entry: Entry, status: Status) -> Array:
        """A small frame is enlarged before it is drawn on, so that text and lines are sharp."""
        assert entry.image is not None
        frame = np.array(entry.image.shape[1::-1])
        zoom = max(1.0, min(max(LAYOUT / frame), *(LARGEST / frame)))
        if status.screen:
            zoom = max(zoom, min(np.minimum(status.screen, LARGEST) / frame))
        size = np.rint(zoom * frame).astype(int).tolist()
        if self.comparison:
            canvas = Canvas(np.empty((*size[::-1], 3), np.uint8))
            self.comparison.draw(canvas, entry.image, self.mirror, canvas.height - KEYS_HEIGHT * self.shows_panel)
        else:
            canvas = Canvas(cv2.resize(cv2.flip(entry.image, 1) if self.mirror else entry.image, size))
            placing = Placing.filling(canvas.image, zoom, self.mirror)
            self.painter.draw(canvas.image, entry.result, entry.settings.observer, placing)
            if self.shows_panel:
                self._give_way(canvas, placing)
                self._heading(canvas, entry, status.dropped)
                draw_panel(canvas, self.subject, self.trace, self.mirror, self._panel_on_left)
        if self.shows_panel:
            self._keys(canvas, entry, status)
        self._badges(canvas, status)
        return canvas.image

    def with_notice(self, picture: Array) -> Array:
        """Apart from `picture`, so that a snapshot does not show the last one's."""
        if self._notice and perf_counter() < self._notice_ends:
            canvas = Canvas(picture)
            canvas.badge(self._notice, canvas.width / 2, canvas.height - KEYS_HEIGHT - 30, ACCENT, align=0.5)
        return picture
