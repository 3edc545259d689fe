"""H.264 that plays in a browser, with the source's timing and sound."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2

from tracker.geometry import Array
from tracker.io.clips import Clip
from tracker.io.ffmpeg import av, open_file
from tracker.io.framing import fit_into, size_of
from tracker.io.staging import Journal

BT601, LIMITED_RANGE = 6, 1  # what OpenCV's conversion gives, in FFmpeg's numbers
FINEST_TIME_BASE = Fraction(1, 90_000)
AAC_RATE = 48_000
SOUND_LEAD = 0.5  # seconds kept from before the start, since a decoder needs a run-up and a packet may be long
QUALITY, PRESET = 22, "ultrafast"
LIVE_RATE, LIVE_TIME_BASE = Fraction(30), Fraction(1, 1000)
# An index at the start and a fragment every quarter of a second, so that the file plays wherever it ends.
FRAGMENTED = {"movflags": "empty_moov+default_base_moof", "frag_duration": "250000", "flush_packets": "1"}


class Soundtrack:
    """A clip's sound on the output's clock: copied if it is AAC, and converted otherwise."""

    def __init__(self, source: Any, output: Any, start: float) -> None:
        """`start` is the output's 0 on the source's clock."""
        self.source, self.stream, self.start = source, source.streams.audio[0], start
        self.copying = self.stream.codec_context.name == "aac"
        if self.copying:
            self.target = output.add_stream_from_template(self.stream)
        else:
            self.target = output.add_stream("aac", AAC_RATE, layout="stereo")
        self.output, self.packets, self.time = output, self._packets(), -1.0

    def _from_start(self) -> Iterator[Any]:
        def is_early(packet: Any) -> bool:
            return packet.pts is not None and packet.pts * packet.time_base < self.start - SOUND_LEAD

        return dropwhile(is_early, self.source.demux(self.stream))

    def _copied(self) -> Iterator[Any]:
        shift, last = round(self.start / self.stream.time_base), None
        for packet in self._from_start():
            if packet.pts is not None and (last is None or packet.pts > last):
                last = packet.pts
                packet.pts = packet.dts = last - shift
                packet.stream = self.target
                yield packet

    def _converted(self) -> Iterator[Any]:
        resampler, position = av.AudioResampler("fltp", "stereo", AAC_RATE), None
        for frame in (frame for packet in self._from_start() for frame in packet.decode()):
            if position is None:
                position = round(((frame.time or 0) - self.start) * AAC_RATE)
            for block in resampler.resample(frame):
                block.pts, block.time_base = position, Fraction(1, AAC_RATE)
                position += block.samples
                yield from self.target.encode(block)
        yield from self.target.encode(None)

    def _packets(self) -> Iterator[Any]:
        try:
            yield from self._copied() if self.copying else self._converted()
        except av.FFmpegError, ValueError:  # damaged sound ends the sound, not the picture
            return

    def play_until(self, time: float) -> None:
        while self.time < time and (packet := next(self.packets, None)) is not None:
            self.time = float(packet.pts * packet.time_base)
            self.output.mux(packet)


class Encoder:
    def __init__(self, output: Any, rate: Fraction, time_base: Fraction, **x264: str) -> None:
        self.output, self.time_base = output, max(time_base, FINEST_TIME_BASE)
        self.stream = output.add_stream("libx264", rate, x264)
        context = self.stream.codec_context
        context.time_base, context.pix_fmt, context.thread_type = self.time_base, "yuv420p", "FRAME"
        context.colorspace, context.color_range = BT601, LIMITED_RANGE
        self.sound: Soundtrack | None = None
        self._last = -1
        self._size: tuple[int, int] | None = None

    def write(self, image: Array, time: float) -> None:
        """Add a BGR picture. All are fitted into the size of the first, made even."""
        self._size = self._size or size_of(image)
        image = fit_into(image, self._size)
        rows, columns = image.shape[:2]
        if rows % 2 or columns % 2:
            image = cv2.copyMakeBorder(image, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE)
        if self._last < 0:
            self.stream.codec_context.height, self.stream.codec_context.width = image.shape[:2]
        frame = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), "yuv420p")
        frame.pts = self._last = max(round(time / self.time_base), self._last + 1)
        frame.time_base = self.time_base
        with _as_os_errors():
            self.output.mux(self.stream.encode(frame))
            if self.sound:
                self.sound.play_until(time)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error


@contextmanager
def open_encoder(
    path: Path,
    rate: Fraction,
    time_base: Fraction,
    sound: Clip | None = None,
    quality: int = QUALITY,
    preset: str = PRESET,
    offset: float = 0.0,
) -> Iterator[Encoder]:
    """An mp4 at `path`, whatever its suffix. Its 0 is `offset` seconds into `sound`.

    `sound` must have given a frame, which sets its clock.
    """
    with _as_os_errors(), ExitStack() as stack:
        output = stack.enter_context(av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"}))
        encoder = Encoder(output, rate, time_base, preset=preset, crf=str(quality))
        if (
            sound
            and sound.has_audio
            and (source := stack.enter_context(open_file(sound.path))).streams.audio[0].codec_context
        ):
            encoder.sound = Soundtrack(source, output, sound.start + offset)
        yield encoder
        output.mux(encoder.stream.encode(None))
        if sound and encoder.sound:
            encoder.sound.play_until(float("inf") if sound.span.end is None else sound.span.end - offset)


def join_videos(path: Path, parts: Sequence[tuple[float, Path]]) -> None:
    """One mp4 of files from `open_encoder` with the same settings, each from its time until the next begins."""
    ends = [start for start, _ in parts[1:]] + [float("inf")]
    with _as_os_errors(), av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"}) as output:
        for (start, part), end in zip(parts, ends):
            with open_file(part) as source:
                stream = source.streams.video[0]
                target = output.streams[0] if output.streams else output.add_stream_from_template(stream)
                for packet in source.demux(stream):  # `PRESET` makes no B-frames, so any may be the last
                    if packet.size and start + packet.pts * stream.time_base < end - 1e-4:
                        packet.pts = packet.dts = packet.pts + round(start / stream.time_base)
                        packet.stream = target
                        output.mux(packet)


@contextmanager
def open_live_encoder(path: Path) -> Iterator[Callable[[Array, float], None]]:
    """Yields `write` for an mp4 that holds no frames back, and reaches the disk in whole fragments."""
    pending = list[bytes]()

    def commit() -> None:
        data = b"".join(pending)
        pending.clear()
        journal.write(data)

    def write(image: Array, time: float) -> None:
        encoder.write(image, time)
        commit()

    with _as_os_errors(), closing(Journal(path)) as journal:
        with av.open(SimpleNamespace(write=pending.append), "w", "mp4", options=FRAGMENTED) as output:
            encoder = Encoder(output, LIVE_RATE, LIVE_TIME_BASE, preset=PRESET, crf=str(QUALITY), tune="zerolatency")
            encoder.stream.codec_context.thread_type = "SLICE"
            yield write
            output.mux(encoder.stream.encode(None))
        commit()
