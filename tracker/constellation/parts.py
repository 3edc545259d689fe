"""The default part detectors: one small net that responds to a whole head, and to the features of one twice as large.

Each part stands alone, at any roll. It says where it is, and also where its head is, how tall and how far rolled.
"""

import cmath
from typing import NamedTuple

import numpy as np

from tracker.compute.jit import float32, helper, kernel
from tracker.compute.network import Network, forward
from tracker.constellation.scan import CELL, Grid
from tracker.geometry import Array

PART_NAMES = "head", "left eye", "right eye", "nose", "mouth"  # left and right are the upright picture's
PARTS = len(PART_NAMES)
HEAD_HEIGHT, FEATURE_ZOOM = 26.0, 2.0  # pixels; and how many times taller a head is when its features are found
GRID = Grid(HEAD_HEIGHT, 2**0.5, margin=12, cost=1)
FIRST_CELL = 15.5  # the patch pixel under the first cell
FRAME_OUTPUTS = 7  # of each part: its x and y in the cell, from there to the head's centre, log height, cos and sin


class PartNet(NamedTuple):
    trunk: Network
    scores: Network  # of each part, in every cell
    frames: Network  # read only at peaks

    def checked(self) -> PartNet:
        trunk = self.trunk.output_shape(CELL + 2 * GRID.margin, 1)  # of the smallest tile
        scores, frames = self.scores.output_shape(*trunk), self.frames.output_shape(*trunk)
        if (self.frames.layout[:, :3] != (1, 1, 0)).any() or not trunk[0] == scores[0] == 1:
            raise ValueError("the part detectors' layers do not match their cells")
        if scores[1] < PARTS or frames[1] < PARTS * FRAME_OUTPUTS:
            raise ValueError("the part detectors have too few outputs")
        return self


class Peaks(NamedTuple):
    """K candidates in a patch's pixels."""

    parts: Array  # (K,) int64
    scores: Array
    places: Array  # complex
    centres: Array  # complex: of the head that each belongs to
    linears: Array  # complex: that head's height and roll


@helper
def is_peak(maps: Array, row: int, column: int, channel: int, least: float) -> bool:
    value = maps[row, column, channel]
    if not value > least:
        return False
    for r in range(max(row - 1, 0), min(row + 2, maps.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, maps.shape[1])):
            if maps[r, c, channel] > value:
                return False
    return True


@kernel
def net_input(patch: Array) -> Array:
    """The square root of brightness, which brings dim scenes closer to bright ones."""
    light, grey = np.empty(patch.size, np.float32), patch.reshape(-1)
    for i in range(grey.size):
        light[i] = np.sqrt(max(grey[i], float32(0))) * float32(0.25) - float32(2.5)
    return light.reshape(patch.shape[0], patch.shape[1], 1)


@kernel
def find_peaks(net: PartNet, patch: Array, least: Array) -> Peaks:
    """Each part's local maxima above its `least` score, in a float32 grey patch. The net is held."""
    trunk = forward(net.trunk, net_input(patch))
    maps, (rows, columns, channels) = forward(net.scores, trunk), trunk.shape
    cells, count = np.empty((rows * columns * PARTS, 3), np.int64), 0
    for row in range(rows):
        for column in range(columns):
            for part in range(PARTS):
                if maps[row, column, part] > least[part] and is_peak(maps, row, column, part, least[part]):
                    cells[count, 0], cells[count, 1], cells[count, 2] = row, column, part
                    count += 1
    points = np.empty((3, count), np.complex128)
    peaks = Peaks(np.empty(count, np.int64), np.empty(count), points[0], points[1], points[2])
    if not count:
        return peaks
    features = np.empty((1, count, channels), np.float32)
    for at in range(count):
        for channel in range(channels):
            features[0, at, channel] = trunk[cells[at, 0], cells[at, 1], channel]
    frames = forward(net.frames, features)
    for at in range(count):
        row, column, part = cells[at, 0], cells[at, 1], cells[at, 2]
        out, height = frames[0, at, FRAME_OUTPUTS * part :], HEAD_HEIGHT * (FEATURE_ZOOM if part else 1.0)
        peaks.parts[at], peaks.scores[at] = part, maps[row, column, part]
        peaks.places[at] = CELL * complex(column + out[0], row + out[1]) + FIRST_CELL * (1 + 1j)
        peaks.centres[at] = peaks.places[at] + height * complex(out[2], out[3])
        peaks.linears[at] = height * cmath.exp(complex(min(max(out[4], -0.5), 0.5), np.arctan2(out[6], out[5])))
    return peaks
