"""The id rule: the odds that a head is each known person, from its descriptor, place and motion. No images."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.geometry import Array
from tracker.identity.assignment import assign
from tracker.identity.model import IdentityModel
from tracker.identity.tuning import Prior
from tracker.tracking.roster import Roster
from tracker.tracking.track import COASTING, UNPLACED, Outcome, Track
from tracker.tracking.tuning import Tuning


class Sighting(NamedTuple):
    """A head on this frame whose id is to be decided."""

    outcome: Outcome
    descriptor: Array
    track: Track | None = None  # that was followed to it
    prior: Prior = Prior(0, 0)  # that it is still that track's person


class Evidence(NamedTuple):
    """What a descriptor says of some people. The first two are log likelihood ratios, as in `IdentityModel`."""

    followed: Array
    returning: Array
    clearness: Array  # from 0 to 1: how well both the head and the person have been seen


class Recogniser:
    def __init__(self, model: IdentityModel, roster: Roster, tuning: Tuning) -> None:
        self.model, self.roster, self.gallery = model, roster, roster.gallery
        self.tuning, self.track_tuning = tuning.identity, tuning.track

    def visibility(self, outcome: Outcome, track: Track | None, checked: bool) -> float:
        """What a descriptor is scaled by, for what its net cannot tell. `checked` says that a fit's log odds count."""
        tuning, sure, plain = self.tuning, self.track_tuning.sure_fit, self.track_tuning.plain_fit
        fitted = 0.0
        if outcome.fit and self.roster.is_alone(outcome.head, track):
            fitted = min(max((outcome.fit.log_odds - sure) / (plain - sure), 0), 1) if checked else 1
        size = min(outcome.head.height / tuning.full_height, 1) ** tuning.height_power
        return size * (tuning.unfitted + fitted * (1 - tuning.unfitted))

    def evidence(self, descriptor: Array, person: int | None = None) -> Evidence:
        """For one person, or for each."""
        match, (least, most) = self.gallery.match(descriptor, person), self.tuning.evidence
        features, (poor, clear) = match.features(), self.tuning.clear
        followed, returning = (
            (features @ each).clip(least, most) for each in (self.model.followed, self.model.returning)
        )
        return Evidence(followed, returning, ((match.quality - poor) / (clear - poor)).clip(0, 1))

    def _anywhere(self) -> float:
        """The prior log odds that a head is one given person. They are lower where people seldom come back."""
        tuning, known = self.tuning, len(self.gallery.people)
        habit = min(max((tuning.presumed_returns + self.roster.returns) / max(known, 1), tuning.least_returns), 1)
        return math.log(habit / (tuning.strangers + known))

    def is_sure(self, descriptor: Array, person: int, prior: Prior) -> bool:
        """Whether a followed head is so plainly its person that nobody else need be considered."""
        (followed,), _, (clearness,) = self.evidence(descriptor, person)
        return bool(prior.at(clearness) + followed > self.tuning.sure)

    def _odds(self, sighting: Sighting, free: Sequence[Track], time: float) -> Array:
        """A person is here because they have come back, or because they have hardly been away: the odds add."""
        tuning, (followed, returning, clearness) = self.tuning, self.evidence(sighting.descriptor)
        anywhere = self._anywhere()
        odds = np.exp(anywhere + returning)
        for track in free:
            row = self.gallery.rows[track.id]
            if track is sighting.track:
                prior, same_pose = sighting.prior.at(clearness[row]), 1.0
            elif track.state is UNPLACED:
                continue
            else:
                absence = time - track.seen_time
                displacement = track.motion.displacement(sighting.outcome.head, time, track.cover, self.track_tuning)
                prior = (
                    tuning.nearby.at(clearness[row])
                    - tuning.displaced * math.log1p(displacement)
                    - tuning.fading * absence
                )
                same_pose = math.exp(-absence / tuning.pose_seconds)
            ratio = same_pose * followed[row] + (1 - same_pose) * returning[row]
            odds[row] = math.exp(prior + ratio) + math.exp(anywhere + ratio)
        return odds

    def _are_distinct(self, row: int, other_row: int) -> bool:
        gallery, person, other = self.gallery, self.gallery.people[row], self.gallery.people[other_row]
        return (
            other in gallery.companions(person)
            or self.evidence(gallery.best_view(person), other).returning[0] < -self.tuning.sure
        )

    def identify(self, sightings: Sequence[Sighting], time: float, cut: bool = False) -> list[int | None]:
        """Who each head of one frame is, or None for someone new. Those whom another track holds are ruled out."""
        roster, doubted = self.roster, {each.track for each in sightings}
        free = roster.absent + [track for track in roster.present if track.state is COASTING or track in doubted]
        # Over a cut, a person's place speaks only for the head that their track has come to.
        odds = np.array([self._odds(each, [t for t in free if not cut or t is each.track], time) for each in sightings])
        odds[:, [self.gallery.rows[track.id] for track in roster.present if track not in free]] = 0
        rows = assign(odds, self._are_distinct, self.tuning.certainty)
        return [None if row is None else self.gallery.people[row] for row in rows]

    def double(self, track: Track, descriptor: Array) -> int | None:
        """The absent person whom a track's new descriptor shows it to be, though it has another id."""
        gallery = self.gallery
        ruled_out = gallery.companions(track.id) | {each.id for each in self.roster.present}
        if len(ruled_out) == len(gallery.people):
            return None
        # Each look is another chance of a false match.
        log_odds = self._anywhere() - math.log(track.watch.looks) + self.evidence(descriptor).returning
        log_odds[[gallery.rows[person] for person in ruled_out]] = -np.inf
        (row,) = assign(np.exp(log_odds[None] - self.tuning.sure), self._are_distinct, self.tuning.certainty)
        return None if row is None else gallery.people[row]
