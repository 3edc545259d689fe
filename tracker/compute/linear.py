"""Linear algebra so small that a call to BLAS or LAPACK would cost more than the sums."""

import math

from tracker.compute.jit import helper, leaf
from tracker.compute.simd import LANES, aligned, clip, load, store, total, whole_vectors, zeros
from tracker.geometry import Array


@helper
def padded_rows(count: int, length: int) -> Array:
    """Float32 zeros, in the form that `dot` and `mix` take: each row is lengthened to whole vectors."""
    values = aligned(count * whole_vectors(length))
    for at in range(0, values.size, LANES):
        store(values, at, zeros())
    return values.reshape(count, whole_vectors(length))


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
    for at in range(0, length, LANES):
        sums = zeros()
        for row in range(len(amounts)):
            sums += amounts[row] * load(rows, row * length + at)
        store(out, at, sums)


@leaf
def add_and_rectify(values: Array, bias: Array) -> None:
    """max(values + bias, 0) in place, for arrays of one size in whole vectors."""
    for at in range(0, values.size, LANES):
        store(values, at, clip(load(values, at) + load(bias, at), 0, math.inf))


@leaf
def solve(matrix: Array, vector: Array) -> None:
    """Solve in place, given the lower Cholesky factor."""
    for i in range(len(vector)):
        for j in range(i):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= matrix[i, i]
        for j in range(i):
            vector[j] -= matrix[i, j] * vector[i]


@leaf
def factorise(matrix: Array) -> None:
    """Cholesky in place, on the lower triangle."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = math.sqrt(max(rest, 1e-12)) if i == j else rest / matrix[j, j]
