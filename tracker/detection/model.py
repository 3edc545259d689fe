"""From constellation hypotheses to heads: verification and suppression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tracker.constellation.scan import Detector, Proposal, scan_tile, seed_at, tile_around
from tracker.detection.reviewer import Reviewer, is_doubtful
from tracker.detection.sieve import Sieve
from tracker.detection.verifier import HOPELESS, SURE, WELL_PLACED, Verifier
from tracker.geometry import Array, Head, overlap

SAME_HEAD = 0.5  # the overlap from which two boxes are taken for one head
RECHECK_REACH = 0.5  # head heights that are scanned in place of a verifier's crop
PARTS_REACH = 0.3  # and for the parts of a known head
ROLLED = 1.5  # log odds against a new head that lies on its side, and twice that upside down; clutter has any roll
SAME_SIZE = 1.6  # times as tall as a head, from which a hypothesis near it is another's


class Detection(NamedTuple):
    head: Head
    log_odds: float


def is_among(head: Head, others: Sequence[Head]) -> bool:
    centre, size = head.centre, max(head.height, head.width)
    # In a crowd nearly all are far off, which is quicker to tell.
    return any(overlap(head, other) > SAME_HEAD for other in others if abs(other.centre - centre) < size + other.height)


def suppress(detections: Sequence[Detection]) -> list[Detection]:
    """The likeliest of each group that overlaps, likeliest first."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: -each.log_odds):
        if not is_among(detection.head, [each.head for each in kept]):
            kept.append(detection)
    return kept


@dataclass(frozen=True)
class HeadModel:
    detector: Detector
    verifier: Verifier | None  # a model of the published kind has none
    reviewer: Reviewer | None = None
    sieve: Sieve | None = None

    def warm_up(self, pixels: Array, head: Head) -> None:
        """Run the kernels that a blank picture does not reach."""
        self.detector.warm_up()
        self.constellation_at(pixels, head)
        self.recheck(pixels, head)

    def sift(self, pixels: Array, seed: Proposal) -> Detection:
        """`confirm`, where no head is expected and so nearly every seed is clutter."""
        if self.sieve and not self.sieve.passes(pixels, seed):
            return Detection(seed.head, -math.inf)
        return self.confirm(pixels, seed)

    def confirm(self, pixels: Array, proposal: Proposal) -> Detection:
        detector, verifier = self.detector, self.verifier
        head, log_ratio, *_ = detector.examine(pixels, proposal)
        if verifier is None:
            return Detection(head, log_ratio)
        if log_ratio < detector.least_ratio:
            return Detection(head, -math.inf)
        score, head = verifier.verify(pixels, head)
        if score > HOPELESS:  # more parts are found once the head is well placed
            log_ratio = detector.examine(pixels, seed_at(head, log_ratio)).log_ratio
        return self._judged(pixels, head, score, log_ratio, -ROLLED * (1 - math.cos(head.roll)))

    def _judged(self, pixels: Array, head: Head, score: float, log_ratio: float, prior: float = 0.0) -> Detection:
        assert self.verifier
        log_odds = self.verifier.log_odds(score, log_ratio)
        if self.reviewer and is_doubtful(log_odds + prior):
            log_odds = self.reviewer.log_odds(pixels, head, score, log_ratio)
        return Detection(head, log_odds + prior)

    def _strongest_near(self, pixels: Array, head: Head, reach: float) -> Proposal | None:
        proposals = scan_tile(self.detector, pixels, tile_around(self.detector.grid, head, reach))
        alike = (each for each in proposals if each.head.height < SAME_SIZE * head.height)
        return max(alike, key=lambda each: each.log_ratio, default=None)

    def constellation_at(self, pixels: Array, head: Head) -> Proposal | None:
        """The best hypothesis for a head that is known."""
        examined = self.detector.examine(pixels, seed_at(head))
        return examined if len(examined.parts) else self._strongest_near(pixels, head, PARTS_REACH)

    def search_near(self, pixels: Array, head: Head, reach: float) -> Detection:
        """The likeliest head within `reach` heights of one."""
        proposal = self._strongest_near(pixels, head, reach)
        return Detection(head, -math.inf) if proposal is None else self.confirm(pixels, proposal)

    def recheck(self, pixels: Array, head: Head) -> Detection:
        """The head that is expected at `head`, at whatever roll it has been followed to."""
        if self.verifier is None:
            return self.search_near(pixels, head, RECHECK_REACH)
        score, seen = self.verifier.refine(pixels, head)
        if score > HOPELESS and (score < SURE or abs(seen.centre - head.centre) > WELL_PLACED * head.height):
            score, seen = self.verifier.refine(pixels, seen, mirror=True)
        return self._judged(pixels, seen, score, self.detector.examine(pixels, seed_at(seen)).log_ratio)
