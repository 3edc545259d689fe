"""A vector of LANES float32 values for kernels, with + - * and `abs`.

numba's own vectoriser keeps sums in memory and handles short rows badly. These vectors are LLVM's portable ones,
so the same code compiles for AVX-512, AVX2 and NEON. Arrays are contiguous, and an index is a flat one.
As elsewhere, bounds are checked only under NUMBA_BOUNDSCHECK.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tracker.compute.jit import helper
from tracker.geometry import Array

LANES = 16
FLOATS, WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)
FUSED = ("contract",)


class Vector(types.Type):
    pass


VECTOR = Vector("facetrack.vector")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(order))


def _joined(builder: Any, addresses: list[Any], kind: Any) -> Any:
    """Emit a vector from its parts in memory."""
    parts = [builder.load(each, align=1, typ=kind) for each in addresses]
    while len(parts) > 1:
        parts = [shuffle(builder, *pair, list(range(2 * pair[0].type.count))) for pair in zip(parts[::2], parts[1::2])]
    return parts[0]


def spread(builder: Any, kind: Any, value: Any) -> Any:
    """Emit a vector with `value` in every lane."""
    first = builder.insert_element(kind(ir.Undefined), value, ir.IntType(32)(0))
    return shuffle(builder, first, first, [0] * kind.count)


def pair_products(builder: Any, first: Any, second: Any) -> Any:
    """Emit the sums of neighbouring products of int16. It is one instruction, with twice the work of a float32 one."""
    wide = ir.VectorType(ir.IntType(32), first.type.count)
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    return builder.add(*(shuffle(builder, products, products, list(range(i, wide.count, 2))) for i in (0, 1)))


def data_of(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """Emit the address of an array argument's first element."""
    return context.make_array(signature.args[position])(context, builder, arguments[position]).data


def holds(array: Any, dtype: Any = types.float32) -> bool:
    """Any other array is refused when its kernel is compiled, rather than misread."""
    return array.dtype == dtype and array.layout == "C"


def addresses(context: Any, builder: Any, signature: Any, arguments: Any, position: int = 0) -> Any:
    """A function that emits the address of a vector, or of one value, in an array argument."""
    array = context.make_array(signature.args[position])(context, builder, arguments[position])

    def at(index: Any, kind: Any = FLOATS) -> Any:
        for end in (0, getattr(kind, "count", 1) - 1) if context.enable_boundscheck else ():
            cgutils.do_boundscheck(context, builder, builder.add(index, index.type(end)), array.nitems)
        return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

    return at


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """A number among the arguments stands for itself in every lane."""
    return [
        value if kind == VECTOR else spread(builder, FLOATS, context.cast(builder, value, kind, types.float32))
        for value, kind in zip(arguments, signature.args)
    ]


def _clipped(builder: Any, value: Any, least: Any, most: Any) -> Any:
    value = builder.select(builder.fcmp_ordered(">", value, least), value, least)
    return builder.select(builder.fcmp_ordered("<", value, most), value, most)


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def _arithmetic(function: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, arguments), flags=FUSED)

    type_callable(function)(lambda _: lambda first, second: VECTOR if VECTOR in (first, second) else None)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(generate)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.iadd, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.isub, "fsub")
_arithmetic(operator.mul, "fmul")
type_callable(abs)(lambda _: lambda value: VECTOR if value == VECTOR else None)
lower_builtin(abs, Vector)(lambda _, builder, __, values: call(builder, f"llvm.fabs.v{LANES}f32", FLOATS, *values))


