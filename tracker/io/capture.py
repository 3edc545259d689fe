"""Cameras, streams and pipes through OpenCV, with each system's habits allowed for."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
lazy from cv2_enumerate_cameras import enumerate_cameras

from tracker.errors import VideoError
from tracker.geometry import Array
from tracker.io.clips import Frame, FrameInfo
from tracker.io.framing import size_of
from tracker.io.images import check_size

PATIENCE = 2.0  # seconds without a frame after which a source is opened again
OPENING_PATIENCE = 8.0  # seconds for a stream to answer, or for a camera's first picture
PERMISSION_PATIENCE = 60.0  # seconds for the user to answer macOS
PAUSE = 0.3  # seconds between attempts to open
RETRIES = 2
SILENT = 0  # OpenCV's log level


def redact(source: str) -> str:
    """A URL without the parts in which passwords and tokens are given."""
    if "://" not in source:
        return source
    return re.sub(r"[?;#].*|[^/]*(pass|pwd|token)[^/]*=.*", "", re.sub(r"://.*@", "://", source), flags=re.IGNORECASE)


class Capture:
    """Open it on the main thread, which macOS needs. `frames` may run on any other."""

    name: str

    def __init__(self, stop: threading.Event) -> None:
        # OpenCV and FFmpeg would print the URL, password and all.
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        cv2.utils.logging.setLogLevel(SILENT)
        self._stop, self.heard = stop, time.perf_counter()  # when the driver last returned
        self._device = self._open_first()
        if not self._device.isOpened():
            raise self._unavailable()
        self.heard = time.perf_counter()

    def _open(self, patience: float) -> cv2.VideoCapture:
        raise NotImplementedError

    def _open_first(self) -> cv2.VideoCapture:
        return self._open(OPENING_PATIENCE)

    def _unavailable(self) -> VideoError:
        raise NotImplementedError

    def died(self) -> VideoError:
        return VideoError(f"{self.name}: the source stopped sending")

    def _frames_left(self) -> float | None:
        """After an empty read. None for a source without an end, which alone is worth opening again."""
        return None

    def _read(self, patience: float) -> Array | None:
        image = self._device.read()[1]
        self.heard = time.perf_counter()
        return image if image is not None and image.size else None

    def frames(self) -> Iterator[Frame]:
        number, origin, failures = 0, 0.0, 0
        try:
            while not self._stop.is_set():
                spent = time.thread_time()
                if (image := self._read(PATIENCE if number else OPENING_PATIENCE)) is not None:
                    check_size(self.name, *size_of(image))
                    number, origin, failures = number + 1, origin if number else self.heard, 0
                    yield Frame(image, self.heard - origin, FrameInfo(number, 1000 * (time.thread_time() - spent)))
                elif ((left := self._frames_left()) == 0 and number) or self._stop.wait(PAUSE):
                    return
                elif left is not None or (failures := failures + 1) > RETRIES:
                    raise self.died() if number else self._unavailable()
                else:
                    self._device.release()
                    self._device = self._open(PATIENCE)
                    self.heard = time.perf_counter()
        finally:
            self._device.release()


class Stream(Capture):
    def __init__(self, source: str, stop: threading.Event) -> None:
        self.name, self._source = redact(source), source
        super().__init__(stop)

    def _open(self, patience: float) -> cv2.VideoCapture:
        settings = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: int(1000 * patience),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: int(1000 * PATIENCE),
            cv2.CAP_PROP_N_THREADS: 1,  # each decoding thread holds a frame back
        }
        return cv2.VideoCapture(self._source, cv2.CAP_FFMPEG, [each for pair in settings.items() for each in pair])

    def _unavailable(self) -> VideoError:
        return VideoError(f"{self.name}: no video arrives from there; check the address and the password")

    def _frames_left(self) -> float | None:
        """A pipe ends when its writer closes it, and a file on a server near its stated length, an estimate."""
        if "://" not in self._source:
            return 0
        length = self._device.get(cv2.CAP_PROP_FRAME_COUNT)
        return max(0.99 * length - 2 - self._device.get(cv2.CAP_PROP_POS_FRAMES), 0) if length > 0 else None


class Camera(Capture):
    def __init__(
        self,
        source: str,
        stop: threading.Event,
        size: tuple[int, int] | None,
        fps: float | None,
        say: Callable[[str], None],
    ) -> None:
        self.name, self._source, self._say = f"camera {source}", source, say
        width, height = size or (None, None)
        self._requests = {cv2.CAP_PROP_FRAME_WIDTH: width, cv2.CAP_PROP_FRAME_HEIGHT: height, cv2.CAP_PROP_FPS: fps}
        if source.isdecimal() and len(source) > 4:  # more than OpenCV can take for a number
            raise self._unavailable()
        super().__init__(stop)

    def _open(self, patience: float) -> cv2.VideoCapture:
        device = cv2.VideoCapture(int(self._source) if self._source.isdecimal() else self._source)
        if not device.isOpened():
            return device
        # On Windows each request can take seconds, so none is made in vain.
        if sys.platform not in ("darwin", "win32"):
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw formats are often limited to 10 fps
        if any(value and device.get(key) != value for key, value in self._requests.items()):
            for key, value in self._requests.items():
                if value:
                    device.set(key, value)
        return device

    def _open_first(self) -> cv2.VideoCapture:
        if sys.platform == "win32":
            self._say(f"Opening {self.name}...")
        device = super()._open_first()
        if sys.platform == "darwin" and not device.isOpened():  # it asks the user, and fails without waiting
            self._say(
                f"Waiting for {self.name}. Allow it if macOS asks, or in System Settings > Privacy & Security > Camera."
            )
            deadline = time.perf_counter() + PERMISSION_PATIENCE
            while not device.isOpened() and time.perf_counter() < deadline:
                time.sleep(PAUSE)
                device = self._open(PATIENCE)
        return device

    def _unavailable(self) -> VideoError:
        advice = "plug one in, close programs that use it and allow camera access, or name another source"
        return VideoError(f"{self.name}: no picture; {advice}")

    def _read(self, patience: float) -> Array | None:
        """A camera that is waking up gives empty reads, and opening it again would only start that over."""
        deadline = time.perf_counter() + patience
        while (image := super()._read(patience)) is None and self._device.isOpened():
            if self.heard > deadline or self._stop.wait(0.01):
                break
        return image


def camera_names() -> dict[int, str]:
    """By the number that opens each. None is switched on."""
    backend = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
    return dict(sorted((camera.index, camera.name) for camera in enumerate_cameras(backend)))


def is_camera(source: str) -> bool:
    return "://" not in source and (source.isdecimal() or Path(source).is_char_device())


def is_stream(source: str) -> bool:
    return "://" in source or Path(source).is_fifo()
