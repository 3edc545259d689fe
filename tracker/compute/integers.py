"""Vectors of short integers: rounding to them, listing those that are not zero, and byte products."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tracker.compute.simd import FLOATS, HALVES, LANES, VECTOR, WORDS, addresses, call, holds, shuffle, spread

BYTES = ir.VectorType(ir.IntType(8), 2 * LANES)
LISTED = 8  # pairs that are looked through at once
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1, bitorder="little")
SET_BITS = (1 - _BITS).argsort(stable=True).astype(np.uint8).tobytes()  # for each byte, the places of its ones first


def add_byte_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Emit `sums` plus the products of each lane's four bytes. It is one instruction of AVX-512 VNNI."""
    words = (builder.bitcast(each, WORDS) for each in (unsigned, signed))  # only LLVM 22 on would take bytes
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", WORDS, sums, *words)


def narrow_byte_products(builder: Any, unsigned: list[Any], signed: list[Any]) -> Any:
    """Emit with AVX2 each lane's sum of byte products over several pairs of vectors.

    The first two bytes of the lanes are summed in 16 bits, and so are the last two. Those sums must fit.
    """
    shorts, words, halves = ir.VectorType(HALVES.element, LANES), ir.VectorType(WORDS.element, LANES // 2), []
    for lanes in (list(range(LANES)), list(range(LANES, 2 * LANES))):
        total = shorts(None)
        for both in zip(unsigned, signed):
            parts = (builder.bitcast(shuffle(builder, each, each, lanes), BYTES) for each in both)
            total = builder.add(total, call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *parts))
        halves.append(call(builder, "llvm.x86.avx2.pmadd.wd", words, total, shorts([1] * LANES)))
    return shuffle(builder, halves[0], halves[1], list(range(LANES)))


@intrinsic
def store_rounded(_: Any, array: Any, index: Any, values: Any) -> Any:
    """Into an array of 8 or 16 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind, limits = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES), np.iinfo(array.dtype.name)
        words = builder.fptosi(call(builder, f"llvm.rint.v{LANES}f32", FLOATS, arguments[2]), WORDS)
        for name, limit in (("smax", limits.min), ("smin", limits.max)):  # processors narrow sooner with a clamp
            words = call(builder, f"llvm.{name}.v{LANES}i32", WORDS, words, WORDS([limit] * LANES))
        at = addresses(context, builder, signature, arguments)(arguments[1], kind)
        builder.store(builder.trunc(words, kind), at, align=1)

    is_short = any(holds(array, kind) for kind in (types.int16, types.uint16, types.uint8))
    return (types.void(array, types.intp, VECTOR), generate) if is_short else None


@intrinsic
def list_nonzero(_: Any, values: Any, first: Any, listed: Any, length: Any) -> Any:
    """Add to a list the numbers of those of LISTED pairs of int16 that are not zero, and return its new length.

    It writes as if all were added.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, first, _, length = arguments
        words, lanes = ir.VectorType(WORDS.element, LISTED), ir.VectorType(ir.IntType(8), LISTED)
        given, wanted = (addresses(context, builder, signature, arguments, i) for i in (0, 2))
        at = given(builder.add(first, first), ir.VectorType(HALVES.element, 2 * LISTED))
        pairs = builder.load(builder.bitcast(at, words.as_pointer()), align=2, typ=words)
        kept = builder.icmp_signed("!=", pairs, words(None))
        mask = builder.zext(builder.bitcast(kept, ir.IntType(LISTED)), first.type)
        table = context.insert_const_bytes(builder.module, SET_BITS, "set_bits")
        row = builder.gep(table, [builder.mul(mask, mask.type(LISTED))])
        places = builder.zext(builder.load(builder.bitcast(row, lanes.as_pointer()), align=1, typ=lanes), words)
        numbers = builder.add(places, spread(builder, words, builder.trunc(first, words.element)))
        builder.store(numbers, wanted(length, words), align=4)
        return builder.add(length, builder.ctpop(mask))

    signature = types.intp(values, types.intp, listed, types.intp)
    return (signature, generate) if holds(values, types.int16) and holds(listed, types.int32) else None
