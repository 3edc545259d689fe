"""The inner loop of a convolution: a tile of pixels and channels whose sums stay in vector registers."""

from collections.abc import Iterator
from itertools import batched
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from tracker.compute.integers import add_byte_products, narrow_byte_products
from tracker.compute.simd import (
    FLOATS,
    FUSED,
    HALVES,
    LANES,
    WORDS,
    data_of,
    pair_products,
    spread,
)

INDEX = ir.IntType(64)
PIXELS = 6  # output pixels in a tile
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
WIDEST = 4 if "+avx512f" in _FEATURES else 1  # only AVX-512 has the registers for a tile of several vectors
_VNNI = "+avx512vnni" in _FEATURES and WIDEST > 1
_AVX2 = "+avx2" in _FEATURES and WIDEST == 1
# AVX2 adds the byte products of two of a table's rows in 16 bits, which costs the weights nearly a bit.
SUMMED_ROWS, SUMMED_SIZE = 2, 3  # the layers of that size have most of the work


class Step(NamedTuple):
    """One layer on one input, as a tile takes it."""

    size: int
    stride: int
    width: int  # of the padded input
    channels: int  # int16 values in one of its pixels
    rows: int  # of the output
    columns: int
    outputs: int
    in_bytes: bool  # each int16 stands for two bytes, which are unsigned in the input
    origin: int  # of the layer in the table
    unit: float  # a result is sum * scale * unit + bias
    floor: float  # and at least this


def takes_bytes(size: int) -> bool:
    """Whether this processor multiplies a coarse layer of this size in bytes."""
    return _VNNI or (_AVX2 and size == SUMMED_SIZE)


def _added(builder: Any, sums: Any, values: Any, factors: Any, of_bytes: bool) -> Any:
    if not of_bytes:
        return builder.add(sums, pair_products(builder, *values, *factors))
    if _VNNI:
        return add_byte_products(builder, sums, *values, *factors)
    return builder.add(sums, narrow_byte_products(builder, values, factors))


class _Sums:
    """Emits the sums of some pixels in `vectors` * LANES outputs from `channel` on. Nothing here checks bounds.

    `table` has a column for each output and 32-bit cells: rows of int16 weights in pairs, then a row of float32 scales
    and one of biases. A last odd value in a kernel row is paired with a zero weight.
    """

    def __init__(self, builder: Any, table: Any, step: Any, channel: Any, pixels: int, vectors: int) -> None:
        self.builder, self.step, self.channel, self.vectors = builder, step, channel, vectors
        self.table = builder.gep(table, [step.origin])
        values = builder.mul(step.size, step.channels)  # in a kernel row
        self.pairs = builder.lshr(builder.add(values, INDEX(1)), INDEX(1))
        self.totals = [[cgutils.alloca_once_value(builder, WORDS(None)) for _ in range(vectors)] for _ in range(pixels)]

    def cells(self, array: Any, row: Any, kind: Any) -> list[Any]:
        builder = self.builder
        first = builder.gep(array, [builder.add(builder.mul(row, self.step.outputs), self.channel)])
        return [builder.bitcast(builder.gep(first, [INDEX(v * LANES)]), kind.as_pointer()) for v in range(self.vectors)]

    def _row(self, row: Any, below: int, kind: Any) -> list[Any]:
        cells = self.cells(self.table, self.builder.add(row, INDEX(below)), kind)
        return [self.builder.load(at, align=4, typ=kind) for at in cells]

    def each_width(self) -> Iterator[bool]:
        """The loop's body is emitted for bytes, and then for 16 bits."""
        with self.builder.if_else(self.step.in_bytes) as branches:
            for branch, of_bytes in zip(branches, (takes_bytes(SUMMED_SIZE), False)):
                with branch:
                    yield of_bytes

    def add(self, row: Any, count: int, inputs: dict[int, Any], of_bytes: bool) -> None:
        """The products of `count` rows of the table with as many pairs at the address of each of these pixels."""
        builder, columns = self.builder, list(zip(*(self._row(row, i, HALVES) for i in range(count))))
        for pixel, start in inputs.items():
            words = builder.bitcast(start, WORDS.element.as_pointer())
            pairs = [builder.load(builder.gep(words, [INDEX(i)]), align=2, typ=WORDS.element) for i in range(count)]
            values = [builder.bitcast(spread(builder, WORDS, pair), HALVES) for pair in pairs]
            for factors, total in zip(columns, self.totals[pixel]):
                builder.store(_added(builder, builder.load(total), values, factors, of_bytes), total)

    def finish(self, out: Any, first: Any) -> None:
        """Store the results, from the pixel `first` on."""
        builder, step = self.builder, self.step
        unit, floor = (spread(builder, FLOATS, value) for value in (step.unit, step.floor))
        scales, biases = (self._row(builder.mul(step.size, self.pairs), below, FLOATS) for below in (0, 1))
        scales = [builder.fmul(scale, unit, flags=FUSED) for scale in scales]  # not reordered, so all tiles round alike
        for pixel, totals in enumerate(self.totals):
            cells = self.cells(out, builder.add(first, INDEX(pixel)), FLOATS)
            for at, total, scale, bias in zip(cells, totals, scales, biases):
                value = builder.fmul(builder.sitofp(builder.load(total), FLOATS), scale, flags=FUSED)
                value = builder.fadd(value, bias, flags=FUSED)
                builder.store(builder.select(builder.fcmp_ordered(">", value, floor), value, floor), at, align=4)


