"""Recorded input as upright BGR frames with square pixels and true timestamps."""

import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from tracker.errors import VideoError
from tracker.geometry import Array
from tracker.io.framing import fit_into, size_of

USUAL_RATE = 25
ROUNDING = 1e-6  # seconds: a time that is copied from a table names its own frame


class FrameInfo(NamedTuple):
    number: int  # from 1; a frame that is known to be lost or dropped leaves a gap
    decode_ms: float
    file: Path | None = None  # within a folder of photos


class Frame(NamedTuple):
    image: Array
    time: float  # seconds since the first frame
    info: FrameInfo


class Span(NamedTuple):
    """The frames from `start` up to but not including `end`, in seconds since the first."""

    start: float = 0.0
    end: float | None = None

    def checked(self) -> Span:
        if not 0 <= self.start < (math.inf if self.end is None else self.end):
            raise ValueError(f"start must be 0 or more and before end, not {self.start} with an end of {self.end}")
        return self

    def is_ahead_of(self, time: float) -> bool:
        return time < self.start - ROUNDING

    def is_over_at(self, time: float) -> bool:
        return self.end is not None and time >= self.end - ROUNDING


WHOLE = Span()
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
    span = WHOLE  # what is read. Frames keep the numbers and times that they have in the whole.

    @property
    def expected(self) -> int | None:
        """About how many frames the span holds."""
        if not self.count:
            return None
        last = self.count if self.span.end is None else min(self.count, self.span.end * self.rate)
        return max(round(last - self.span.start * self.rate), 0)

    def _empty_span(self) -> VideoError:
        end = "on" if self.span.end is None else f"to {self.span.end:g} s"
        return VideoError(f"{self.path}: it has no frame from {self.span.start:g} s {end}")

    def _read(self) -> Iterator[Decoded]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Frame]:
        began, size = perf_counter(), None
        for number, image, time, file in self._read():
            size = size or size_of(image)
            image = image if self.separate else fit_into(image, size)
            yield Frame(image, time, FrameInfo(number, 1000 * (perf_counter() - began), file))
            began = perf_counter()
