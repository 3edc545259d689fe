"""Recording of a live source, in a thread, so that the loop never waits for the encoder.

It cannot be made again, so nothing of it is ever removed. Its files are called NAME.incomplete.* until they are whole.
"""

import threading
from dataclasses import replace
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from queue import SimpleQueue
from time import perf_counter

from tracker.btsm.model import ShapeModel
from tracker.errors import OutputError
from tracker.io.staging import sync, writing
from tracker.jobs.recording import Outputs, open_recording
from tracker.jobs.sinks import LIVE
from tracker.jobs.sinks.base import Entry, Setup

# A frame keeps its rows and loses its picture if this many wait, or once it has waited this many seconds.
BACKLOG, LONGEST_WAIT = 30, 1.0
INCOMPLETE = ".incomplete"


def claim_name(folder: Path, kind: str, suffix: str) -> str:
    """A name that no file has, held against other runs by making NAME + `suffix`.

    It is by the clock, never by the source, whose address may hold a password.
    """
    stamp = f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name in chain([stamp], (f"{stamp}-{n}" for n in count(2))):
            if not any(folder.glob(f"{name}.*")):
                try:
                    (folder / f"{name}{suffix}").touch(exist_ok=False)
                    break
                except FileExistsError:
                    continue
    return name


class LiveRecorder:
    """A sink. It draws on each entry's image."""

    def __init__(self, folder: Path, model: ShapeModel) -> None:
        self._queue: SimpleQueue[tuple[Entry, float] | None] = SimpleQueue()
        self._origin: float | None = None
        self._failure: Exception | None = None
        self._files: list[Path] = []
        self._thread = threading.Thread(target=self._run, args=[folder, Setup(model, None)])
        self._thread.start()

    def _run(self, folder: Path, setup: Setup) -> None:
        try:
            if first := self._queue.get():
                self._record(
                    Outputs(folder, claim_name(folder, "live", INCOMPLETE + LIVE[0].suffix), LIVE), setup, first
                )
        except Exception as error:
            self._failure = error

    def _record(self, outputs: Outputs, setup: Setup, first: tuple[Entry, float]) -> None:
        unfinished = outputs._replace(name=outputs.name + INCOMPLETE)
        try:
            with open_recording(unfinished, unfinished.paths, setup) as recording:
                recording.write(first[0])
                for entry, queued in iter(self._queue.get, None):
                    recording.write(replace(entry, image=None) if perf_counter() - queued > LONGEST_WAIT else entry)
            for path in unfinished.paths:
                with writing(path):
                    sync(path)
            for path, final in reversed(list(zip(unfinished.paths, outputs.paths))):
                with writing(final):
                    path.replace(final)
        except OutputError as error:
            raise OutputError(f"{error}; what was recorded is kept as {outputs.folder / unfinished.name}.*") from error
        self._files = outputs.paths

    def write(self, entry: Entry) -> None:
        if self._failure:
            raise self._failure
        self._origin = entry.result.timestamp if self._origin is None else self._origin
        result = entry.result._replace(timestamp=entry.result.timestamp - self._origin)
        image = entry.image if self._queue.qsize() < BACKLOG else None
        self._queue.put((replace(entry, image=image, result=result), perf_counter()))

    def stop(self) -> None:
        self._queue.put(None)

    def wait(self) -> list[Path]:
        """The files, once they are whole."""
        self._thread.join()
        if self._failure:
            raise self._failure
        return self._files
