"""Recorded input as upright BGR frames with square pixels and true timestamps."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.errors import TruncatedVideoError, VideoError
from tracker.geometry import Array
from tracker.io.ffmpeg import av, open_file
from tracker.io.images import check_size, is_image, list_images, read_image

USUAL_RATE = 25
TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
# Other containers only estimate their duration, so falling short of it proves nothing.
STATED_DURATION = ("mov", "matroska", "avi", "asf", "flv")
TEXT_CODECS = ("ansi", "bintext", "idf", "xbin")  # FFmpeg would show a text file as a video


def _keep_freed_frames() -> None:
    """Stop glibc from handing each frame's memory back, to be faulted in again at the cost of decoding it.

    It keeps up to twice the largest block that it has seen freed, if that was under 32 MiB. This one is never touched.
    """
    np.empty(31 << 20, np.uint8)


class Frame(NamedTuple):
    image: Array
    time: float  # seconds since the first frame
    decode_ms: float


class Clip:
    """Frames to be read once."""

    path: Path
    rate: Fraction  # frames a second, on average
    time_base: Fraction  # every timestamp is a multiple of this
    count: int | None  # as promised by the header
    start = 0.0  # the first frame's time on the file's own clock
    has_audio = False

    def _read(self) -> Iterator[tuple[Array, float]]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Frame]:
        began = perf_counter()
        for image, time in self._read():
            yield Frame(image, time, 1000 * (perf_counter() - began))
            began = perf_counter()


class Photos(Clip):
    def __init__(self, path: Path, fps: float | None) -> None:
        self.path, self.files = path, list_images(path) if path.is_dir() else [path]
        self.rate = Fraction(fps or USUAL_RATE).limit_denominator(1001)
        self.time_base, self.count = 1 / self.rate, len(self.files)
        if not self.files:
            raise VideoError(f"{path}: the folder holds no videos or photos")

    def _read(self) -> Iterator[tuple[Array, float]]:
        size, damaged = None, []
        for index, file in enumerate(self.files):
            try:
                image = read_image(file)
            except VideoError as error:
                damaged.append(error)
                continue
            if image.shape != (size := size or image.shape):
                raise VideoError(f"{file}: not the size of the folder's first frame; name separate photos one by one")
            yield image, float(index / self.rate)
        if damaged:
            raise (
                TruncatedVideoError(f"{damaged[0]}; {len(damaged)} of {self.count} frames are lost")
                if size
                else damaged[0]
            )


class Video(Clip):
    def __init__(self, path: Path, container: Any, threads: int) -> None:
        self.path, self.container = path, container
        streams = [
            each for each in container.streams.video if av.stream.Disposition.attached_pic not in each.disposition
        ]
        if not streams or streams[0].codec_context is None or streams[0].codec_context.name in TEXT_CODECS:
            raise VideoError(f"{path}: it holds no video that can be decoded")
        self.stream = streams[0]
        self.decoder = self.stream.codec_context
        check_size(path, self.decoder.width, self.decoder.height)
        self.decoder.thread_type, self.decoder.thread_count = "AUTO", threads
        self.rate = Fraction(self.stream.guessed_rate or self.stream.average_rate or USUAL_RATE)
        self.time_base, self.has_audio = Fraction(self.stream.time_base), bool(container.streams.audio)
        self.duration = container.duration / av.time_base if container.duration else None
        self.count = self.stream.frames or (round(self.duration * self.rate) if self.duration else None)
        self._reached, self._damaged = 0.0, False

    def _decoded(self) -> Iterator[Any]:
        """Every frame that can be had: a bad packet costs only its own."""
        try:
            for packet in self.container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    self._reached = max(self._reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index == self.stream.index and packet.size:
                    # Half a packet would take its neighbours with it. In MPEG-TS, the flag also marks a join.
                    broken = packet.is_corrupt and self.container.format.name != "mpegts"
                    self._damaged |= broken
                    yield from () if broken else self._decode(packet)
        except av.FFmpegError:
            self._damaged = True
        yield from self._decode(None)

    def _decode(self, packet: Any) -> list[Any]:
        try:
            return self.decoder.decode(packet)
        except av.FFmpegError:
            self._damaged = True
            return []

    def _promised(self) -> float:
        """The time that the header says the file reaches."""
        name = self.container.format.name
        if name == "avi":  # FFmpeg shortens the duration to fit a cut file, but not the frame count
            return float(self.stream.frames * self.time_base)
        return self.duration or 0 if name.startswith(STATED_DURATION) else 0

    def _read(self) -> Iterator[tuple[Array, float]]:
        count, last, origin, step = 0, 0.0, 0.0, float(1 / self.rate)
        _keep_freed_frames()
        converter = av.video.reformatter.VideoReformatter()
        for frame in self._decoded():
            check_size(self.path, frame.width, frame.height)
            stamp = None if frame.pts is None else float(frame.pts * self.time_base)
            if not count:
                self.start = origin = stamp or 0.0
                size = round(frame.width * (self.stream.sample_aspect_ratio or 1)), frame.height
                check_size(self.path, *size)
                turn = TURNS.get(round(frame.rotation / 90) * 90 % 360)
            elif stamp is not None and stamp - origin < last - 1:  # two recordings joined: the clock starts again
                origin = stamp - last - step
            time = stamp - origin if stamp is not None and stamp - origin > last else last + step * bool(count)
            image = converter.reformat(frame, *size, "bgr24", threads=1).to_ndarray()
            self._damaged |= frame.is_corrupt
            yield image if turn is None else cv2.rotate(image, turn), time
            count, last = count + 1, time
        if not count:
            raise VideoError(f"{self.path}: no frame of it can be decoded")
        if self._promised() - self._reached > 0.05 + 2 * max(step, last / count):
            raise TruncatedVideoError(
                f"{self.path}: cut short after {count} frames, at {last:.2f} of {self._promised():.2f} s"
            )
        if self._damaged:
            raise TruncatedVideoError(f"{self.path}: damaged or cut short; {count} frames could be read")


@contextmanager
def open_clip(path: Path, fps: float | None = None, threads: int = 0) -> Iterator[Clip]:
    """A video, GIF, photo or folder of frames. `fps` is the rate of a folder. 0 `threads` decode on every core."""
    if fps is not None and not 0.001 <= fps <= 10_000:
        raise ValueError(f"fps must be from 0.001 to 10000, not {fps}")
    try:
        state = path.stat()
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    if stat.S_ISREG(state.st_mode) and not state.st_size:
        raise VideoError(f"{path}: the file is empty")
    if path.is_dir() or is_image(path):
        yield Photos(path, fps)
        return
    try:
        container = open_file(path)
    except (av.FFmpegError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not a video, or cut off before its index was written"
        raise VideoError(f"{path}: {cause}") from error
    with container:
        yield Video(path, container, threads)
