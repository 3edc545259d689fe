"""The live loop: track the newest frame, then report it, show it and listen for keys."""

import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

from tracker.geometry import Array
from tracker.io.camera import Arrival, Feed
from tracker.io.images import write_image
from tracker.io.staging import writing
from tracker.io.window import Window
from tracker.jobs.demo.comparison import Comparison
from tracker.jobs.demo.view import LiveView, Status
from tracker.jobs.live_recorder import INCOMPLETE, LiveRecorder, claim_name
from tracker.jobs.recipe import Recipe
from tracker.jobs.sinks.base import Entry, Sink
from tracker.jobs.subject import Subject
from tracker.jobs.summary import Summary


class LiveLoop:
    def __init__(self, recipe: Recipe, feed: Feed, folder: Path, windowed: bool) -> None:
        """Snapshots and recordings go to `folder`."""
        self.recipe, self.tracker, self.feed, self.folder = recipe, recipe.tracker(), feed, folder
        self.subject = Subject()
        self.sinks: list[Sink] = [self.subject]  # they get each result at once
        self.window = Window() if windowed else None
        self.view = LiveView(self.tracker.shape_model, self.subject, feed.is_camera)
        self.summary, self.files, self.stop = Summary(), list[Path](), threading.Event()
        self._recorder: LiveRecorder | None = None
        self._recorders: list[LiveRecorder] = []
        self._shown: Entry | None = None
        self._paused, self._last_number = False, 0

    def toggle_recording(self) -> None:
        if self._recorder:
            self._recorder.stop()
            self._recorder = None
        else:
            self._recorder = LiveRecorder(self.folder, self.tracker.shape_model)
            self._recorders.append(self._recorder)

    def _picture(self, window: Window, shown: Entry) -> Array:
        return self.view.picture(shown, Status(self.summary.dropped, self._paused, bool(self._recorder), window.screen))

    def _switch(self, shown: Entry, **changes: Any) -> None:
        """A paused frame is fitted again, for the window alone."""
        self.tracker.configure(**changes)
        self.view.trace.interrupt()
        if self.view.comparison:
            self._compare(shown)
        if self._paused and shown.image is not None:
            result = self.tracker.update(shown.image, shown.result.timestamp)
            self._shown = replace(shown, result=result, settings=self.tracker.settings)
            self.subject.write(self._shown)

    def _compare(self, shown: Entry) -> None:
        self.view.comparison = Comparison(replace(self.recipe, settings=self.tracker.settings))
        self.view.comparison.fit(shown, self.subject.face)

    def _press(self, key: str, window: Window, shown: Entry) -> None:
        settings, view = self.tracker.settings, self.view
        if key in ("b", "o", "p", "u"):  # their effect could not be seen otherwise
            view.comparison = None
        match key:
            case "q":
                self.stop.set()
            case " ":
                self._paused = not self._paused
            case "p":
                self._switch(shown, show_parts=not settings.show_parts)
            case "u":
                view.painter.uncertainty ^= True
            case "w":
                self._switch(shown, warm_start=not settings.warm_start)
            case "b":
                self._switch(shown, update="asm" if settings.update == "btsm" else "btsm")
            case "o" if self.tracker.shape_model.learned:
                self._switch(shown, observer="learned" if settings.observer == "profile" else "profile")
            case "c" if view.comparison:
                view.comparison = None
            case "c":
                self._compare(shown)
            case "h":
                view.shows_panel ^= True
                view.announce("" if view.shows_panel else "H shows the panel again")
            case "f":
                window.toggle_full_screen()
            case "z":
                view.announce("This pose is now zero" if self.subject.zero() else "There is no face to take as zero")
            case "r":
                self.toggle_recording()
            case "s":
                self._snapshot(self._picture(window, shown))

    def _snapshot(self, picture: Array) -> None:
        name = claim_name(self.folder, "snapshot", f"{INCOMPLETE}.png")
        unfinished, final = self.folder / f"{name}{INCOMPLETE}.png", self.folder / f"{name}.png"
        with writing(final):
            write_image(unfinished, picture, ".png")
            unfinished.replace(final)
        self.files.append(final)
        self.view.announce(f"Saved {final.name}")

    def _track(self, arrival: Arrival) -> None:
        image, time, info = arrival.frame
        result = self.tracker.update(image, time)
        latency_ms, dropped = 1000 * (perf_counter() - arrival.arrived), info.number - self._last_number - 1
        entry = Entry(info, image, result, self.tracker.settings, latency_ms, dropped)
        for sink in (*self.sinks, self.summary):
            sink.write(entry)
        self.summary.time("latency_ms", latency_ms)
        if self.window:
            self._shown = replace(entry, image=image.copy())  # the recorder draws on its own
            self.view.add(self._shown)
        if self._recorder:
            self._recorder.write(entry)

    def _finish(self, recorder: LiveRecorder) -> None:
        recorder.stop()
        self.files += recorder.wait()

    def run(self) -> None:
        """Until the source ends, the user quits or `stop` is set. Recordings are whole on return."""
        began = perf_counter()
        try:
            while not self.stop.is_set() and (self._paused or not self.feed.finished):
                if self._paused and self.feed.finished:  # the picture stays until the user goes on
                    self.stop.wait(0.03)
                elif arrival := self.feed.newest(timeout=0.05):
                    if not self._paused:
                        self._track(arrival)
                    self._last_number = arrival.frame.info.number
                if self.window and self._shown and self.window.is_due():
                    self.window.show(self.view.with_notice(self._picture(self.window, self._shown)))
                    self._press(self.window.key(), self.window, self._shown)
        finally:
            self.summary.seconds = perf_counter() - began
            with ExitStack() as closing:  # the recordings first, and each step even if one before it fails
                closing.callback(self.feed.close)
                if self.window:
                    closing.callback(self.window.close)
                for recorder in reversed(self._recorders):
                    closing.callback(self._finish, recorder)
