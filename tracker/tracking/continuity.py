"""One pose for a head, whether it comes from landmarks or from the verifier.

The two never agree exactly, and the verifier's is noisy. So wherever sure landmarks have not been followed from the
last frame, the reported pose turns towards the measured one no faster than a head usually does.
"""

import math

import cv2
import numpy as np

from tracker.fitting.fitter import Fitter
from tracker.fitting.pose import angles_of, rotation
from tracker.tracking.faces import measured_angles
from tracker.tracking.track import Outcome
from tracker.tracking.tuning import TrackTuning


def continued(last: Outcome, now: Outcome, fitter: Fitter, seconds: float, tuning: TrackTuning) -> Outcome:
    """`now`, with angles that a head can have reached in the `seconds` since the last ones."""
    odds = min(last.fit.log_odds, now.fit.log_odds) if last.fit and now.fit else -math.inf
    sure = now.exact and (odds > tuning.sure_turn or not fitter.self_checking)
    if sure and last.angles is None:
        return now
    before, measured = (rotation(*measured_angles(fitter, each.head, each.fit)) for each in (last, now))
    reported = rotation(*last.angles) if last.angles else before
    if sure:  # real motion is followed at once, while the difference is made up
        reported = measured @ before.T @ reported
    turn = cv2.Rodrigues(measured @ reported.T)[0]
    if (angle := np.linalg.norm(turn)) <= (reach := tuning.turn_rate * seconds):
        return now
    return now._replace(angles=angles_of(cv2.Rodrigues(turn * (reach / angle))[0] @ reported))
