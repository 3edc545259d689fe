"""Image motion at each landmark between two aligned crops: Lucas-Kanade, solved jointly under the shape prior."""

import numpy as np

from tracker.compute.jit import kernel, leaf
from tracker.compute.linear import dot, factorise, mix, padded_rows, solve
from tracker.compute.patches import bilinear, window_at
from tracker.compute.simd import LANES, aligned, load, load_rows, store, total, zeros
from tracker.geometry import Array

WINDOW = 8
AREA = WINDOW * WINDOW
POSE = 4  # the first unknowns: shift, scale and turn
NOISE = 0.002  # the variance of a standardised pixel that matches well


@leaf
def _template(image: Array, size: int, first: int, out: Array, start: int) -> tuple[float, float, float]:
    """Store a window and its gradients less their means, so that a change of light is no motion."""
    sum_x = sum_y = xx = xy = yy = zeros()
    for cell in range(0, AREA, LANES):
        at = first + cell // WINDOW * size
        across = 0.5 * (load_rows(image, at + 1, size, WINDOW) - load_rows(image, at - 1, size, WINDOW))
        down = 0.5 * (load_rows(image, at + size, size, WINDOW) - load_rows(image, at - size, size, WINDOW))
        store(out, start + cell, load_rows(image, at, size, WINDOW))
        store(out, start + AREA + cell, across)
        store(out, start + 2 * AREA + cell, down)
        sum_x, sum_y = sum_x + across, sum_y + down
    mean_x, mean_y = total(sum_x * (1 / AREA)), total(sum_y * (1 / AREA))
    for at in range(start + AREA, start + 2 * AREA, LANES):
        across, down = load(out, at) - mean_x, load(out, at + AREA) - mean_y
        store(out, at, across)
        store(out, at + AREA, down)
        xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
    return total(xx), total(xy), total(yy)


@leaf
def _compare(templates: Array, start: int, image: Array, size: int, corner: complex) -> tuple[float, float, float]:
    """The pull of the window at `corner` along each axis, and the variance of its difference from a template."""
    first, fraction = window_at(corner, WINDOW, size)
    pull_x = pull_y = sums = squares = zeros()
    for cell in range(0, AREA, LANES):
        error = load(templates, start + cell) - bilinear(
            image, first + cell // WINDOW * size, 1, size, fraction, WINDOW
        )
        pull_x += load(templates, start + AREA + cell) * error
        pull_y += load(templates, start + 2 * AREA + cell) * error
        sums, squares = sums + error, squares + error * error
    return total(pull_x), total(pull_y), max(total(squares) / AREA - (total(sums) / AREA) ** 2, 0.0)


@kernel
def measure_flow(
    before: Array, after: Array, points: Array, guess: Array, trust: Array, modes: Array
) -> tuple[Array, Array]:
    """Each point's motion from one square float32 crop to the next, and the squared distance it fails to explain.

    Points are counted from the crop's centre. `guess` is a motion whose rigid part starts the search. `trust`
    weighs the points. The rows of `modes` (K, 2N) are the motions of one standard deviation.
    """
    count, size, unknowns = len(points), len(before), POSE + len(modes)
    templates, tensors, weights = aligned(count * 3 * AREA), np.empty((count, 3), np.float32), np.empty(count)
    corners, motion, misfit = np.empty_like(points), np.empty_like(points), np.empty(count)
    basis, weighted = padded_rows(unknowns, 2 * count), padded_rows(unknowns, 2 * count)
    pulls, moves = padded_rows(1, 2 * count), padded_rows(1, 2 * count)
    shift, turn, radius2 = 0j, 0j, 1e-9
    for i in range(count):
        shift += guess[i] * (1 / count)
    for i in range(count):
        turn += points[i].conjugate() * (guess[i] - shift)
        radius2 += points[i].real ** 2 + points[i].imag ** 2
    for i in range(count):
        x, y = points[i].real, points[i].imag
        column = int(min(size - WINDOW - 2.0, max(1.0, x + (size - WINDOW + 1) / 2)))
        row = int(min(size - WINDOW - 2.0, max(1.0, y + (size - WINDOW + 1) / 2)))
        corners[i], motion[i] = complex(column, row), shift + turn * (1 / radius2) * points[i]
        tensors[i, 0], tensors[i, 1], tensors[i, 2] = _template(
            before, size, row * size + column, templates, i * 3 * AREA
        )
        basis[0, 2 * i], basis[1, 2 * i], basis[2, 2 * i], basis[3, 2 * i] = 1, 0, x / size, -y / size
        basis[0, 2 * i + 1], basis[1, 2 * i + 1], basis[2, 2 * i + 1], basis[3, 2 * i + 1] = 0, 1, y / size, x / size
    for k in range(len(modes)):
        for j in range(2 * count):
            basis[POSE + k, j] = modes[k, j]

    normal, amounts, step = np.empty((unknowns, unknowns)), np.zeros(unknowns), np.empty(unknowns)
    for sweep in range(2):
        for i in range(count):
            pull_x, pull_y, variance = _compare(templates, i * 3 * AREA, after, size, corners[i] + motion[i])
            if sweep == 0:
                weights[i] = trust[i] / (NOISE + variance)
            pulls[0, 2 * i], pulls[0, 2 * i + 1] = weights[i] * pull_x, weights[i] * pull_y
            misfit[i] = variance / (NOISE + (tensors[i, 0] + tensors[i, 2]) / AREA)
        if sweep == 0:
            for k in range(unknowns):
                for i in range(count):
                    x, y = basis[k, 2 * i], basis[k, 2 * i + 1]
                    weighted[k, 2 * i] = weights[i] * (tensors[i, 0] * x + tensors[i, 1] * y)
                    weighted[k, 2 * i + 1] = weights[i] * (tensors[i, 1] * x + tensors[i, 2] * y)
                for other in range(k + 1):
                    normal[k, other] = dot(weighted, k, basis, other)
                normal[k, k] += 1
            factorise(normal)
        for k in range(unknowns):
            step[k] = dot(basis, k, pulls, 0) - amounts[k]
        solve(normal, step)
        for k in range(unknowns):
            amounts[k] += step[k]
        mix(step, basis, moves)
        for i in range(count):
            motion[i] += complex(moves[0, 2 * i], moves[0, 2 * i + 1])
    return motion, misfit
