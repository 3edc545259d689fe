"""Recorded input as upright BGR frames with square pixels and true timestamps."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from tracker.geometry import Array
from tracker.io.framing import fit_into, size_of

USUAL_RATE = 25


class FrameInfo(NamedTuple):
    number: int  # from 1; a frame that is known to be lost or dropped leaves a gap
    decode_ms: float
    file: Path | None = None  # within a folder of photos


class Frame(NamedTuple):
    image: Array
    time: float  # seconds since the first frame
    info: FrameInfo


Decoded = tuple[int, Array, float, Path | None]  # a frame's number, image, time and file


class Clip:
    """Frames to be read once. If some are lost, `TruncatedVideoError` follows the last."""

    path: Path
    rate: Fraction  # frames a second, on average
    time_base: Fraction  # every timestamp is a multiple of this
    count: int | None  # as promised by the header
    start = 0.0  # the first frame's time on the file's own clock
    has_audio = False
    separate = False  # photos that each stand alone; otherwise all frames are fitted into the size of the first
    is_playlist = False  # its pictures are in other files, which it names

    def _read(self) -> Iterator[Decoded]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Frame]:
        began, size = perf_counter(), None
        for number, image, time, file in self._read():
            size = size or size_of(image)
            image = image if self.separate else fit_into(image, size)
            yield Frame(image, time, FrameInfo(number, 1000 * (perf_counter() - began), file))
            began = perf_counter()
