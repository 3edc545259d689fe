"""Recording of a live source, in a thread, so that the loop never waits for the encoder."""

import threading
from datetime import datetime
from itertools import count
from pathlib import Path
from queue import SimpleQueue

from tracker.btsm.model import ShapeModel
from tracker.errors import FacetrackError
from tracker.io.camera import Arrival
from tracker.jobs.recording import Outputs, open_recording
from tracker.tracking.results import Result

BACKLOG = 30  # pictures that may wait; beyond it a frame keeps its rows and loses its picture


def fresh_name(folder: Path, kind: str) -> str:
    """Named by the clock, never by the source, whose address may hold a password."""
    stamp = f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"
    names = (f"{stamp}-{n}" if n > 1 else stamp for n in count(1))
    return next(name for name in names if not any(folder.glob(f"{name}.*")))


class LiveRecorder:
    def __init__(self, folder: Path, model: ShapeModel) -> None:
        self.outputs = Outputs.named(folder, fresh_name(folder, "live"), ".mp4")
        self._queue: SimpleQueue[tuple | None] = SimpleQueue()
        self._origin: float | None = None
        self._failure: FacetrackError | None = None
        self._thread = threading.Thread(target=self._write, args=[model])
        self._thread.start()

    def _write(self, model: ShapeModel) -> None:
        if (first := self._queue.get()) is None:
            return
        try:
            with open_recording(self.outputs, model, None) as recording:
                recording.add(*first)
                for entry in iter(self._queue.get, None):
                    recording.add(*entry)
        except FacetrackError as error:
            self._failure = error

    def add(self, arrival: Arrival, result: Result, latency_ms: float, dropped: int) -> None:
        """The recorder draws on the arrival's image."""
        if self._failure:
            raise self._failure
        self._origin = result.timestamp if self._origin is None else self._origin
        result = result._replace(timestamp=result.timestamp - self._origin)
        image = arrival.image if self._queue.qsize() < BACKLOG else None
        self._queue.put((arrival.number, image, result, arrival.decode_ms, latency_ms, dropped))

    def stop(self) -> None:
        self._queue.put(None)

    def wait(self) -> list[Path]:
        """The files, once they are whole."""
        self._thread.join()
        if self._failure:
            raise self._failure
        return [] if self._origin is None else self.outputs.paths
