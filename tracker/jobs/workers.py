"""Jobs on other processes, or on a cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

from tracker.errors import FacetrackError
from tracker.jobs.offline import Job, Outcome, run_job


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # a second one would cut the cleaning up short
    sys.exit(1)


def _obey_parent() -> None:
    """A worker stops when its parent tells it to or dies, and leaves through its `finally` blocks."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    for name in ("SIGINT", "SIGHUP"):  # a terminal sends these to the parent as well
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)
    threading.Thread(target=watch, daemon=True).start()


def _work(job: Job) -> Outcome:
    try:
        return run_job(job)
    except SystemExit:  # the pool would take it for the job's result, and start the next
        os._exit(1)


def _died(job: Job) -> Outcome:
    return Outcome(job, error=f"{job.source.path}: its worker died; run the batch again to finish it")


def on_processes(jobs: Sequence[Job], count: int) -> Iterator[Outcome]:
    """The kernels are compiled once, here. Where forking is safe, workers also start with them loaded."""
    jobs[0].recipe.tracker().warm_up()
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    threads = max((os.cpu_count() or 1) // count, 1)
    count = min(count, 61) if sys.platform == "win32" else count  # Windows can wait on no more
    with ProcessPoolExecutor(count, context, _obey_parent) as pool:
        try:
            futures = {pool.submit(_work, job._replace(threads=threads)): job for job in jobs}
            for future in as_completed(futures):
                yield _died(futures[future]) if isinstance(future.exception(), BrokenProcessPool) else future.result()
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _absolute(job: Job) -> Job:
    """Workers elsewhere share the file system, but not the current folder."""
    models = {name: path and path.absolute() for name, path in job.recipe.models.items()}
    return job._replace(
        source=job.source._replace(path=job.source.path.absolute()),
        outputs=job.outputs._replace(folder=job.outputs.folder.absolute()),
        recipe=replace(job.recipe, **models),
    )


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
            except distributed.KilledWorker, distributed.client.FutureCancelledError:
                yield _died(futures[future])
