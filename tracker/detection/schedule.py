"""Which tiles to scan on this frame: soon those where the picture has changed, and all of them in the end.

The pace is set by the frames' timestamps and by counted work, so the same video always gives the same result.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from tracker.compute.jit import helper, kernel
from tracker.constellation.scan import Grid, Tile, plan_tiles
from tracker.detection.thumbnails import THUMBNAIL
from tracker.detection.tuning import ScheduleTuning
from tracker.geometry import Array, Head

WORK, RATE, URGENCY, CHANGE = range(4)  # the rows of a schedule's table; it has a column for each tile


@helper
def _change(before: Array, after: Array, explained: Array, plain: float) -> Array:
    """From 0 to 1 for each cell of two thumbnails, where no known head explains it. Boxes are in cells."""
    rows, columns, _ = before.shape
    change = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            change[row, column] = min(abs(after[row, column, 0] - before[row, column, 0]) / plain, 1) ** 2
    for left, top, right, bottom in explained:
        for row in range(max(math.ceil(top - 0.5), 0), min(math.floor(bottom + 0.5), rows)):
            for column in range(max(math.ceil(left - 0.5), 0), min(math.floor(right + 0.5), columns)):
                change[row, column] = 0
    return change


@kernel
def _wait(table: Array, cells: Array, before: Array, after: Array, explained: Array, pace: tuple) -> float:
    """Let the first `wanted` tiles wait for a frame's time, and return the work that this earns.

    A tile's urgency is in scans: it gains `still` of one, and `moving` for a plain change since its last scan.
    """
    wanted, still, moving, most, plain = pace
    change, earned, whole = _change(before, after, explained, plain), 0.0, 0.0
    for tile in range(wanted):
        for row in range(cells[tile, 1], cells[tile, 3]):
            for column in range(cells[tile, 0], cells[tile, 2]):
                table[CHANGE, tile] = max(table[CHANGE, tile], change[row, column])
        gained = table[RATE, tile] * (still + moving * table[CHANGE, tile])
        table[URGENCY, tile] += gained
        earned, whole = earned + min(gained, 1) * table[WORK, tile], whole + table[WORK, tile]
    return min(earned, most * whole)


class Schedule:
    def __init__(self, grid: Grid, width: int, height: int, min_face: float, tuning: ScheduleTuning) -> None:
        self.tuning = tuning
        self.tiles = plan_tiles(grid, width, height, min_face, tuning.tile_cells)
        self._across, self._down = THUMBNAIL[1] / width, THUMBNAIL[0] / height
        corners = [
            (t.first + t.step * grid.margin * (1 + 1j), t.to_frame.apply(complex(t.columns, t.rows)))
            for t in self.tiles
        ]
        boxes = np.array(corners, complex).reshape(-1, 2).view(float) * np.tile((self._across, self._down), 2)
        self._cells = np.c_[np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])].clip(0, THUMBNAIL[::-1] * 2).astype(np.int64)
        self._shortness = [-tile.tallest for tile in self.tiles]
        rates = np.negative(self._shortness) / math.sqrt(width * height) / tuning.usual_height
        rates = rates.clip(tuning.least_rate, tuning.most_rate)
        self._table = np.array([[tile.work for tile in self.tiles], rates, 1e-3 * rates, 0 * rates])
        self._credit = 0.0

    def _boxes(self, known: Sequence[Head]) -> Array:
        across, down = self._across, self._down
        places = ((head.centre.real, head.centre.imag, head.height) for head in known)
        boxes = [
            ((x - aside * h) * across, (y - above * h) * down, (x + aside * h) * across, (y + below * h) * down)
            for x, y, h in places
            for aside, above, below in self.tuning.own_reaches
        ]
        return np.array(boxes, float).reshape(-1, 4)

    def due(self, before: Array, after: Array, known: Sequence[Head], seconds: float, taller_than: float) -> list[Tile]:
        """This frame's tiles, from its thumbnail and that of `seconds` ago. Those for smaller heads are left out."""
        tuning, table, wanted = self.tuning, self._table, bisect_left(self._shortness, -taller_than)
        seconds = max(seconds, tuning.shortest_step)
        if seconds >= tuning.long_step:
            table[URGENCY:], self._credit = 0, 0.0
            return self.tiles[:wanted]
        still = seconds / (tuning.full_round if taller_than else tuning.still_round)
        moving = seconds / (
            tuning.full_moving_round if taller_than else tuning.moving_round if known else tuning.eager_round
        )
        pace = (
            wanted,
            still,
            moving,
            seconds / (tuning.fastest_round if known else tuning.fastest_eager_round),
            tuning.plain_change,
        )
        self._credit += _wait(table, self._cells, before, after, self._boxes(known), pace)
        due: list[Tile] = []
        while self._credit > 0 and wanted and table[URGENCY, index := table[URGENCY, :wanted].argmax()] > 0:
            due.append(self.tiles[index])
            self._credit, table[URGENCY:, index] = self._credit - due[-1].work, 0
        self._credit = min(self._credit, 0)
        return due
