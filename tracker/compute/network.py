"""Small convolutional nets: float32 maps of (rows, columns, channels), one layer at a time.

Products are taken in 16-bit integers, which is twice as fast and right to about one part in 3000. Coarse layers
take them in 8 bits, which most processors do faster again. All processors round alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.compute.integers import LISTED, list_nonzero, store_rounded
from tracker.compute.jit import float32, helper, kernel, leaf
from tracker.compute.simd import LANES, aligned, load, zeros
from tracker.compute.tile import (
    PIXELS,
    SUMMED_ROWS,
    SUMMED_SIZE,
    WIDEST,
    Step,
    sparse_1,
    sparse_2,
    sparse_3,
    sparse_4,
    takes_bytes,
    tile_1,
    tile_2,
    tile_3,
    tile_4,
)
from tracker.geometry import Array

LARGEST_INPUT, LARGEST_WEIGHT = 4095, 32_000
LARGEST_COARSE_INPUT, LARGEST_COARSE_WEIGHT = 255, 127
LARGEST_COARSE_SUM = 124  # of four weights whose products are added in 16 bits; rounding may add 1 to each
NONE_COARSE = 1 << 30
LEAST_SPARSE = 48  # channels; fewer are too seldom zero
_takes_bytes = leaf(takes_bytes)


class Layer(NamedTuple):
    """A square convolution. One that covers its whole input is a dense layer."""

    weights: Array  # (size, size, inputs, outputs)
    bias: Array  # (outputs,)
    stride: int = 1
    padding: int = 0
    rectified: bool = True


class Network(NamedTuple):
    """Layers packed for the kernels. Each layer's outputs are padded with zeros to a multiple of LANES."""

    weights: Array  # flat float32
    layout: Array  # a row per layer: size, stride, padding, inputs, outputs, rectified, offset in weights
    tables: Array = np.empty(0, np.float32)  # derived by `checked`, and not stored
    first_coarse: int = NONE_COARSE  # from this layer on, no input is negative and all are rounded to a byte

    @classmethod
    def pack(cls, layers: Sequence[Layer]) -> Network:
        blocks, layout, offset = [], [], 0
        for layer in layers:
            size, _, inputs, outputs = layer.weights.shape
            block = np.vstack([layer.weights.reshape(-1, outputs), layer.bias])
            blocks.append(np.pad(block, [(0, 0), (0, -outputs % LANES)]))
            layout.append([size, layer.stride, layer.padding, inputs, blocks[-1].shape[1], layer.rectified, offset])
            offset += blocks[-1].size
        return cls(np.concatenate([block.ravel() for block in blocks]), np.array(layout, np.int64)).checked()

    def checked(self) -> Network:
        """The same network, known to be safe for the kernels and with the tables that they read."""
        size, stride, padding, inputs, outputs, rectified, offset = self.layout.T
        ends = np.cumsum((size * size * inputs + 1) * outputs)
        sound = min(size.min(), stride.min(), inputs.min(), outputs.min()) > 0 and padding.min() >= 0
        if not sound or (outputs % LANES).any() or [*offset, self.weights.size] != [0, *ends]:
            raise ValueError("a network's layout does not match its weights")
        if (inputs[self.first_coarse :] % LANES).any() or not rectified[max(self.first_coarse - 1, 0) : -1].all():
            raise ValueError("a network's coarse layers do not follow rectified ones")
        spare = np.zeros(2 * self.weights.size + LANES, np.float32)
        tables = spare[-spare.ctypes.data % 64 // 4 :]  # a vector that straddles two cache lines loads slowly
        for index, (side, start, block) in enumerate(zip(size, offset, self.blocks())):
            table = _table(block, side, index >= self.first_coarse)
            tables[2 * start :][: table.size] = table.ravel()
        arrays = np.ascontiguousarray(self.weights, np.float32), np.ascontiguousarray(self.layout, np.int64), tables
        return Network(*arrays, self.first_coarse)

    def blocks(self) -> list[Array]:
        """For each layer, a row of outputs for each of its weights' inputs, and then the bias."""
        parts = np.split(self.weights, self.layout[1:, 6])
        return [part.reshape(-1, outputs) for part, outputs in zip(parts, self.layout[:, 4])]

    def output_shape(self, side: int, channels: int) -> tuple[int, int]:
        """The side and channels of its maps, for a square input of these. Raises if a layer cannot take its input."""
        for size, stride, padding, inputs, outputs, *_ in self.layout.tolist():
            if channels != inputs or side + 2 * padding < size or padding >= size:
                raise ValueError("a network's layers do not fit together")
            side, channels = (side + 2 * padding - size) // stride + 1, outputs
        return side, channels


def _largest_sums(weights: Array) -> Array:
    """For each output, the largest sum of one sign among weights that `narrow_byte_products` takes together."""
    groups = weights.reshape(-1, SUMMED_ROWS, 2, 2, weights.shape[1])
    return (abs(groups).sum((1, 3)) + abs(groups.sum((1, 3)))).max((0, 1)) / 2


def _rounded(taps: Array) -> Array:
    """Neighbouring pixels are alike, so each tap makes up for some of the earlier ones' rounding."""
    whole, owed = np.empty_like(taps), np.zeros_like(taps[0])
    for index, tap in enumerate(taps):
        whole[index] = np.rint(tap + (owed / (len(taps) - index)).clip(-0.5, 0.5))
        owed += tap - whole[index]
    return whole


def _table(block: Array, size: int, coarse: bool) -> Array:
    """A layer's weights and bias in the form that a tile reads, scaled so that no input can overflow a sum."""
    weights, bias = block[:-1], block[-1]
    room, sizes = 2**31 // LARGEST_INPUT - len(weights), abs(weights)
    if coarse and size == SUMMED_SIZE:
        least = _largest_sums(weights) / LARGEST_COARSE_SUM
    else:
        least = sizes.max(0) / (LARGEST_COARSE_WEIGHT if coarse else LARGEST_WEIGHT)
    scales = np.maximum(sizes.sum(0) / room, least)
    kind, group = (np.int8, 4) if coarse and takes_bytes(size) else (np.int16, 2)
    scaled = weights / (scales + 1e-30)
    whole = _rounded(scaled.reshape(size * size, -1)) if coarse and size == SUMMED_SIZE else np.rint(scaled)
    whole = whole.astype(kind).reshape(size, -1, len(bias))
    cells = np.pad(whole, [(0, 0), (0, whole.shape[1] % 2), (0, 0)]).reshape(-1, group, len(bias)).swapaxes(1, 2)
    return np.vstack([np.ascontiguousarray(cells).view(np.float32)[..., 0], scales, bias], dtype=np.float32)


@leaf
def _clear(out: Array, first: int, end: int) -> None:
    """In whole vectors, so it may spill."""
    for at in range(first, end, LANES):
        store_rounded(out, at, zeros())


@leaf
def _quantise(maps: Array, rows: int, length: int, border: int, padding: int, most: int, out: Array) -> float:
    """Fill `out` with rows of integers up to `most`, each between `border` zeros, and all between `padding` rows.

    Returns the value of one of their units. It spills a vector of zeros past the end.
    """
    # Sizes of floats are in the order of their bits, and a maximum of integers vectorises.
    bits, largest = maps.view(np.int32), np.int32(0)
    for i in range(rows * length):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    unit = float32(np.int32(largest).view(np.float32) / most + 1e-30)
    gain, pitch, done = float32(1) / unit, length + 2 * border, 0
    if not padding:
        rows, length, pitch = 1, rows * length, rows * length
    for row in range(rows):
        first = (row + padding) * pitch + border
        _clear(out, done, first)
        for at in range(0, length - LANES + 1, LANES):
            store_rounded(out, first + at, load(maps, row * length + at) * gain)
        for at in range(length - length % LANES, length):
            out[first + at] = np.int32(np.rint(maps[row * length + at] * gain))
        done = first + length
    _clear(out, done, (rows + 2 * padding) * pitch + 1)
    return unit


@leaf
def _convolve(source: Array, starts: Array, tables: Array, out: Array, step: Step) -> None:
    outputs, count, vectors = step.outputs, step.rows * step.columns, WIDEST
    for row in range(step.rows):
        for column in range(step.columns):
            starts[np.uint64(row * step.columns + column)] = step.stride * (row * step.width + column) * step.channels
    for spare in range(PIXELS):
        starts[count + spare] = 0
    while outputs % (vectors * LANES):
        vectors -= 1
    for channel in range(0, outputs, vectors * LANES):
        for pixel in range(0, count, PIXELS):
            if WIDEST == 1 or vectors == 1:
                tile_1(source, starts, tables, out, (pixel, channel), step)
            elif vectors == 2:
                tile_2(source, starts, tables, out, (pixel, channel), step)
            elif vectors == 3:
                tile_3(source, starts, tables, out, (pixel, channel), step)
            else:
                tile_4(source, starts, tables, out, (pixel, channel), step)


@leaf
def _convolve_sparse(source: Array, listed: Array, firsts: Array, tables: Array, out: Array, step: Step) -> None:
    """Pairs of inputs that a rectifier has zeroed are left out. A kernel row's weights stay in the nearest cache."""
    size, stride, runs, channel = step.size, step.stride, -(-step.channels // (2 * LISTED)), 0
    firsts[0] = count = 0
    for run in range(((step.rows - 1) * stride + size) * step.width * runs):
        firsts[run + 1] = count = list_nonzero(source, run * LISTED, listed, count)
    while channel < step.outputs:
        left = (step.outputs - channel) // LANES
        vectors = 4 if left % 3 == 1 and left > 1 else min(left, 3)  # one alone would be slow
        for kernel_row in range(size):
            for row in range(step.rows):
                for column in range(step.columns):
                    run = ((stride * row + kernel_row) * step.width + stride * column) * runs
                    entries = firsts[np.uint64(run)], firsts[np.uint64(run + size * runs)]
                    where = row * step.columns + column, channel, kernel_row, run * LISTED, entries[0], entries[1]
                    if vectors == 1:
                        sparse_1(source, listed, tables, out, where, step)
                    elif vectors == 2:
                        sparse_2(source, listed, tables, out, where, step)
                    elif vectors == 3:
                        sparse_3(source, listed, tables, out, where, step)
                    else:
                        sparse_4(source, listed, tables, out, where, step)
        channel += vectors * LANES


@leaf
def _is_sparse(step: Step, pixels: int) -> bool:
    """Leaving out zeros pays where a layer waits for its weights, and with narrow vectors in most 16-bit ones."""
    if step.channels % (2 * LISTED):  # a run of pairs must not reach into the next pixel
        return pixels == 1
    has_many = step.size > 1 and step.channels >= LEAST_SPARSE and not step.in_bytes
    return step.rows * step.columns == 1 or (WIDEST == 1 and has_many)


@leaf
def _output_side(side: int, layer: Array) -> int:
    return (side + 2 * layer[2] - layer[0]) // layer[1] + 1


@helper
def _workspace(net: Network, rows: int, columns: int, channels: int) -> tuple[Array, ...]:
    """Room for any layer's quantised input, its two lists of places and its output. All sizes are checked here."""
    values = starts = results = 0
    for index in range(len(net.layout)):
        layer = net.layout[index]
        height, width = rows + 2 * layer[2], columns + 2 * layer[2]
        if channels != layer[3] or min(height, width) < layer[0] or net.tables.size < 2 * net.weights.size:
            raise ValueError("a layer's input has the wrong shape, or the network is unchecked")
        values = max(values, height * width * channels + 2 * LANES)  # whole vectors spill
        rows, columns, channels = _output_side(rows, layer), _output_side(columns, layer), layer[4]
        starts = max(starts, max(values // (2 * LISTED), rows * columns + PIXELS))  # the last tile spills
        results = max(results, (rows * columns + PIXELS) * channels)
    return np.empty(values, np.int16), np.empty(values // 2, np.int32), np.empty(starts, np.int64), aligned(results)


@kernel
def forward(net: Network, maps: Array) -> Array:
    """Pass C-ordered float32 maps through every layer."""
    (rows, columns, channels), values = maps.shape, maps.ravel()
    source, listed, starts, out = _workspace(net, rows, columns, channels)
    for index in range(len(net.layout)):
        layer, given, coarse = net.layout[index], out if index else values, index >= net.first_coarse
        padding, most = layer[2], LARGEST_COARSE_INPUT if coarse else LARGEST_INPUT
        shape, in_bytes = (rows, columns * channels, padding * channels, padding), coarse and _takes_bytes(layer[0])
        if in_bytes:
            unit, channels = _quantise(given, *shape, most, source.view(np.uint8)), channels // 2
        else:
            unit = _quantise(given, *shape, most, source)
        height, width, floor = rows + 2 * padding, columns + 2 * padding, float32(0 if layer[5] else -np.inf)
        rows, columns = _output_side(rows, layer), _output_side(columns, layer)
        step = Step(layer[0], layer[1], width, channels, rows, columns, layer[4], in_bytes, 2 * layer[6], unit, floor)
        if _is_sparse(step, height * width):
            _convolve_sparse(source, listed, starts, net.tables, out, step)
        else:
            _convolve(source, starts, net.tables, out, step)
        channels = layer[4]
    return out[: rows * columns * channels].reshape(rows, columns, channels)
