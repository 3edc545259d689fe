"""The default part detectors: one small net that responds to the whole head, each eye, the nose and the mouth.

The whole head is the constellation's first part. The others are sought around it, in head units.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tracker.compute.jit import helper, kernel
from tracker.compute.network import Network, forward
from tracker.constellation.hypotheses import chosen_positions, weigh
from tracker.constellation.model import Candidates, Constellation
from tracker.constellation.scan import CELL, Grid, Proposal
from tracker.geometry import Array, Head

VIEW_YAWS = np.radians([-80, -40, 0, 40, 80])
VIEWS = len(VIEW_YAWS)
PARTS = 5  # head, the eye on the image's left, the other eye, nose, mouth
HEAD_HEIGHT = 26.0
HEAD_ASPECT = 0.75
GRID = Grid(HEAD_HEIGHT, math.sqrt(2), margin=12, cost=1)
FIRST_HEAD_CELL, FIRST_PART_CELL = 15.5, 7.5  # the patch pixel under each map's first cell
LEAST_HEAD_SCORE, LEAST_PART_SCORE = -3.0, -3.0
REACH = 0.55  # head heights around a head's centre in which its parts are sought
PLACES = 2  # candidates kept for each part of a head


class PartNet(NamedTuple):
    trunk: Network
    heads: Network  # score, x, y, log height, a score for each view
    parts: Network  # score, x and y of each small part

    def checked(self) -> "PartNet":
        if self.heads.layout[-1, 4] < 4 + VIEWS or self.parts.layout[-1, 4] < 3 * (PARTS - 1):
            raise ValueError("the part detectors have too few outputs")
        return self


class Responses(NamedTuple):
    """One scene for each peak of the whole-head map. The candidates' gains are raw scores."""

    centres: Array  # (S,) complex
    heights: Array  # (S,)
    view_odds: Array  # (S, VIEWS): log p(view)
    found: Candidates


@helper
def _is_peak(maps: Array, row: int, column: int, channel: int, least: float) -> bool:
    value = maps[row, column, channel]
    if not value > least:
        return False
    for r in range(max(row - 1, 0), min(row + 2, maps.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, maps.shape[1])):
            if maps[r, c, channel] > value:
                return False
    return True


@helper
def _gather_parts(maps: Array, row: int, column: int, centre: complex, height: float, found: Candidates, at: int) -> None:
    """Keep the strongest peaks of each small part near the head at cell (row, column) of the part maps."""
    for part in range(1, PARTS):
        channel, scores = 3 * (part - 1), found.gains[at, part]
        for r in range(max(row - 2, 0), min(row + 3, maps.shape[0])):
            for c in range(max(column - 2, 0), min(column + 3, maps.shape[1])):
                if not _is_peak(maps, r, c, channel, LEAST_PART_SCORE):
                    continue
                cell = complex(c + maps[r, c, channel + 1], r + maps[r, c, channel + 2])
                offset = (CELL * cell + FIRST_PART_CELL * (1 + 1j) - centre) / height
                count = found.counts[at, part]
                place = count if count < PLACES else int(scores[1] < scores[0])
                if abs(offset) < REACH and (count < PLACES or maps[r, c, channel] > scores[place]):
                    found.positions[at, part, place], scores[place] = offset, maps[r, c, channel]
                    found.counts[at, part] = min(count + 1, PLACES)


@kernel
def net_input(patch: Array) -> Array:
    """The square root of brightness, which brings dim scenes closer to bright ones."""
    light, grey = np.empty(patch.size, np.float32), patch.reshape(-1)
    for i in range(grey.size):
        light[i] = np.sqrt(max(grey[i], np.float32(0))) * np.float32(0.25) - np.float32(2.5)
    return light.reshape(patch.shape[0], patch.shape[1], 1)


