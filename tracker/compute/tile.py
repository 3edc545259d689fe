"""The inner loop of a convolution: a tile of pixels and channels whose sums stay in vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from tracker.compute.simd import (
    FLOATS,
    HALVES,
    LANES,
    WORDS,
    add_byte_products,
    data_of,
    narrow_byte_products,
    pair_products,
    spread,
)

PIXELS = 6  # output pixels in a tile
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
WIDEST = 4 if "+avx512f" in _FEATURES else 1  # only AVX-512 has the registers for a tile of several vectors
DENSE_VECTORS = 4  # any processor has them for one pixel
_VNNI = "+avx512vnni" in _FEATURES and WIDEST > 1
_AVX2 = "+avx2" in _FEATURES and WIDEST == 1
# AVX2 adds the byte products of two of a table's rows in 16 bits, which costs the weights nearly a bit.
SUMMED_ROWS, SUMMED_SIZE = 2, 3  # the layers of that size have most of the work


def takes_bytes(size: int) -> bool:
    """Whether this processor multiplies a coarse layer of this size in bytes."""
    return _VNNI or (_AVX2 and size == SUMMED_SIZE)


def _added(builder: Any, sums: Any, values: Any, factors: Any, of_bytes: bool) -> Any:
    if not of_bytes:
        return builder.add(sums, pair_products(builder, *values, *factors))
    if _VNNI:
        return add_byte_products(builder, sums, *values, *factors)
    return builder.add(sums, narrow_byte_products(builder, values, factors))


def _tile(vectors: int, dense: bool = False) -> Any:
    """Make the routine for PIXELS pixels by `vectors` * LANES channels. It checks no bounds.

    `source` is int16, and `starts` gives each output pixel's offset in it. `table` has a column for each channel
    and 32-bit cells: rows of int16 weights in pairs, then a row of float32 scales and one of biases. `where` is
    (first pixel, first channel, start in `table`). `sizes` is (kernel rows, pairs in a kernel row, values in an
    input row, channels, bytes). A result is sum * scale * `unit` + bias, and at least `floor`. With `bytes`, each
    int16 stands for two bytes, which are unsigned in `source`.

    A `dense` tile has one pixel, and takes only some pairs. `starts` then gives each one's row in `table` and its
    offset in `source`, and `where` begins with their number.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, starts, table, out = (data_of(context, builder, signature, arguments, i) for i in range(4))
        pixel, channel, origin = cgutils.unpack_tuple(builder, arguments[4])
        rows, pairs, pitch, channels, in_bytes = cgutils.unpack_tuple(builder, arguments[5])
        index, word, table = pixel.type, ir.IntType(32), builder.gep(table, [origin])

        def cells(array: Any, row: Any, kind: Any) -> list[Any]:
            first = builder.gep(array, [builder.add(builder.mul(row, channels), channel)])
            return [builder.bitcast(builder.gep(first, [index(v * LANES)]), kind.as_pointer()) for v in range(vectors)]

        def load_row(row: Any, kind: Any) -> list[Any]:
            return [builder.load(at, align=4, typ=kind) for at in cells(table, row, kind)]

        def start_of(place: Any) -> Any:
            return builder.load(builder.gep(starts, [place]))

        pixels = [index(0)] if dense else [builder.add(pixel, index(p)) for p in range(PIXELS)]
        inputs = [source] if dense else [builder.gep(source, [start_of(p)]) for p in pixels]
        sums = [[cgutils.alloca_once_value(builder, WORDS(None)) for _ in range(vectors)] for _ in pixels]

        def values_at(start: Any, offset: Any) -> Any:
            both = builder.load(builder.bitcast(builder.gep(start, [offset]), word.as_pointer()), align=2, typ=word)
            return builder.bitcast(spread(builder, WORDS, both), HALVES)

        def add_pairs(row: Any, offset: Any, count: int, some: slice, of_bytes: bool) -> None:
            columns = list(zip(*(load_row(builder.add(row, index(i)), HALVES) for i in range(count))))
            for start, totals in zip(inputs[some], sums[some]):
                values = [values_at(start, builder.add(offset, index(2 * i))) for i in range(count)]
                for factors, total in zip(columns, totals):
                    builder.store(_added(builder, builder.load(total), values, factors, of_bytes), total)

        def add_all(of_bytes: bool) -> None:
            if dense:
                with cgutils.for_range(builder, pixel) as listed:
                    place = builder.mul(listed.index, index(2))
                    add_pairs(start_of(place), start_of(builder.add(place, index(1))), 1, slice(1), of_bytes)
                return
            count = SUMMED_ROWS if of_bytes and not _VNNI else 1
            for first in range(0, PIXELS, PIXELS // count):  # more weights leave registers for fewer sums
                with (
                    cgutils.for_range(builder, rows) as row,
                    cgutils.for_range_slice(builder, index(0), pairs, index(count)) as (pair, _),
                ):
                    offset = builder.add(builder.mul(row.index, pitch), builder.mul(pair, index(2)))
                    some = slice(first, first + PIXELS // count)
                    add_pairs(builder.add(builder.mul(row.index, pairs), pair), offset, count, some, of_bytes)

        with builder.if_else(builder.icmp_signed("!=", in_bytes, index(0))) as branches:
            for branch, of_bytes in zip(branches, (takes_bytes(SUMMED_SIZE), False)):
                with branch:
                    add_all(of_bytes)

        unit, floor = (spread(builder, FLOATS, value) for value in arguments[6:])
        scales = [builder.fmul(scale, unit) for scale in load_row(builder.mul(rows, pairs), FLOATS)]
        biases = load_row(builder.add(builder.mul(rows, pairs), index(1)), FLOATS)
        for p, totals in zip(pixels, sums):
            for at, total, scale, bias in zip(cells(out, p, FLOATS), totals, scales, biases):
                value = builder.fadd(builder.fmul(builder.sitofp(builder.load(total), FLOATS), scale), bias)
                builder.store(builder.select(builder.fcmp_ordered(">", value, floor), value, floor), at, align=4)

    @intrinsic
    def tile(
        _: Any, source: Any, starts: Any, table: Any, out: Any, where: Any, sizes: Any, unit: Any, floor: Any
    ) -> Any:
        return types.void(source, starts, table, out, where, sizes, types.float32, types.float32), generate

    return tile


tile_1, tile_2, tile_3, tile_4 = (_tile(vectors) for vectors in (1, 2, 3, 4))
dense_tile = _tile(DENSE_VECTORS, dense=True)
