"""How compiled functions are put together, so that each is optimised once.

numba makes machine code of every function, then links a copy into each caller and optimises that again. All copies
share one name, so the first to be loaded serves every caller, and a result depends on the order of loading.
Here a helper becomes machine code only inside a kernel, where it is private, and a kernel is called, not copied.
"""

import gc
import itertools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite.binding import Linkage, add_symbol
from numba.core.bytecode import FunctionIdentity
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# numba tells functions apart by a count from 1, so code that two processes put in one cache could share a name.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))
KERNELS: dict[tuple[str, str], Any] = {}  # by module and name


class Callee(NamedTuple):
    """A kernel that machine code calls by `symbol`."""

    kernel: tuple[str, str]
    arguments: tuple[Any, ...]
    symbol: str

    @classmethod
    def offer(cls, compiled: Any) -> None:
        """Have later callers call this compiled kernel."""
        function = compiled.fndesc
        name = function.modname, function.qualname
        compiled.library.as_callee = cls(name, compiled.signature.args, function.mangled_name)

    def load(self) -> None:
        """If it has been compiled again since its caller was, it has another symbol now."""
        kernel = KERNELS[self.kernel]
        kernel.compile(self.arguments)
        library = kernel.overloads[self.arguments].library
        add_symbol(self.symbol, library.get_pointer_to_function(library.as_callee.symbol))


class _Library(JITCodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: set[Callee] = set()

    def add_linking_library(self, library: Any) -> None:
        if hasattr(library, "as_callee"):
            self.callees.add(library.as_callee)
        else:
            self.callees.update(getattr(library, "callees", ()))
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        """Optimising the whole kernel does that too."""
        module.data_layout = self._codegen._data_layout


def _relink(module: Any, old: Linkage | None, new: Linkage, suffix: str = "") -> None:
    for function in module.functions:
        if not function.is_declaration and old in (None, function.linkage):
            function.linkage, function.name = new, function.name + suffix


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        _relink(self._final_module, Linkage.linkonce_odr, Linkage.internal)
        super()._optimize_final_module()
        # The loader finds even private code by name, and would give others' numba code a copy whose arguments differ.
        # It comes last, as numba's optimiser knows reference counting by name.
        _relink(self._final_module, Linkage.internal, Linkage.internal, ".private")


class _HelperLibrary(_Library):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _relink(self._shared_module, Linkage.external, Linkage.linkonce_odr)
        _relink(self._final_module, None, Linkage.available_externally)  # for which no code is made


@contextmanager
def _compiling(codegen: Any) -> Iterator[None]:
    """numba's own functions, such as its `np.empty`, become helpers. Collecting garbage would add a sixth."""
    usual, collecting = codegen._library_class, gc.isenabled()
    codegen._library_class = _HelperLibrary
    gc.disable()
    try:
        yield
    finally:
        codegen._library_class = usual
        if collecting:
            gc.enable()


def is_compiling_kernel(codegen: Any) -> bool:
    return codegen._library_class is _HelperLibrary


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        with _compiling(codegen):
            compiled = super().compile_extra(function)
        Callee.offer(compiled)
        return compiled
