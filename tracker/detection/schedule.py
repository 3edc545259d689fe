"""Which tiles to scan on this frame: first those where the picture has changed, and all of them in the end.

Work is counted rather than timed, so the same video always gives the same result.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from tracker.compute.jit import kernel
from tracker.constellation.scan import Grid, Tile, plan_tiles
from tracker.detection.thumbnails import THUMBNAIL
from tracker.geometry import Array, Head

TILE_CELLS = 16  # a tile's side: small enough for even frame times, large enough that margins cost little
PLAIN_CHANGE = 0.2  # of full brightness, between two frames
STIR = 0.1  # the squared share of a plain change from which a scene is not calm
CHANGE_FRAMES = 25  # a plain change counts as this many frames of waiting


@kernel
def _wait(urgency: Array, rates: Array, cells: Array, before: Array, after: Array, explained: Array) -> float:
    """Add a frame's waiting to each tile, and more for change that no known head explains. Boxes are in cells.

    Returns the greatest such change, where a plain one is 1.
    """
    rows, columns, _ = before.shape
    change = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            change[row, column] = min(abs(after[row, column, 0] - before[row, column, 0]) / PLAIN_CHANGE, 1) ** 2
    for left, top, right, bottom in explained:
        for row in range(max(math.ceil(top - 0.5), 0), min(math.floor(bottom + 0.5), rows)):
            for column in range(max(math.ceil(left - 0.5), 0), min(math.floor(right + 0.5), columns)):
                change[row, column] = 0
    greatest = np.float32(0)
    for tile in range(len(urgency)):
        most = np.float32(0)
        for row in range(cells[tile, 1], cells[tile, 3]):
            for column in range(cells[tile, 0], cells[tile, 2]):
                most = max(most, change[row, column])
        urgency[tile] += rates[tile] * (1 + CHANGE_FRAMES * most)
        greatest = max(greatest, most)
    return float(greatest)


class Schedule:
    def __init__(self, grid: Grid, width: int, height: int, min_face: float) -> None:
        self.tiles = plan_tiles(grid, width, height, min_face, TILE_CELLS)
        self.to_cells = np.tile(np.divide(THUMBNAIL[::-1], (width, height)), 2)
        corners = [
            (t.first + t.step * grid.margin * (1 + 1j), t.to_frame.apply(complex(t.columns, t.rows)))
            for t in self.tiles
        ]
        boxes = np.array(corners, complex).reshape(-1, 2).view(float) * self.to_cells
        self.cells = np.c_[np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])].clip(0, THUMBNAIL[::-1] * 2).astype(np.int64)
        # Heads that are large for the frame are the cheapest to look for, and the most missed.
        tallest = np.array([tile.tallest for tile in self.tiles])
        self.rates = (tallest / math.sqrt(width * height) / 0.11).clip(0.3, 2)
        self.round_work = [0.0, *np.cumsum(self.rates * [tile.work for tile in self.tiles]).tolist()]  # of the first n
        self.urgency, self.credit = self.rates.copy(), 0.0
        self.calm_frames = 0  # since anything but a known head moved

    def notice(self, before: Array, after: Array, known: Sequence[Head]) -> None:
        """Take in the change between two frames' thumbnails."""
        boxes = [(h.centre - h.height * (0.7 + 0.8j), h.centre + h.height * (0.7 + 0.8j)) for h in known]
        change = _wait(
            self.urgency,
            self.rates,
            self.cells,
            before,
            after,
            np.array(boxes, complex).reshape(-1, 2).view(float) * self.to_cells,
        )
        self.calm_frames = 0 if change > STIR else self.calm_frames + 1

    def due(self, round_frames: float, taller_than: float = 0) -> list[Tile]:
        """This frame's tiles, if a round is to take `round_frames`. Those for smaller heads are left out."""
        wanted = bisect_left(self.tiles, -taller_than, key=lambda tile: -tile.tallest)
        self.credit += self.round_work[wanted] / round_frames
        due: list[Tile] = []
        while wanted and (tile := self.tiles[index := self.urgency[:wanted].argmax()]).work < 2 * self.credit:
            self.urgency += 1e-3 * self.rates  # so that the round goes on even when no change is noticed
            self.credit, self.urgency[index] = self.credit - tile.work, 0
            due.append(tile)
        return due
