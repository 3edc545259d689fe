"""The interface of an output."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from tracker.btsm.model import ShapeModel
from tracker.geometry import Array
from tracker.io.clips import Clip, FrameInfo
from tracker.io.staging import Journal
from tracker.tracking.results import Result
from tracker.tracking.settings import Settings


@dataclass(slots=True)
class Entry:
    """One tracked frame."""

    info: FrameInfo
    image: Array | None  # an overlay draws on it; None if a live recording has no time for it
    result: Result
    settings: Settings  # as they were on this frame
    latency_ms: float = 0.0  # live: from the frame's arrival to its result
    dropped: int = 0  # live: the frames dropped just before it
    drawing_ms: float = 0.0  # these two are filled in by an overlay
    encode_ms: float = 0.0


class Sink(Protocol):
    def write(self, entry: Entry) -> None: ...


class Setup(NamedTuple):
    """What is known of a run before its first entry."""

    model: ShapeModel
    clip: Clip | None  # None if the source is live
    several_photos: bool = False
    smooth: bool = False  # later frames may revise earlier ones
    first_time: float = 0.0  # the timestamp of the first entry


class FileSink:
    """A sink that fills one path. Its caller names the file, renames it when whole, and reports any `OSError`."""

    suffix: ClassVar[str]

    def __init__(self, path: Path, setup: Setup, resources: ExitStack) -> None:
        """What is entered in `resources` is closed after the last entry."""
        self.path, self.setup = path, setup

    def write(self, entry: Entry) -> None:
        raise NotImplementedError

    @classmethod
    def remove(cls, path: Path) -> None:
        """Remove what an earlier run wrote."""
        path.unlink(missing_ok=True)


class Table(FileSink):
    """CSV in UTF-8. A live table reaches the disk frame by frame."""

    def __init__(self, path: Path, setup: Setup, resources: ExitStack) -> None:
        super().__init__(path, setup, resources)
        self._file = resources.enter_context(closing(path.open("wb") if setup.clip else Journal(path)))
        self._file.write(",".join(["file"] * setup.several_photos + self.columns()).encode() + b"\n")

    def columns(self) -> list[str]:
        raise NotImplementedError

    def rows(self, entry: Entry) -> list[str]:
        raise NotImplementedError

    def write(self, entry: Entry) -> None:
        start = f"{_file_cell(entry.info.file)}," if self.setup.several_photos and entry.info.file else ""
        self._file.write("".join([f"{start}{row}\n" for row in self.rows(entry)]).encode(errors="backslashreplace"))


def spreadsheet_safe(path: str) -> str:
    """With ./ before a name that a spreadsheet would take for a formula."""
    return f"./{path}" if path[0] in "=+-@" or path[0].isspace() else path


def _file_cell(file: Path) -> str:
    return '"' + spreadsheet_safe(file.as_posix()).replace('"', '""') + '"'
