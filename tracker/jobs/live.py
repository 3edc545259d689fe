"""The live loop: track the newest frame, then report it, show it and listen for keys."""

import threading
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import cv2

from tracker.api import Tracker
from tracker.geometry import Array
from tracker.io.camera import Arrival, Feed
from tracker.io.staging import staged
from tracker.io.tables import TimingRow, json_line
from tracker.io.window import Window
from tracker.jobs.live_recorder import LiveRecorder, fresh_name
from tracker.jobs.live_view import LiveView
from tracker.jobs.summary import Summary
from tracker.tracking.results import Result


class LiveLoop:
    def __init__(
        self, tracker: Tracker, feed: Feed, folder: Path, windowed: bool, emit: Callable[[str], None] | None
    ) -> None:
        """Snapshots and recordings go to `folder`. `emit` is given a line of JSON for each frame."""
        self.tracker, self.feed, self.folder, self.emit = tracker, feed, folder, emit
        self.window, self.view = Window() if windowed else None, LiveView(tracker.shape_model, feed.is_camera)
        self.summary, self.files, self.stop = Summary(), list[Path](), threading.Event()
        self._recorder: LiveRecorder | None = None
        self._recorders: list[LiveRecorder] = []
        self._shown: tuple[Array, Result] | None = None
        self._paused, self._last_number = False, 0

    def toggle_recording(self) -> None:
        if self._recorder:
            self._recorder.stop()
            self._recorder = None
        else:
            self._recorder = LiveRecorder(self.folder, self.tracker.shape_model)
            self._recorders.append(self._recorder)

    def _picture(self, shown: tuple[Array, Result]) -> Array:
        return self.view.picture(
            *shown, self.tracker.settings, self.summary.dropped, self._paused, bool(self._recorder)
        )

    def _press(self, key: str) -> None:
        settings, configure = self.tracker.settings, self.tracker.configure
        match key:
            case "q":
                self.stop.set()
            case " ":
                self._paused = not self._paused
            case "p":
                configure(show_parts=not settings.show_parts)
            case "u":
                self.view.painter.uncertainty ^= True
            case "w":
                configure(warm_start=not settings.warm_start)
            case "b":
                configure(update="asm" if settings.update == "btsm" else "btsm")
            case "o" if self.tracker.shape_model.learned:
                configure(observer="learned" if settings.observer == "profile" else "profile")
            case "r":
                self.toggle_recording()
            case "s" if self._shown:
                self.files.append(self.folder / f"{fresh_name(self.folder, 'snapshot')}.png")
                with staged(self.files[-1]) as partial:
                    partial.write_bytes(cv2.imencode(".png", self._picture(self._shown))[1])

    def _track(self, arrival: Arrival) -> None:
        result = self.tracker.update(arrival.image, arrival.time)
        latency_ms, dropped = 1000 * (perf_counter() - arrival.arrived), arrival.number - self._last_number - 1
        if self.emit:
            self.emit(json_line(arrival.number, result, latency_ms, dropped))
        self.summary.add(result, TimingRow.of(arrival.number, result, arrival.decode_ms, 0, 0))
        self.summary.time("latency_ms", latency_ms)
        self.summary.dropped += dropped
        if self.window:
            self.view.add(result)
            self._shown = arrival.image.copy(), result
        if self._recorder:
            self._recorder.add(arrival, result, latency_ms, dropped)

    def run(self) -> None:
        """Until the source ends, the user quits or `stop` is set. Recordings are whole on return."""
        began = perf_counter()
        try:
            while not self.stop.is_set() and not self.feed.finished:
                if arrival := self.feed.newest(timeout=0.05):
                    if not self._paused:
                        self._track(arrival)
                    self._last_number = arrival.number
                if self.window and self._shown:
                    self.window.show(self._picture(self._shown))
                    self._press(self.window.key())
        finally:
            self.summary.seconds = perf_counter() - began
            for recorder in self._recorders:
                recorder.stop()
            if self.window:
                self.window.close()
            self.feed.close()
            for recorder in self._recorders:
                self.files += recorder.wait()
