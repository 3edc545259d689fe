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
from tracker.detection.tuning import ScheduleTuning
from tracker.geometry import Array, Head


@kernel
def _wait(
    urgency: Array,
    rates: Array,
    cells: Array,
    before: Array,
    after: Array,
    explained: Array,
    plain: float,
    frames: float,
) -> float:
    """Add a frame's waiting to each tile, and more for change that no known head explains. Boxes are in cells.

    Returns the greatest such change, where a `plain` one is 1. That counts as `frames` of waiting.
    """
    rows, columns, _ = before.shape
    change = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            change[row, column] = min(abs(after[row, column, 0] - before[row, column, 0]) / plain, 1) ** 2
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
        urgency[tile] += rates[tile] * (1 + frames * most)
        greatest = max(greatest, most)
    return float(greatest)


class Schedule:
    def __init__(self, grid: Grid, width: int, height: int, min_face: float, tuning: ScheduleTuning) -> None:
        self.tuning = tuning
        self.tiles = plan_tiles(grid, width, height, min_face, tuning.tile_cells)
        self.to_cells = np.tile(np.divide(THUMBNAIL[::-1], (width, height)), 2)
        corners = [
            (t.first + t.step * grid.margin * (1 + 1j), t.to_frame.apply(complex(t.columns, t.rows)))
            for t in self.tiles
        ]
        boxes = np.array(corners, complex).reshape(-1, 2).view(float) * self.to_cells
        self.cells = np.c_[np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])].clip(0, THUMBNAIL[::-1] * 2).astype(np.int64)
        tallest = np.array([tile.tallest for tile in self.tiles])
        self.rates = (tallest / math.sqrt(width * height) / tuning.usual_height).clip(
            tuning.least_rate, tuning.most_rate
        )
        self.round_work = [0.0, *np.cumsum(self.rates * [tile.work for tile in self.tiles]).tolist()]  # of the first n
        self.urgency, self.credit = self.rates.copy(), 0.0
        self.calm_frames = 0  # since anything but a known head moved

    def notice(self, before: Array, after: Array, known: Sequence[Head]) -> None:
        """Take in the change between two frames' thumbnails."""
        tuning = self.tuning
        boxes = [(h.centre - h.height * tuning.head_reach, h.centre + h.height * tuning.head_reach) for h in known]
        change = _wait(
            self.urgency,
            self.rates,
            self.cells,
            before,
            after,
            np.array(boxes, complex).reshape(-1, 2).view(float) * self.to_cells,
            tuning.plain_change,
            tuning.change_frames,
        )
        self.calm_frames = 0 if change > tuning.motion else self.calm_frames + 1

    def due(self, following: bool, taller_than: float = 0) -> list[Tile]:
        """This frame's tiles, while some head is being followed or none. Those for smaller heads are left out."""
        tuning = self.tuning
        eager = not following and self.calm_frames < tuning.calm_frames
        round_frames = tuning.full_round if taller_than else tuning.eager_round if eager else tuning.usual_round
        wanted = bisect_left(self.tiles, -taller_than, key=lambda tile: -tile.tallest)
        self.credit += self.round_work[wanted] / round_frames
        due: list[Tile] = []
        while wanted and (tile := self.tiles[index := self.urgency[:wanted].argmax()]).work < 2 * self.credit:
            self.urgency += 1e-3 * self.rates  # so that the round goes on even when no change is noticed
            self.credit, self.urgency[index] = self.credit - tile.work, 0
            due.append(tile)
        return due
