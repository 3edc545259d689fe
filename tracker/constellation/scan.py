"""The scale pyramid, cut into tiles so that a scan can be spread over frames."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from tracker.compute.resample import upright
from tracker.geometry import Array, Head, Similarity

CELL = 8  # tiles are whole cells of this many pixels
NO_PARTS = np.empty(0, complex)


class Proposal(NamedTuple):
    """A constellation hypothesis."""

    head: Head
    log_ratio: float
    parts: Array  # (F,) complex; NaN where a part is missing
    usual: Array  # (F,) complex: where the model expects each

    def moved(self, motion: Similarity) -> Proposal:
        head, log_ratio, parts, usual = self
        if len(parts):
            parts, usual = motion.apply(parts), motion.apply(usual)
        return Proposal(head.moved(motion), log_ratio, parts, usual)


def seed_at(head: Head, log_ratio: float = 0.0) -> Proposal:
    """A hypothesis whose parts have not been sought yet."""
    return Proposal(head, log_ratio, NO_PARTS, NO_PARTS)


class Grid(NamedTuple):
    """How a detector wants the pyramid."""

    height: float  # of the heads that it finds, in the pixels it is given
    ratio: float  # between levels
    margin: int  # pixels that it needs around a tile
    cost: float  # of a pixel; the default detector's is 1


class Detector(ABC):
    grid: ClassVar[Grid]
    least_ratio: float  # the log ratio below which a hypothesis is not worth verifying

    @abstractmethod
    def propose(self, patch: Array) -> list[Proposal]:
        """The hypotheses that start inside the margin of a float32 grey patch, in its pixels."""

    def examine(self, pixels: Array, seed: Proposal) -> Proposal:
        """A hypothesis with all its parts weighed, unless the scan has done that already."""
        return seed

    def warm_up(self) -> None:  # noqa: B027
        """Run the kernels that neither a blank picture nor `examine` reaches."""


class Tile(NamedTuple):
    first: complex  # the frame's point at the patch's first pixel
    step: float  # frame pixels to a patch pixel
    rows: int
    columns: int
    tallest: float  # the tallest head it is meant to find
    work: float  # in units of one patch pixel of the default detector

    @property
    def to_frame(self) -> Similarity:
        return Similarity(self.step, self.first)

    def patch(self, pixels: Array) -> Array:
        return upright(pixels, self.first, self.step, self.rows, self.columns)


def _spans(pixels: float, most: int) -> list[tuple[int, int]]:
    """Cut a length into nearly equal runs of whole cells: (first pixel, pixels)."""
    cells = math.ceil(pixels / CELL)
    runs = math.ceil(cells / most)
    edges = [CELL * round(cells * run / runs) for run in range(runs + 1)]
    return [(start, end - start) for start, end in pairwise(edges)]


@lru_cache(maxsize=16)
def plan_tiles(grid: Grid, width: int, height: int, min_face: float, most_cells: int = 32) -> tuple[Tile, ...]:
    """Tiles that cover a frame for heads of `min_face` pixels and up, the largest heads first."""
    tiles, shortest = [], min_face
    while shortest <= 1.1 * min(width, height):
        step = shortest * math.sqrt(grid.ratio) / grid.height
        across, down = _spans(width / step, most_cells), _spans(height / step, most_cells)
        spare = complex(width, height) - step * complex(sum(across[-1]) - 1, sum(down[-1]) - 1) - (1 + 1j)
        shortest *= grid.ratio
        for top, rows in down:
            for left, columns in across:
                first = spare / 2 + step * complex(left - grid.margin, top - grid.margin)
                size = rows + 2 * grid.margin, columns + 2 * grid.margin
                read = min(size[0] * min(step, 4), height) * min(size[1] * step, width)
                tiles.append(Tile(first, step, *size, shortest, grid.cost * size[0] * size[1] + read / 20 + 2000))
    return tuple(tiles[::-1])


def tile_around(grid: Grid, head: Head, reach: float) -> Tile:
    """A tile for heads of this one's size whose centres are within `reach` heights of its own."""
    step, side = head.height / grid.height, CELL * math.ceil(2 * reach * grid.height / CELL) + 2 * grid.margin
    return Tile(head.centre - step * (side - 1) / 2 * (1 + 1j), step, side, side, head.height, grid.cost * side**2)


def scan_tile(detector: Detector, pixels: Array, tile: Tile, least: float = -math.inf) -> list[Proposal]:
    """One tile's hypotheses with a log ratio over `least`, in the frame's pixels."""
    return [each.moved(tile.to_frame) for each in detector.propose(tile.patch(pixels)) if each.log_ratio > least]
