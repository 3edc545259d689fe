"""The live loop: track the newest frame, then report it, show it and listen for keys."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter

from tracker.api import Tracker
from tracker.geometry import Array
from tracker.io.camera import Arrival, Feed
from tracker.io.images import write_image
from tracker.io.staging import writing
from tracker.io.window import Window
from tracker.jobs.live_recorder import INCOMPLETE, LiveRecorder, claim_name
from tracker.jobs.live_view import LiveView
from tracker.jobs.sinks.base import Entry, Sink
from tracker.jobs.summary import Summary
from tracker.tracking.results import Result


class LiveLoop:
    def __init__(self, tracker: Tracker, feed: Feed, folder: Path, windowed: bool, sinks: Sequence[Sink]) -> None:
        """Snapshots and recordings go to `folder`. `sinks` get each result at once."""
        self.tracker, self.feed, self.folder, self.sinks = tracker, feed, folder, sinks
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
                self._snapshot(self._picture(self._shown))

    def _snapshot(self, picture: Array) -> None:
        name = claim_name(self.folder, "snapshot", f"{INCOMPLETE}.png")
        unfinished, final = self.folder / f"{name}{INCOMPLETE}.png", self.folder / f"{name}.png"
        with writing(final):
            write_image(unfinished, picture, ".png")
            unfinished.replace(final)
        self.files.append(final)

    def _track(self, arrival: Arrival) -> None:
        image, time, info = arrival.frame
        result = self.tracker.update(image, time)
        latency_ms, dropped = 1000 * (perf_counter() - arrival.arrived), info.number - self._last_number - 1
        entry = Entry(info, image, result, self.tracker.settings, latency_ms, dropped)
        if self.window:
            self.view.add(result)
            self._shown = image.copy(), result
        for sink in (*self.sinks, self.summary):
            sink.write(entry)
        self.summary.time("latency_ms", latency_ms)
        if self._recorder:
            self._recorder.write(entry)

    def _finish(self, recorder: LiveRecorder) -> None:
        recorder.stop()
        self.files += recorder.wait()

    def run(self) -> None:
        """Until the source ends, the user quits or `stop` is set. Recordings are whole on return."""
        began = perf_counter()
        try:
            while not self.stop.is_set() and not self.feed.finished:
                if arrival := self.feed.newest(timeout=0.05):
                    if not self._paused:
                        self._track(arrival)
                    self._last_number = arrival.frame.info.number
                if self.window and self._shown and self.window.is_due():
                    self.window.show(self._picture(self._shown))
                    self._press(self.window.key())
        finally:
            self.summary.seconds = perf_counter() - began
            with ExitStack() as closing:  # the recordings first, and each step even if one before it fails
                closing.callback(self.feed.close)
                if self.window:
                    closing.callback(self.window.close)
                for recorder in reversed(self._recorders):
                    closing.callback(self._finish, recorder)
