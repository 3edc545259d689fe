"""The types that the bundled models' kernels are called with, so that a process can compile one without running others.

`python tests/test_cache.py` records them in signatures.json. A test fails while it is stale.
"""

import json
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from numba import types

from tracker.compute.held import HeldType
from tracker.compute.linking import KERNELS

RECORD = Path(__file__).with_suffix(".json")


class Signature(NamedTuple):
    kernel: str  # module:name
    arguments: list[str]  # each is "dtype", "dtype dimensions [readonly]" or a name among the record's tuples
    callees: list[int]  # earlier signatures

    def resolved(self) -> tuple[Any, tuple[Any, ...]]:
        """The kernel, and numba's types."""
        return resolve_name(self.kernel), tuple(map(_type_of, self.arguments))


@cache
def _record() -> dict[str, Any]:
    return json.loads(RECORD.read_bytes())


def recorded() -> list[Signature]:
    return [Signature(*each) for each in _record()["kernels"]]


def _type_of(text: str) -> Any:
    if text not in _record()["tuples"]:
        name, *form = text.split()
        scalar = getattr(types, name)
        return types.Array(scalar, int(form[0]), "C", readonly="readonly" in form) if form else scalar
    maker, *members = _record()["tuples"][text]
    fields = [*map(_type_of, members)]
    return HeldType(*fields) if maker == "held" else types.BaseTuple.from_types(fields, resolve_name(maker))


def _text_of(kind: Any, tuples: dict[str, list[str]]) -> str:
    """Adds to `tuples` those that it names."""
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim}" + " readonly" * (not kind.mutable)
    if isinstance(kind, HeldType):
        entry = ["held", _text_of(kind.contents, tuples)]
        name = " ".join(entry)
    elif isinstance(kind, types.BaseTuple):
        maker = getattr(kind, "instance_class", tuple)
        name, entry = maker.__name__, [f"{maker.__module__}:{maker.__name__}", *(_text_of(x, tuples) for x in kind)]
    else:
        return str(kind)
    while tuples.setdefault(name, entry) != entry:
        name += "'"
    return name


def record_loaded() -> str:
    """The record of this process's kernels. Those with the longest chain of callers come first, then the largest."""
    calls = {
        (name, arguments): {callee[:2] for callee in compiled.library.callees}
        for name, kernel in KERNELS.items()
        for arguments, compiled in kernel.overloads.items()
    }

    def chain(callee: tuple) -> int:
        return max((1 + chain(caller) for caller in calls if callee in calls[caller]), default=0)

    def size(each: tuple) -> int:
        return len(KERNELS[each[0]].py_func.__code__.co_code)

    order, tuples = sorted(calls, key=lambda each: (-chain(each), -size(each), str(each))), dict[str, list[str]]()
    kernels = [
        json.dumps([":".join(name), [_text_of(x, tuples) for x in given], sorted(map(order.index, calls[name, given]))])
        for name, given in order
    ]
    named = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in tuples.items()]
    return f'{{"tuples": {{\n{",\n".join(named)}\n}}, "kernels": [\n{",\n".join(kernels)}\n]}}\n'
