"""Where a head is, and where it is going."""

import cmath
import math
from typing import NamedTuple

from tracker.geometry import Head, Similarity
from tracker.tracking.tuning import TrackTuning


class Motion(NamedTuple):
    head: Head
    time: float  # when it was there
    velocity: complex = 0j  # pixels a second
    spin: complex = 0j  # a second's change in log size and, as the imaginary part, in roll

    def expected(self, time: float, tuning: TrackTuning) -> Similarity:
        """How it will have moved by the next frame."""
        head, then, velocity, spin = self
        seconds = min(time - then, tuning.longest_leap)
        turn, shift = spin * seconds, velocity * seconds
        # After a short step a long one would magnify noise, so a guess stays within a head's reach.
        linear = cmath.exp(turn / max(abs(turn) / tuning.largest_turn, 1))
        return Similarity(linear, head.centre * (1 - linear) + shift / max(abs(shift) / head.height, 1))

    def to(self, head: Head, time: float, exact: bool, tuning: TrackTuning) -> Motion:
        """`exact` says that both this place and the last came from landmarks; a box alone is too noisy to spin on."""
        last, then, velocity, spin = self
        if (seconds := time - then) <= tuning.shortest_step:
            return Motion(head, time, velocity, spin)
        step = (head.centre - last.centre) / seconds
        if not exact:
            return Motion(head, time, (step + velocity) / tuning.box_damping)
        turn = math.remainder(head.roll - last.roll, math.tau)
        return Motion(head, time, step, complex(math.log(head.height / last.height), turn) / seconds)

    def displacement(self, head: Head, time: float, cover: Head | None, tuning: TrackTuning) -> float:
        """0 for a head just where this one should be, and 1 for one at the edge of its reach. It grows as a square."""
        last, absence = self.head, time - self.time
        drifted = last.centre + self.velocity * min(absence, tuning.drift_seconds)
        distance = min(abs(head.centre - last.centre), abs(head.centre - drifted))
        if cover:  # it may come out on any side
            distance = min(distance, max(abs(head.centre - cover.centre) - cover.height / 2, 0))
        reach, spread = (first + rate * absence for first, rate in (tuning.expected_distance, tuning.expected_growth))
        reach += abs(self.velocity) / last.height * min(absence, tuning.drift_seconds)  # a fast head may swerve
        return (distance / last.height / reach) ** 2 + (math.log(head.height / last.height) / spread) ** 2
