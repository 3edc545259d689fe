"""Everything in a folder and its subfolders that holds pictures."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tracker.errors import TruncatedVideoError, VideoError
from tracker.io.images import Header, in_natural_order, read_header
from tracker.io.video import (
    VIDEO_SUFFIXES,
    Source,
    are_frames,
    image_source,
    is_named_as_image,
    is_special,
    open_source,
)

# Not worth a look inside: data sets have thousands of them.
TEXT_SUFFIXES = {".csv", ".html", ".json", ".md", ".pts", ".py", ".srt", ".txt", ".xml", ".xmp", ".yaml"}


def _holds_video(path: Path) -> bool:
    try:
        with open_source(Source(path), threads=1) as clip:
            return not clip.is_playlist and bool(next(iter(clip)))
    except TruncatedVideoError:
        return True
    except VideoError:
        return False


@dataclass
class Search:
    """Fills `sources` and `left_out`. A folder that cannot be listed is a source, which fails when it is opened."""

    root: Path
    fps: float | None
    photos: bool  # never take images for frames
    is_result: Callable[[Path], bool]
    sources: list[Source] = field(default_factory=list, init=False)
    left_out: list[Path] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._album: list[Path] = []
        self._links: list[Path] = []
        real = Path(os.path.realpath(self.root))
        self._seen = set(real.parents)  # a link upwards would lead out of the folder, and round in a circle
        self._visit(self.root)
        for link in self._links:  # last, so that a folder goes by its own name rather than a link's
            self._visit(link)
        if self._album or not self.sources:
            files = tuple(file.relative_to(self.root) for file in self._album)
            self.sources.append(Source(self.root, files, images=True, separate=True))

    def _visit(self, folder: Path) -> None:
        if (real := Path(os.path.realpath(folder))) in self._seen:
            self.left_out.append(folder)
            return
        self._seen.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = {Path(entry.path): entry for entry in listing}
        except OSError:
            self.sources.append(Source(folder))
            return
        stills, subfolders = dict[Path, Header | None](), list[Path]()
        for path in in_natural_order([path for path in entries if not self.is_result(path)]):
            if path.name.startswith("."):
                self.left_out.append(path)
            elif os.path.isdir(path):
                (self._links if entries[path].is_symlink() else subfolders).append(path)
            else:
                self._sort(path, stills)
        if stills and not self.photos and are_frames(stills, self.fps):
            self.sources.append(Source(folder, tuple(Path(path.name) for path in stills), images=True))
        else:
            self._album += stills
        for subfolder in subfolders:
            self._visit(subfolder)

    def _sort(self, path: Path, stills: dict[Path, Header | None]) -> None:
        """A name that promises pictures is believed, so that a bad file is reported. Others are looked into."""
        suffix = path.suffix.lower()
        if suffix in TEXT_SUFFIXES or is_special(path):
            self.left_out.append(path)
        elif suffix in VIDEO_SUFFIXES:
            self.sources.append(Source(path))
        elif (header := read_header(path)) and len(header.pages) > 1:
            self.sources.append(image_source(path, header, self.photos))
        elif header or is_named_as_image(path):
            stills[path] = header
        elif _holds_video(path):
            self.sources.append(Source(path))
        else:
            self.left_out.append(path)
