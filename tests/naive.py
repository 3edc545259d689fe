"""Slow, plain references for the compiled kernels."""

import numpy as np
from scipy.ndimage import map_coordinates

from tracker.compute.network import Layer


def convolve(maps, layer):
    size, padded = len(layer.weights), np.pad(maps, [(layer.padding,) * 2] * 2 + [(0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (0, 1))[:: layer.stride, :: layer.stride]
    out = np.einsum("yxcij,ijco->yxo", windows, layer.weights) + layer.bias
    return np.maximum(out, 0) if layer.rectified else out


def run_network(net, maps):
    for size, stride, padding, inputs, outputs, rectified, offset in net.layout:
        block = net.weights[offset:][: (size * size * inputs + 1) * outputs].reshape(-1, outputs).astype(float)
        maps = convolve(
            maps, Layer(block[:-1].reshape(size, size, inputs, outputs), block[-1], stride, padding, rectified)
        )
    return maps


def sample(image, points):
    """Bilinear values at complex points."""
    return map_coordinates(image.astype(float), [points.imag, points.real], order=1, mode="nearest")
