"""The one way in which a kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from tracker.compute.cache import KernelCache
from tracker.compute.linking import SelfContainedCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

float32: Any = np.float32  # in a kernel it mixes freely with Python's floats, which NumPy's types do not allow

# Reordering lets sums vectorise; infinities and NaN keep their meaning.
OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "pipeline_class": SelfContainedCompiler,
}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk."""
    compiled = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A kernel that only other kernels call. With no wrapper for Python it compiles sooner."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function))


def leaf(function: Function) -> Function:
    """A helper that makes no array and returns none. Its slices are not reference-counted, which makes them free."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **OPTIONS)(function))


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

    event.register("numba:compile", Notice())
