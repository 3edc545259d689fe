"""H.264 that plays in a browser, with the source's timing and sound."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2

from tracker.geometry import Array
from tracker.io.ffmpeg import av, open_file
from tracker.io.video import Clip

BT601, LIMITED_RANGE = 6, 1  # what OpenCV's conversion gives, in FFmpeg's numbers
FINEST_TIME_BASE = Fraction(1, 90_000)
AAC_RATE = 48_000


class Soundtrack:
    """A clip's sound on the output's clock: copied if it is AAC, and converted otherwise."""

    def __init__(self, source: Any, output: Any, start: float) -> None:
        self.source, self.stream, self.start = source, source.streams.audio[0], start
        self.copying = self.stream.codec_context.name == "aac"
        if self.copying:
            self.target = output.add_stream_from_template(self.stream)
        else:
            self.target = output.add_stream("aac", AAC_RATE, layout="stereo")
        self.output, self.packets, self.time = output, self._packets(), -1.0

    def _copied(self) -> Iterator[Any]:
        shift, last = round(self.start / self.stream.time_base), None
        for packet in self.source.demux(self.stream):
            if packet.pts is not None and (last is None or packet.pts > last):
                last = packet.pts
                packet.pts = packet.dts = last - shift
                packet.stream = self.target
                yield packet

    def _converted(self) -> Iterator[Any]:
        resampler, position = av.AudioResampler("fltp", "stereo", AAC_RATE), None
        for frame in self.source.decode(self.stream):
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
        except (av.FFmpegError, ValueError):  # damaged sound ends the sound, not the picture
            return

    def play_until(self, time: float) -> None:
        while self.time < time and (packet := next(self.packets, None)) is not None:
            self.time = float(packet.pts * packet.time_base)
            self.output.mux(packet)


class Encoder:
    def __init__(self, output: Any, rate: Fraction, time_base: Fraction, quality: int, preset: str) -> None:
        self.output, self.time_base = output, max(time_base, FINEST_TIME_BASE)
        self.stream = output.add_stream("libx264", rate, {"preset": preset, "crf": str(quality)})
        context = self.stream.codec_context
        context.time_base, context.pix_fmt, context.thread_type = self.time_base, "yuv420p", "FRAME"
        context.colorspace, context.color_range = BT601, LIMITED_RANGE
        self.sound: Soundtrack | None = None
        self._last = -1

    def write(self, image: Array, time: float) -> None:
        """Add a BGR picture. All take the size of the first, made even."""
        rows, columns = image.shape[:2]
        if rows % 2 or columns % 2:
            image = cv2.copyMakeBorder(image, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE)
        if self._last < 0:
            self.stream.codec_context.height, self.stream.codec_context.width = image.shape[:2]
        frame = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), "yuv420p")
        frame.pts = self._last = max(round(time / self.time_base), self._last + 1)
        frame.time_base = self.time_base
        self.output.mux(self.stream.encode(frame))
        if self.sound:
            self.sound.play_until(time)


@contextmanager
def open_encoder(
    path: Path,
    rate: Fraction,
    time_base: Fraction,
    sound: Clip | None = None,
    quality: int = 22,
    preset: str = "ultrafast",
) -> Iterator[Encoder]:
    """An mp4 at `path`, whatever its suffix. `sound` must have given its first frame, which sets its clock."""
    with ExitStack() as stack:
        output = stack.enter_context(av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"}))
        encoder = Encoder(output, rate, time_base, quality, preset)
        if (
            sound
            and sound.has_audio
            and (source := stack.enter_context(open_file(sound.path))).streams.audio[0].codec_context
        ):
            encoder.sound = Soundtrack(source, output, sound.start)
        yield encoder
        output.mux(encoder.stream.encode(None))
        if encoder.sound:
            encoder.sound.play_until(float("inf"))
