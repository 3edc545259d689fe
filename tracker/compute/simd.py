"""The inner loop of a convolution, with its sums held in vector registers.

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


def _tile(vectors: int) -> Any:
    """Make the routine for PIXELS pixels by `vectors` * LANES channels. It checks no bounds.

    `where` is (first pixel, first channel, start of the weights). `sizes` is (kernel rows, values in a
    kernel row, values in an input row, output channels). The weights are (rows * run + 1, channels), with
    the bias last. `starts` gives each output pixel's offset in `source`. Results are at least `floor`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, starts, weights, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in range(4)
        )
        pixel, channel, origin = cgutils.unpack_tuple(builder, arguments[4])
        rows, run, pitch, channels = cgutils.unpack_tuple(builder, arguments[5])
        vector, index, lane = ir.VectorType(ir.FloatType(), LANES), pixel.type, ir.IntType(32)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), value, lane(0))
            return builder.shuffle_vector(first, first, ir.VectorType(lane, LANES)([0] * LANES))

        def row_of(table: Any, row: Any) -> list[Any]:
            first = builder.gep(table, [builder.add(builder.mul(row, channels), channel)])
            return [builder.bitcast(builder.gep(first, [index(v * LANES)]), vector.as_pointer()) for v in range(vectors)]

        def load_weights(row: Any) -> list[Any]:
            return [builder.load(at, align=4, typ=vector) for at in row_of(builder.gep(weights, [origin]), row)]

        pixels = [builder.add(pixel, index(p)) for p in range(PIXELS)]
        inputs = [builder.gep(source, [builder.load(builder.gep(starts, [p]))]) for p in pixels]
        bias = load_weights(builder.mul(rows, run))
        sums = [[cgutils.alloca_once_value(builder, value) for value in bias] for _ in pixels]
        with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, run) as tap:
            factors = load_weights(builder.add(builder.mul(row.index, run), tap.index))
            offset = builder.add(builder.mul(row.index, pitch), tap.index)
            for start, totals in zip(inputs, sums):
                value = spread(builder.load(builder.gep(start, [offset])))
                for factor, total in zip(factors, totals):
                    builder.store(builder.call(multiply_add, [value, factor, builder.load(total)]), total)
        floor = spread(arguments[6])
        for p, totals in zip(pixels, sums):
            for at, total in zip(row_of(out, p), totals):
                value = builder.load(total)
                builder.store(builder.select(builder.fcmp_ordered(">", value, floor), value, floor), at, align=4)

    @intrinsic
    def tile(_: Any, source: Any, starts: Any, weights: Any, out: Any, where: Any, sizes: Any, floor: Any) -> Any:
        return types.void(source, starts, weights, out, where, sizes, types.float32), generate

    return tile


tile_1, tile_2, tile_3, tile_4 = (_tile(vectors) for vectors in (1, 2, 3, 4))
