"""One recorded input, from its file to its results. Decoding, tracking and encoding overlap."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from time import perf_counter
from typing import NamedTuple

from tracker.api import results_of
from tracker.errors import FacetrackError, TruncatedVideoError, VideoError
from tracker.io.clips import Clip, Frame
from tracker.io.staging import staged
from tracker.io.video import Source, open_source
from tracker.jobs.prefetch import prefetched
from tracker.jobs.receipts import Receipt
from tracker.jobs.recipe import Recipe
from tracker.jobs.recording import Outputs, open_recording
from tracker.jobs.sinks import OverlayVideo
from tracker.jobs.sinks.base import Entry, Setup
from tracker.jobs.summary import Summary
from tracker.progress import Progress, Sized, silent


class Job(NamedTuple):
    source: Source
    outputs: Outputs
    recipe: Recipe
    overwrite: bool
    threads: int = 0  # for decoding; 0 takes every core


class Outcome(NamedTuple):
    job: Job
    summary: Summary | None = None  # None if nothing was tracked
    error: str | None = None
    from_first_release: bool = False  # it was done already, by 0.1


def _surviving(clip: Clip, damage: list[str]) -> Iterator[Frame]:
    try:
        yield from clip
    except TruncatedVideoError as error:
        damage.append(str(error))


def _track(job: Job, clip: Clip, receipt: Receipt, progress: Progress) -> Outcome:
    tracker, summary, damage = job.recipe.tracker(), Summary(photos=clip.separate), list[str]()
    setup = Setup(tracker.shape_model, clip, clip.separate and job.source.several, job.recipe.smooth)
    with ExitStack() as stack:
        # One photo can take 600 MB.
        frames = stack.enter_context(prefetched(_surviving(clip, damage), depth=1 if clip.separate else 4))
        tracker.warm_up()
        began, pairs = perf_counter(), results_of(tracker, frames, clip.separate, job.recipe.smooth)
        if OverlayVideo in job.outputs.sinks:
            pairs = stack.enter_context(prefetched(pairs))
        first = next(pairs)  # before any file is made
        receipt.clear_leftovers()
        partials = [stack.enter_context(staged(path)) for path in job.outputs.paths]
        with open_recording(job.outputs, partials, setup._replace(first_time=first[0].time)) as recording:
            for frame, result in progress(Sized(chain([first], pairs), clip.expected), job.source.path.name):
                recording.write(entry := Entry(frame.info, frame.image, result, tracker.settings))
                summary.write(entry)
        receipt.sign(damage[0] if damage else None)
    summary.seconds = perf_counter() - began
    return Outcome(job, summary, damage[0] if damage else None)


def _run(job: Job, progress: Progress) -> Outcome:
    if job.source.path.is_fifo() or job.source.path.is_char_device():
        raise VideoError(f"{job.source.path}: a pipe or a device can be read only once; use `facetrack live`")
    with open_source(job.source, job.recipe.fps):
        pass  # what can be refused from its header is refused before it is read through
    receipt = Receipt(job.outputs, job.source, job.recipe)
    with open_source(job.source, job.recipe.fps, job.threads, job.recipe.span) as clip:
        is_done = lambda: not job.overwrite and receipt.is_done(clip)  # noqa: E731
        if not is_done():  # asked first without the lock, which a folder that is read-only cannot give
            with receipt.locked():
                if not is_done():
                    return _track(job, clip, receipt, progress)
    return Outcome(job, error=receipt.damage, from_first_release="format" not in receipt.stored)


def run_job(job: Job, progress: Progress = silent) -> Outcome:
    """Faults of the input or the disk are returned rather than raised, so that the rest of a batch goes on."""
    try:
        return _run(job, progress)
    except FacetrackError as error:
        return Outcome(job, error=str(error))
    except OSError as error:
        return Outcome(job, error=f"{error.filename or job.source.path}: {error.strerror}")
    except MemoryError:
        return Outcome(job, error=f"{job.source.path}: not enough memory")
