"""Head pose from landmarks, in OpenFace's convention.

The camera's x points right, y down and z away, and R = Rx(pitch) Ry(yaw) Rz(roll). So positive pitch looks
down, positive yaw turns to the image's left and positive roll is clockwise.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.solid import axes
from tracker.compute.jit import helper, kernel, leaf
from tracker.geometry import Array

Angles = tuple[float, float, float]  # pitch, yaw and roll in radians
HEAD_HEIGHT_MM = 185.0  # an adult's face, from the hairline to the chin


class Camera(NamedTuple):
    """Focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def guess(cls, width: int, height: int) -> Camera:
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


@leaf
def _angles(xx: float, xy: float, xz: float, yz: float, zz: float) -> tuple[float, float, float]:
    """From five entries of a rotation, named by row and column."""
    return math.atan2(-yz, zz), math.atan2(xz, math.hypot(yz, zz)), math.atan2(-xy, xx)


@kernel
def angles_of(turn: Array) -> tuple[float, float, float]:
    return _angles(turn[0, 0], turn[0, 1], turn[0, 2], turn[1, 2], turn[2, 2])


@kernel
def euler_angles(azimuth: float, elevation: float, linear: complex) -> tuple[float, float, float]:
    """(pitch, yaw, roll) of a head that is turned as the 3D prior turns it, and then in the image by `linear`."""
    ((x, y, z), depth), twist = axes(azimuth, elevation), linear / abs(linear)
    return _angles((twist * x).real, (twist * y).real, (twist * z).real, (twist * z).imag, depth[2])


def in_camera_axes(
    angles: tuple[float, float, float], position: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Angles measured against the line of sight to `position`, turned into angles against the optical axis."""
    x, y, z = position
    return angles_of(rotation(math.atan2(-y, z), math.atan2(x, math.hypot(y, z)), 0) @ rotation(*angles))


@leaf
def _line_to(right: float, down: float) -> tuple:
    """The `axes` of the line of sight to (right, down, 1)."""
    return axes(math.atan2(right, math.hypot(down, 1)), math.atan2(-down, 1))


@leaf
def _along(view: tuple, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector that is given along these `axes`."""
    (u, v, w), depth = view
    across = u * x + v * y + w * z
    return across.real, across.imag, depth[0] * x + depth[1] * y + depth[2] * z


@kernel
def line_of_sight(yaw: float, pitch: float, position: tuple[float, float, float]) -> tuple[float, float, float]:
    """The gaze of a head at `position`, as a unit vector in the camera's axes."""
    (_, _, back), depth = axes(yaw, pitch)
    return _along(_line_to(position[0] / position[2], position[1] / position[2]), -back.real, -back.imag, -depth[2])


@kernel
def points_in_camera_axes(points: Array, position: tuple[float, float, float]) -> Array:
    """What `in_camera_axes` does to a head's angles, done to its (N, 3) points about their centroid."""
    line, turned = _line_to(position[0] / position[2], position[1] / position[2]), np.empty((len(points), 3))
    x = y = z = 0.0
    for i in range(len(points)):
        x, y, z = x + points[i, 0] / len(points), y + points[i, 1] / len(points), z + points[i, 2] / len(points)
    for i in range(len(points)):
        offset = _along(line, points[i, 0] - x, points[i, 1] - y, points[i, 2] - z)
        turned[i, 0], turned[i, 1], turned[i, 2] = x + offset[0], y + offset[1], z + offset[2]
    return turned


@helper
def placed(
    solid: Array, angles: tuple, linear: complex, shift: complex, fx: float, fy: float, cx: float, cy: float
) -> Array:
    """(N, 3) millimetres from the camera, of (3, N) points in the head's axes, turned against the line of sight."""
    ((x, y, z), depth), scale = axes(angles[0], angles[1]), abs(linear)
    distance, points, twist = fy / scale, np.empty((solid.shape[1], 3)), linear / scale
    origin = distance * complex((shift.real - cx) / fx, (shift.imag - cy) / fy)
    for i in range(len(points)):
        flat = origin + (x * solid[0, i] + y * solid[1, i] + z * solid[2, i]) * twist
        away = distance + depth[0] * solid[0, i] + depth[1] * solid[1, i] + depth[2] * solid[2, i]
        points[i, 0], points[i, 1], points[i, 2] = flat.real, flat.imag, away
    return points
