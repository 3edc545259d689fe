"""Small convolutional nets: float32 maps of (rows, columns, channels), one layer at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.compute.jit import float32, helper, kernel
from tracker.compute.simd import LANES, PIXELS, WIDEST, tile_1, tile_2, tile_3, tile_4
from tracker.geometry import Array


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
        """A copy that is safe for the kernels, with its weights on a cache line's boundary."""
        size, stride, padding, inputs, outputs, _, offset = self.layout.T
        ends = np.cumsum((size * size * inputs + 1) * outputs)
        sound = min(size.min(), stride.min(), inputs.min(), outputs.min()) > 0 and padding.min() >= 0
        if not sound or (outputs % LANES).any() or [*offset, self.weights.size] != [0, *ends]:
            raise ValueError("a network's layout does not match its weights")
        spare = np.empty(self.weights.size + LANES, np.float32)
        weights = spare[-spare.ctypes.data % 64 // 4 :][: self.weights.size]
        weights[:] = self.weights
        return Network(weights, np.ascontiguousarray(self.layout, np.int64))


@helper
def _padded(maps: Array, padding: int) -> Array:
    rows, columns, channels = maps.shape
    out = np.zeros((rows + 2 * padding, columns + 2 * padding, channels), np.float32)
    source, target = maps.reshape(rows, -1), out.reshape(rows + 2 * padding, -1)
    for row in range(rows):
        given, inside = source[row], target[row + padding, padding * channels :]
        for i in range(given.size):
            inside[i] = given[i]
    return out


@helper
def _dense(source: Array, weights: Array, out: Array, floor: float) -> None:
    outputs = out.size
    for j in range(outputs):
        out[j] = weights[source.size * outputs + j]
    for i in range(source.size):
        value, row = source[i], weights[i * outputs :]
        if value != 0:
            for j in range(outputs):
                out[j] += value * row[j]
    for j in range(outputs):
        out[j] = max(out[j], floor)


@helper
def _apply(net: Network, index: int, maps: Array) -> Array:
    layer = net.layout[index]
    size, stride, padding, inputs, outputs, offset = layer[0], layer[1], layer[2], layer[3], layer[4], layer[6]
    floor = float32(0 if layer[5] else -np.inf)
    if padding:
        maps = _padded(maps, padding)
    if maps.shape[2] != inputs or min(maps.shape[0], maps.shape[1]) < size:
        raise ValueError("a layer's input has the wrong shape")
    rows, columns = (maps.shape[0] - size) // stride + 1, (maps.shape[1] - size) // stride + 1
    count, pitch = rows * columns, maps.shape[1] * inputs
    starts = np.zeros(count + PIXELS, np.int64)  # the last tile spills into spare pixels
    out = np.empty(starts.size * outputs, np.float32)
    if maps.size == size * size * inputs:
        _dense(maps.reshape(-1), net.weights[offset:], out[:outputs], floor)
        return out[:outputs].reshape(1, 1, outputs)
    for row in range(rows):
        for column in range(columns):
            starts[row * columns + column] = stride * (row * pitch + column * inputs)
    vectors = WIDEST
    while outputs % (vectors * LANES):
        vectors -= 1
    sizes = (size, size * inputs, pitch, outputs)
    for channel in range(0, outputs, vectors * LANES):
        for pixel in range(0, count, PIXELS):
            where = (pixel, channel, offset)
            if vectors == 1:
                tile_1(maps, starts, net.weights, out, where, sizes, floor)
            elif vectors == 2:
                tile_2(maps, starts, net.weights, out, where, sizes, floor)
            elif vectors == 3:
                tile_3(maps, starts, net.weights, out, where, sizes, floor)
            else:
                tile_4(maps, starts, net.weights, out, where, sizes, floor)
    return out[: count * outputs].reshape(rows, columns, outputs)


@kernel
def forward(net: Network, maps: Array) -> Array:
    """Pass C-ordered float32 maps through every layer."""
    for index in range(len(net.layout)):
        maps = _apply(net, index, maps)
    return maps
