"""Grey, anti-aliased views of part of a frame. Only the pixels under a view are read."""

import math

import cv2
import numpy as np

from tracker.compute.jit import helper, kernel
from tracker.geometry import Array, Similarity

OVERSAMPLING = 1.0


def as_pixels(image: Array) -> Array:
    """A uint8 image in the one form that the kernels are compiled for: read-only (rows, columns, channels)."""
    pixels = np.ascontiguousarray(image).reshape(image.shape[0], image.shape[1], -1)
    pixels.flags.writeable = False
    return pixels


@helper
def _tent_area(x: float) -> float:
    """The area of the unit tent to the left of x."""
    x = min(max(x, -1.0), 1.0)
    return 0.5 + x - 0.5 * x * abs(x)


@helper
def _taps(first: float, step: float, width: float, count: int, limit: int) -> tuple[Array, Array, Array]:
    """For each sample: its first source pixel, its number of pixels and their weights. Edges repeat.

    A sample is the mean of the linearly interpolated image over `width` pixels, which shifts exactly with
    the image. Rounded or point samples would add jitter of their own.
    """
    starts, lengths = np.zeros(count, np.int64), np.zeros(count, np.int64)
    weights = np.zeros((count, int(width) + 4), np.float32)
    for i in range(count):
        centre = min(max(first + i * step, -width - 1), limit + width)
        low, high = math.floor(centre - width / 2), math.ceil(centre + width / 2)
        starts[i] = min(max(low, 0), limit - 1)
        for pixel in range(low, high + 1):
            area = _tent_area(centre + width / 2 - pixel) - _tent_area(centre - width / 2 - pixel)
            tap = min(max(pixel, 0), limit - 1) - starts[i]
            weights[i, tap] += area / width
            lengths[i] = tap + 1
    return starts, lengths, weights


@helper
def _blend(lines: Array, first: int, length: int, weights: Array, left: int, out: Array) -> None:
    """A weighted sum of consecutive lines, from column `left` on."""
    line, weight = lines[first, left:], weights[0]
    for i in range(out.size):
        out[i] = weight * np.float32(line[i])
    for tap in range(1, length):
        line, weight = lines[first + tap, left:], weights[tap]
        for i in range(out.size):
            out[i] += weight * np.float32(line[i])


@kernel
def resample(pixels: Array, first: complex, step: float, width: float, rows: int, columns: int) -> Array:
    """Grey float32 samples `step` apart from the point `first`, indexed [column, row].

    Both passes run along memory, so that they vectorise; that is why the result is transposed.
    """
    height, _, channels = pixels.shape
    tops, depths, down = _taps(first.imag, step, width, rows, height)
    lefts, spans, across = _taps(first.real, step, width, columns, pixels.shape[1])
    left, span = lefts[0], lefts[-1] + spans[-1] - lefts[0]
    lines, line = pixels.reshape(height, -1), np.empty(span * channels, np.float32)
    grey, turned = np.empty(span, np.float32), np.empty((span, rows), np.float32)
    blue, green, red = np.float32(0.114), np.float32(0.587), np.float32(0.299)
    for row in range(rows):
        _blend(lines, tops[row], depths[row], down[row], left * channels, grey if channels == 1 else line)
        if channels == 3:  # a constant stride vectorises
            for i in range(span):
                grey[i] = blue * line[3 * i] + green * line[3 * i + 1] + red * line[3 * i + 2]
        elif channels == 4:
            for i in range(span):
                grey[i] = blue * line[4 * i] + green * line[4 * i + 1] + red * line[4 * i + 2]
        for i in range(span):
            turned[i, row] = grey[i]
    out = np.empty((columns, rows), np.float32)
    for column in range(columns):
        _blend(turned, lefts[column] - left, spans[column], across[column], left * 0, out[column])
    return out


def upright(pixels: Array, first: complex, step: float, rows: int, columns: int) -> Array:
    """A (rows, columns) view that is not turned, from the point `first`."""
    return cv2.transpose(resample(pixels, first, step, step, rows, columns))


def crop(pixels: Array, view: Similarity, size: int) -> Array:
    """A square float32 view. `view` maps its pixels, counted from its centre, to the frame's."""
    scale, middle = abs(view.linear), (size - 1) / 2
    turn, step = view.linear / scale * OVERSAMPLING, scale / OVERSAMPLING
    # An even margin keeps the two grids in step, so an unturned crop is not blurred twice.
    side = size + 2 * math.ceil(middle * (abs(turn.real) + abs(turn.imag) - 1))
    half = (side - 1) / 2 * (1 + 1j)
    square = resample(pixels, view.shift - step * half, step, scale, side, side)
    corner = half - turn * middle * (1 + 1j)
    matrix = np.array([[turn.imag, turn.real, corner.imag], [turn.real, -turn.imag, corner.real]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(square, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)


@kernel
def standardise(patch: Array) -> Array:
    """A net's (size, size, 1) input: brightness and contrast are judged in the middle, where the face is."""
    size = len(patch)
    margin, total, squares = size // 4, np.float32(0), np.float32(0)
    for row in range(margin, size - margin):
        line = patch[row, margin : size - margin]
        for i in range(line.size):
            total += line[i]
            squares += line[i] * line[i]
    count = (size - 2 * margin) ** 2
    mean = np.float32(total / count)
    gain = np.float32(1 / math.sqrt(max(squares / count - mean * mean, 0) + 9))
    out = np.empty((size, size, 1), np.float32)
    source, target = patch.reshape(-1), out.reshape(-1)
    for i in range(source.size):
        value = (source[i] - mean) * gain
        target[i] = value / (np.float32(1) + np.float32(0.15) * abs(value))  # a window behind a dark face saturates
    return out