@helper
def whole_vectors(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@helper
def aligned(size: int) -> Array:
    """Unset float32 values that start a cache line: a vector that straddles two is slow."""
    spare = np.empty(size + LANES, np.float32)
    skipped = -np.int64(spare.ctypes.data) // 4 % LANES
    return spare[skipped : skipped + size]


@intrinsic
def zeros(_: Any) -> Any:
    return VECTOR(), lambda *_: FLOATS(None)


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return VECTOR(), lambda *_: FLOATS([float(lane) for lane in range(LANES)])


@intrinsic
def clip(_: Any, values: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _clipped(builder, *_vectors(context, builder, signature, arguments))

    return VECTOR(values, low, high), generate


@intrinsic
def rounded(_: Any, values: Any) -> Any:
    return VECTOR(VECTOR), lambda _, builder, __, given: call(builder, f"llvm.rint.v{LANES}f32", FLOATS, *given)


@intrinsic
def total(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return call(builder, name, FLOATS.element, FLOATS.element(-0.0), *arguments, fastmath=("reassoc",))

    return types.float32(VECTOR), generate


@intrinsic
def store_totals(_: Any, array: Any, index: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """The `total` of each of four vectors, for less than twice the cost of one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def folded(one: Any, other: Any, run: int, count: int) -> Any:
            """The first `count` sums of neighbouring runs."""
            firsts = [lane // run * 2 * run + lane % run for lane in range(count)]
            return builder.fadd(*(shuffle(builder, one, other, [lane + i for lane in firsts]) for i in (0, run)))

        sums = folded(
            folded(arguments[2], arguments[3], 8, LANES), folded(arguments[4], arguments[5], 8, LANES), 4, LANES
        )
        for run in (2, 1):
            sums = folded(sums, sums, run, 4 * run)
        builder.store(sums, addresses(context, builder, signature, arguments)(arguments[1], sums.type), align=4)

    return (types.void(array, types.intp, VECTOR, VECTOR, VECTOR, VECTOR), generate) if holds(array) else None


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(addresses(context, builder, signature, arguments)(arguments[1]), align=4, typ=FLOATS)

    return (VECTOR(array, types.intp), generate) if holds(array) else None


@intrinsic(prefer_literal=True)
def load_rows(_: Any, array: Any, index: Any, pitch: Any, side: Any) -> Any:
    """As many rows of `side` values, `pitch` apart, as fit, and then zeros. `side` is a constant over LANES / 3."""
    if not isinstance(side, types.IntegerLiteral) or not holds(array):
        return None
    count = side.literal_value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        at, kind = addresses(context, builder, signature, arguments), ir.VectorType(FLOATS.element, count)
        first, second = (
            builder.load(at(start, kind), align=4, typ=kind) if rows * count <= LANES else kind(None)
            for rows, start in ((1, arguments[1]), (2, builder.add(*arguments[1:3])))
        )
        return shuffle(builder, first, second, list(range(LANES)))

    return VECTOR(array, types.intp, types.intp, side), generate


@intrinsic
def interpolate(_: Any, square: Any, side: Any, x: Any, y: Any) -> Any:
    """Bilinear samples of `side` rows of `side` values. That is at least 2, and edges repeat."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        at, pitch = addresses(context, builder, signature, arguments), builder.trunc(arguments[1], WORDS.element)
        pair, sides = ir.VectorType(FLOATS.element, 2), spread(builder, WORDS, pitch)
        last = builder.sitofp(builder.sub(sides, WORDS([2] * LANES)), FLOATS)

        def split(place: Any) -> tuple[Any, Any]:
            cell = builder.fptosi(_clipped(builder, place, FLOATS(None), last), WORDS)
            rest = builder.fsub(place, builder.sitofp(cell, FLOATS))
            return cell, _clipped(builder, rest, FLOATS(None), FLOATS([1.0] * LANES))

        def between(first: Any, second: Any, fraction: Any) -> Any:
            change = builder.fmul(builder.fsub(second, first), fraction, flags=FUSED)
            return builder.fadd(first, change, flags=FUSED)

        (columns, across), (rows, down) = map(split, arguments[2:])
        cells = builder.add(builder.mul(rows, sides), columns)
        starts = [builder.zext(builder.extract_element(cells, pitch.type(i)), arguments[1].type) for i in range(LANES)]

        def along(firsts: list[Any]) -> Any:
            """Two neighbours at a time are read sooner than a gather reads them."""
            both = _joined(builder, [at(first, pair) for first in firsts], pair)
            left, right = (shuffle(builder, both, both, list(range(i, 2 * LANES, 2))) for i in (0, 1))
            return between(left, right, across)

        return between(along(starts), along([builder.add(start, arguments[1]) for start in starts]), down)

    return (VECTOR(square, types.intp, VECTOR, VECTOR), generate) if holds(square) else None


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], addresses(context, builder, signature, arguments)(arguments[1]), align=4)

    return (types.void(array, types.intp, VECTOR), generate) if holds(array) else None
