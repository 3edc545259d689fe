"""The files of one run, and writing them through their sinks."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from tracker.io.staging import writing
from tracker.jobs.sinks.base import Entry, FileSink, Setup

RECEIPTS = ".facetrack"


class Outputs(NamedTuple):
    folder: Path
    name: str
    sinks: tuple[type[FileSink], ...]

    @property
    def paths(self) -> list[Path]:
        """The faces' table is the first."""
        return [self.folder / f"{self.name}{sink.suffix}" for sink in self.sinks]


def clash_key(name: str) -> str:
    """Names with one key could share a file.

    Some file systems ignore case, and NAME.timings.csv is also the table of an input called NAME.timings.
    """
    return re.sub(r"(\.timings)+$", "", name.casefold())


def is_result(path: Path) -> bool:
    """Whether a run made this, so that it is no input. An overlay with neither table nor receipt is the user's."""
    if path.name == RECEIPTS or re.search(r"\.(csv|face|mouth|overlay(\.\w+)?)\.\d+\.partial$", path.name):
        return True
    match = re.fullmatch(r"(.+?)(\.overlay(\.mp4|\.png)?|\.face|\.mouth|(\.timings)?\.csv)", path.name)
    witnesses = (f"{match[1]}.timings.csv", f"{RECEIPTS}/{match[1]}.json") if match else ()
    return any(os.path.exists(path.parent / witness) for witness in witnesses)


class Recording(NamedTuple):
    """A sink that passes each entry on to files."""

    sinks: list[tuple[FileSink, Path]]

    def write(self, entry: Entry) -> None:
        for sink, name in self.sinks:
            try:
                sink.write(entry)
            except OSError:  # entered only now, since a frame has microseconds to spare
                with writing(name):
                    raise


@contextmanager
def open_recording(outputs: Outputs, paths: Sequence[Path], setup: Setup) -> Iterator[Recording]:
    """Writes to `paths`, which stand in for those of `outputs` until the caller renames them."""
    with ExitStack() as resources:
        sinks = []
        for kind, path, name in reversed(list(zip(outputs.sinks, paths, outputs.paths))):
            resources.enter_context(writing(name))
            sinks.append((kind(path, setup, resources), name))
        yield Recording(sinks)
