"""Grey, anti-aliased views of part of a frame. Only the pixels under a view are read."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracker.compute.jit import helper, kernel, leaf
from tracker.compute.simd import (
    LANES,
    aligned,
    clip,
    interpolate,
    load,
    load_grey,
    prefetch,
    ramp,
    store,
    transpose,
    whole_vectors,
    zeros,
)
from tracker.geometry import Array, Similarity

DEEPEST = 2.0  # rows that a sample of a search's view averages over
GLANCED_PIXELS = 100.0  # the most under one sample, so a head of up to 260 pixels is judged on crops as in training
AHEAD = 96  # bytes along a row that are asked for early


class Taps(NamedTuple):
    """For samples in whole vectors. Each is a weighted sum of `length` pixels that follow one another."""

    pixels: Array  # those that are read, rising
    slots: Array  # each sample's first place in `pixels`
    weights: Array  # (samples, whole vectors)
    length: int


def as_pixels(image: Array) -> Array:
    """A uint8 image in the one form that the kernels are compiled for: read-only (rows, columns, channels)."""
    pixels = np.ascontiguousarray(image).reshape(image.shape[0], image.shape[1], -1)
    pixels.setflags(write=False)
    return pixels


def size_of(image: Array) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


@leaf
def _tent_area(x: Any) -> Any:
    """The area of the unit tent between 0 and x."""
    x = clip(x, -1, 1)
    return x - 0.5 * x * abs(x)


@helper
def _taps(first: float, step: float, width: float, count: int, limit: int) -> Taps:
    """Where `count` samples, `step` apart, take their values from in a row of `limit` pixels. Edges repeat.

    A sample is the mean of the linearly interpolated image over `width` pixels, which shifts exactly with
    the image. Rounded or point samples would add jitter of their own.
    """
    length, known, samples = min(math.ceil(width) + 2, limit), 0, whole_vectors(count)
    pixels, slots = np.empty(count * length, np.int64), np.empty(samples, np.int64)
    weights, last = np.empty((samples, whole_vectors(length)), np.float32), limit - 1.0
    for i in range(samples):
        low = min(last, max(-width, first + min(i, count - 1) * step - width / 2))
        left, right = max(low, 0.0), min(low + width, last)
        start = min(int(left), limit - length)
        for pixel in range(max(start, pixels[known - 1] + 1) if known else start, start + length):
            pixels[known] = pixel
            known += 1
        slots[i] = known - length
        for tap in range(0, length, LANES):
            area = _tent_area(right - start - tap - ramp()) - _tent_area(left - start - tap - ramp())
            store(weights, i * weights.shape[1] + tap, area * (1 / width))
        if left > low or right < low + width:
            weights[i, 0] += (left - low) / width
            weights[i, length - 1] += (low + width - right) / width
    return Taps(pixels[:known], slots, weights, length)


@leaf
def _blend(lines: Array, origin: int, taps: Taps, first: int, block: Array) -> None:
    """Fill `block` with LANES samples from `first` on. `lines` has a vector for each slot from `origin` on."""
    slots, weights = taps.slots, taps.weights
    for offset in range(0, LANES, 4):  # four sums at a time do not wait for one another
        i, j = np.uint64(first + offset), np.uint64(first + offset + 1)
        k, m = np.uint64(first + offset + 2), np.uint64(first + offset + 3)
        a = b = c = d = zeros()
        for tap in range(taps.length):
            at, column = (tap - origin) * LANES, np.uint64(tap)
            a += weights[i, column] * load(lines, slots[i] * LANES + at)
            b += weights[j, column] * load(lines, slots[j] * LANES + at)
            c += weights[k, column] * load(lines, slots[k] * LANES + at)
            d += weights[m, column] * load(lines, slots[m] * LANES + at)
        store(block, offset * LANES, a)
        store(block, (offset + 1) * LANES, b)
        store(block, (offset + 2) * LANES, c)
        store(block, (offset + 3) * LANES, d)


@leaf
def _read_grey(pixels: Array, rows: Array, left: int, lines: Array) -> None:
    _, width, channels = pixels.shape
    for line in range(len(rows)):
        at = rows[line] * width + left
        prefetch(pixels, at * channels + AHEAD)  # the processor cannot foresee so many rows at once
        if channels == 3:
            store(lines, line * LANES, load_grey(pixels, at, 3))
        else:
            store(lines, line * LANES, load_grey(pixels, at, 1) if channels == 1 else load_grey(pixels, at, 4))


@helper
def _sample(pixels: Array, first: complex, step: float, depth: float, rows: int, columns: int) -> Array:
    """Grey samples `step` apart from the point `first`, each the mean over `step` by `depth` pixels.

    They lie row by row. LANES rows are made at a time, which fit the nearest cache.
    """
    height, width, _ = pixels.shape
    down, across = _taps(first.imag, step, depth, rows, height), _taps(first.real, step, step, columns, width)
    left, right = min(across.pixels[0], width - LANES), across.pixels[-1] + 1
    lines, band = aligned(LANES * down.length * LANES), aligned((right - left + LANES) * LANES)
    block, out = aligned(LANES * LANES), aligned(whole_vectors(rows) * columns + LANES)
    for top in range(0, rows, LANES):
        low, high = down.slots[top], down.slots[top + LANES - 1] + down.length
        needed = down.pixels[low:high]
        for column in range(left, right, LANES):
            start = min(column, width - LANES)
            _read_grey(pixels, needed, start, lines)
            _blend(lines, low, down, top, block)
            transpose(block, band, (start - left) * LANES, LANES)
        # From the right, so that what the last block spills into the next row is overwritten.
        for start in range(whole_vectors(columns) - LANES, -1, -LANES):
            _blend(band, left - across.pixels[0], across, start, block)
            transpose(block, out, top * columns + start, columns)
    return out


@helper
def _turned(square: Array, side: int, turn: complex, size: int) -> Array:
    """Bilinear samples about the middle of what `_sample` gave."""
    out, corner = np.empty(size * size + LANES, np.float32), ((side - 1) - turn * (size - 1)) * (0.5 + 0.5j)
    across, down = turn.real * ramp(), turn.imag * ramp()
    for row in range(size):
        for column in range(0, size, LANES):
            place = corner + turn * complex(column, row)
            store(out, row * size + column, interpolate(square, side, place.real + across, place.imag + down))
    return out


@kernel
def _view(pixels: Array, centre: complex, linear: complex, depth: float, rows: int, columns: int) -> Array:
    """Only a square view can be turned."""
    step = abs(linear)
    if pixels.shape[2] not in (1, 3, 4) or pixels.shape[1] < LANES:
        raise ValueError("pixels are grey, BGR or BGRA, and wide enough")
    if not (0 < step < 1e5 and abs(centre) < 1e12 and rows > 0 and columns > 0):
        raise ValueError("a view is empty or boundless")
    turn = linear * (1 / step)
    # An even margin keeps the two grids in step, so a barely turned crop is not blurred twice.
    margin = 2 * math.ceil((rows - 1) / 2 * (abs(turn.real) + abs(turn.imag) - 1))
    first = centre - step / 2 * complex(columns + margin - 1, rows + margin - 1)
    samples = _sample(pixels, first, step, min(step, depth), rows + margin, columns + margin)
    if linear != step and rows > 1:
        samples = _turned(samples, rows + margin, turn, rows)
    return samples[: rows * columns].reshape(rows, columns)


@helper
def square_view(pixels: Array, view: Similarity, size: int) -> Array:
    """`crop`, within a kernel. The pixels must be `wide_enough`."""
    return _view(pixels, view.shift, view.linear, math.inf, size, size)


def wide_enough(pixels: Array) -> Array:
    """The same picture, with at least a vector of pixels in a row."""
    return pixels if pixels.shape[1] >= LANES else as_pixels(np.pad(pixels, [(0, 0), (0, LANES), (0, 0)], "edge"))


def upright(pixels: Array, first: complex, step: float, rows: int, columns: int) -> Array:
    """A (rows, columns) view from the point `first`, for searching: a coarse one skips some of the frame's rows."""
    centre = first + step / 2 * complex(columns - 1, rows - 1)
    return _view(wide_enough(pixels), centre, complex(step), DEEPEST, rows, columns)


@kernel
def glance_at(pixels: Array, linear: complex, shift: complex, size: int) -> Array:
    """`glance`, within a kernel. The pixels must be `wide_enough`."""
    return _view(pixels, shift, linear, max(GLANCED_PIXELS / abs(linear), 1.0), size, size)


def glance(pixels: Array, view: Similarity, size: int) -> Array:
    """A `crop` for judging a head, which skips rows if it is very coarse."""
    return glance_at(wide_enough(pixels), complex(view.linear), complex(view.shift), size)


def crop(pixels: Array, view: Similarity, size: int) -> Array:
    """A square float32 view. `view` maps its pixels, counted from its centre, to the frame's."""
    return _view(wide_enough(pixels), complex(view.shift), complex(view.linear), math.inf, size, size)
