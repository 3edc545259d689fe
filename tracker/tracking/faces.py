"""From a head and its fit to the `Face` that a user gets."""

import math

from tracker.fitting.fitter import Fit, Fitter
from tracker.fitting.pose import Angles, Camera, euler_angles, in_camera_axes, points_in_camera_axes
from tracker.geometry import Array, Head, as_xy
from tracker.tracking.results import Expression, Face, frozen
from tracker.tracking.tuning import TrackTuning


def head_log_odds(detected: float, fit: Fit | None, fitter: Fitter, tuning: TrackTuning) -> float:
    """That there is a head, from the detection's log odds and the clearest part of the fit."""
    gain = 0.0
    if fit and (gain := fit.log_odds - tuning.clutter_fit) < tuning.fit_reach:
        gain = fitter.clearest_log_odds(fit) - tuning.clutter_fit
    return detected + min(max(gain, 0), tuning.fit_reach) - tuning.unfitted


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def measured_angles(fitter: Fitter, head: Head, fit: Fit | None) -> Angles:
    return fitter.angles(fit) if fit else euler_angles(head.yaw, head.pitch, head.frame.linear)


class FaceBuilder:
    def __init__(self, fitter: Fitter, camera: Camera | None, size: tuple[int, int], tuning: TrackTuning) -> None:
        self.fitter, self.tuning, self.calibrated = fitter, tuning, camera is not None
        self._hopefulness = tuning.hopeful_fit * fitter.self_checking
        self.camera = Camera(*map(float, camera)) if camera else Camera.guess(*size)

    def face(self, face_id: int, head: Head, log_odds: float, fit: Fit | None, angles: Angles | None = None) -> Face:
        """`angles` stand in for the measured ones."""
        confidence = _probability(head_log_odds(log_odds, fit, self.fitter, self.tuning))
        position = self.camera.locate(head.centre, head.height)
        angles = angles or measured_angles(self.fitter, head, fit)
        pitch, yaw, roll = map(math.degrees, in_camera_axes(angles, position) if self.calibrated else angles)
        if not fit:
            return Face(face_id, head.box, confidence, None, None, yaw, pitch, roll, position)
        common = face_id, head.box, confidence * _probability(fit.log_odds - self._hopefulness)
        if not (more := self.fitter.details(fit, self.camera)):
            return Face(*common, frozen(as_xy(fit.landmarks)), frozen(fit.sigma), yaw, pitch, roll, position)
        landmarks, sigma, solid, visibility, pupils, (right, down), names, amounts = more
        if self.calibrated:
            solid = frozen(points_in_camera_axes(solid, position))
        gaze, expression = (math.degrees(right), math.degrees(down)), Expression(names, amounts)
        return Face(*common, landmarks, sigma, yaw, pitch, roll, position, solid, visibility, pupils, gaze, expression)

    def refitted(self, face: Face, fit: Fit, points: Array, angles: Angles | None) -> Face:
        """The same face, had its last EM been given other points."""
        fit = self.fitter.refit(fit, points)
        return self.face(face.id, self.fitter.head(fit), 0, fit, angles)._replace(confidence=face.confidence)
