"""The search for new heads: all at once, or spread over frames by counted work so that results repeat."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from tracker.constellation.scan import Proposal, Tile, plan_tiles, scan_tile
from tracker.geometry import Array, Head
from tracker.tracking.heads import Detection, HeadModel, is_among, suppress

# Large heads are the cheapest to look for and the most missed, so they have the quickest round.
ROUNDS = ((0.25, 5), (0.09, 14), (0, 30))  # tiles for heads over this share of the frame's side; frames a round
SPREAD_CELLS = 16  # a tile's side: small enough for even frame times, large enough that margins cost little
IDLE_FRAMES = 6  # once `max_faces` are held, the search for larger ones is this many times slower


class Round:
    """Tiles that are visited in turn, once in about `frames` frames."""

    def __init__(self, tiles: list[Tile], frames: int) -> None:
        self.tiles, self.next, self.credit = tiles, 0, 0.0
        self.allowance = sum(tile.work for tile in tiles) / frames

    def due(self, share: float, taller_than: float) -> list[Tile]:
        self.credit += share * self.allowance
        due = []
        while self.credit > self.tiles[self.next].work / 2:
            tile = self.tiles[self.next]
            self.credit -= tile.work
            self.next = (self.next + 1) % len(self.tiles)
            if tile.tallest > taller_than:
                due.append(tile)
        return due


class HeadSearch:
    def __init__(self, model: HeadModel, width: int, height: int, min_face: float) -> None:
        self.model, self.min_face, self.size = model, min_face, (width, height)
        self.whole = plan_tiles(model.detector.grid, width, height, min_face)

    @cached_property
    def rounds(self) -> list[Round]:
        tiles, rounds = plan_tiles(self.model.detector.grid, *self.size, self.min_face, SPREAD_CELLS), []
        for share, frames in ROUNDS:
            count = sum(tile.tallest > share * math.sqrt(math.prod(self.size)) for tile in tiles)
            rounds += [Round(tiles[:count], frames)] if count else []
            tiles = tiles[count:]
        return rounds

    def _propose(self, pixels: Array, tiles: Iterable[Tile]) -> list[Proposal]:
        return [proposal for tile in tiles for proposal in scan_tile(self.model.detector, pixels, tile)]

    def _confirm(self, pixels: Array, proposals: list[Proposal], least: float, known: Sequence[Head]) -> list[Detection]:
        """Verify the likeliest first, so that a head's weaker hypotheses need no verifying."""
        found, settled = [], list(known)
        for proposal in sorted(proposals, key=lambda each: -each.log_ratio):
            if any(is_among(proposal.head, [head]) and proposal.head.height < 1.8 * head.height for head in settled):
                continue
            detection = self.model.confirm(pixels, proposal)
            head = detection.head
            inside = 0 <= head.centre.real < self.size[0] and 0 <= head.centre.imag < self.size[1]
            if detection.log_odds > least and inside and head.height >= 0.9 * self.min_face and not is_among(head, known):
                found.append(detection)
                settled += [head] if detection.log_odds > 3 else []
        return suppress(found)

    def everywhere(self, pixels: Array, least: float, known: Sequence[Head] = (), enough: int | None = None) -> list[Detection]:
        """Every head above `least` log odds that is not `known`. Smaller ones are not sought once there are `enough`."""
        if enough is None:
            return self._confirm(pixels, self._propose(pixels, self.whole), least, known)
        found: list[Detection] = []
        for tallest in dict.fromkeys(tile.tallest for tile in self.whole):
            heads = [*known, *(each.head for each in found if each.log_odds > 3)]
            if sum(head.height > 1.2 * tallest for head in heads) >= enough:
                break
            level = self._propose(pixels, (tile for tile in self.whole if tile.tallest == tallest))
            found = suppress(found + self._confirm(pixels, level, least, heads))
        return found

    def next_part(self, pixels: Array, least: float, known: Sequence[Head], taller_than: float = 0) -> list[Detection]:
        """The heads in this frame's share of the scan."""
        share = 1 / IDLE_FRAMES if taller_than else 1
        tiles = [tile for each in self.rounds for tile in each.due(share, taller_than)]
        return self._confirm(pixels, self._propose(pixels, tiles), least, known) if tiles else []
