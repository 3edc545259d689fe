"""Which tiles to scan on this frame: soon those where the picture has changed, and all of them in the end.

The pace is set by the frames' timestamps and by counted work, so the same video always gives the same result.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tracker.compute.held import held
from tracker.compute.jit import float32, helper, kernel
from tracker.constellation.scan import Grid, Tile, plan_tiles
from tracker.detection.thumbnails import THUMBNAIL
from tracker.detection.tuning import ScheduleTuning
from tracker.geometry import Array, Head

WORK, RATE, LEAST_CELLS, URGENCY, CHANGE = range(5)  # the rows of a schedule's table; it has a column for each tile


class _State(NamedTuple):
    """It is held."""

    table: Array
    cells: Array  # (tiles, 4): the left, top, right and bottom of each in a thumbnail
    scanned: Array  # each one's thumbnail at its last scan, so that a slow change adds up
    reaches: Array  # `ScheduleTuning.own_reaches`
    across: float  # a thumbnail's cells to a pixel
    down: float


@helper
def _unexplained(known: Array, reaches: Array, across: float, down: float) -> Array:
    """1 for each cell of a thumbnail that is clear of the `known` heads, which are pairs of centre and height."""
    rows, columns = THUMBNAIL
    clear = np.ones(THUMBNAIL, np.float32)
    for head in range(0, len(known), 2):
        x, y, height = known[head].real, known[head].imag, known[head + 1].real
        for aside, above, below in reaches:
            left, right = (x - aside * height) * across, (x + aside * height) * across
            top, bottom = (y - above * height) * down, (y + below * height) * down
            for row in range(max(math.ceil(top - 0.5), 0), min(math.floor(bottom + 0.5), rows)):
                for column in range(max(math.ceil(left - 0.5), 0), min(math.floor(right + 0.5), columns)):
                    clear[row, column] = 0
    return clear


@kernel
def _wait(state: Any, now: Array, known: Array, pace: tuple) -> float:
    """Let the first `wanted` tiles wait for a frame's time, and return the work that this earns.

    A tile's urgency is in scans: it gains `still` of one, and `moving` for a plain change since its last scan.
    """
    (wanted, still, moving, most, plain), table, cells, scanned = pace, state.table, state.cells, state.scanned
    clear, earned, whole = _unexplained(known, state.reaches, state.across, state.down), 0.0, 0.0
    for tile in range(wanted):
        change = float32(0)
        for row in range(np.uint64(cells[tile, 1]), np.uint64(cells[tile, 3])):
            for column in range(np.uint64(cells[tile, 0]), np.uint64(cells[tile, 2])):
                difference = clear[row, column] * (now[row, column, 0] - scanned[tile, row, column, 0])
                scanned[tile, row, column, 0] = now[row, column, 0] - difference  # what a head explains is forgotten
                change += min(abs(difference) / float32(plain), float32(1)) ** 4
        table[CHANGE, tile] = max(table[CHANGE, tile], min(change / table[LEAST_CELLS, tile], 1))
        gained = table[RATE, tile] * (still + moving * table[CHANGE, tile])
        table[URGENCY, tile] += gained
        earned, whole = earned + min(gained, 1) * table[WORK, tile], whole + table[WORK, tile]
    return min(earned, most * whole)


class Schedule:
    def __init__(self, grid: Grid, width: int, height: int, min_face: float, tuning: ScheduleTuning) -> None:
        self.tuning = tuning
        self.tiles = plan_tiles(grid, width, height, min_face, tuning.tile_cells)
        across, down = THUMBNAIL[1] / width, THUMBNAIL[0] / height
        corners = [
            (t.first + t.step * grid.margin * (1 + 1j), t.to_frame.apply(complex(t.columns, t.rows)))
            for t in self.tiles
        ]
        boxes = np.array(corners, complex).reshape(-1, 2).view(float) * np.tile((across, down), 2)
        cells = np.c_[np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])].clip(0, THUMBNAIL[::-1] * 2).astype(np.int64)
        self._shortness = [-tile.tallest for tile in self.tiles]
        rates = np.negative(self._shortness) / math.sqrt(width * height) / tuning.usual_height
        rates = rates.clip(tuning.least_rate, tuning.most_rate)
        least_cells = np.maximum(tuning.changed_area * np.square(self._shortness) * across * down, 1)
        self._table = np.array([[tile.work for tile in self.tiles], rates, least_cells, 0 * rates, 0 * rates])
        self._scanned, self._credit = np.zeros((len(self.tiles), *THUMBNAIL, 1), np.float32), 0.0
        self._waited = 0.0  # seconds that the tiles have not yet been credited with
        self._state = held(_State(self._table, cells, self._scanned, np.array(tuning.own_reaches, float), across, down))

    def restart(self, thumbnail: Array) -> None:
        """All tiles have just been scanned."""
        self._table[URGENCY], self._table[CHANGE] = 1e-3 * self._table[RATE], 0
        self._scanned[:], self._credit, self._waited = thumbnail, 0.0, 0.0

    def due(self, thumbnail: Array, known: Sequence[Head], seconds: float, taller_than: float) -> list[Tile]:
        """This frame's tiles, `seconds` after the last frame. Those for smaller heads are left out."""
        tuning, table, wanted = self.tuning, self._table, bisect_left(self._shortness, -taller_than)
        seconds = max(seconds, tuning.shortest_step)
        if seconds >= tuning.long_step:
            self.restart(thumbnail)
            return list(self.tiles[:wanted])
        self._waited += seconds
        if taller_than and self._waited < tuning.full_step:
            return []
        seconds, self._waited = self._waited, 0.0
        still, moving, fastest = tuning.full if taller_than else tuning.usual if known else tuning.eager
        pace = wanted, seconds / still, seconds / moving, seconds / fastest, tuning.plain_change
        places = np.fromiter([value for head in known for value in head[:2]], complex, 2 * len(known))
        self._credit += _wait(self._state, thumbnail, places, pace)
        due: list[Tile] = []
        while self._credit > 0 and wanted and table[URGENCY, index := table[URGENCY, :wanted].argmax()] > 0:
            due.append(self.tiles[index])
            self._credit, table[URGENCY:, index], self._scanned[index] = self._credit - due[-1].work, 0, thumbnail
        self._credit = min(self._credit, 0)
        return due
