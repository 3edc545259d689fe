"""A `Face`'s pose in each convention that an output needs. Angles are (pitch, yaw, roll) in radians."""

import math

from tracker.fitting.pose import HEAD_HEIGHT_MM, angles_of, in_camera_axes, line_of_sight, rotation
from tracker.geometry import USUAL_ASPECT
from tracker.tracking.results import Face

Triple = tuple[float, float, float]


def own_angles(face: Face) -> Triple:
    return math.radians(face.pitch), math.radians(face.yaw), math.radians(face.roll)


def camera_angles(face: Face, calibrated: bool) -> Triple:
    """Against the optical axis, as a face's own already are if its tracker was given a camera."""
    return own_angles(face) if calibrated else in_camera_axes(own_angles(face), face.position)


def sight_angles(face: Face, calibrated: bool) -> Triple:
    """Against the line from the camera to the head."""
    if not calibrated:
        return own_angles(face)
    return angles_of(rotation(*in_camera_axes((0, 0, 0), face.position)).T @ rotation(*own_angles(face)))


def gaze_vector(gaze: tuple[float, float], position: Triple) -> Triple:
    """Of unit length, in the camera's axes."""
    return line_of_sight(math.radians(gaze[0]), math.radians(gaze[1]), position)


def downwards(face: Face) -> complex:
    """Where the head's axis from crown to chin points in the picture. It is shorter than 1 if foreshortened."""
    return complex(*rotation(*own_angles(face))[:2, 1])


def box_centre(face: Face) -> complex:
    x, y, width, height = face.box
    return complex(x + width / 2, y + height / 2)


def head_height(face: Face) -> float:
    """Pixels from forehead to chin, along the head however it is rolled."""
    down = downwards(face)
    return face.box[3] * abs(down) / math.hypot(USUAL_ASPECT * down.real, down.imag)


def centroid(face: Face) -> Triple:
    """Of the landmarks, in millimetres in the camera's axes. Flat ones are taken to lie at the head's distance."""
    if face.landmarks_3d is not None:
        x, y, z = face.landmarks_3d.sum(0).tolist()
        count = len(face.landmarks_3d)
        return x / count, y / count, z / count
    if face.landmarks is None:
        return face.position
    offset = (complex(*face.landmarks.mean(0)) - box_centre(face)) * HEAD_HEIGHT_MM / head_height(face)
    return face.position[0] + offset.real, face.position[1] + offset.imag, face.position[2]
