"""The search for new heads: all at once, or spread over frames."""

from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property

from tracker.constellation.scan import Proposal, Tile, plan_tiles, scan_tile
from tracker.detection.model import Detection, HeadModel, is_among, suppress
from tracker.detection.schedule import Schedule
from tracker.geometry import Array, Head

# The frames that a round of the scan takes: with motion and no face in view, usually, and with all the faces wanted.
EAGER_ROUND, USUAL_ROUND, FULL_ROUND = 11, 30, 110
PROMISING = -2.0  # the log ratio below which a hypothesis is not verified in video, where there is another chance
REJECTED_FRAMES = 60  # for which a hypothesis that failed is not verified again, unless it grows stronger


class HeadSearch:
    def __init__(self, model: HeadModel, width: int, height: int, min_face: float) -> None:
        self.model, self.min_face, self.size = model, min_face, (width, height)
        self._frame, self._rejected = 0, deque[tuple[int, Proposal]](maxlen=64)
        self.whole = plan_tiles(model.detector.grid, width, height, min_face)

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.model.detector.grid, *self.size, self.min_face)

    def in_frame(self, head: Head) -> bool:
        return 0 <= head.centre.real < self.size[0] and 0 <= head.centre.imag < self.size[1]

    def _propose(self, pixels: Array, tiles: Iterable[Tile]) -> list[Proposal]:
        return [proposal for tile in tiles for proposal in scan_tile(self.model.detector, pixels, tile)]

    def _failed_lately(self, proposal: Proposal) -> bool:
        """Still clutter would otherwise be verified on every round."""
        centre, height = proposal.head[:2]
        return any(
            abs(old.head.centre - centre) < 0.15 * height
            and 0.8 < old.head.height / height < 1.25
            and proposal.log_ratio < min(old.log_ratio + 1.5, 3)
            and self._frame - frame < REJECTED_FRAMES
            for frame, old in self._rejected
        )

    def _confirm(
        self, pixels: Array, proposals: list[Proposal], least: float, known: Sequence[Head]
    ) -> list[Detection]:
        """Verify the likeliest first, so that a head's weaker hypotheses need no verifying."""
        found, settled = [], list(known)
        for proposal in sorted(proposals, key=lambda each: -each.log_ratio):
            if any(is_among(proposal.head, [head]) and proposal.head.height < 1.8 * head.height for head in settled):
                continue
            detection = self.model.confirm(pixels, proposal)
            head = detection.head
            if (
                detection.log_odds > least
                and self.in_frame(head)
                and head.height >= 0.9 * self.min_face
                and not is_among(head, known)
            ):
                found.append(detection)
                settled += [head] if detection.log_odds > 3 else []
            elif detection.log_odds < least - 2:
                self._rejected.append((self._frame, proposal))
        return suppress(found)

    def everywhere(
        self, pixels: Array, least: float, known: Sequence[Head] = (), enough: int | None = None
    ) -> list[Detection]:
        """Every head above `least` log odds that is not `known`. Smaller ones go unsought once there are `enough`."""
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
        self._frame += 1
        eager = not known and self.schedule.calm_frames < 2 * EAGER_ROUND
        tiles = self.schedule.due(FULL_ROUND if taller_than else EAGER_ROUND if eager else USUAL_ROUND, taller_than)
        fresh = [
            each
            for each in self._propose(pixels, tiles)
            if each.log_ratio > PROMISING and not self._failed_lately(each)
        ]
        return self._confirm(pixels, fresh, least, known) if fresh else []
