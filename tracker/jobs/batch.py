"""Many inputs: what each one's results are called, and where the work is done."""

import hashlib
import multiprocessing
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path

from natsort import natsorted

from tracker.errors import FacetrackError, OutputError
from tracker.io.images import is_image
from tracker.jobs.offline import Job, Outcome, Recipe, run_job
from tracker.jobs.recording import Outputs

VIDEO_SUFFIXES = {
    *(".264", ".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}


def _expand(source: Path) -> list[Path]:
    """A folder stands for its videos; one with none is a clip of frames."""
    files = [file for file in source.glob("*") if not file.name.startswith(".")] if source.is_dir() else []
    videos = [
        file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and not file.name.endswith(".overlay.mp4")
    ]
    return natsorted(videos, key=str) or [source]


def _spellings(source: Path) -> list[str]:
    """Names for an input's results, from the plainest to one that no other input has."""
    path = Path(os.path.abspath(source))
    stem, mark = path.name if path.is_dir() else path.stem, hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    return [stem, path.name, f"{path.parent.name}-{stem}", f"{stem}-{mark}"]


def _names(sources: Sequence[Path]) -> list[str]:
    options = [_spellings(source) for source in sources]
    while True:
        # Some file systems ignore case, and NAME.timings.csv is also the table of an input called NAME.timings.
        keys = [each[0].casefold().removesuffix(".timings") for each in options]
        uses = Counter(keys)
        clashing = [each for each, key in zip(options, keys) if uses[key] > 1 and len(each) > 1]
        if not clashing:
            return [each[0] for each in options]
        for each in clashing:
            del each[0]


def plan_jobs(sources: Sequence[Path], folder: Path, recipe: Recipe, overlay: bool, overwrite: bool) -> list[Job]:
    unique = {os.path.realpath(file): file for source in sources for file in _expand(source)}
    jobs = []
    for source, name in zip(unique.values(), _names(list(unique.values()))):
        outputs = Outputs.named(folder, name, (".png" if is_image(source) else ".mp4") if overlay else None)
        for path in outputs.paths:
            if os.path.realpath(path) in unique:
                raise OutputError(f"{path}: this input would be replaced by the results of {source}; choose another -o")
        jobs.append(Job(source, outputs, recipe, overwrite))
    return jobs


def _obey_parent() -> None:
    """A worker is stopped by its parent, and leaves through its `finally` blocks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))


def _died(job: Job) -> Outcome:
    return Outcome(job, error=f"{job.source}: its worker died; run the batch again to finish it")


def on_processes(jobs: Sequence[Job], count: int) -> Iterator[Outcome]:
    pool = ProcessPoolExecutor(min(count, len(jobs)), multiprocessing.get_context("spawn"), _obey_parent)
    futures = {pool.submit(run_job, job): job for job in jobs}
    try:
        for future in as_completed(futures):
            yield _died(futures[future]) if isinstance(future.exception(), BrokenProcessPool) else future.result()
    finally:
        pool.shutdown(wait=all(future.done() for future in futures), cancel_futures=True)
        for worker in multiprocessing.active_children():
            worker.terminate()


def _absolute(job: Job) -> Job:
    """Workers elsewhere share the file system, but not the current folder."""
    shapes, heads, overlay = (
        path and path.absolute() for path in (job.recipe.shape_model, job.recipe.head_model, job.outputs.overlay)
    )
    outputs = Outputs(job.outputs.faces.absolute(), job.outputs.timings.absolute(), overlay)
    return Job(job.source.absolute(), outputs, replace(job.recipe, shape_model=shapes, head_model=heads), job.overwrite)


def on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Outcome]:
    """The scheduler gives a dead worker's files to another."""
    try:
        import distributed
    except ImportError as error:
        raise FacetrackError("--scheduler needs Dask: install facetrack with its `cluster` extra") from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FacetrackError(f"{address}: no Dask scheduler answers there") from error
    with client:
        futures = {client.submit(run_job, _absolute(job), pure=False): job for job in jobs}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()._replace(job=futures[future])
            except (distributed.KilledWorker, distributed.client.FutureCancelledError):
                yield _died(futures[future])
