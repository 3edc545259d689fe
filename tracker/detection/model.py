"""From constellation hypotheses to heads: verification and suppression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.constellation.parts import PartDetector, respond
from tracker.constellation.scan import Proposal, scan_tile, tile_around
from tracker.constellation.templates import TemplateDetector
from tracker.detection.verifier import HOPELESS, SURE, WELL_PLACED, Verifier
from tracker.geometry import Array, Head, overlap

SAME_HEAD = 0.5  # the overlap from which two boxes are taken for one head
RECHECK_REACH = 0.5  # head heights that are scanned in place of a verifier's crop


class Detection(NamedTuple):
    head: Head
    log_odds: float


def is_among(head: Head, others: Sequence[Head]) -> bool:
    return any(overlap(head, other) > SAME_HEAD for other in others)


def suppress(detections: Sequence[Detection]) -> list[Detection]:
    """The likeliest of each group that overlaps, likeliest first."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: -each.log_odds):
        if not is_among(detection.head, [each.head for each in kept]):
            kept.append(detection)
    return kept


@dataclass(frozen=True)
class HeadModel:
    detector: PartDetector | TemplateDetector
    verifier: Verifier | None  # a model of the published kind has none

    def warm_up(self) -> None:
        """Run the kernel that a blank picture does not reach."""
        if isinstance(self.detector, PartDetector):
            self.detector.explain(respond(self.detector.net, np.zeros((64, 64), np.float32)))

    def confirm(self, pixels: Array, proposal: Proposal) -> Detection:
        if self.verifier is None:
            return Detection(proposal.head, proposal.log_ratio)
        score, head = self.verifier.verify(pixels, proposal.head)
        return Detection(head, self.verifier.log_odds(score, proposal.log_ratio))

    def constellation_near(self, pixels: Array, head: Head, reach: float) -> Proposal | None:
        """The best hypothesis within `reach` heights of a head."""
        proposals = scan_tile(self.detector, pixels, tile_around(self.detector.grid, head, reach))
        return max(proposals, key=lambda each: each.log_ratio, default=None)

    def search_near(self, pixels: Array, head: Head, reach: float) -> Detection:
        proposal = self.constellation_near(pixels, head, reach)
        return Detection(head, -math.inf) if proposal is None else self.confirm(pixels, proposal)

    def recheck(self, pixels: Array, head: Head) -> Detection:
        """The head that is expected at `head`, at whatever roll it has been followed to."""
        if self.verifier is None:
            return self.search_near(pixels, head, RECHECK_REACH)
        score, seen = self.verifier.refine(pixels, head)
        if score > HOPELESS and (score < SURE or abs(seen.centre - head.centre) > WELL_PLACED * head.height):
            score, seen = self.verifier.refine(pixels, seen, mirror=True)
        return Detection(seen, self.verifier.log_odds(score, 0.0))  # as if the parts were undecided
