"""Kernels whose results do not depend on which other kernels a process has loaded.

numba links a copy of everything that a kernel calls into it and optimises that copy again, which reorders its sums.
All copies share one name, so the first to be loaded would serve every kernel, and a run that compiles loads them in
another order than later runs do. Here each kernel's copies are private to it.
"""

import itertools
import secrets
from typing import Any

from llvmlite.binding import Linkage
from numba.core.bytecode import FunctionIdentity
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# numba tells functions apart by a count from 1, so code that two processes put in one cache could share a name.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


class _SelfContainedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class SelfContainedCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _SelfContainedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
