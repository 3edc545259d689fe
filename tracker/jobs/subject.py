"""The one face that the live panel shows and that is sent to other programs."""

import numpy as np

from tracker.fitting.pose import rotation
from tracker.geometry import Array
from tracker.head_pose import camera_angles, centroid
from tracker.jobs.sinks.base import Entry
from tracker.tracking.results import Face

TAKEOVER = 1.2  # times as tall as the subject. Two people of one size would otherwise swap on every frame.


class Subject:
    """A sink that follows the largest face."""

    def __init__(self) -> None:
        self.face: Face | None = None
        self.is_zeroed, self._calibrated = False, False
        self._zero = np.eye(3), np.zeros(3)

    def write(self, entry: Entry) -> None:
        present = self.face and self.face.id
        self.face = max(entry.result.faces, key=lambda f: f.box[3] * (TAKEOVER if f.id == present else 1), default=None)
        self._calibrated = entry.settings.camera is not None

    def in_camera(self, face: Face) -> tuple[Array, Array]:
        """The head's rotation, and its place in millimetres."""
        return rotation(*camera_angles(face, self._calibrated)), np.array(centroid(face))

    def pose(self, face: Face) -> tuple[Array, Array]:
        """The same in the axes that the head had when it was zeroed, so a camera off to one side does not matter."""
        (turn, place), (zero_turn, zero_place) = self.in_camera(face), self._zero
        return zero_turn.T @ turn, zero_turn.T @ (place - zero_place)

    def zero(self) -> bool:
        """Whether there was a face to take the pose of."""
        if self.face:
            self._zero, self.is_zeroed = self.in_camera(self.face), True
        return self.face is not None
