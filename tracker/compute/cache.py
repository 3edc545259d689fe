"""Compiled kernels on disk."""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite.binding import add_symbol, parse_assembly
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime._nrt_python import c_helpers

from tracker.compute.linking import Callee


@cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def _link_runtime() -> None:
    for name, address in c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _CheckedFiles(IndexDataCacheFile):
    """A file for each signature, behind a checksum: damaged machine code would crash, or compute something else.

    The sum also covers what the code was made from, so a stale file fails it too. There is no index to damage.
    """

    def _path(self, key: Any) -> Path:
        name = self._data_name(int(hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:12], 16))  # signature, processor
        return Path(self._data_path(name))

    def _checksum(self, key: Any, content: bytes) -> bytes:
        # numba watches only the kernel's own file, but what the kernel calls is compiled into it.
        return hashlib.sha256(f"{self._version} {_source_digest()} {key}".encode() + content).digest()

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(str(self._path(key))) as file:
            file.write(self._checksum(key, content) + content)

    def load(self, key: Any) -> Any:
        with suppress(OSError), self._path(key).open("rb") as file:
            checksum, content = file.read(hashlib.sha256().digest_size), file.read()
            if checksum == self._checksum(key, content):
                return pickle.loads(content)
        return None


class KernelCache(FunctionCache):
    """numba's cache, which goes stale with the whole package and is read without loading the compiler."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, None)

    def stored(self, signature: Any, context: Any) -> Any:
        return self._cache_file.load(self._index_key(signature, context.codegen()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only the runtime's addresses. The compiler would cost a fifth of a second and 40 MB."""
        _link_runtime()
        if not (stored := self.stored(signature, context)):
            return None
        callees, symbols, code = stored
        for callee in callees:
            callee.load()
        context.codegen()._engine._defined_symbols.update(symbols)
        compiled = self._impl.rebuild(context, code)
        compiled.library.callees = callees
        Callee.offer(compiled)
        return compiled

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # on a full disk, the next run compiles again
            if self._impl.check_cachable(data):
                self._impl.locator.ensure_cache_path()
                key = self._index_key(signature, data.codegen)
                self._cache_file.save(key, (data.library.callees, *self._without_bitcode(data)))

    def _without_bitcode(self, compiled: Any) -> tuple[list[str], tuple]:
        """A kernel is never copied into another, so its bitcode would be parsed only for the names that it defines."""
        (name, kind, (machine_code, _)), *rest, environments = self._impl.reduce(compiled)
        # A helper has no use for its environment, and loading that would import numba's array code.
        rest.append(tuple(each for each in environments if each is compiled.environment))
        module = compiled.library._get_module_for_linking()
        symbols = [each.name for each in (*module.functions, *module.global_variables) if not each.is_declaration]
        return symbols, ((name, kind, (machine_code, parse_assembly("").as_bitcode())), *rest)