def _routine(generate: Any) -> Any:
    @intrinsic
    def tile(_: Any, source: Any, places: Any, table: Any, out: Any, where: Any, step: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            arrays = (data_of(context, builder, signature, arguments, i) for i in range(4))
            place, fields = (cgutils.unpack_tuple(builder, each) for each in arguments[4:])
            generate(builder, *arrays, place, Step(*fields))

        return types.void(source, places, table, out, where, step), lower

    return tile


def _tile(vectors: int) -> Any:
    """For PIXELS pixels. `starts` gives each pixel's offset in `source`, and `where` is (first pixel, channel)."""

    def generate(builder: Any, source: Any, starts: Any, table: Any, out: Any, where: Any, step: Any) -> None:
        pitch = builder.mul(step.width, step.channels)
        sums, starts = _Sums(builder, table, step, where[1], PIXELS, vectors), builder.gep(starts, where[:1])
        inputs = [builder.gep(source, [builder.load(builder.gep(starts, [INDEX(p)]))]) for p in range(PIXELS)]
        for of_bytes in sums.each_width():
            count = SUMMED_ROWS if of_bytes and not _VNNI else 1
            # More weights leave registers for fewer sums.
            for pixels in batched(range(PIXELS), PIXELS // count, strict=True):
                with (
                    cgutils.for_range(builder, step.size) as row,
                    cgutils.for_range_slice(builder, INDEX(0), sums.pairs, INDEX(count)) as (pair, _),
                ):
                    offset = builder.add(builder.mul(row.index, pitch), builder.mul(pair, INDEX(2)))
                    some = {p: builder.gep(inputs[p], [offset]) for p in pixels}
                    sums.add(builder.add(builder.mul(row.index, sums.pairs), pair), count, some, of_bytes)
        sums.finish(out, where[0])

    return _routine(generate)


def _sparse_tile(vectors: int) -> Any:
    """For one kernel row of one pixel, and only the pairs of `source` that are `listed` by their numbers.

    `where` is (pixel, channel, kernel row, the number of its first pair, the first entry, the end of the entries).
    The sums wait in `out` for the next kernel row.
    """

    def generate(builder: Any, source: Any, listed: Any, table: Any, out: Any, where: Any, step: Any) -> None:
        pixel, channel, row, first_pair, first, end = where
        sums = _Sums(builder, table, step, channel, 1, vectors)
        waiting = list(zip(sums.cells(out, pixel, WORDS), sums.totals[0]))
        with builder.if_then(builder.icmp_signed(">", row, INDEX(0))):
            for at, total in waiting:
                builder.store(builder.load(at, align=4, typ=WORDS), total)
        shift = builder.sub(builder.mul(row, sums.pairs), first_pair)
        for of_bytes in sums.each_width():
            with cgutils.for_range(builder, end, first) as entry:
                pair = builder.zext(builder.load(builder.gep(listed, [entry.index])), INDEX)
                sums.add(builder.add(pair, shift), 1, {0: builder.gep(source, [builder.mul(pair, INDEX(2))])}, of_bytes)
        with builder.if_else(builder.icmp_signed("==", builder.add(row, INDEX(1)), step.size)) as (last, earlier):
            with last:
                sums.finish(out, pixel)
            with earlier:
                for at, total in waiting:
                    builder.store(builder.load(total), at, align=4)

    return _routine(generate)


tile_1, tile_2, tile_3, tile_4 = map(_tile, (1, 2, 3, 4))
sparse_1, sparse_2, sparse_3, sparse_4 = map(_sparse_tile, (1, 2, 3, 4))
