"""Whatever FFmpeg decodes, shown as its command line would."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tracker.errors import TruncatedVideoError, VideoError
from tracker.geometry import Array
from tracker.io.clips import USUAL_RATE, Clip, Decoded
from tracker.io.ffmpeg import av, demuxer_complains, open_file
from tracker.io.framing import Orientation
from tracker.io.images import check_size

# Other containers only estimate their duration, so falling short of it proves nothing.
STATED_DURATION = ("mov", "matroska", "avi", "asf", "flv")
RESYNCING = ("matroska", "asf", "flv", "ogg", "nut")  # these skip to the next intact packet, and set no flag
STORED_ORDER_TIMES = ("avi", "asf")  # their times ignore that B-frames are shown in another order
PLAYLISTS = ("concat", "dash", "hls", "imf")
TEXT_CODECS = ("ansi", "bintext", "idf", "xbin")  # FFmpeg would show a text file as a video
JOIN_LEAD = 2  # where MPEG-TS recordings are joined, the packet this far before the new key frame is flagged corrupt
CLOCK_RESTART = 1.0  # seconds. Time that falls back by more is that of another recording, joined on.
MOST_HELD = 2000  # packets since the last key frame, while seeking


def _keep_freed_frames() -> None:
    """Stop glibc from handing each frame's memory back, to be faulted in again at the cost of decoding it.

    It keeps up to twice the largest block that it has seen freed, if that was under 32 MiB. This one is never touched.
    """
    np.empty(31 << 20, np.uint8)


def _main_stream(container: Any) -> Any:
    """The one marked as the default, or else the largest."""
    marks = av.stream.Disposition
    streams = [
        stream
        for stream in container.streams.video
        if marks.attached_pic not in stream.disposition
        and stream.codec_context is not None
        and stream.codec_context.name not in TEXT_CODECS
    ]
    return max(
        streams,
        key=lambda each: (marks.default in each.disposition, each.codec_context.width * each.codec_context.height),
        default=None,
    )


class Video(Clip):
    def __init__(self, path: Path, container: Any, threads: int) -> None:
        self.path, self.container, self.format = path, container, container.format.name
        self.stream = _main_stream(container)
        if self.stream is None:
            raise VideoError(f"{path}: it holds no video that can be decoded")
        self.decoder = self.stream.codec_context
        check_size(path, self.decoder.width, self.decoder.height)
        self.decoder.thread_type, self.decoder.thread_count = "AUTO", threads
        self.rate = Fraction(self.stream.guessed_rate or self.stream.average_rate or USUAL_RATE)
        self.time_base, self.has_audio = Fraction(self.stream.time_base), bool(container.streams.audio)
        self.duration = container.duration / av.time_base if container.duration else None
        self.count = self.stream.frames or (round(self.duration * self.rate) if self.duration else None)
        self.is_playlist, self.orientation = self.format in PLAYLISTS, Orientation()
        self._reached, self._damaged = 0.0, False
        self._passed = 0  # frames that a seek left undecoded
        self._converter = av.video.reformatter.VideoReformatter()
        self._layout: tuple[int, int, int] | None = None
        self._first_aspect: Fraction | None = None

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self.container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    self._reached = max(self._reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index == self.stream.index and packet.size:
                    yield packet
        except av.FFmpegError:
            self._damaged = True

    def _seconds_before(self, pts: int, packet: Any) -> float:
        return 0.0 if packet.pts is None else float((pts - packet.pts) * self.time_base)

    def _seek(self, packets: Iterator[tuple[int, Any]]) -> list[tuple[int, Any]]:
        """Pass over the packets up to the last key frame before the span. Returns those read from there on.

        They are counted, which a jump by the container's index would not allow, so frames keep their numbers. It stops
        early where packets no longer tell the frames' times.
        """
        with open_video(self.path, 1) as opening:
            first = next((frame.pts for frame in opening._decoded()), None)
        if first is None or (self.format in STORED_ORDER_TIMES and self.decoder.has_b_frames):
            return []
        held, latest = list[tuple[int, Any]](), first
        for index, packet in packets:
            held.append((index, packet))
            if packet.pts is None or packet.is_corrupt or self._seconds_before(latest, packet) > CLOCK_RESTART:
                break
            if -self._seconds_before(first, packet) > self.span.start or len(held) > MOST_HELD:
                break
            latest = max(latest, packet.pts)
            if packet.is_keyframe and packet.pts > first:
                self._passed += sum(each.pts >= first and not each.is_discard for _, each in held[:-1])
                self.start, held = float(first * self.time_base), held[-1:]
        if self._passed:  # frames that are stored after the key frame but shown before it need what was passed over
            key = held[0][1].pts
            kept = [(index, each) for index, each in held if not 0 < self._seconds_before(key, each) < CLOCK_RESTART]
            self._passed += len(held) - len(kept)
            return kept
        return held

    def _decoded(self) -> Iterator[Any]:
        """Every frame that can be had: a bad packet costs only its own."""
        packets = enumerate(self._packets())
        held = self._seek(packets) if self.span.start else []
        unexplained = set[int]()  # where a key frame would show that a flag was only a join
        index, listed = -1, len(self.stream.index_entries) if self.format == "avi" else 0
        for index, packet in chain(held, packets):
            if packet.is_keyframe:
                unexplained.discard(index)
            if packet.is_corrupt and self.format != "mpegts":
                self._damaged = True  # half a packet would take its neighbours with it
                continue
            if packet.is_corrupt:
                unexplained.add(index + JOIN_LEAD)
            yield from self._decode(packet)
        self._damaged |= bool(unexplained) or index + 1 < listed  # AVI skips damage without a word
        yield from self._decode(None)

    def _decode(self, packet: Any) -> list[Any]:
        try:
            return self.decoder.decode(packet)
        except av.FFmpegError:
            self._damaged = True
            return []

    def _pixel_aspect(self) -> Fraction:
        """The container overrides the codec, until a joined recording brings pixels of another shape."""
        coded = self.decoder.sample_aspect_ratio or Fraction(1)
        self._first_aspect = self._first_aspect or coded
        return self.stream.sample_aspect_ratio or coded if coded == self._first_aspect else coded

    def _upright(self, frame: Any) -> Array:
        # Not for every frame: reading its side data keeps a frame alive until the next garbage collection.
        if (layout := (frame.width, frame.height, frame.rotation)) != self._layout:
            self._layout, matrix = layout, frame.side_data.get("DISPLAYMATRIX")
            self.orientation = Orientation.of_display_matrix(np.frombuffer(matrix or bytes(36), np.int32).tolist())
        size = max(round(frame.width * self._pixel_aspect()), 1), frame.height
        check_size(self.path, max(frame.width, size[0]), frame.height)
        try:
            image = self._converter.reformat(frame, *size, "bgr24", threads=1).to_ndarray()
        except av.FFmpegError as error:
            raise VideoError(f"{self.path}: its colours ({frame.format.name}) cannot be converted") from error
        return self.orientation.apply(image)

    def _promised(self) -> float:
        """The time that the header says the file reaches."""
        if self.format == "avi":  # FFmpeg shortens the duration to fit a cut file, but not the frame count
            return float(self.stream.frames * self.time_base)
        return self.duration or 0 if self.format.startswith(STATED_DURATION) else 0

    def _read(self) -> Iterator[Decoded]:
        count, last, origin, step = 0, 0.0, 0.0, float(1 / self.rate)
        given, is_over = 0, False
        _keep_freed_frames()
        for frame in self._decoded():
            stamp = None if frame.pts is None else float(frame.pts * self.time_base)
            if not count and self._passed:
                count, origin = self._passed, self.start
            elif not count:
                self.start = origin = stamp or 0.0
            elif (
                stamp is not None and stamp - origin < last - CLOCK_RESTART
            ):  # two recordings joined: the clock starts again
                origin = stamp - last - step
            time = stamp - origin if stamp is not None and stamp - origin > last else last + step * bool(count)
            if is_over := self.span.is_over_at(time):
                break
            self._damaged |= frame.is_corrupt or bool(frame.decode_error_flags)
            count, last = count + 1, time
            if not self.span.is_ahead_of(time):
                given += 1
                yield count, self._upright(frame), time, None
        if not count:
            raise VideoError(f"{self.path}: no frame of it can be decoded")
        if not given:
            raise self._empty_span()
        if not is_over and self._promised() - self._reached > 0.05 + 2 * max(step, last / count):
            raise TruncatedVideoError(
                f"{self.path}: cut short after {count} frames, at {last:.2f} of {self._promised():.2f} s"
            )
        may_hide_damage = self.format.startswith(RESYNCING) and self.path.is_file()
        if self._damaged or (may_hide_damage and demuxer_complains(self.path, self.format)):
            raise TruncatedVideoError(f"{self.path}: damaged or cut short; {given} frames could be read")


@contextmanager
def open_video(path: Path, threads: int = 0) -> Iterator[Video]:
    """0 `threads` decode on every core."""
    try:
        container = open_file(path)
    except (av.FFmpegError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not a video, or cut off before its index was written"
        raise VideoError(f"{path}: {cause}") from error
    with container:
        yield Video(path, container, threads)
