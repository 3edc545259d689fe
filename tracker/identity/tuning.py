"""The tuned numbers of the id rule. What a match of descriptors is worth is learned, and is in the model."""

# ruff: noqa: RUF009

from dataclasses import dataclass
from typing import NamedTuple


class Prior(NamedTuple):
    """Log odds that a head is a given person rather than a newcomer.

    A face that turns away or blurs breaks a track without being someone else's. A break that leaves it in clear view
    has less excuse.
    """

    unclear: float
    clear: float

    @property
    def is_splice(self) -> bool:
        """The whole face has changed at once, so that a clear one is likelier to be someone else's."""
        return self.clear < 0

    def at(self, clearness: float) -> float:
        return self.unclear + clearness * (self.clear - self.unclear)

    def towards(self, other: Prior, share: float) -> Prior:
        return Prior(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other)))


@dataclass(frozen=True, slots=True)
class IdentityTuning:
    # The gallery. The model's calibration is fitted with these.
    capacity: int = 2000  # people
    views: int = 8  # of each
    same_view: float = 0.85  # the cosine from which a descriptor is averaged into a view
    heaviest_view: float = 8.0  # in descriptors' lengths, so that a view follows a slow change

    # How well a face is seen: its descriptor's length, times these.
    unfitted: float = 0.6  # if no landmarks bear it out, or another head overlaps it
    full_height: float = 64.0  # pixels; and for a smaller head, its share of this
    height_power: float = 0.4
    clear: tuple[float, float] = (0.7, 0.9)  # the qualities of a match between which it becomes clear

    # If a person's track came to the head:
    smoothly: Prior = Prior(7.0, 7.0)
    abruptly: Prior = Prior(5.0, 3.0)  # by a jump, or after a time unrecognised
    over_a_splice: Prior = Prior(5.0, -2.0)  # where a calm face changed at once, in a scene that did not
    over_a_plain_splice: Prior = Prior(1.0, -2.0)  # and still fits plainly, so that it has neither blurred nor gone
    over_a_cut: Prior = Prior(1.0, -2.0)
    over_a_certain_cut: Prior = Prior(-2.0, -2.0)  # however poorly they were seen before it
    # If they are absent, and it is just where they were a moment ago:
    nearby: Prior = Prior(4.0, 1.0)
    displaced: float = 4.0  # less this times log(1 + `Motion.displacement`), as in Student's distribution
    fading: float = 0.3  # and this for each second
    # Anywhere, the odds are the returns so far for each known person, up to 1, over the number of people.
    strangers: float = 2.0  # added to the people
    presumed_returns: float = 3.0  # added to the returns
    least_returns: float = 0.1  # for each person

    pose_seconds: float = 1.0  # over which an absent head's pose is forgotten, by a factor of e
    evidence: tuple[float, float] = (-7.0, 14.0)  # the bounds of a log likelihood ratio, whose tails are not measured
    certainty: float = 0.55  # the probability from which a head gets a known id
    sure: float = 3.0  # the log odds from which a track needs no assignment, and two people are one, or two

    # When descriptors are taken.
    intervals: tuple[float, float] = (0.1, 1.0)  # seconds: after a start or a doubt, doubling up to the second
    new_view: float = 0.1  # a picture that has changed less since the last descriptor mostly gives one of `same_view`
    calm_delay: float = 2.0  # so its head waits this many longest intervals more
    least_change: float = 0.03  # of a head's picture, as 1 - correlation, that matters
    sudden: tuple[float, float] = (4.0, 25.0)  # times its usual change: from which it is sudden, and is a splice
    widespread: tuple[float, float] = (0.02, 0.055)  # the median cell's change, between which it becomes a splice
    change_rate: float = 0.2  # the newest frame's share in that usual change
