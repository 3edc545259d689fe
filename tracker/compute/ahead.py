"""On the first run, several processes fill the kernel cache. What they leave out is compiled when it is called."""

import gc
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue

from numba import config
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from tracker.compute.cache import KernelCache
from tracker.compute.jit import COMPILING_AHEAD
from tracker.compute.signatures import Signature, recorded

MOST_WORKERS = 4  # more would wait for the longest chain of kernels


def _is_wanted(signature: Signature) -> bool:
    kernel, arguments = signature.resolved()
    return isinstance(kernel._cache, KernelCache) and not kernel._cache.stored(arguments, kernel.targetctx)


@global_compiler_lock
@cache
def compile_ahead() -> None:
    count, signatures = min(os.process_cpu_count() or 1, MOST_WORKERS), recorded()
    is_python = Path(sys.executable or "").name.lower().startswith("python")  # if frozen or embedded, it is not
    if count > 1 and is_python and _is_wanted(signatures[-1]):
        with event.trigger_event(COMPILING_AHEAD), suppress(OSError):
            _share_out(signatures, count)


def _share_out(signatures: list[Signature], count: int) -> None:
    idle, jobs = SimpleQueue[subprocess.Popen](), list[Future]()

    def build(index: int) -> None:
        wait([jobs[callee] for callee in signatures[index].callees])
        worker = idle.get()
        try:
            assert worker.stdin and worker.stdout
            worker.stdin.write(b"%d\n" % index)
            worker.stdout.readline()
        finally:
            idle.put(worker)

    # multiprocessing would run the caller's script again, or fork its threads.
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    same = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "NUMBA_CACHE_DIR": config.CACHE_DIR}
    with ExitStack() as workers, ThreadPoolExecutor(count) as pool, ExitStack() as stop:
        for _ in range(count):
            worker = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=same)
            stop.callback(workers.enter_context(worker).kill)
            idle.put(worker)
        for index in range(len(signatures)):
            jobs.append(pool.submit(build, index))
        wait(jobs)


def _work() -> None:
    gc.disable()  # it would add a twelfth
    for line in sys.stdin:
        with suppress(Exception):  # if the kernel is needed, its caller will meet the error
            kernel, arguments = recorded()[int(line)].resolved()
            kernel.compile(arguments)
        os.write(sys.stdout.fileno(), b"\n")


if __name__ == "__main__":
    _work()
