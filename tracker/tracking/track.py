"""The life of a track, which docs/architecture.md draws. Nothing outside this file changes one."""

import math
from enum import Enum
from typing import NamedTuple

from tracker.fitting.fitter import Fit
from tracker.fitting.pose import Angles
from tracker.geometry import Array, Head
from tracker.identity.watch import Watch
from tracker.tracking.motion import Motion
from tracker.tracking.tuning import TrackTuning


class State(Enum):
    FITTED = "has landmarks"
    DETECTED = "is recognised as a head, with no landmarks"
    COASTING = "is not recognised, and is followed by its template"
    LOST = "is absent, and is expected near its last place"
    OCCLUDED = "has just gone behind another head, and is still reported"
    UNPLACED = "is absent, and its last place says nothing, as after a cut"


FITTED, DETECTED, COASTING, LOST, OCCLUDED, UNPLACED = State  # a member is slower to look up on its class
# Any state may also last. An absent track ends when it has been absent for too long.
TRANSITIONS = {
    FITTED: {DETECTED, COASTING, LOST},
    DETECTED: {FITTED, COASTING, LOST},
    COASTING: {FITTED, DETECTED, LOST},
    LOST: {FITTED, DETECTED, OCCLUDED, UNPLACED},
    OCCLUDED: {FITTED, DETECTED, LOST, UNPLACED},
    UNPLACED: {FITTED, DETECTED},
}


class Outcome(NamedTuple):
    """What a step found of one head on one frame."""

    state: State  # FITTED, DETECTED or COASTING
    head: Head
    fit: Fit | None = None
    log_odds: float = 0.0  # of a head, when the verifier last looked
    unchecked: int = 0  # frames since then
    template: Array | None = None  # its picture, for coasting
    exact: bool = False  # landmarks were followed here from the last frame
    abrupt: bool = False  # it jumped, or its picture did, so it may be someone else
    vouched: float = 0.0  # seconds for which only its fit has said that it is a head
    angles: Angles | None = None  # to report, while they still differ from the measured ones


class Track:
    __slots__ = ("arrival", "clear", "cover", "id", "latest", "motion", "seen_time", "state", "sure_height", "watch")

    def __init__(self, person: int, outcome: Outcome, watch: Watch, time: float) -> None:
        self.id, self.state = person, outcome.state
        self.arrival = -math.inf  # when its person last came back anywhere but at their last place
        self.restart(outcome, watch, time)

    def _enter(self, state: State) -> None:
        assert state is self.state or state in TRANSITIONS[self.state], f"from {self.state.name} to {state.name}"
        self.state = state

    def restart(self, outcome: Outcome, watch: Watch, time: float) -> None:
        """The search has found its head. Only the id is kept."""
        self._enter(outcome.state)
        self.latest, self.motion = outcome, Motion(outcome.head, time)
        self.seen_time = time  # when it was last recognised
        self.sure_height = outcome.head.height  # when it last came from anything but a doubtful warm fit
        self.watch = watch
        self.clear: Motion | None = None  # when no other head last crowded it
        self.cover: Head | None = None  # the head that it went behind

    def advance(self, outcome: Outcome, time: float, tuning: TrackTuning) -> None:
        """It has been followed to this frame."""
        if outcome.state is not self.state:
            self._enter(outcome.state)
        self.latest, self.motion = outcome, self.motion.to(outcome.head, time, outcome.exact, tuning)
        if outcome.state is not COASTING:
            self.seen_time = time
        if not (outcome.exact and outcome.fit) or outcome.fit.log_odds > tuning.sure_turn:
            self.sure_height = outcome.head.height

    def drop_fit(self) -> None:
        """The next frame starts cold."""
        if self.state is FITTED:
            self._enter(DETECTED)
            self.latest = self.latest._replace(state=DETECTED, fit=None)

    def lose(self) -> None:
        """Its last steps may have been onto something else, so it is left where it was last clear."""
        self.drop_fit()
        self._enter(LOST)
        self.motion = self.clear or self.motion

    def hide_behind(self, cover: Head | None) -> None:
        """With None, no head covers its place any more."""
        self._enter(OCCLUDED if cover else LOST)
        self.cover = cover or self.cover

    def unplace(self) -> None:
        self._enter(UNPLACED)

    def note_clear(self) -> None:
        self.clear = self.motion

    def note_arrival(self, time: float) -> None:
        self.arrival = time

    def rename(self, person: int) -> None:
        self.id = person
