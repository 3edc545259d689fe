"""The detector of head models that were trained by 0.1. Only a whole head starts a hypothesis.

It is the constellation's first part, and the others are sought around it in the same pixels.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tracker.compute.jit import helper, kernel
from tracker.compute.network import Network, forward
from tracker.constellation.hypotheses import GATE, sum_hypotheses
from tracker.constellation.model import Candidates, Constellation
from tracker.constellation.parts import FIRST_CELL, GRID, HEAD_HEIGHT, PARTS, is_peak, net_input
from tracker.constellation.scan import CELL, Detector, Grid, Proposal
from tracker.geometry import USUAL_ASPECT, Array, Head

VIEW_YAWS = np.radians([-80, -40, 0, 40, 80])
VIEWS = len(VIEW_YAWS)
FINE_CELL, WINDOW = 4, 9  # the small parts are sought in a window of finer cells around each peak of that map
LEAST_HEAD_SCORE, LEAST_PART_SCORE = -2.3, -3.0
REACH = 0.55  # head heights around a head's centre in which its parts are sought
PLACES = 2  # candidates kept for each part of a head


class AnchoredNet(NamedTuple):
    trunk: Network
    heads: Network  # score, x, y, log height, a score for each view
    parts: Network  # score, x and y of each small part

    def checked(self) -> AnchoredNet:
        trunk = self.trunk.output_shape(CELL + 2 * GRID.margin, 1)  # of the smallest tile
        heads, parts = self.heads.output_shape(*trunk), self.parts.output_shape(WINDOW, trunk[1])
        if heads[1] < 4 + VIEWS or parts[1] < 3 * (PARTS - 1) or parts[0] < WINDOW:
            raise ValueError("the part detectors have too few outputs")
        return self


class Responses(NamedTuple):
    """One scene for each peak of the whole-head map. The candidates' gains are raw scores."""

    centres: Array  # (S,) complex
    heights: Array  # (S,)
    view_odds: Array  # (S, VIEWS): log p(view)
    found: Candidates


@helper
def _window(maps: Array, row: int, column: int) -> Array:
    """The cells around one, with zeros beyond the map's edge."""
    out = np.zeros((WINDOW, WINDOW, maps.shape[2]), np.float32)
    top, left = row - WINDOW // 2, column - WINDOW // 2
    for r in range(max(top, 0), min(top + WINDOW, maps.shape[0])):
        for c in range(max(left, 0), min(left + WINDOW, maps.shape[1])):
            for channel in range(maps.shape[2]):
                out[r - top, c - left, channel] = maps[r, c, channel]
    return out


