"""A frame in a few hundred pixels, by which cuts and motion are noticed."""

import numpy as np

from tracker.compute.jit import float32, kernel
from tracker.geometry import Array

THUMBNAIL = (18, 24)  # rows, columns


@kernel
def thumbnail(pixels: Array) -> Array:
    """A sparse grid of pixels, from 0 to 1: enough to notice change without reading the frame."""
    rows, columns, channels = pixels.shape
    out = np.empty((*THUMBNAIL, 1), np.float32)
    across = np.empty(THUMBNAIL[1], np.uint64)
    for j in range(THUMBNAIL[1]):
        across[j] = (2 * j + 1) * columns // (2 * THUMBNAIL[1])
    for i in range(THUMBNAIL[0]):
        line = pixels[(2 * i + 1) * rows // (2 * THUMBNAIL[0]), :, min(1, channels - 1)]
        for j in range(THUMBNAIL[1]):
            out[i, j, 0] = line[across[j]] * float32(1 / 255)
    return out
