"""Named tuples that stay in the kernels' own form.

Each array that passes between Python and a kernel is converted, and a model or a track's state has dozens.
A held tuple passes as one pointer.
"""

from functools import cached_property
from typing import Any

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.experimental import structref
from numba.extending import intrinsic

from tracker.compute.jit import kernel


@structref.register
class HeldType(types.StructRef):
    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(list(zip(contents.fields, contents.types)))


class Held(structref.StructRefProxy):
    """Its fields are read as the tuple's are. In Python that is slow the first time, and may compile."""

    _numba_type_ = structref.StructRefProxy._type  # numba reads it on every call, and a slot is faster than a property

    @cached_property
    def _contents(self) -> Any:
        return _opened(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._type.field_dict:
            raise AttributeError(name)
        return getattr(self._contents, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return held, (self._contents,)


structref.define_boxing(HeldType, Held)


def _payload(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return structref._Utils(context, builder, kind).get_data_struct(value)


@intrinsic
def hold(_: Any, fields: Any) -> Any:
    """`held`, within a kernel."""
    kind = HeldType(fields)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, allocate = structref.new._defn(context.typing_context, types.TypeRef(kind))
        value = allocate(context, builder, kind(types.TypeRef(kind)), [None])
        context.nrt.incref(builder, fields, arguments[0])
        payload = _payload(context, builder, kind, value)
        for index, name in enumerate(fields.fields):
            setattr(payload, name, builder.extract_value(arguments[0], index))
        return value

    return kind(fields), generate


@intrinsic
def _contents(_: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        payload = _payload(context, builder, kind, arguments[0])
        fields = context.make_tuple(builder, kind.contents, [getattr(payload, name) for name in kind.contents.fields])
        return impl_ret_borrowed(context, builder, kind.contents, fields)

    return kind.contents(kind), generate


@intrinsic
def read_only(_: Any, array: Any) -> Any:
    """The same array, as Python is to get it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return impl_ret_borrowed(context, builder, signature.return_type, arguments[0])

    return array.copy(readonly=True)(array), generate


@kernel
def held[Fields: tuple[Any, ...]](fields: Fields) -> Fields:
    return hold(fields)


@kernel
def _opened(value: Any) -> Any:
    return _contents(value)
