"""One pose for a head, whether it comes from landmarks or from the verifier.

The two never agree exactly, and the verifier's is noisy. So the reported pose turns towards the measured one no
faster than a head usually does, unless sure landmarks have been followed. The surer they are, the faster it may.
"""

import math

import cv2
import numpy as np

from tracker.fitting.fitter import Fitter
from tracker.fitting.pose import Angles, angles_of, rotation
from tracker.geometry import Array
from tracker.tracking.faces import measured_angles
from tracker.tracking.track import Outcome
from tracker.tracking.tuning import TrackTuning


def _turn(before: Angles, after: Angles) -> Array:
    """As a rotation vector."""
    return cv2.Rodrigues(rotation(*after) @ rotation(*before).T)[0]


def continued(last: Outcome, now: Outcome, fitter: Fitter, seconds: float, tuning: TrackTuning) -> Outcome:
    """`now`, with angles that a head can have reached in the `seconds` since the last ones."""
    reach = usual = tuning.turn_rate * seconds
    if now.exact and last.fit and now.fit:
        odds = min(last.fit.log_odds, now.fit.log_odds) if fitter.self_checking else tuning.plain_fit
        if odds > tuning.sure_turn:
            sureness = math.exp((odds - tuning.sure_turn) / tuning.turn_doubt)
            reach = tuning.turn_rate * max(seconds, tuning.turn_step) * sureness
    before, measured = measured_angles(fitter, last.head, last.fit), measured_angles(fitter, now.head, now.fit)
    if last.angles:  # only the head's own turn may be fast, and not the making up of an old difference
        before, reach = last.angles, min(reach, usual + float(np.linalg.norm(_turn(before, measured))))
    if math.dist(before, measured) < reach / 2:  # the usual case, which needs no matrices
        return now
    if (angle := np.linalg.norm(turn := _turn(before, measured))) <= reach:
        return now
    return now._replace(angles=angles_of(cv2.Rodrigues(turn * (reach / angle))[0] @ rotation(*before)))
