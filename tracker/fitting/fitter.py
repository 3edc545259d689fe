"""All that the frame loop asks of a way of fitting landmarks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from tracker.btsm.em import Estimate
from tracker.btsm.model import ShapeModel
from tracker.btsm.prior import ShapePrior
from tracker.btsm.search import RANKS, RULES, Observation, Observer, Step, search
from tracker.fitting.pose import Camera, pose_angles
from tracker.fitting.temporal import Memory
from tracker.fitting.tuning import FitTuning
from tracker.geometry import Array, Head, Similarity
from tracker.stopwatch import Stopwatch

FINEST = len(RANKS) - 1


class Fit(NamedTuple):
    """One face on one frame. It is handed back only to the kind of fitter that made it."""

    landmarks: Array  # (N,) complex
    sigma: Array  # (N,) pixels
    log_odds: float  # that the landmarks are right
    abrupt: bool  # the face's picture is unlike the last frame's, so it may have become someone else's
    # Read only in this package:
    estimate: Estimate
    evidence: Observation | None  # what the last EM was given
    memory: Memory | None = None  # of the temporal prior
    missed: float = math.inf  # by how many crop pixels its place was mispredicted
    solid: Any = None  # in three dimensions, a held `Solid`, which stands in for the last three
    place: Any = None  # and what `head` and `angles` give


class Details(NamedTuple):
    """What a fit in three dimensions gives a user. The arrays are read-only copies."""

    landmarks: Array  # (N, 2)
    sigma: Array
    landmarks_3d: Array  # (N, 3) millimetres from the camera, turned against the line of sight
    visibility: Array  # (N,)
    pupils: Array  # (2, 2)
    gaze: tuple[float, float]  # yaw and pitch
    names: Mapping[str, int]  # of the expressions that are reported, with their places in `amounts`
    amounts: list[float]


class Fitter(ABC):
    """A subclass gives the two starts. The rest is that of the flat shape model, unless it is overridden."""

    # Whether a fit's log odds tell a right fit from a wrong one. If so, a fit can vouch for its head and place its box.
    self_checking: ClassVar[bool]

    def __init__(self, model: ShapeModel, update: str, tuning: FitTuning) -> None:
        self.model, self.rule, self.tuning = model, RULES[update], tuning
        self.start_yaw, self.keep_yaw = tuning.start_yaw, tuning.keep_yaw  # up to which landmarks start, and are kept
        self.clock = Stopwatch()
        self.watch: Callable[[Step], None] | None = None  # is shown every iteration

    @abstractmethod
    def cold(self, pixels: Array, head: Head, both_sides: bool = False) -> Fit:
        """From a detection, coarse to fine. `both_sides` allows for the cost of more looks, as on a photo."""

    @abstractmethod
    def warm(self, pixels: Array, last: Fit, motion: Similarity, seconds: float) -> Fit:
        """From the last frame's fit, `seconds` ago, which is expected to have moved by `motion`."""

    def refit(self, fit: Fit, points: Array) -> Fit:
        """The same fit, had its last EM been given other points."""
        assert fit.evidence, "a fit of another fitter"
        estimate = self.rule(self.model.prior, RANKS[FINEST], points, fit.evidence.variances, fit.estimate)
        return fit._replace(landmarks=estimate.shape, estimate=estimate)

    def head(self, fit: Fit) -> Head:
        return self.model.head_around(fit.estimate)

    def angles(self, fit: Fit) -> tuple[float, float, float]:
        """Pitch, yaw and roll against the line of sight."""
        return pose_angles(self.model.projection, fit.landmarks)

    def aligned_head(self, fit: Fit, head: Head) -> Head:
        """The box that a descriptor is best taken in, where `head` is the one that is reported."""
        return head

    def clearest_log_odds(self, fit: Fit) -> float:
        """Its log odds, were all of it as well seen as its best quarter. A cover leaves them high, and clutter low."""
        return fit.log_odds

    def uncovered(self, fit: Fit) -> float:
        """The share of the face that is not known to be covered."""
        return 1.0

    def details(self, fit: Fit, camera: Camera) -> Details | None:
        return None

    def _update(self, prior: ShapePrior, rank: int, points: Array, variances: Array, start: Estimate) -> Estimate:
        self.clock.observed()
        estimate = self.rule(prior, rank, points, variances, start)
        self.clock.estimated(estimate.steps)
        return estimate

    def _search(self, observer: Observer, pixels: Array, start: Estimate, levels: Sequence[int]) -> Step:
        for step in search(self.model.prior, observer, self._update, pixels, start, levels):
            if self.watch:
                self.watch(step)
        return step
