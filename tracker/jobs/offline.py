"""One recorded input, from its file to its results. Decoding, tracking and encoding overlap."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from tracker.api import Tracker
from tracker.errors import FacetrackError, TruncatedVideoError
from tracker.io.images import is_image
from tracker.io.video import Clip, Frame, open_clip
from tracker.jobs.prefetch import prefetched
from tracker.jobs.receipts import Receipt, fingerprint
from tracker.jobs.recording import Outputs, open_recording
from tracker.jobs.summary import Summary
from tracker.progress import Progress, Sized, silent
from tracker.tracking.results import Result
from tracker.tracking.settings import Settings


@dataclass(frozen=True)
class Recipe:
    """How every input of a batch is treated."""

    settings: Settings
    shape_model: Path | None = None
    head_model: Path | None = None
    smooth: bool = False
    fps: float | None = None

    def tracker(self) -> Tracker:
        return Tracker(shape_model=self.shape_model, head_model=self.head_model, **asdict(self.settings))

    def describe(self, source: Path) -> dict[str, object]:
        files = {"source": source, "shape_model": self.shape_model, "head_model": self.head_model}
        return asdict(self) | {name: path and fingerprint(path) for name, path in files.items()}


class Job(NamedTuple):
    source: Path
    outputs: Outputs
    recipe: Recipe
    overwrite: bool
    threads: int = 0  # for decoding; 0 takes every core


class Outcome(NamedTuple):
    job: Job
    summary: Summary | None = None  # None if nothing was tracked
    error: str | None = None


def _surviving(clip: Clip, damage: list[str]) -> Iterator[Frame]:
    try:
        yield from clip
    except TruncatedVideoError as error:
        damage.append(str(error))


def _tracked(frames: Iterable[Frame], tracker: Tracker, job: Job) -> Iterator[tuple[Frame, Result]]:
    if is_image(job.source) and job.source.is_file():
        return ((frame, tracker.photo(frame.image)) for frame in frames)
    return tracker.follow(frames, job.recipe.smooth)


def _track(job: Job, receipt: Receipt, progress: Progress) -> Outcome:
    tracker, summary, damage = job.recipe.tracker(), Summary(), list[str]()
    with ExitStack() as stack:
        clip = stack.enter_context(open_clip(job.source, job.recipe.fps, job.threads))
        frames = stack.enter_context(prefetched(_surviving(clip, damage), depth=4))
        tracker.warm_up()
        began, pairs = perf_counter(), _tracked(frames, tracker, job)
        if job.outputs.overlay:
            pairs = stack.enter_context(prefetched(pairs))
        first = next(pairs)  # before any file is made
        receipt.clear_leftovers()
        sign = lambda: receipt.sign(damage[0] if damage else None)  # noqa: E731
        with open_recording(job.outputs, tracker.shape_model, clip, sign) as recording:
            for number, (frame, result) in enumerate(
                progress(Sized(chain([first], pairs), clip.count), job.source.name), 1
            ):
                summary.add(result, recording.add(number, frame.image, result, frame.decode_ms))
    summary.seconds = perf_counter() - began
    return Outcome(job, summary, damage[0] if damage else None)


def run_job(job: Job, progress: Progress = silent) -> Outcome:
    """Faults of the input or the disk are returned rather than raised, so that the rest of a batch goes on."""
    try:
        receipt = Receipt(job.outputs, job.recipe.describe(job.source))
        if not job.overwrite and receipt.is_done(job.source):
            return Outcome(job, error=receipt.damage)
        return _track(job, receipt, progress)
    except FacetrackError as error:
        return Outcome(job, error=str(error))
    except OSError as error:
        return Outcome(job, error=f"{error.filename or job.source}: {error.strerror}")
