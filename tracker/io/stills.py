"""Clips made of images: a folder's frames or photos, and one file's pages or animation."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from tracker.errors import TruncatedVideoError, VideoError
from tracker.geometry import Array
from tracker.io.clips import USUAL_RATE, Clip, Decoded
from tracker.io.framing import size_of
from tracker.io.images import ANIMATED_FORMATS, ImageFile, check_size, read_image


class Stills(Clip):
    """A picture that cannot be read leaves a gap in the numbers, and is reported at the end."""

    count: int
    animated = False  # each picture builds on the last, and has its own duration

    def __init__(self, path: Path, count: int, fps: float | None, separate: bool) -> None:
        self.path, self.count, self.separate = path, count, separate
        self.rate = Fraction(fps or USUAL_RATE).limit_denominator(1001)
        self.time_base = 1 / self.rate

    def _picture(self, index: int) -> tuple[Array, float, Path | None]:
        raise NotImplementedError

    def _read(self) -> Iterator[Decoded]:
        faults, origin, given = list[str](), None, False
        for index in range(self.count):
            if origin is not None and not self.animated and self.span.is_ahead_of(index / self.rate - origin):
                continue
            try:
                image, time, file = self._picture(index)
                if not self.separate:
                    check_size(self.path, *size_of(image))
            except VideoError as error:
                faults.append(str(error))
                continue
            origin = time if origin is None else origin
            if self.span.is_over_at(time - origin):
                break
            if not self.span.is_ahead_of(time - origin):
                given = True
                yield index + 1, image, 0.0 if self.separate else time - origin, file
        causes = "\n".join(dict.fromkeys(faults))
        if origin is None:
            raise VideoError(causes)
        if not given:
            raise self._empty_span()
        if faults:
            kind = "photos" if self.separate else "frames"
            raise TruncatedVideoError(f"{self.path}: {len(faults)} of {self.count} {kind} are lost\n{causes}")


class Files(Stills):
    def __init__(self, folder: Path, files: Sequence[Path], fps: float | None, separate: bool) -> None:
        """`files` are relative to `folder`."""
        super().__init__(folder, len(files), fps, separate)
        self.files = files

    def _picture(self, index: int) -> tuple[Array, float, Path | None]:
        return read_image(self.path / self.files[index]), float(index / self.rate), self.files[index]


class Pages(Stills):
    def __init__(self, file: ImageFile, fps: float | None, separate: bool) -> None:
        self.file, self.header, self._clock = file, file.header(), 0.0
        super().__init__(file.path, len(self.header.pages), fps, separate)
        self.animated = self.header.format in ANIMATED_FORMATS
        if self.animated:
            self.time_base = Fraction(1, 1000)
        if not separate and self.header.size:
            check_size(file.path, *self.header.size)

    def _picture(self, index: int) -> tuple[Array, float, Path | None]:
        image, time = self.file.read(self.header.pages[index]), float(index / self.rate)
        if self.animated:
            time, self._clock = self._clock, self._clock + (self.file.duration or float(1 / self.rate))
        return image, time, Path(self.path.name)
