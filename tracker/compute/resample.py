"""Grey, anti-aliased views of part of a frame. Only the pixels under a view are read."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracker.compute.filters import BLOCK, RUN, SAMPLES, WHOLE_ACROSS, WHOLE_DOWN, blend_block, blend_runs
from tracker.compute.integers import store_rounded
from tracker.compute.jit import helper, kernel, leaf
from tracker.compute.simd import LANES, aligned, clip, interpolate, load, ramp, rounded, store, whole_vectors, zeros
from tracker.geometry import Array, Similarity

DEEPEST = 2.0  # rows that a sample of a search's view averages over
GLANCED_PIXELS = 100.0  # the most under one sample, so a head of up to 260 pixels is judged on crops as in training
GREY_BITS = 15
GREY = 0, 3735, 22970, 1 << GREY_BITS  # the running sum of the shares of blue, green and red


class Taps(NamedTuple):
    """For samples in whole vectors. Each is a weighted sum of pixels that follow one another."""

    starts: Array  # (samples,)
    weights: Array  # (pixels, samples) uint16


def as_pixels(image: Array) -> Array:
    """A uint8 image in the one form that the kernels are compiled for: read-only (rows, columns, channels)."""
    pixels = np.ascontiguousarray(image).reshape(image.shape[0], image.shape[1], -1)
    pixels.setflags(write=False)
    return pixels


def size_of(image: Array) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


@leaf
def _ramp_area(x: Any) -> Any:
    """The area up to x under a ramp that rises from 0 to 1 between those."""
    within = clip(x, 0, 1)
    return 0.5 * within * within + clip(x - 1, 0, math.inf)


@helper
def _taps(first: float, step: float, width: float, count: int, limit: int, whole: int) -> Taps:
    """Where `count` samples, `step` apart, take their values from in a row of `limit` pixels. Edges repeat.

    A sample is the mean of the linearly interpolated image over `width` pixels, which shifts exactly with
    the image. Rounded or point samples would add jitter of their own.
    """
    length, samples = min(math.ceil(width) + 2, limit), whole_vectors(count)
    starts, reaches = np.empty(samples, np.int64), np.empty(samples, np.float32)
    weights = np.empty((length, samples), np.uint16)
    for i in range(samples):
        low = min(limit - 1.0, max(-width, first + min(i, count - 1) * step - width / 2))
        starts[i] = start = min(int(max(low, 0.0)), limit - length)
        reaches[i] = start + 1 - low
    for i in range(0, samples, LANES):
        given = zeros()
        for tap in range(length - 1):  # the running sum is what is rounded, so that the weights add up exactly
            reach = load(reaches, i) + tap
            covered = rounded(clip((_ramp_area(reach) - _ramp_area(reach - width)) * (whole / width), given, whole))
            store_rounded(weights, tap * samples + i, covered - given)
            given = covered
        store_rounded(weights, (length - 1) * samples + i, whole - given)
    return Taps(starts, weights)


@helper
def _by_colour(weights: Array, channels: int) -> Array:
    """The weights of pixels, shared out among their bytes as `blend_runs` takes them."""
    length, samples = weights.shape
    shared = np.zeros((-(-length * channels // RUN), samples, RUN), np.int16)
    for tap in range(length):
        for channel in range(min(channels, 3)):
            run, place = divmod(tap * channels + channel, RUN)
            before, after = (GREY[channel], GREY[channel + 1]) if channels > 1 else (GREY[0], GREY[3])
            for i in range(samples):
                weight = weights[tap, i]
                shared[run, i, place] = (weight * after >> GREY_BITS) - (weight * before >> GREY_BITS)
    return shared


@helper
def _sample(pixels: Array, first: complex, step: float, depth: float, rows: int, columns: int) -> Array:
    """Grey samples `step` apart from the point `first`, each the mean over `step` by `depth` pixels, row by row."""
    height, width, channels = pixels.shape
    tops, down = _taps(first.imag, step, depth, rows, height, WHOLE_DOWN)
    starts, weights = _taps(first.real, step, step, columns, width, WHOLE_ACROSS)
    across, pitch = _by_colour(weights, channels), width * channels
    left, right = min(starts[0] * channels, pitch - BLOCK), (starts[-1] + len(weights)) * channels
    for i in range(len(starts)):
        starts[i] = starts[i] * channels - left
    line, out = np.empty(right - left + BLOCK, np.int16), aligned(rows * columns + SAMPLES)
    for row in range(rows):
        top, ahead = tops[row] * pitch, (tops[min(row + 1, rows - 1)] - tops[row]) * pitch
        for byte in range(left, right, BLOCK):
            at = min(byte, pitch - BLOCK)
            blend_block(pixels, down, line, (row, top + at, pitch, ahead, at - left))
        for column in range(0, columns, SAMPLES):
            blend_runs(line, starts, across, out, (column, row * columns + column))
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
    if pixels.shape[2] not in (1, 3, 4) or pixels.shape[1] < BLOCK:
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
    """The same picture, with at least a block of pixels in a row."""
    return pixels if pixels.shape[1] >= BLOCK else as_pixels(np.pad(pixels, [(0, 0), (0, BLOCK), (0, 0)], "edge"))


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
