"""The inner loops of resampling: weighted sums of bytes down a picture, and then along a row.

They take colours as they lie, in 16-bit integers, so a pixel becomes grey only as part of a finished sample.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tracker.compute.simd import FLOATS, HALVES, WORDS, addresses, call, holds, pair_products, shuffle, spread

BLOCK = 64  # bytes of a row that are blended at once
RUN, SAMPLES = 16, 8  # values that a sample takes at once, and samples that are made together
WHOLE_DOWN, WHOLE_ACROSS = 1 << 15, 1 << 14  # the sums of a sample's weights
UNIT = (1 << 8) / (WHOLE_DOWN * WHOLE_ACROSS)  # of the second sum, in grey levels
# Shuffles within halves of 16 bytes are cheap on every processor. These are the bytes that each of two vectors takes.
_SPLIT = [[byte for byte in range(BLOCK) if byte // 8 % 2 == half] for half in range(2)]
# The lanes of two vectors that are added to those so much further on, at each stage of adding up SAMPLES vectors.
_FOLDS = ([0, 8, 1, 9, 4, 12, 5, 13], 2), ([0, 1, 8, 9, 4, 5, 12, 13], 2), ([0, 1, 2, 3, 8, 9, 10, 11], 4)


def _weighted(builder: Any, values: Any, places: list[int], weight: Any) -> Any:
    """Emit some bytes times a weight, over 256. The upper half of a 16-bit product takes one instruction."""
    order, wide = [each for place in places for each in (BLOCK, place)], ir.VectorType(WORDS.element, HALVES.count)
    raised = builder.bitcast(shuffle(builder, values, values.type(None), order), HALVES)
    products = builder.mul(builder.zext(raised, wide), builder.zext(weight, wide))
    return builder.trunc(builder.lshr(products, wide([16] * wide.count)), HALVES)


def _shape(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> list[Any]:
    array = context.make_array(signature.args[position])(context, builder, arguments[position])
    return cgutils.unpack_tuple(builder, array.shape)


def _prefetch(builder: Any, address: Any) -> None:
    """It cannot fault."""
    reading, keep, of_data = map(WORDS.element, (0, 3, 1))
    call(
        builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(address, cgutils.voidptr_t), reading, keep, of_data
    )


@intrinsic
def blend_block(_: Any, pixels: Any, weights: Any, line: Any, where: Any) -> Any:
    """Weigh BLOCK bytes from each of some rows of `pixels`, and store their sums in `line`.

    `weights` is (rows, samples), and `where` is (the sample, the first byte, the bytes to the next row, the bytes to
    what the next sample will read, the place in `line`).
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given, factors, wanted = (addresses(context, builder, signature, arguments, i) for i in range(3))
        sample, first, pitch, ahead, place = cgutils.unpack_tuple(builder, arguments[3])
        count, samples = _shape(context, builder, signature, arguments, 1)
        kind, short = ir.VectorType(ir.IntType(8), BLOCK), HALVES.element
        totals = [cgutils.alloca_once_value(builder, HALVES(None)) for _ in _SPLIT]
        with cgutils.for_range(builder, count) as row:
            at = given(builder.add(first, builder.mul(row.index, pitch)), kind)
            _prefetch(builder, builder.gep(builder.bitcast(at, cgutils.voidptr_t), [ahead]))
            factor = factors(builder.add(builder.mul(row.index, samples), sample), short)
            values = builder.load(at, align=1, typ=kind)
            weight = spread(builder, HALVES, builder.load(factor, typ=short))
            for total, places in zip(totals, _SPLIT):
                builder.store(builder.add(builder.load(total), _weighted(builder, values, places, weight)), total)
        low, high = map(builder.load, totals)
        sums = shuffle(builder, low, high, [(_SPLIT[0] + _SPLIT[1]).index(byte) for byte in range(BLOCK)])
        builder.store(sums, wanted(place, sums.type), align=2)

    fits = holds(pixels, types.uint8) and holds(weights, types.uint16) and holds(line, types.int16)
    return (types.void(pixels, weights, line, types.UniTuple(types.intp, 5)), generate) if fits else None


def _totals(builder: Any, sums: list[Any]) -> Any:
    """Emit the sum of each of SAMPLES vectors of as many lanes, as one vector."""
    for low, step in _FOLDS:
        high, pairs = [lane + step for lane in low], zip(sums[::2], sums[1::2])
        sums = [builder.add(shuffle(builder, a, b, low), shuffle(builder, a, b, high)) for a, b in pairs]
    return sums[0]


@intrinsic
def blend_runs(_: Any, line: Any, starts: Any, weights: Any, out: Any, where: Any) -> Any:
    """Weigh runs of `line` from each of SAMPLES `starts` on, and store their sums in grey levels.

    `weights` is (runs, samples, RUN), and `where` is (the first sample, the place in `out`).
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given, places, factors, wanted = (addresses(context, builder, signature, arguments, i) for i in range(4))
        first, place = cgutils.unpack_tuple(builder, arguments[4])
        runs, samples, _ = _shape(context, builder, signature, arguments, 2)
        index, kind, words = first.type, ir.VectorType(HALVES.element, RUN), ir.VectorType(WORDS.element, SAMPLES)
        offsets = [builder.load(places(builder.add(first, index(i)), index), typ=index) for i in range(SAMPLES)]
        totals = [cgutils.alloca_once_value(builder, words(None)) for _ in offsets]
        with cgutils.for_range(builder, runs) as run:
            along, sample = builder.mul(run.index, index(RUN)), builder.add(builder.mul(run.index, samples), first)
            for i, (offset, total) in enumerate(zip(offsets, totals)):
                cell = builder.mul(builder.add(sample, index(i)), index(RUN))
                both = given(builder.add(offset, along), kind), factors(cell, kind)
                products = pair_products(builder, *(builder.load(at, align=2, typ=kind) for at in both))
                builder.store(builder.add(builder.load(total), products), total)
        floats = ir.VectorType(FLOATS.element, SAMPLES)
        grey = builder.sitofp(_totals(builder, [*map(builder.load, totals)]), floats)
        builder.store(builder.fmul(grey, floats([UNIT] * SAMPLES)), wanted(place, floats), align=4)

    fits = holds(line, types.int16) and holds(starts, types.intp) and holds(weights, types.int16) and holds(out)
    return (types.void(line, starts, weights, out, types.UniTuple(types.intp, 2)), generate) if fits else None
