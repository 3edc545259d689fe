"""Square float32 crops: their contrast, and how alike two are."""

import math

import numpy as np

from tracker.compute.jit import float32, kernel
from tracker.geometry import Array


@kernel
def standardise(patch: Array) -> Array:
    """A net's (size, size, 1) input: brightness and contrast are judged in the middle, where the face is."""
    size = len(patch)
    margin, total, squares = size // 4, float32(0), float32(0)
    for row in range(margin, size - margin):
        line = patch[row, margin : size - margin]
        for i in range(line.size):
            total += line[i]
            squares += line[i] * line[i]
    count = (size - 2 * margin) ** 2
    mean = float32(total / count)
    gain = float32(1 / math.sqrt(max(squares / count - mean * mean, 0) + 9))
    out = np.empty((size, size, 1), np.float32)
    source, target = patch.reshape(-1), out.reshape(-1)
    for i in range(source.size):
        value = (source[i] - mean) * gain
        target[i] = value / (float32(1) + float32(0.15) * abs(value))  # a window behind a dark face saturates
    return out


@kernel
def mirrored(patch: Array) -> Array:
    size = len(patch)
    out = np.empty((size, size), np.float32)
    for row in range(size):
        for column in range(size):
            out[row, column] = patch[row, size - 1 - column]
    return out


@kernel
def correlation(first: Array, second: Array) -> float:
    """Of two float32 pictures of one size. Two blank ones are alike."""
    a, b = first.reshape(-1), second.reshape(-1)
    sum_a = sum_b = aa = bb = ab = float32(0)
    for i in range(a.size):
        sum_a, sum_b = sum_a + a[i], sum_b + b[i]
        aa, bb, ab = aa + a[i] * a[i], bb + b[i] * b[i], ab + a[i] * b[i]
    blank = 1e-3 * a.size
    spreads = max(aa - sum_a * sum_a / a.size, 0) + blank, max(bb - sum_b * sum_b / a.size, 0) + blank
    return (ab - sum_a * sum_b / a.size + blank) / math.sqrt(spreads[0] * spreads[1])
