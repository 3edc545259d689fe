"""Small windows of a square float32 crop or map, at any fraction of a pixel, a vector at a time."""

from typing import Any

import numpy as np

from tracker.compute.jit import helper, leaf
from tracker.compute.simd import LANES, aligned, load, load_rows, store, total, zeros
from tracker.geometry import Array

POINT_WINDOW = 12  # the side of the window that a net reads around a point
LEAST_VARIANCE = 0.05  # added to that window's, so that a blank one is not magnified
FLOW_WINDOW = 8  # the side of the window that flow matches
AREA = FLOW_WINDOW**2


@leaf
def _between(values: Array, first: int, across: int, down: int, fraction: float, side: int) -> Any:
    own = load_rows(values, first, down, side)
    return own + fraction * (load_rows(values, first + across, down, side) - own)


@leaf
def bilinear(values: Array, first: int, across: int, down: int, fraction: complex, side: int) -> Any:
    """`load_rows`, moved by a fraction of the way to the neighbours that are `across` and `down` further on."""
    upper = _between(values, first, across, down, fraction.real, side)
    return upper + fraction.imag * (_between(values, first + down, across, down, fraction.real, side) - upper)


@leaf
def window_at(corner: complex, side: int, size: int) -> tuple[int, complex]:
    """The flat index of a window's first pixel and the fraction left over, moved inside the crop if need be."""
    last = size - side - 0.001
    x, y = min(last, max(0.0, corner.real)), min(last, max(0.0, corner.imag))
    return int(y) * size + int(x), complex(x - int(x), y - int(y))


@leaf
def sample_channels(maps: Array, at: complex, out: Array, start: int) -> None:
    """Interpolate all channels of square maps, at a place counted from their first cell."""
    cell, fraction = window_at(at, 1, len(maps))
    _, columns, channels = maps.shape
    for i in range(0, channels, LANES):
        store(out, start + i, bilinear(maps, cell * channels + i, channels, columns * channels, fraction, LANES))


@leaf
def cut_window(patch: Array, point: complex, out: Array, start: int) -> None:
    """The window around a point, which is counted from the crop's centre. It spills a few values past its end."""
    size = len(patch)
    first, fraction = window_at(point + (size - POINT_WINDOW) / 2 * (1 + 1j), POINT_WINDOW, size)
    upper = _between(patch, first, 1, size, fraction.real, POINT_WINDOW)
    for row in range(POINT_WINDOW):
        lower = _between(patch, first + (row + 1) * size, 1, size, fraction.real, POINT_WINDOW)
        store(out, start + row * POINT_WINDOW, upper + fraction.imag * (lower - upper))
        upper = lower


@leaf
def level_windows(rows: Array) -> None:
    """Give the window at the start of each row zero mean and nearly unit contrast."""
    for start in range(0, rows.size, rows.shape[1]):
        sums = squares = zeros()
        for at in range(0, POINT_WINDOW**2, LANES):
            values = load(rows, start + at)
            sums, squares = sums + values, squares + values * values
        mean = total(sums) / POINT_WINDOW**2
        gain = 1 / np.sqrt(max(total(squares) / POINT_WINDOW**2 - mean * mean, 0) + LEAST_VARIANCE)
        for at in range(0, POINT_WINDOW**2, LANES):
            store(rows, start + at, (load(rows, start + at) - mean) * gain)


@helper
def empty_templates(count: int) -> Array:
    return aligned(count * 3 * AREA)


@leaf
def store_template(image: Array, size: int, first: int, out: Array, index: int) -> tuple[float, float, float]:
    """Store a window and its gradients less their means, so that a change of light is no motion.

    Returns the structure tensor: xx, xy and yy.
    """
    start = index * 3 * AREA
    sum_x = sum_y = xx = xy = yy = zeros()
    for cell in range(0, AREA, LANES):
        at = first + cell // FLOW_WINDOW * size
        across = 0.5 * (load_rows(image, at + 1, size, FLOW_WINDOW) - load_rows(image, at - 1, size, FLOW_WINDOW))
        down = 0.5 * (load_rows(image, at + size, size, FLOW_WINDOW) - load_rows(image, at - size, size, FLOW_WINDOW))
        store(out, start + cell, load_rows(image, at, size, FLOW_WINDOW))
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
def compare_template(
    templates: Array, index: int, image: Array, size: int, corner: complex
) -> tuple[float, float, float]:
    """The pull of the window at `corner` along each axis, and the variance of its difference from a template."""
    first, fraction = window_at(corner, FLOW_WINDOW, size)
    start = index * 3 * AREA
    pull_x = pull_y = sums = squares = zeros()
    for cell in range(0, AREA, LANES):
        error = load(templates, start + cell) - bilinear(
            image, first + cell // FLOW_WINDOW * size, 1, size, fraction, FLOW_WINDOW
        )
        pull_x += load(templates, start + AREA + cell) * error
        pull_y += load(templates, start + 2 * AREA + cell) * error
        sums, squares = sums + error, squares + error * error
    return total(pull_x), total(pull_y), max(total(squares) / AREA - (total(sums) / AREA) ** 2, 0.0)