@helper
def _gather_parts(maps: Array, centre: complex, height: float, found: Candidates, at: int) -> None:
    """Keep the two strongest peaks of each small part. `centre` is the head's, from the middle of the window."""
    for part in range(1, PARTS):
        channel, scores = 3 * (part - 1), found.gains[at, part]
        for r in range(WINDOW):
            for c in range(WINDOW):
                if not is_peak(maps, r, c, channel, LEAST_PART_SCORE):
                    continue
                cell = complex(c - WINDOW // 2 + maps[r, c, channel + 1], r - WINDOW // 2 + maps[r, c, channel + 2])
                offset, count = (FINE_CELL * cell - centre) * (1 / height), found.counts[at, part]
                place = count if count < PLACES else int(scores[1] < scores[0])
                if abs(offset) < REACH and (count < PLACES or maps[r, c, channel] > scores[place]):
                    found.positions[at, part, place], scores[place] = offset, maps[r, c, channel]
                    found.counts[at, part] = min(count + 1, PLACES)


@kernel
def respond(net: AnchoredNet, patch: Array) -> Responses:
    """Run the part detectors on a float32 grey patch."""
    trunk = forward(net.trunk, net_input(patch))
    heads, peaks, count = forward(net.heads, trunk), np.empty(trunk.size, np.int64), 0
    for cell in range(heads.shape[0] * heads.shape[1]):
        if is_peak(heads, cell // heads.shape[1], cell % heads.shape[1], 0, LEAST_HEAD_SCORE):
            peaks[count] = cell
            count += 1
    centres, heights, odds = np.empty(count, np.complex128), np.empty(count), np.empty((count, VIEWS))
    size = (count, PARTS, PLACES)
    found = Candidates(np.zeros(size, np.complex128), np.zeros(size[:2], np.int64), np.zeros(size))
    for at in range(count):
        row, column = divmod(peaks[at], heads.shape[1])
        out = heads[row, column]
        centres[at] = CELL * complex(column + out[1], row + out[2]) + FIRST_CELL * (1 + 1j)
        heights[at] = HEAD_HEIGHT * math.exp(min(max(out[3], -0.5), 0.5))
        total = 0.0
        for view in range(VIEWS):
            total += math.exp(np.float64(out[4 + view]))
        for view in range(VIEWS):
            odds[at, view] = out[4 + view] - math.log(total)
        found.counts[at, 0], found.gains[at, 0, 0] = 1, out[0]
        parts = forward(net.parts, _window(trunk, 2 * row + 3, 2 * column + 3))
        _gather_parts(parts, CELL * complex(out[1], out[2]), heights[at], found, at)
    return Responses(centres, heights, odds, found)


class Tables(NamedTuple):
    """A detector's models as the kernel takes them; the first three have a row for each view."""

    means: Array
    precisions: Array
    constants: Array
    appearance: Array
    weights: Array


class Explanation(NamedTuple):
    log_ratios: Array  # (S,), over all views
    views: Array  # (S,): the likeliest
    parts: Array  # (S, PARTS): its best hypothesis in head units; NaN for a missing part
    offsets: Array  # (S, PARTS): of those parts from their usual places; 0 for a missing part


@kernel
def _explain(responses: Responses, tables: Tables) -> Explanation:
    raw, count = responses.found, len(responses.centres)
    found = Candidates(raw.positions, raw.counts, np.empty_like(raw.gains))
    for at, part, place in np.ndindex(raw.gains.shape):
        found.gains[at, part, place] = (
            tables.appearance[0, part, 0] * raw.gains[at, part, place] + tables.appearance[1, part, 0]
        )
    size, highest = (count, PARTS), np.zeros(count)
    out = Explanation(
        np.zeros(count), np.zeros(count, np.int64), np.zeros(size, np.complex128), np.zeros(size, np.complex128)
    )
    for view in range(VIEWS):
        mean = tables.means[view]
        log_ratios, best, _ = sum_hypotheses(
            found, mean, tables.precisions[view], tables.constants[view], GATE, np.bool_(False)
        )
        for at in range(count):
            ratio = math.exp(log_ratios[at] + responses.view_odds[at, view])
            out.log_ratios[at] += ratio
            if ratio >= highest[at]:
                highest[at], out.views[at] = ratio, view
                for part in range(PARTS):
                    place = found.positions[at, part, max(best[at, part], 0)]
                    out.parts[at, part] = place if best[at, part] >= 0 else complex(np.nan, np.nan)
                    out.offsets[at, part] = place - mean[part] + mean[0] if best[at, part] >= 0 else 0j
    for at in range(count):
        # The parts see the same pixels as the whole head, so their evidence cannot simply be added to its own.
        evidence = tables.weights[0] * raw.gains[at, 0, 0] + tables.weights[1] * math.log(out.log_ratios[at])
        out.log_ratios[at] = evidence + tables.weights[2]
    return out


@dataclass(frozen=True)
class AnchoredDetector(Detector):
    net: AnchoredNet
    constellations: tuple[Constellation, ...]  # one for each view, from one profile to the other
    appearance: Array  # (2, PARTS, 1): the slope and intercept from a part's score to its gain
    placement: Array  # (VIEWS, 2 PARTS, 4): from the parts' offsets to the head's x, y, log height and roll
    weights: Array  # (3,): from (the whole head's score, the other parts' log ratio, 1) to the log ratio of all
    least_ratio: float

    grid: ClassVar[Grid] = GRID

    def checked(self) -> AnchoredDetector:
        if len(self.constellations) != VIEWS:
            raise ValueError(f"the detector has {len(self.constellations)} views, not {VIEWS}")
        return self

    @cached_property
    def _tables(self) -> Tables:
        means, precisions, constants = map(np.array, zip(*((each.mean, *each.tables) for each in self.constellations)))
        return Tables(means, precisions, constants, self.appearance, self.weights)

    def explain(self, responses: Responses) -> Explanation:
        """Weigh each scene under every view's constellation."""
        return _explain(responses, self._tables)

    def warm_up(self) -> None:
        self.explain(respond(self.net, np.zeros((64, 64), np.float32)))

    def propose(self, patch: Array) -> list[Proposal]:
        responses, proposals = respond(self.net, patch), []
        if not len(responses.centres):
            return []
        ratios, views, parts, offsets = self.explain(responses)
        for at, ratio in enumerate(ratios.tolist()):
            if ratio > self.least_ratio:
                centre, height = complex(responses.centres[at]), float(responses.heights[at])
                x, y, growth, roll = (offsets[at].view(float) @ self.placement[views[at]]).tolist()
                size, yaw = height * math.exp(growth), float(VIEW_YAWS[views[at]])
                head = Head(centre + height * complex(x, y), size, USUAL_ASPECT * size, roll, yaw)
                usual = self.constellations[views[at]].mean
                places = (centre + height * each for each in (parts[at], usual - usual[0]))
                proposals.append(Proposal(head, ratio, *places))
        return proposals
