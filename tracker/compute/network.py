"""Small convolutional nets: float32 maps of (rows, columns, channels), one layer at a time.

Products are taken in 16-bit integers, which is twice as fast and right to about one part in 3000.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.compute.jit import float32, helper, kernel
from tracker.compute.simd import LANES, aligned
from tracker.compute.tile import PIXELS, WIDEST, dense_tile, tile_1, tile_2, tile_3, tile_4
from tracker.geometry import Array

LARGEST_INPUT = 4095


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

    @classmethod
    def pack(cls, layers: Sequence[Layer]) -> "Network":
        blocks, layout, offset = [], [], 0
        for layer in layers:
            size, _, inputs, outputs = layer.weights.shape
            block = np.vstack([layer.weights.reshape(-1, outputs), layer.bias])
            blocks.append(np.pad(block, [(0, 0), (0, -outputs % LANES)]))
            layout.append([size, layer.stride, layer.padding, inputs, blocks[-1].shape[1], layer.rectified, offset])
            offset += blocks[-1].size
        return cls(np.concatenate([block.ravel() for block in blocks]), np.array(layout, np.int64)).checked()

    def checked(self) -> "Network":
        """The same network, known to be safe for the kernels and with the tables that they read."""
        size, stride, padding, inputs, outputs, _, offset = self.layout.T
        ends = np.cumsum((size * size * inputs + 1) * outputs)
        sound = min(size.min(), stride.min(), inputs.min(), outputs.min()) > 0 and padding.min() >= 0
        if not sound or (outputs % LANES).any() or [*offset, self.weights.size] != [0, *ends]:
            raise ValueError("a network's layout does not match its weights")
        spare = np.zeros(2 * self.weights.size + LANES, np.float32)
        tables = spare[-spare.ctypes.data % 64 // 4 :]  # a vector that straddles two cache lines loads slowly
        for side, width, start, end in zip(size, outputs, offset, ends):
            table = _table(self.weights[start:end].reshape(-1, width), side)
            tables[2 * start :][: table.size] = table.ravel()
        return Network(
            np.ascontiguousarray(self.weights, np.float32), np.ascontiguousarray(self.layout, np.int64), tables
        )

    def output_shape(self, side: int, channels: int) -> tuple[int, int]:
        """The side and channels of its maps, for a square input of these. Raises if a layer cannot take its input."""
        for size, stride, padding, inputs, outputs, *_ in self.layout.tolist():
            if channels != inputs or side + 2 * padding < size or padding >= size:
                raise ValueError("a network's layers do not fit together")
            side, channels = (side + 2 * padding - size) // stride + 1, outputs
        return side, channels


def _table(block: Array, size: int) -> Array:
    """A layer's weights and bias in the form that a tile reads, scaled so that no input can overflow a sum."""
    weights, bias = block[:-1], block[-1]
    room = 2**31 // LARGEST_INPUT - len(weights)
    scales = np.maximum(abs(weights).sum(0) / room, abs(weights).max(0) / 32_000) + 1e-30
    whole = np.rint(weights / scales).astype(np.int16).reshape(size, -1, len(bias))
    pairs = np.pad(whole, [(0, 0), (0, whole.shape[1] % 2), (0, 0)]).reshape(-1, 2, len(bias)).swapaxes(1, 2)
    return np.vstack([np.ascontiguousarray(pairs).view(np.float32)[..., 0], scales, bias], dtype=np.float32)


@helper
def _quantised(maps: Array, padding: int) -> tuple[Array, float]:
    """Flat int16 maps with a border of zeros, and the value of one of their units."""
    rows, columns, channels = maps.shape
    source, pitch = maps.reshape(rows, -1), (columns + 2 * padding) * channels
    # Sizes of floats are in the order of their bits, and a maximum of integers vectorises.
    bits, largest = maps.reshape(-1).view(np.int32), np.int32(0)
    for i in range(bits.size):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    unit = float32(np.int32(largest).view(np.float32) / LARGEST_INPUT + 1e-30)
    size, gain = (rows + 2 * padding) * pitch + 1, float32(1) / unit  # a last odd value is paired with a zero weight
    out = np.zeros(size, np.int16) if padding else np.empty(size, np.int16)
    for row in range(rows):
        given, inside = source[row], out[(row + padding) * pitch + padding * channels :]
        for i in range(given.size):
            inside[i] = np.int32(np.rint(given[i] * gain))
    return out, unit


@helper
def _apply(net: Network, index: int, maps: Array) -> Array:
    layer = net.layout[index]
    size, stride, padding, inputs, outputs, offset = layer[0], layer[1], layer[2], layer[3], layer[4], layer[6]
    floor, height, width = float32(0 if layer[5] else -np.inf), maps.shape[0] + 2 * padding, maps.shape[1] + 2 * padding
    if maps.shape[2] != inputs or min(height, width) < size or net.tables.size < 2 * net.weights.size:
        raise ValueError("a layer's input has the wrong shape, or the network is unchecked")
    source, unit = _quantised(maps, padding)
    rows, columns = (height - size) // stride + 1, (width - size) // stride + 1
    count, pitch = rows * columns, width * inputs
    starts = np.zeros(count + PIXELS, np.int64)  # the last tile spills into spare pixels
    out = aligned(starts.size * outputs)
    for row in range(rows):
        for column in range(columns):
            starts[row * columns + column] = stride * (row * pitch + column * inputs)
    sizes, vectors = (size, (size * inputs + 1) // 2, pitch, outputs), WIDEST
    dense = count == 1 and outputs >= WIDEST * LANES
    while outputs % (vectors * LANES) and not dense:
        vectors -= 1
    for channel in range(0, outputs, vectors * LANES):
        for pixel in range(0, count, PIXELS):
            where = (pixel, min(channel, outputs - vectors * LANES), 2 * offset)  # dense tiles may overlap
            if dense:
                dense_tile(source, starts, net.tables, out, where, sizes, unit, floor)
            elif vectors == 1:
                tile_1(source, starts, net.tables, out, where, sizes, unit, floor)
            elif vectors == 2:
                tile_2(source, starts, net.tables, out, where, sizes, unit, floor)
            elif vectors == 3:
                tile_3(source, starts, net.tables, out, where, sizes, unit, floor)
            else:
                tile_4(source, starts, net.tables, out, where, sizes, unit, floor)
    return out[: count * outputs].reshape(rows, columns, outputs)


@kernel
def forward(net: Network, maps: Array) -> Array:
    """Pass C-ordered float32 maps through every layer."""
    for index in range(len(net.layout)):
        maps = _apply(net, index, maps)
    return maps
