"""The hypotheses that have lately failed. Still clutter would otherwise be verified on every round."""

import numpy as np

from tracker.compute.jit import kernel
from tracker.constellation.scan import Proposal
from tracker.detection.tuning import SearchTuning
from tracker.geometry import Array


@kernel
def _has_like(
    table: Array, centre: complex, height: float, ratio: float, time: float, near: float, growth: float
) -> bool:
    for x, y, old_height, most, until in table:
        if time < until and ratio < most and abs(complex(x, y) - centre) < near * height:  # noqa: SIM102
            if 1 / growth < old_height / height < growth:
                return True
    return False


class Failures:
    def __init__(self, tuning: SearchTuning) -> None:
        self.tuning, self._table, self._count = tuning, np.zeros((tuning.rejected_count, 5)), 0

    def add(self, proposal: Proposal, time: float) -> None:
        (centre, height, *_), tuning = proposal.head, self.tuning
        most, until = min(proposal.log_ratio + tuning.stronger, tuning.strong), time + tuning.rejected_seconds
        self._table[self._count % len(self._table)] = centre.real, centre.imag, height, most, until
        self._count += 1

    def include(self, proposal: Proposal, time: float) -> bool:
        (centre, height, *_), likeness = proposal.head, (self.tuning.rejected_distance, self.tuning.rejected_growth)
        return _has_like(self._table, complex(centre), float(height), float(proposal.log_ratio), time, *likeness)
