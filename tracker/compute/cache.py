"""Compiled kernels on disk."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite.binding import add_symbol
from numba.core.caching import FunctionCache
from numba.core.runtime._nrt_python import c_helpers


@cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def _link_runtime() -> None:
    for name, address in c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class KernelCache(FunctionCache):
    """numba's cache, which goes stale with the whole package and is read without loading the compiler."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # numba watches only the kernel's own file, but what the kernel calls is compiled into it.
        self._cache_file._version += _source_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only the runtime's addresses. The compiler would cost a fifth of a second and 40 MB."""
        _link_runtime()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
