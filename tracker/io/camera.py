"""Live sources: a camera, a stream, or a file played in real time. Only the newest frame is ever waiting."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from tracker.errors import VideoError
from tracker.io import capture
from tracker.io.clips import Frame
from tracker.io.video import open_clip

HUNG = 20.0  # seconds. Some drivers never return from a read; the slowest that do take 10.


class Arrival(NamedTuple):
    frame: Frame
    arrived: float  # on the perf_counter clock


class Feed:
    """A thread reads the source; `newest` hands over its latest frame."""

    def __init__(
        self,
        source: str,
        size: tuple[int, int] | None = None,
        fps: float | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`say` is told why opening takes long."""
        self.failure: Exception | None = None  # why the frames stopped, unless they came to their proper end
        self._waiting: Arrival | None = None
        self._changed, self._stop, self._done = threading.Condition(), threading.Event(), False
        self.is_camera = capture.is_camera(source)
        self._capture: capture.Capture | None = None
        if self.is_camera:
            self._capture = capture.Camera(source, self._stop, size, fps, say)
        elif capture.is_stream(source):
            self._capture = capture.Stream(source, self._stop)
        self.name = self._capture.name if self._capture else source
        frames = self._capture.frames() if self._capture else self._played(Path(source), fps)
        self._thread = threading.Thread(target=self._read, args=[frames], daemon=True)
        self._thread.start()

    def _played(self, path: Path, fps: float | None) -> Iterator[Frame]:
        with open_clip(path, fps) as clip:
            origin = None
            for frame in clip:
                origin = origin or time.perf_counter()
                if self._stop.wait(min(max(origin + frame.time - time.perf_counter(), 0), threading.TIMEOUT_MAX)):
                    return
                yield frame

    def _read(self, frames: Iterator[Frame]) -> None:
        try:
            for frame in frames:
                with self._changed:
                    self._waiting = Arrival(frame, time.perf_counter())
                    self._changed.notify()
        except cv2.error:
            self.failure = VideoError(f"{self.name}: its driver failed")
        except Exception as error:
            self.failure = error
        finally:
            with self._changed:
                self._done = True
                self._changed.notify()

    @property
    def finished(self) -> bool:
        if self._capture and not self._done and time.perf_counter() - self._capture.heard > HUNG:
            self._done, self.failure = True, self._capture.died()
        return self._done and self._waiting is None

    def newest(self, timeout: float) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting is not None or self._done, timeout)
            arrival, self._waiting = self._waiting, None
        return arrival

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2 * capture.PATIENCE + 1)