@kernel
def respond(net: PartNet, patch: Array) -> Responses:
    """Run the part detectors on a float32 grey patch."""
    trunk = forward(net.trunk, net_input(patch))
    heads, peaks, count = forward(net.heads, trunk), np.empty(trunk.size, np.int64), 0
    for cell in range(heads.shape[0] * heads.shape[1]):
        if _is_peak(heads, cell // heads.shape[1], cell % heads.shape[1], 0, LEAST_HEAD_SCORE):
            peaks[count] = cell
            count += 1
    centres, heights, odds = np.empty(count, np.complex128), np.empty(count), np.empty((count, VIEWS))
    size = (count, PARTS, PLACES)
    found = Candidates(np.zeros(size, np.complex128), np.zeros(size[:2], np.int64), np.zeros(size))
    parts = forward(net.parts, trunk) if count else heads
    for at in range(count):
        row, column = divmod(peaks[at], heads.shape[1])
        out = heads[row, column]
        centres[at] = CELL * complex(column + out[1], row + out[2]) + FIRST_HEAD_CELL * (1 + 1j)
        heights[at] = HEAD_HEIGHT * math.exp(min(max(out[3], -0.5), 0.5))
        total = 0.0
        for view in range(VIEWS):
            total += math.exp(np.float64(out[4 + view]))
        for view in range(VIEWS):
            odds[at, view] = out[4 + view] - math.log(total)
        found.counts[at, 0], found.gains[at, 0, 0] = 1, out[0]
        _gather_parts(parts, row + 1, column + 1, centres[at], heights[at], found, at)
    return Responses(centres, heights, odds, found)


@dataclass(frozen=True)
class PartDetector:
    net: PartNet
    constellations: tuple[Constellation, ...]  # one for each view, from one profile to the other
    appearance: Array  # (2, PARTS, 1): the slope and intercept from a part's score to its gain
    placement: Array  # (VIEWS, 2 PARTS, 4): from the parts' offsets to the head's x, y, log height and roll
    weights: Array  # (3,): from (the whole head's score, the other parts' log ratio, 1) to the log ratio of all
    least_ratio: float  # the log ratio below which a hypothesis is not worth verifying

    grid: ClassVar[Grid] = GRID

    def __post_init__(self) -> None:
        tables = len(self.constellations), self.appearance.shape, self.placement.shape, self.weights.shape
        if tables != (VIEWS, (2, PARTS, 1), (VIEWS, 2 * PARTS, 4), (3,)):
            raise ValueError("the detector's views do not match its parts")

    def explain(self, responses: Responses) -> tuple[Array, Array, Array]:
        """Each scene's log ratio over all views, its likeliest view, and that view's parts in head units."""
        found = responses.found._replace(gains=self.appearance[0] * responses.found.gains + self.appearance[1])
        evidence = [weigh(view, found) for view in self.constellations]
        ratios = np.array([each.log_ratio for each in evidence]) + responses.view_odds.T
        view = ratios.argmax(0)
        best = np.array([each.best for each in evidence])[view, np.arange(len(view))]
        # The parts see the same pixels as the whole head, so their evidence cannot simply be added to its own.
        whole, small, offset = self.weights
        total = whole * responses.found.gains[:, 0, 0] + small * np.logaddexp.reduce(ratios) + offset
        return total, view, chosen_positions(found, best)

    def offsets(self, view: int, parts: Array) -> Array:
        """How far the detected parts lie from their usual places, as 2 PARTS numbers."""
        mean = self.constellations[view].mean
        return np.where(np.isnan(parts), 0, parts - mean + mean[0]).view(float)

    def propose(self, patch: Array) -> list[Proposal]:
        responses = respond(self.net, patch)
        if not len(responses.centres):
            return []
        proposals = []
        for centre, height, ratio, view, parts in zip(responses.centres, responses.heights, *self.explain(responses)):
            if ratio > self.least_ratio:
                x, y, growth, roll = (self.offsets(view, parts) @ self.placement[view]).tolist()
                size = float(height) * math.exp(growth)
                head = Head(complex(centre + height * complex(x, y)), size, HEAD_ASPECT * size, roll, VIEW_YAWS[view])
                proposals.append(Proposal(head, float(ratio), centre + height * parts))
        return proposals
