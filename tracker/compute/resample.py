"""Grey, anti-aliased views of part of a frame. Only the pixels under a view are read."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tracker.compute.jit import float32, helper, kernel, leaf
from tracker.compute.simd import bilinear, prefetch
from tracker.geometry import Array, Similarity

DEEPEST = 2.0  # rows that a sample of a search's view averages over


class Taps(NamedTuple):
    starts: Array  # each sample's first pixel
    lengths: Array  # and its number of pixels
    weights: Array


def as_pixels(image: Array) -> Array:
    """A uint8 image in the one form that the kernels are compiled for: read-only (rows, columns, channels)."""
    pixels = np.ascontiguousarray(image).reshape(image.shape[0], image.shape[1], -1)
    pixels.flags.writeable = False
    return pixels


def size_of(image: Array) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


@helper
def _tent_area(x: float) -> float:
    """The area of the unit tent to the left of x."""
    x = min(max(x, -1.0), 1.0)
    return 0.5 + x - 0.5 * x * abs(x)


@helper
def _taps(first: float, step: float, width: float, count: int, limit: int) -> Taps:
    """Where `count` samples, `step` apart, take their values from in a row of `limit` pixels. Edges repeat.

    A sample is the mean of the linearly interpolated image over `width` pixels, which shifts exactly with
    the image. Rounded or point samples would add jitter of their own.
    """
    starts, lengths = np.zeros(count, np.int64), np.zeros(count, np.int64)
    weights = np.zeros((count, int(width) + 8), np.float32)
    for i in range(count):
        centre = min(max(first + i * step, -width - 1), limit + width)
        low, high = math.floor(centre - width / 2), math.ceil(centre + width / 2)
        starts[i] = min(max(low, 0), limit - 1)
        for pixel in range(low, high + 1):
            area = _tent_area(centre + width / 2 - pixel) - _tent_area(centre - width / 2 - pixel)
            tap = min(max(pixel, 0), limit - 1) - starts[i]
            weights[i, tap] += area / width
            lengths[i] = tap + 1
    return Taps(starts, lengths, weights)


@leaf
def _blend(lines: Array, left: int, taps: Taps, sample: int, out: Array) -> None:
    """One sample's weighted sum of lines, from column `left` on. Three at a time, to store less often."""
    first, length, weights = taps.starts[sample], taps.lengths[sample], taps.weights[sample]
    for tap in range(0, length, 3):
        a, p = lines[first + tap, left:], weights[tap]
        b, q = lines[first + min(tap + 1, length - 1), left:], weights[tap + 1]
        c, r = lines[first + min(tap + 2, length - 1), left:], weights[tap + 2]
        if tap:
            for i in range(out.size):
                out[i] += p * float32(a[i]) + q * float32(b[i]) + r * float32(c[i])
        else:
            for i in range(out.size):
                out[i] = p * float32(a[i]) + q * float32(b[i]) + r * float32(c[i])


@leaf
def _fill_grey(lines: Array, left: int, channels: int, taps: Taps, line: Array, out: Array) -> None:
    blue, green, red, fetched = float32(0.114), float32(0.587), float32(0.299), 0
    for row in range(len(out)):
        # A new frame is not in the cache, and the processor does not foresee the jump from row to row.
        ahead, grey = min(row + 3, len(out) - 1), out[row]
        for coming in range(max(fetched, taps.starts[ahead]), taps.starts[ahead] + taps.lengths[ahead]):
            for byte in range(0, line.size, 64):
                prefetch(lines, coming * lines.shape[1] + left * channels + byte)
        fetched = taps.starts[ahead] + taps.lengths[ahead]
        _blend(lines, left * channels, taps, row, grey if channels == 1 else line)
        if channels == 3:  # a constant stride vectorises
            for i in range(grey.size):
                grey[i] = blue * line[3 * i] + green * line[3 * i + 1] + red * line[3 * i + 2]
        elif channels == 4:
            for i in range(grey.size):
                grey[i] = blue * line[4 * i] + green * line[4 * i + 1] + red * line[4 * i + 2]


@leaf
def _fill(lines: Array, taps: Taps, out: Array) -> None:
    for row in range(len(out)):
        _blend(lines, 0, taps, row, out[row])


@kernel
def _grey_rows(pixels: Array, first: float, step: float, width: float, count: int, left: int, span: int) -> Array:
    """`count` grey rows, `step` apart, over `span` columns from `left`."""
    height, _, channels = pixels.shape
    line, out = np.empty(span * channels, np.float32), np.empty((count, span), np.float32)
    _fill_grey(pixels.reshape(height, -1), left, channels, _taps(first, step, width, count, height), line, out)
    return out


@kernel
def _rows(lines: Array, first: float, step: float, count: int) -> Array:
    out = np.empty((count, lines.shape[1]), np.float32)
    _fill(lines, _taps(first, step, step, count, len(lines)), out)
    return out


def _transposed(pixels: Array, first: complex, step: float, depth: float, rows: int, columns: int) -> Array:
    """Grey float32 samples `step` apart from the point `first`, each the mean over `step` by `depth` pixels.

    Both passes run along memory, so that they vectorise; that is why the result is indexed [column, row].
    """
    last = pixels.shape[1] - 1
    left = min(max(math.floor(first.real - step / 2), 0), last)
    right = min(max(math.ceil(first.real + (columns - 0.5) * step), left), last)
    span = min(-((left - right - 1) // 32) * 32, last + 1 - left)  # whole vectors are quicker than fewer pixels
    band = _grey_rows(pixels, first.imag, step, depth, rows, left, span)
    return _rows(cv2.transpose(band), first.real - left, step, columns)


def upright(pixels: Array, first: complex, step: float, rows: int, columns: int) -> Array:
    """A (rows, columns) view from the point `first`, for searching: a coarse one skips some of the frame's rows."""
    return cv2.transpose(_transposed(pixels, first, step, min(step, DEEPEST), rows, columns))


def crop(pixels: Array, view: Similarity, size: int) -> Array:
    """A square float32 view. `view` maps its pixels, counted from its centre, to the frame's."""
    step, middle = float(abs(view.linear)), (size - 1) / 2
    turn = view.linear / step
    # An even margin keeps the two grids in step, so an unturned crop is not blurred twice.
    side = size + 2 * math.ceil(middle * (abs(turn.real) + abs(turn.imag) - 1))
    half = (side - 1) / 2 * (1 + 1j)
    square = _transposed(pixels, view.shift - step * half, step, step, side, side)
    corner = half - turn * middle * (1 + 1j)
    matrix = np.array([[turn.imag, turn.real, corner.imag], [turn.real, -turn.imag, corner.real]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(square, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)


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


@leaf
def cut_window(image: Array, size: int, corner: complex, side: int, out: Array) -> None:
    """Interpolate the square whose first pixel is at `corner` from a flat square image, moving it inside if need be.

    `side` is a multiple of 4.
    """
    last = size - side - 0.001
    x, y = min(last, max(0.0, corner.real)), min(last, max(0.0, corner.imag))
    right, down, first = float32(x - int(x)), float32(y - int(y)), int(y) * size + int(x)
    for row in range(side):
        for column in range(0, side, 4):
            bilinear(4, image, out, (first + row * size + column, 1, size, row * side + column), right, down)
