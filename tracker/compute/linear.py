"""Linear algebra so small that a call to BLAS or LAPACK would cost more than the sums."""

import math

import numpy as np

from tracker.compute.jit import helper, leaf
from tracker.compute.simd import LANES, aligned, clip, load, store, store_totals, total, whole_vectors, zeros
from tracker.geometry import Array


@helper
def padded_rows(count: int, length: int) -> Array:
    """Float32 zeros, in the form that `dot` and `mix` take: each row is lengthened to whole vectors."""
    values = aligned(count * whole_vectors(length))
    for at in range(0, values.size, LANES):
        store(values, at, zeros())
    return values.reshape(count, whole_vectors(length))


def with_room(rows: Array) -> Array:
    """Float32 rows in whole vectors, and long enough for a vector to be loaded from any of the given values."""
    return np.pad(rows.astype(np.float32), [(0, 0), (0, LANES + -rows.shape[1] % LANES)])


@leaf
def project_rows(
    rows: Array, x: complex, y: complex, z: complex, gains: Array, count: int, out: Array, first: int
) -> None:
    """Project rows `with_room` of (3, `count`) points along three axes, times the one padded row of `gains`.

    They go to the rows of `out` from `first` on: all real parts, and from the middle all imaginary ones.
    """
    half = gains.shape[1]
    for row in range(len(rows)):
        for i in range(0, half, LANES):
            at, to, gain = row * rows.shape[1] + i, 2 * half * (first + row) + i, load(gains, i)
            across, down, deep = load(rows, at), load(rows, at + count), load(rows, at + 2 * count)
            store(out, to, gain * (x.real * across + y.real * down + z.real * deep))
            store(out, to + half, gain * (x.imag * across + y.imag * down + z.imag * deep))


@leaf
def dot(first: Array, row: int, second: Array, other: int) -> float:
    """Of a row of one array with a row of another."""
    sums, length = zeros(), first.shape[1]
    for at in range(0, length, LANES):
        sums += load(first, row * length + at) * load(second, other * length + at)
    return total(sums)


@leaf
def mix(amounts: Array, rows: Array, out: Array) -> None:
    """Fill `out` with `amounts` @ `rows`."""
    length = rows.shape[1]
    for at in range(0, length, 2 * LANES):  # two sums at a time do not wait for one another
        first, second, beside = zeros(), zeros(), min(at + LANES, length - LANES)
        for row in range(len(amounts)):
            first += amounts[row] * load(rows, row * length + at)
            second += amounts[row] * load(rows, row * length + beside)
        store(out, at, first)
        store(out, beside, second)


@helper
def gram(rows: Array) -> Array:
    """The upper triangle of `rows` @ `rows`.T, as padded rows. Four rows at a time stay in the nearest cache."""
    count, length = rows.shape
    out = padded_rows(count, count + 3)
    for other in range(0, count, 4):
        second, third, fourth = min(other + 1, count - 1), min(other + 2, count - 1), min(other + 3, count - 1)
        for row in range(fourth + 1):
            a = b = c = d = zeros()
            for at in range(0, length, LANES):
                own = load(rows, row * length + at)
                a, b = a + own * load(rows, other * length + at), b + own * load(rows, second * length + at)
                c, d = c + own * load(rows, third * length + at), d + own * load(rows, fourth * length + at)
            store_totals(out, row * out.shape[1] + other, a, b, c, d)
    return out


@leaf
def subtract_row(rows: Array, row: int, amount: float, other: int, first: int) -> None:
    """Take `amount` of another padded row from this one, from the vector that holds the column `first` on."""
    length = rows.shape[1]
    for at in range(first // LANES * LANES, length, LANES):
        store(rows, row * length + at, load(rows, row * length + at) - amount * load(rows, other * length + at))


@leaf
def subtract_rows(rows: Array, row: int, amounts: Array, first: int, last: int) -> None:
    """Take `amounts` of the padded rows from `first` to before `last` from this one, from its diagonal on."""
    length = rows.shape[1]
    for at in range(row // LANES * LANES, length, LANES):
        left = load(rows, row * length + at)
        for other in range(first, last):
            left -= amounts[np.uint64(other)] * load(rows, other * length + at)
        store(rows, row * length + at, left)


@leaf
def add_and_rectify(values: Array, bias: Array) -> None:
    """max(values + bias, 0) in place, for arrays of one size in whole vectors."""
    for at in range(0, values.size, LANES):
        store(values, at, clip(load(values, at) + load(bias, at), 0, math.inf))


@leaf
def solve(matrix: Array, vector: Array) -> None:
    """Solve in place, given what `factorise` leaves."""
    for i in range(len(vector)):
        rest = vector[i]
        for j in range(i):
            rest -= matrix[i, j] * vector[j]
        vector[i] = rest * matrix[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = found = vector[i] * matrix[i, i]
        for j in range(i):
            vector[j] -= matrix[i, j] * found


@leaf
def factorise(matrix: Array) -> None:
    """Cholesky in place, on the lower triangle. The diagonal is left inverted, as dividing is slow."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = 1 / math.sqrt(max(rest, 1e-12)) if i == j else rest * matrix[j, j]
