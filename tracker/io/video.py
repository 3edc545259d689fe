"""What kind of input a path is, and opening it as a clip."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from tracker.errors import VideoError
from tracker.io.clips import WHOLE, Clip, Span
from tracker.io.images import (
    ANIMATED_FORMATS,
    LARGEST_SIDE,
    RAW_SUFFIXES,
    Header,
    ImageFile,
    is_image,
    list_images,
    read_header,
)
from tracker.io.stills import Files, Pages
lazy from tracker.io.decoder import open_video  # a camera or a photo needs no FFmpeg

VIDEO_SUFFIXES = {
    *(".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".heics"),
    *(".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"),
    *(".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}


class Source(NamedTuple):
    """One input, which gives one set of results."""

    path: Path
    files: tuple[Path, ...] = ()  # of a folder: its images, relative to it
    images: bool = False  # read by Pillow rather than FFmpeg
    separate: bool = False  # photos that each stand alone
    several: bool = True  # False for a single photo

    @property
    def paths(self) -> list[Path]:
        return [self.path / file for file in self.files] or [self.path]


def _are_numbered(files: Sequence[Path]) -> bool:
    """Whether the names differ in one number alone."""
    parts = [re.split(r"(\d+)", file.stem.lower()) for file in files]
    if len({len(each) for each in parts}) > 1:
        return False
    varying = [(place, len(set(column))) for place, column in enumerate(zip(*parts)) if len(set(column)) > 1]
    return len(varying) == 1 and varying[0][0] % 2 == 1 and varying[0][1] == len(files)


def are_frames(headers: dict[Path, Header | None], fps: float | None) -> bool:
    """Whether a folder's images are a clip. A camera numbers its photos too, but signs them. A rate settles it."""
    known = [header for header in headers.values() if header]
    sizes = {(header.size, header.orientation.transpose) for header in known}
    if len(headers) < 2 or len(sizes) != 1 or max(known[0].size or (0,)) > LARGEST_SIDE:
        return False
    return bool(fps) or (_are_numbered(list(headers)) and not any(header.from_camera for header in known))


def image_source(path: Path, header: Header | None, photos: bool) -> Source:
    """An animation or a TIFF stack is a clip. Other pages, such as a burst or a stereo pair, stand alone."""
    if header is None or len(header.pages) == 1:
        return Source(path, images=True, separate=True, several=False)
    is_stack = header.format == "TIFF" and header.size and max(header.size) <= LARGEST_SIDE and not photos
    return Source(path, images=True, separate=not (is_stack or header.format in ANIMATED_FORMATS))


def is_named_as_image(path: Path) -> bool:
    return is_image(path) or path.suffix.lower() in RAW_SUFFIXES


def is_special(path: Path) -> bool:
    """Whether it exists and is no regular file. Opening a pipe would wait for ever."""
    return not os.path.isfile(path) and os.path.exists(path)


def identify(path: Path, fps: float | None = None, photos: bool = False) -> Source:
    """A file, or the images directly in a folder. Faults are left for `open_source`. `photos` rules out frames."""
    if os.path.isdir(path):
        headers = {file.relative_to(path): read_header(file) for file in list_images(path) if not is_special(file)}
        return Source(path, tuple(headers), images=True, separate=photos or not are_frames(headers, fps))
    if path.suffix.lower() in VIDEO_SUFFIXES or not os.path.isfile(path):
        return Source(path)
    header = read_header(path)
    return image_source(path, header, photos) if header or is_named_as_image(path) else Source(path)


@contextmanager
def open_source(source: Source, fps: float | None = None, threads: int = 0, span: Span = WHOLE) -> Iterator[Clip]:
    """`fps` is the rate of frames that state none. 0 `threads` decode on every core. Photos have no time to `span`."""
    with _open_whole(source, fps, threads) as clip:
        clip.span = WHOLE if clip.separate else span
        yield clip


@contextmanager
def _open_whole(source: Source, fps: float | None, threads: int) -> Iterator[Clip]:
    if fps is not None and not 0.001 <= fps <= 10_000:
        raise ValueError(f"fps must be from 0.001 to 10000, not {fps}")
    path = source.path
    try:
        state = path.stat()
        if stat.S_ISDIR(state.st_mode) and not source.files:
            os.listdir(path)  # it may only seem empty
            raise VideoError(f"{path}: the folder holds no videos or photos")
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    if stat.S_ISREG(state.st_mode) and not state.st_size:
        raise VideoError(f"{path}: the file is empty")
    if source.files:
        yield Files(path, source.files, fps, source.separate)
    elif source.images:
        with ImageFile(path) as file:
            yield Pages(file, fps, source.separate)
    else:
        with open_video(path, threads) as video:
            yield video


def open_clip(path: Path, fps: float | None = None, threads: int = 0) -> AbstractContextManager[Clip]:
    """Any input as frames of one size in time, even if it is separate photos."""
    return open_source(identify(path, fps)._replace(separate=False), fps, threads)
