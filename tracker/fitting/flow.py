"""Image motion at each landmark between two aligned crops: Lucas-Kanade, solved jointly under the shape prior."""

from typing import NamedTuple

import numpy as np

from tracker.compute.jit import kernel
from tracker.compute.linear import dot, factorise, mix, padded_rows, solve
from tracker.compute.windows import AREA, FLOW_WINDOW, compare_template, empty_templates, store_template
from tracker.geometry import Array

POSE = 4  # the first unknowns: shift, scale and turn
NOISE = 0.002  # the variance of a standardised pixel that matches well


class Flow(NamedTuple):
    motion: Array  # (N,) complex
    misfit: Array  # (N,): the squared distance that it fails to explain
    amounts: Array  # of each mode


@kernel
def measure_flow(
    before: Array, after: Array, points: Array, guess: Array, trust: Array, modes: Array, variances: Array
) -> Flow:
    """From one square float32 crop to the next.

    Points are counted from the crop's centre. `guess` is a motion whose rigid part starts the search. `trust`
    weighs the points. The rows of `modes` (K, 2N) are motions, whose amounts have these `variances`.
    """
    count, size, unknowns = len(points), len(before), POSE + len(modes)
    templates, tensors, weights = empty_templates(count), np.empty((count, 3), np.float32), np.empty(count)
    corners, motion, misfit = np.empty(count, np.complex128), np.empty(count, np.complex128), np.empty(count)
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
        column = int(min(size - FLOW_WINDOW - 2.0, max(1.0, x + (size - FLOW_WINDOW + 1) / 2)))
        row = int(min(size - FLOW_WINDOW - 2.0, max(1.0, y + (size - FLOW_WINDOW + 1) / 2)))
        corners[i], motion[i] = complex(column, row), shift + turn * (1 / radius2) * points[i]
        tensors[i, 0], tensors[i, 1], tensors[i, 2] = store_template(before, size, row * size + column, templates, i)
        basis[0, 2 * i], basis[1, 2 * i], basis[2, 2 * i], basis[3, 2 * i] = 1, 0, x / size, -y / size
        basis[0, 2 * i + 1], basis[1, 2 * i + 1], basis[2, 2 * i + 1], basis[3, 2 * i + 1] = 0, 1, y / size, x / size
    precisions = np.ones(unknowns)
    for k in range(len(modes)):
        precisions[POSE + k] = 1 / variances[k]
        for j in range(2 * count):
            basis[POSE + k, j] = modes[k, j]

    normal, amounts, step = np.empty((unknowns, unknowns)), np.zeros(unknowns), np.empty(unknowns)
    for sweep in range(2):
        for i in range(count):
            pull_x, pull_y, variance = compare_template(templates, i, after, size, corners[i] + motion[i])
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
                normal[k, k] += precisions[k]
            factorise(normal)
        for k in range(unknowns):
            step[k] = dot(basis, k, pulls, 0) - precisions[k] * amounts[k]
        solve(normal, step)
        for k in range(unknowns):
            amounts[k] += step[k]
        mix(step, basis, moves)
        for i in range(count):
            motion[i] += complex(moves[0, 2 * i], moves[0, 2 * i + 1])
    return Flow(motion, misfit, amounts[POSE:])
