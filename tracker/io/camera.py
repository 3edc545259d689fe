"""Live sources: a camera, a stream, or a file played in real time. Only the newest frame is ever waiting."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from tracker.errors import FacetrackError, VideoError
from tracker.geometry import Array
from tracker.io.images import check_size
from tracker.io.video import open_clip

PATIENCE = 2.0  # seconds without a frame after which a source is opened again
OPENING_PATIENCE = 8.0
RETRIES = 2


class Arrival(NamedTuple):
    number: int  # from 1, counting dropped frames too
    image: Array
    time: float  # seconds since the first frame
    decode_ms: float
    arrived: float  # on the perf_counter clock


def redact(source: str) -> str:
    """A URL without the parts in which passwords and tokens are given."""
    if "://" not in source:
        return source
    return re.sub(r"[?;#].*|[^/]*(pass|pwd|token)[^/]*=.*", "", re.sub(r"://.*@", "://", source), flags=re.IGNORECASE)


class Feed:
    """A thread reads the source; `newest` hands over its latest frame."""

    def __init__(self, source: str, size: tuple[int, int] | None = None, fps: float | None = None) -> None:
        self.name, self._source, self._size, self._fps = redact(source), source, size, fps
        self.is_camera = source.isdecimal() or Path(source).is_char_device()
        self.ending: str | None = None  # why the frames stopped, unless a file simply ended
        self.failure: FacetrackError | None = None
        self._waiting: Arrival | None = None
        self._changed, self._stop, self._done = threading.Condition(), threading.Event(), False
        frames: Callable[[], Iterator[tuple[Array, float, float]]] = self._played
        if self.is_camera or "://" in source or Path(source).is_fifo():
            # OpenCV and FFmpeg would print the URL, password and all.
            os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
            cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
            self._capture, frames = self._open(OPENING_PATIENCE), self._captured  # macOS needs the main thread
            if not self._capture.isOpened():
                raise self._unavailable()
        self._thread = threading.Thread(target=self._read, args=[frames], daemon=True)
        self._heard = time.perf_counter()
        self._patience = float("inf") if frames == self._played else OPENING_PATIENCE + 2 * (RETRIES + 1) * PATIENCE
        self._thread.start()

    def _unavailable(self) -> VideoError:
        if self.is_camera:
            advice = "plug one in, close programs that use it and allow camera access, or name another source"
            return VideoError(f"camera {self.name}: no picture; {advice}")
        return VideoError(f"{self.name}: no video arrives from there; check the address and the password")

    def _open(self, patience: float) -> cv2.VideoCapture:
        if not self.is_camera:
            limits = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                int(1000 * patience),
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                int(1000 * PATIENCE),
            ]
            return cv2.VideoCapture(self._source, cv2.CAP_FFMPEG, limits)
        capture = cv2.VideoCapture(int(self._source) if self._source.isdecimal() else self._source)
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw formats are often limited to 10 fps
        if self._size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        if self._fps:
            capture.set(cv2.CAP_PROP_FPS, self._fps)
        return capture

    def _captured(self) -> Iterator[tuple[Array, float, float]]:
        origin, failures = None, 0
        try:
            while failures <= RETRIES and not self._stop.is_set():
                spent = time.thread_time()
                if (image := self._capture.read()[1]) is None:
                    failures += 1
                    if failures <= RETRIES and not Path(self._source).is_fifo() and not self._stop.wait(0.3):
                        self._capture.release()
                        self._capture = self._open(PATIENCE)
                    continue
                check_size(self.name, *image.shape[1::-1])
                now, failures = time.perf_counter(), 0
                origin = origin or now
                yield image, now - origin, 1000 * (time.thread_time() - spent)
        finally:
            self._capture.release()
        if origin is None and not self._stop.is_set():
            raise self._unavailable()
        self.ending = f"{self.name}: the source stopped sending"

    def _played(self) -> Iterator[tuple[Array, float, float]]:
        with open_clip(Path(self._source), self._fps) as clip:
            origin = None
            for frame in clip:
                origin = origin or time.perf_counter()
                self._stop.wait(max(origin + frame.time - time.perf_counter(), 0))
                yield frame

    def _read(self, frames: Callable[[], Iterator[tuple[Array, float, float]]]) -> None:
        try:
            for number, frame in enumerate(frames(), 1):
                if self._stop.is_set():
                    break
                with self._changed:
                    self._heard = time.perf_counter()
                    self._waiting = Arrival(number, *frame, self._heard)
                    self._changed.notify()
        except FacetrackError as error:
            self.failure = error
        finally:
            with self._changed:
                self._done = True
                self._changed.notify()

    @property
    def finished(self) -> bool:
        if time.perf_counter() - self._heard > self._patience:  # some drivers never return from a read
            self._done, self.ending = True, f"{self.name}: the source stopped sending"
        return self._done and self._waiting is None

    def newest(self, timeout: float) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting is not None or self._done, timeout)
            arrival, self._waiting = self._waiting, None
        return arrival

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2 * PATIENCE + 1)
