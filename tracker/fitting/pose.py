"""Head pose from landmarks, in OpenFace's convention.

The camera's x points right, y down and z away, and R = Rx(pitch) Ry(yaw) Rz(roll). So positive pitch looks
down, positive yaw turns to the image's left and positive roll is clockwise.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.compute.jit import kernel
from tracker.geometry import Array

HEAD_HEIGHT_MM = 185.0  # an adult's face, from the hairline to the chin


class Camera(NamedTuple):
    """Focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def guess(cls, width: int, height: int) -> "Camera":
        """What OpenFace assumes of an uncalibrated camera."""
        focal = (500 * width / 640 + 500 * height / 480) / 2
        return cls(focal, focal, width / 2, height / 2)

    def locate(self, centre: complex, height: float) -> tuple[float, float, float]:
        """Millimetres from the camera to a head of usual size."""
        depth = self.fy * HEAD_HEIGHT_MM / height
        return (centre.real - self.cx) * depth / self.fx, (centre.imag - self.cy) * depth / self.fy, depth


def projector(solid: Array, weights: Array) -> Array:
    """The (3, N) matrix that gives the weighted least-squares affine camera of a centred 3D shape."""
    return np.ascontiguousarray(np.linalg.pinv(solid * weights[:, None] ** 0.5) * weights**0.5)


@kernel
def pose_angles(projection: Array, shape: Array) -> tuple[float, float, float]:
    """(pitch, yaw, roll) of the rotation nearest to a shape's affine camera."""
    x = y = z = 0j  # where the head's three axes point in the image
    for i in range(len(shape)):
        x, y, z = x + projection[0, i] * shape[i], y + projection[1, i] * shape[i], z + projection[2, i] * shape[i]
    # The camera's two rows are orthonormal exactly when x² + y² + z² = 0.
    power, skew = abs(x) ** 2 + abs(y) ** 2 + abs(z) ** 2, x * x + y * y + z * z
    mix = skew / (power + math.sqrt(max(power * power - abs(skew) ** 2, 0.0)) + 1e-300)
    x, y, z = x - mix * x.conjugate(), y - mix * y.conjugate(), z - mix * z.conjugate()
    scale = math.sqrt((abs(x) ** 2 + abs(y) ** 2 + abs(z) ** 2) / 2) + 1e-300
    facing = (x.real * y.imag - y.real * x.imag) / scale
    return math.atan2(-z.imag, facing), math.asin(min(max(z.real / scale, -1.0), 1.0)), math.atan2(-y.real, x.real)


def rotation(pitch: float, yaw: float, roll: float) -> Array:
    (cp, cy, cr), (sp, sy, sr) = np.cos([pitch, yaw, roll]), np.sin([pitch, yaw, roll])
    about_x, about_y = (
        np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]]),
        np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]]),
    )
    return about_x @ about_y @ np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])


def in_camera_axes(
    angles: tuple[float, float, float], position: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Angles measured against the line of sight to `position`, turned into angles against the optical axis."""
    x, y, z = position
    total = rotation(math.atan2(-y, z), math.atan2(x, math.hypot(y, z)), 0) @ rotation(*angles)
    yaw = math.asin(min(max(total[0, 2], -1), 1))
    return math.atan2(-total[1, 2], total[2, 2]), yaw, math.atan2(-total[0, 1], total[0, 0])
