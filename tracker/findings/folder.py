"""Every table in a folder of results, and the three files that sum them up."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tracker.errors import DataError, OutputError
from tracker.findings.page import render
from tracker.findings.people import Figures, Person, read_people
from tracker.findings.timeline import Timeline
from tracker.io.images import in_natural_order
from tracker.io.result_tables import ResultTable
from tracker.io.staging import staged
from tracker.jobs.receipts import stored_damage
from tracker.jobs.sinks import FaceTable, TimingTable
from tracker.jobs.sinks.base import spreadsheet_safe
from tracker.progress import Progress, silent

FILES = ("people.csv", "events.csv", "report.html")
EVENT_COLUMNS = ("video", "face_id", "event", "start_s", "end_s", "duration_s", "first_frame", "last_frame")


class Video(NamedTuple):
    name: str  # its table's path within the folder, without the suffix
    timeline: Timeline
    people: list[Person]
    from_first_release: bool
    damage: str | None  # what `run` said of a file that was cut short


def _tables(folder: Path) -> list[Path]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() == FaceTable.suffix)
    shown = [path for path in found if not any(part.startswith(".") for part in path.parts[:-1])]
    return [folder / path for path in in_natural_order(shown) if (folder / path).is_file()]


def report_files(folder: Path) -> list[Path]:
    """An input called people.mp4 has a table of one of their names, which is never replaced."""
    paths = [folder / name for name in FILES]
    for path in paths:
        if path.is_file() and ResultTable(path).is_ours:
            raise OutputError(f"{path} holds the results of a video; put the report in another folder with -o")
    return paths


@dataclass
class Findings:
    folder: Path
    videos: list[Video] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)  # tables of photos, and other programs' files
    errors: list[str] = field(default_factory=list)

    def read(self, progress: Progress = silent) -> None:
        """A table that cannot be read is noted, and the rest go on."""
        for path in progress(_tables(self.folder), "tables"):
            try:
                self._add(ResultTable(path))
            except DataError as error:
                self.errors.append(str(error))
            except OSError as error:
                self.errors.append(f"{path}: {error.strerror}")

    def _add(self, table: ResultTable) -> None:
        path = table.path
        if table.is_ours and (found := read_people(table)):
            name = path.relative_to(self.folder).with_suffix("").as_posix()
            self.videos.append(Video(name, *found, table.is_from_first_release, stored_damage(path)))
        elif not table.is_ours and path.with_suffix(TimingTable.suffix).exists():
            raise DataError(f"{path}: it no longer has the columns that `run` wrote")
        elif table.is_ours or not (path.name in FILES or path.name.endswith(TimingTable.suffix)):
            self.left_out.append(path)

    def _people(self) -> Iterator[tuple[str, Person]]:
        return ((spreadsheet_safe(video.name), person) for video in self.videos for person in video.people)

    def _events(self) -> Iterator[tuple[Any, ...]]:
        for name, person in self._people():
            timeline = person.timeline
            events: list[tuple[Any, ...]] = [
                (name, person.figures.face_id, kind, start, end, end - start, *frames)
                for kind, runs in person.events.items()
                for (start, end), frames in zip(timeline.times(runs), timeline.numbers[runs].astype(int))
            ]
            yield from sorted(events, key=lambda event: event[EVENT_COLUMNS.index("start_s")])

    def write(self, paths: list[Path]) -> None:
        """To `report_files`. None is replaced until all are whole."""
        figures = [(name, *person.figures) for name, person in self._people()]
        people = pd.DataFrame(figures, columns=["video", *Figures._fields]).astype({"blinks": "Int64"})
        tables = people, pd.DataFrame(self._events(), columns=EVENT_COLUMNS)
        texts = [table.to_csv(index=False, float_format="%.3f", lineterminator="\r\n") for table in tables]
        page = render(self.folder.resolve().name, self.videos, self.errors)
        with ExitStack() as stack:
            for path, text in zip(paths, [*texts, page]):
                stack.enter_context(staged(path)).write_bytes(text.encode(errors="backslashreplace"))
