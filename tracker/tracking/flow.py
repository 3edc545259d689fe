"""Image motion at each landmark between two aligned crops: Lucas-Kanade, solved jointly under the shape prior."""

import math

import numpy as np

from tracker.compute.jit import float32, kernel, leaf
from tracker.compute.resample import cut_window
from tracker.geometry import Array

WINDOW = 8
AREA = WINDOW * WINDOW
POSE = 4  # the first unknowns: shift, scale and turn
NOISE = 0.002  # the variance of a standardised pixel that matches well


@leaf
def _solve(matrix: Array, vector: Array) -> None:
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
def _factorise(matrix: Array) -> None:
    """Cholesky in place, on the lower triangle. LAPACK's call would cost more than the sums."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = math.sqrt(max(total, 1e-12)) if i == j else total / matrix[j, j]


@leaf
def _template(image: Array, size: int, first: int, out: Array) -> tuple[float, float, float]:
    """Fill (3, AREA) with a window and its gradients less their means, so that a change of light is no motion."""
    values, across, down = out[0], out[1], out[2]
    for row in range(WINDOW):
        at = first + row * size
        middle, above, below = image[at - 1 :], image[at - size :], image[at + size :]
        for i in range(WINDOW):
            values[row * WINDOW + i] = middle[i + 1]
            across[row * WINDOW + i] = float32(0.5) * (middle[i + 2] - middle[i])
            down[row * WINDOW + i] = float32(0.5) * (below[i] - above[i])
    mean_x = mean_y = xx = xy = yy = float32(0)
    for i in range(AREA):
        mean_x += across[i] * float32(1 / AREA)
        mean_y += down[i] * float32(1 / AREA)
    for i in range(AREA):
        across[i] -= mean_x
        down[i] -= mean_y
        xx += across[i] * across[i]
        xy += across[i] * down[i]
        yy += down[i] * down[i]
    return xx, xy, yy


@leaf
def _compare(template: Array, window: Array) -> tuple[float, float, float]:
    """The pull along each axis, and the variance of the difference."""
    values, across, down = template[0], template[1], template[2]
    pull_x = pull_y = total = squares = float32(0)
    for i in range(AREA):
        error = values[i] - window[i]
        pull_x += across[i] * error
        pull_y += down[i] * error
        total += error
        squares += error * error
    return pull_x, pull_y, max(squares / AREA - (total / AREA) ** 2, 0.0)


@kernel
def measure_flow(
    before: Array, after: Array, points: Array, guess: Array, trust: Array, modes: Array
) -> tuple[Array, Array]:
    """Each point's motion from one square float32 crop to the next, and the squared distance it fails to explain.

    Points are counted from the crop's centre. `guess` is a motion whose rigid part starts the search. `trust`
    weighs the points. The rows of `modes` (K, 2N) are the motions of one standard deviation.
    """
    count, size, unknowns = len(points), len(before), POSE + len(modes)
    old, new = before.reshape(-1), after.reshape(-1)
    templates, window = np.empty((count, 3, AREA), np.float32), np.empty(AREA, np.float32)
    corners, motion, misfit = np.empty_like(points), np.empty_like(points), np.empty(count)
    basis, weighted = np.empty((unknowns, 2 * count), np.float32), np.empty(2 * count, np.float32)
    tensors, pulls, weights = np.empty((count, 3), np.float32), np.empty(2 * count), np.empty(count)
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
        tensors[i, 0], tensors[i, 1], tensors[i, 2] = _template(old, size, row * size + column, templates[i])
        basis[0, 2 * i], basis[1, 2 * i], basis[2, 2 * i], basis[3, 2 * i] = 1, 0, x / size, -y / size
        basis[0, 2 * i + 1], basis[1, 2 * i + 1], basis[2, 2 * i + 1], basis[3, 2 * i + 1] = 0, 1, y / size, x / size
    for k in range(len(modes)):
        for j in range(2 * count):
            basis[POSE + k, j] = modes[k, j]

    normal, amounts, step = np.empty((unknowns, unknowns)), np.zeros(unknowns), np.empty(unknowns)
    flat_motion = motion.view(np.float64)
    for sweep in range(2):
        for i in range(count):
            cut_window(new, size, corners[i] + motion[i], WINDOW, window)
            pull_x, pull_y, variance = _compare(templates[i], window)
            if sweep == 0:
                weights[i] = trust[i] / (NOISE + variance)
            pulls[2 * i], pulls[2 * i + 1] = weights[i] * pull_x, weights[i] * pull_y
            misfit[i] = variance / (NOISE + (tensors[i, 0] + tensors[i, 2]) / AREA)
        if sweep == 0:
            for k in range(unknowns):
                for i in range(count):
                    x, y = basis[k, 2 * i], basis[k, 2 * i + 1]
                    weighted[2 * i] = weights[i] * (tensors[i, 0] * x + tensors[i, 1] * y)
                    weighted[2 * i + 1] = weights[i] * (tensors[i, 1] * x + tensors[i, 2] * y)
                for other in range(k + 1):
                    total, line = float32(0), basis[other]
                    for j in range(2 * count):
                        total += weighted[j] * line[j]
                    normal[k, other] = total
                normal[k, k] += 1
            _factorise(normal)
        for k in range(unknowns):
            pull = -amounts[k]
            for j in range(2 * count):
                pull += basis[k, j] * pulls[j]
            step[k] = pull
        _solve(normal, step)
        for k in range(unknowns):
            amounts[k] += step[k]
            for j in range(2 * count):
                flat_motion[j] += step[k] * basis[k, j]
    return motion, misfit
