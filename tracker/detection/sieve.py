"""A quick look at each seed of the scan, which spares most clutter the constellation and the verifier."""

from dataclasses import dataclass

from tracker.compute.network import Network, forward
from tracker.compute.patches import standardise
from tracker.compute.resample import glance
from tracker.constellation.scan import Proposal
from tracker.geometry import Array, Head

CROP = 40
HEAD_HEIGHT = 27.0  # in the crop


def sieve_score(net: Network, pixels: Array, head: Head) -> float:
    return float(forward(net, standardise(glance(pixels, head.view(HEAD_HEIGHT), CROP)))[0, 0, 0])


@dataclass(frozen=True)
class Sieve:
    net: Network
    least_promise: float

    def checked(self) -> Sieve:
        if self.net.output_shape(CROP, 1)[0] != 1:
            raise ValueError("the sieve's layers do not match its crop")
        return self

    def promise(self, pixels: Array, seed: Proposal) -> float:
        """The scan and this net err on different heads, so both have a say."""
        return seed.log_ratio + sieve_score(self.net, pixels, seed.head)

    def passes(self, pixels: Array, seed: Proposal) -> bool:
        return self.promise(pixels, seed) > self.least_promise
