"""The one way in which a kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numba.core import event, types

from tracker.compute import arithmetic, shortcuts  # noqa: F401
from tracker.compute.cache import KernelCache
from tracker.compute.linking import KERNELS, KernelCompiler

float32: Any = np.float32  # in a kernel it mixes freely with Python's floats, which NumPy's types do not allow
COMPILING_AHEAD = "facetrack:compile"  # an event of numba's kind

# Reordering lets sums vectorise; infinities and NaN keep their meaning.
OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def _for_any_value(compiled: Any) -> Any:
    """numba would compile it again for each constant that it is called with."""
    template = compiled.get_call_template
    compiled.get_call_template = lambda arguments, named: template(tuple(map(types.unliteral, arguments)), named)
    return compiled


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first use and keep the result on disk. Python and other kernels call the same machine code."""
    compiled = _for_any_value(numba.njit(pipeline_class=KernelCompiler, **OPTIONS, **options)(function))
    KERNELS[function.__module__, function.__qualname__] = compiled
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that only other kernels call. With no wrapper for Python it compiles sooner."""
    return kernel(function, no_cpython_wrapper=True)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A routine that is copied into its callers, as suits one that is small or has only one."""
    return cast(Function, _for_any_value(numba.njit(no_cpython_wrapper=True, **OPTIONS)(function)))


def leaf[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that makes no array and returns none. Its slices are not reference-counted, which makes them free."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **OPTIONS)(function))


def before_compiling(notify: Callable[[], None]) -> None:
    """Call `notify` once, if a kernel turns out not to be in the cache."""

    class Notice(event.Listener):
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                self.given = True
                notify()

        def on_end(self, _: Any) -> None:
            pass

    notice = Notice()
    for kind in ("numba:compile", COMPILING_AHEAD):
        event.register(kind, notice)
