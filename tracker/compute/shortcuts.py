"""Two places where numba emits needless work. Code that others compile in this process is left as it is."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.pythonapi import PythonAPI
from numba.core.runtime.context import NRTContext

from tracker.compute.linking import is_compiling_kernel

_unserialize, _get_meminfos = PythonAPI.unserialize, NRTContext.get_meminfos


def _unserialize_once(api: Any, pickled: Any) -> Any:
    """A kernel would ask Python for the class of each array and tuple that it returns, on every call."""
    if not (isinstance(pickled, ir.GlobalVariable) and is_compiling_kernel(api.context.codegen())):
        return _unserialize(api, pickled)
    builder, kept = api.builder, cgutils.add_global_variable(api.module, api.pyobj, api.module.get_unique_name("kept"))
    kept.linkage, kept.initializer = "internal", api.pyobj(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(kept))):
        builder.store(_unserialize(api, pickled), kept)
    api.incref(value := builder.load(kept))
    return value


@cache
def _is_counted(context: Any, kind: Any) -> bool:
    return context.data_model_manager[kind].contains_nrt_meminfo()


def _counted_parts(runtime: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Taking every number and shape apart in search of references would be a fifth of what is compiled."""
    if not is_compiling_kernel((context := runtime._context).codegen()):
        return _get_meminfos(runtime, builder, kind, value)
    model = context.data_model_manager[kind]
    found = [(kind, model.get_nrt_meminfo(builder, value))] if model.has_nrt_meminfo() else []
    for member, extract in model.traverse(builder):
        if _is_counted(context, member):
            found += _counted_parts(runtime, builder, member, extract(value))
    return found


PythonAPI.unserialize, NRTContext.get_meminfos = _unserialize_once, _counted_parts
