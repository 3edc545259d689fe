"""The files of one run. None takes its final name until all are whole."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import cv2

from tracker.btsm.model import ShapeModel
from tracker.errors import OutputError
from tracker.geometry import Array
from tracker.io.encoder import open_encoder
from tracker.io.ffmpeg import av
from tracker.io.staging import staged
from tracker.io.tables import FaceTable, TimingRow, TimingTable
from tracker.io.video import Clip
from tracker.overlay import Painter, draw_timing_strip
from tracker.tracking.results import Result

LIVE_RATE, LIVE_TIME_BASE = Fraction(30), Fraction(1, 1000)


class Outputs(NamedTuple):
    faces: Path
    timings: Path
    overlay: Path | None

    @classmethod
    def named(cls, folder: Path, name: str, overlay: str | None) -> "Outputs":
        """`overlay` is the suffix of the picture or video, if one is wanted."""
        picture = folder / f"{name}.overlay{overlay}" if overlay else None
        return cls(folder / f"{name}.csv", folder / f"{name}.timings.csv", picture)

    @property
    def paths(self) -> list[Path]:
        return [path for path in self if path]


class Recording(NamedTuple):
    faces: FaceTable
    timings: TimingTable
    painter: Painter
    encode: Callable[[Array, float], object] | None

    def add(self, number: int, image: Array | None, result: Result, decode_ms: float, *live: float) -> TimingRow:
        """Write one frame's rows, and draw on `image` itself and encode it."""
        began = drawn = ended = perf_counter()
        if self.encode and image is not None:
            self.painter.draw(image, result)
            draw_timing_strip(image, result.timings, f"frame {number}")
            drawn = perf_counter()
            self.encode(image, result.timestamp)
            ended = perf_counter()
        row = TimingRow.of(number, result, decode_ms, 1000 * (drawn - began), 1000 * (ended - drawn))
        self.faces.write(number, result)
        self.timings.write(row, *live)
        return row


@contextmanager
def open_recording(
    outputs: Outputs, model: ShapeModel, clip: Clip | None, when_whole: Callable[[], None] = lambda: None
) -> Iterator[Recording]:
    """`clip` is None for a live source. `when_whole` is called just before the files take their names."""
    with ExitStack() as names:
        # The faces' table is renamed last: where it stands, the rest does too.
        faces, timings, *overlay = (names.enter_context(staged(path)) for path in outputs.paths)
        try:
            with ExitStack() as files:
                first, second = (
                    files.enter_context(path.open("w", encoding="ascii", newline="")) for path in (faces, timings)
                )
                encode: Callable[[Array, float], object] | None = None
                if outputs.overlay and outputs.overlay.suffix == ".png":
                    encode = lambda image, _: overlay[0].write_bytes(cv2.imencode(".png", image)[1])  # noqa: E731
                elif outputs.overlay:
                    timing = (clip.rate, clip.time_base) if clip else (LIVE_RATE, LIVE_TIME_BASE)
                    encode = files.enter_context(open_encoder(overlay[0], *timing, clip)).write
                tables = FaceTable(first, len(model.prior.mean)), TimingTable(second, live=clip is None)
                yield Recording(*tables, Painter(model), encode)
        except av.FFmpegError as error:
            raise OutputError(f"{outputs.overlay}: cannot write ({error.strerror})") from error
        when_whole()
