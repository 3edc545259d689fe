"""What numba has no words for: short loops held in vector registers, and prefetching.

numba's own vectoriser keeps the sums in memory, which is several times slower. The vectors here are
LLVM's portable ones, so the same code compiles for AVX-512, AVX2 and NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

LANES = 16  # output channels in a vector
PIXELS = 6  # output pixels in a tile
# Only AVX-512 has the registers for a tile that is more than one vector wide.
WIDEST = 4 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 1


def _spread(builder: Any, vector: Any, value: Any) -> Any:
    lane = ir.IntType(32)
    first = builder.insert_element(vector(ir.Undefined), value, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, vector.count)([0] * vector.count))


def _data(context: Any, builder: Any, signature: Any, arguments: Any, index: int) -> Any:
    return context.make_array(signature.args[index])(context, builder, arguments[index]).data


def _tile(vectors: int) -> Any:
    """Make the routine for PIXELS pixels by `vectors` * LANES channels. It checks no bounds.

    `source` is int16, and `starts` gives each output pixel's offset in it. `table` has a column for each channel
    and 32-bit cells: rows of int16 weights in pairs, then a row of float32 scales and one of biases. `where` is
    (first pixel, first channel, start in `table`). `sizes` is (kernel rows, pairs in a kernel row, values in an
    input row, channels). A result is sum * scale * `unit` + bias, and at least `floor`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, starts, table, out = (_data(context, builder, signature, arguments, i) for i in range(4))
        pixel, channel, origin = cgutils.unpack_tuple(builder, arguments[4])
        rows, pairs, pitch, channels = cgutils.unpack_tuple(builder, arguments[5])
        index, word, table = pixel.type, ir.IntType(32), builder.gep(table, [origin])
        floats, words = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(word, LANES)
        halves, wide = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(word, 2 * LANES)

        def cells(array: Any, row: Any, kind: Any) -> list[Any]:
            first = builder.gep(array, [builder.add(builder.mul(row, channels), channel)])
            return [builder.bitcast(builder.gep(first, [index(v * LANES)]), kind.as_pointer()) for v in range(vectors)]

        def load_row(row: Any, kind: Any) -> list[Any]:
            return [builder.load(at, align=4, typ=kind) for at in cells(table, row, kind)]

        def pair_products(a: Any, b: Any) -> Any:
            """LLVM knows this pattern as one instruction, which does twice the work of a float32 one."""
            products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
            even, odd = (
                builder.shuffle_vector(products, products, words(list(range(i, 2 * LANES, 2)))) for i in (0, 1)
            )
            return builder.add(even, odd)

        pixels = [builder.add(pixel, index(p)) for p in range(PIXELS)]
        inputs = [builder.gep(source, [builder.load(builder.gep(starts, [p]))]) for p in pixels]
        sums = [[cgutils.alloca_once_value(builder, words(None)) for _ in range(vectors)] for _ in pixels]
        with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, pairs) as pair:
            factors = load_row(builder.add(builder.mul(row.index, pairs), pair.index), halves)
            offset = builder.add(builder.mul(row.index, pitch), builder.mul(pair.index, index(2)))
            for start, totals in zip(inputs, sums):
                both = builder.load(builder.bitcast(builder.gep(start, [offset]), word.as_pointer()), align=2, typ=word)
                values = builder.bitcast(_spread(builder, words, both), halves)
                for factor, total in zip(factors, totals):
                    builder.store(builder.add(builder.load(total), pair_products(values, factor)), total)

        unit, floor = (_spread(builder, floats, value) for value in arguments[6:])
        scales = [builder.fmul(scale, unit) for scale in load_row(builder.mul(rows, pairs), floats)]
        biases = load_row(builder.add(builder.mul(rows, pairs), index(1)), floats)
        for p, totals in zip(pixels, sums):
            for at, total, scale, bias in zip(cells(out, p, floats), totals, scales, biases):
                value = builder.fadd(builder.fmul(builder.sitofp(builder.load(total), floats), scale), bias)
                builder.store(builder.select(builder.fcmp_ordered(">", value, floor), value, floor), at, align=4)

    @intrinsic
    def tile(
        _: Any, source: Any, starts: Any, table: Any, out: Any, where: Any, sizes: Any, unit: Any, floor: Any
    ) -> Any:
        return types.void(source, starts, table, out, where, sizes, types.float32, types.float32), generate

    return tile


tile_1, tile_2, tile_3, tile_4 = (_tile(vectors) for vectors in (1, 2, 3, 4))


@intrinsic(prefer_literal=True)
def bilinear(_: Any, count: Any, source: Any, out: Any, where: Any, right: Any, down: Any) -> Any:
    """Interpolate `count` consecutive float32 values at once; `count` is a constant. It checks no bounds.

    `where` is (flat index in `source`, distance to the next column, distance to the next row, flat index in `out`).
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, results = (_data(context, builder, signature, arguments, i) for i in (1, 2))
        first, column, row, target = cgutils.unpack_tuple(builder, arguments[3])
        vector = ir.VectorType(ir.FloatType(), count.literal_value)

        def at(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        def between(a: Any, b: Any, share: Any) -> Any:
            return builder.fadd(a, builder.fmul(_spread(builder, vector, share), builder.fsub(b, a)))

        def along(start: Any) -> Any:
            ends = (
                builder.load(at(values, index), align=4, typ=vector) for index in (start, builder.add(start, column))
            )
            return between(next(ends), next(ends), arguments[4])

        builder.store(between(along(first), along(builder.add(first, row)), arguments[5]), at(results, target), align=4)

    return types.void(count, source, out, types.UniTuple(types.intp, 4), types.float32, types.float32), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element of a contiguous array, by its flat index, to be brought into the cache. It cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = _data(context, builder, signature, arguments, 0)
        address, number = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        reading, keep, of_data = number(0), number(3), number(1)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, reading, keep, of_data]
        )

    return types.void(array, types.intp), generate
