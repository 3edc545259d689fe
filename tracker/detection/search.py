"""The search for new heads: all at once, or spread over frames."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

from tracker.constellation.scan import Proposal, Tile, plan_tiles, scan_tile, seed_at, tile_around
from tracker.detection.failures import Failures
from tracker.detection.model import Detection, HeadModel, is_among, suppress
from tracker.detection.pyramid import Pyramid
from tracker.detection.schedule import Schedule
from tracker.detection.tuning import SearchTuning
from tracker.geometry import Array, Head


class HeadSearch:
    def __init__(self, model: HeadModel, width: int, height: int, min_face: float, tuning: SearchTuning) -> None:
        self.model, self.min_face, self.size, self.tuning = model, min_face, (width, height), tuning
        self._time, self._failures = 0.0, Failures(tuning)
        self._again = deque[tuple[float, Head]](maxlen=tuning.again_count)  # when each is due
        self._whole = plan_tiles(model.detector.grid, width, height, min_face)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self.model.detector.grid, *self.size, self.min_face, self.tuning.schedule)

    def warm_up(self, head: Head) -> None:
        """Run the kernel that a blank picture does not reach."""
        self._failures.include(seed_at(head), self._time)

    def in_frame(self, head: Head) -> bool:
        (width, height), beyond = self.size, self.tuning.beyond_edge * head.height
        return -beyond <= head.centre.real < width + beyond and -beyond <= head.centre.imag < height + beyond

    def is_tall_enough(self, head: Head) -> bool:
        return head.height >= self.tuning.least_height * self.min_face

    def _propose(self, pixels: Array, tiles: Iterable[Tile], least: float = -math.inf) -> list[Proposal]:
        return [proposal for tile in tiles for proposal in scan_tile(self.model.detector, pixels, tile, least)]

    def _confirm_in(self, pyramid: Pyramid, proposal: Proposal) -> Detection:
        pixels, to_frame = pyramid.level_for(proposal.head)
        head, log_odds = self.model.sift(pixels, proposal.moved(to_frame.inverse()))
        return Detection(head.moved(to_frame), log_odds)

    def _confirm(
        self, confirm: Callable[[Proposal], Detection], proposals: list[Proposal], least: float, known: Sequence[Head]
    ) -> list[Detection]:
        """Verify the likeliest first, so that a head's weaker hypotheses need no verifying."""
        found, settled, tuning = [], list(known), self.tuning
        for proposal in sorted(proposals, key=lambda each: -each.log_ratio):
            if is_among(proposal.head, [h for h in settled if proposal.head.height < tuning.same_size * h.height]):
                continue
            detection = confirm(proposal)
            head = detection.head
            if detection.log_odds > least and self.in_frame(head) and not is_among(head, known):
                found.append(detection)
                settled += [head] if detection.log_odds > tuning.certain else []
            if detection.log_odds < least + tuning.likely:
                self._failures.add(proposal, self._time)
        found = suppress(found)
        self._again.extend(
            (self._time + tuning.again_seconds, head) for head, odds in found if odds > least + tuning.likely
        )
        return [each for each in found if self.is_tall_enough(each.head)]

    def around(self, pixels: Array, head: Head, reach: float, least: float, known: Sequence[Head]) -> list[Detection]:
        """The heads within `reach` heights of where one was, from its size to twice that."""
        grid = self.model.detector.grid
        tiles = (tile_around(grid, head._replace(height=head.height * zoom), reach / zoom) for zoom in (1, 2**0.5, 2))
        return self._confirm_fresh(pixels, self._propose(pixels, tiles, self.tuning.promising), least, known)

    def _confirm_fresh(
        self, pixels: Array, proposals: list[Proposal], least: float, known: Sequence[Head]
    ) -> list[Detection]:
        fresh = [each for each in proposals if not self._failures.include(each, self._time)]
        return self._confirm(partial(self.model.sift, pixels), fresh, least, known) if fresh else []

    def everywhere(
        self, pixels: Array, least: float, known: Sequence[Head] = (), enough: int | None = None
    ) -> list[Detection]:
        """Every head above `least` log odds that is not `known`. Smaller ones go unsought once there are `enough`."""
        confirm = partial(self._confirm_in, Pyramid(pixels))
        if enough is None:
            return self._confirm(confirm, self._propose(pixels, self._whole), least, known)
        found: list[Detection] = []
        for tallest in dict.fromkeys(tile.tallest for tile in self._whole):
            heads = [*known, *(each.head for each in found if each.log_odds > self.tuning.certain)]
            if sum(head.height > self.tuning.larger * tallest for head in heads) >= enough:
                break
            level = self._propose(pixels, (tile for tile in self._whole if tile.tallest == tallest))
            found = suppress(found + self._confirm(confirm, level, least, heads))
        return found

    def whole_frame(
        self, pixels: Array, least: float, known: Sequence[Head], thumbnail: Array, enough: int | None
    ) -> list[Detection]:
        """`everywhere`, on a frame of a video."""
        self._schedule.restart(thumbnail)
        return self.everywhere(pixels, least, known, enough)

    def next_part(
        self,
        pixels: Array,
        least: float,
        known: Sequence[Head],
        thumbnail: Array,
        seconds: float,
        taller_than: float = 0,
    ) -> list[Detection]:
        """The heads in this frame's share of the scan. `seconds` have passed since the last frame."""
        self._time += seconds
        tiles = self._schedule.due(thumbnail, known, seconds, taller_than)
        proposals = self._propose(pixels, tiles, self.tuning.promising) if tiles else []
        while self._again and self._again[0][0] <= self._time:
            if (head := self._again.popleft()[1]).height > taller_than:
                proposals.append(seed_at(head))
        return self._confirm_fresh(pixels, proposals, least, known) if proposals else []
