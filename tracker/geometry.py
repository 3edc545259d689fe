"""Points, similarity transforms and head boxes.

A point is the complex number x + iy and a shape is a complex vector, so that a similarity transform is
`a * z + c` and the papers' x* is `1j * x`. Pixel (0, 0) is the centre of the top-left pixel; y points down.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Box = tuple[float, float, float, float]
CIRCLE_90 = 2.146  # the radius, in sigmas, that holds 90 % of a round Gaussian
USUAL_ASPECT = 0.75  # a head's width over its height


def as_complex(points: Array) -> Array:
    """(..., 2) coordinates as a new (...) complex array."""
    return np.array(points, np.float64, order="C").view(np.complex128)[..., 0]


def as_xy(shape: Array) -> Array:
    """A (...) complex array as (..., 2) coordinates, sharing its memory where it can."""
    return np.ascontiguousarray(shape, np.complex128)[..., None].view(np.float64)


def extent(shape: Array) -> float:
    """The longer side of a shape's upright box."""
    return float(max(np.ptp(shape.real), np.ptp(shape.imag)))


class Similarity(NamedTuple):
    """z -> linear * z + shift, where linear = s exp(iθ)."""

    linear: complex
    shift: complex

    def apply(self, points: Any) -> Any:
        return self.linear * points + self.shift

    def undo(self, points: Any) -> Any:
        return (points - self.shift) / self.linear

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.linear * first.linear, self.linear * first.shift + self.shift)

    @property
    def matrix(self) -> Array:
        """The 2x3 form that OpenCV takes."""
        a, c = self
        return np.array([[a.real, -a.imag, c.real], [a.imag, a.real, c.imag]], float)

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.linear, -self.shift / self.linear)


def align(source: Array, target: Array) -> Similarity:
    """The least-squares similarity from one shape to another."""
    centre = source.mean()
    linear = np.vdot(source - centre, target) / np.vdot(source - centre, source - centre).real
    return Similarity(complex(linear), complex(target.mean() - linear * centre))


class Head(NamedTuple):
    """A box from forehead to chin that turns with the head. Angles are radians, with OpenFace's signs."""

    centre: complex
    height: float
    width: float
    roll: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0

    @classmethod
    def from_box(cls, box: Box) -> "Head":
        x, y, width, height = box
        return cls(complex(x + width / 2, y + height / 2), height, width)

    @property
    def frame(self) -> Similarity:
        """From head units (upright, centred, one unit tall) to pixels."""
        return Similarity(cmath.rect(self.height, self.roll), self.centre)

    def view(self, pixels_tall: float) -> Similarity:
        """From an upright crop, counted from its centre, in which the head is `pixels_tall`, to the frame."""
        return Similarity(cmath.rect(self.height / pixels_tall, self.roll), self.centre)

    @property
    def box(self) -> Box:
        """The upright box around the ellipse that fills the head."""
        cos, sin = math.cos(self.roll), math.sin(self.roll)
        width = math.hypot(self.width * cos, self.height * sin)
        height = math.hypot(self.width * sin, self.height * cos)
        return self.centre.real - width / 2, self.centre.imag - height / 2, width, height

    def moved(self, motion: Similarity) -> "Head":
        scale, turn = cmath.polar(motion.linear)
        size = self.height * scale, self.width * scale
        return Head(motion.apply(self.centre), *size, self.roll + turn, self.yaw, self.pitch)


def overlap(first: Head, second: Head) -> float:
    """The share of the smaller box that lies inside the other."""
    offset = first.centre - second.centre
    across = min((first.width + second.width) / 2 - abs(offset.real), first.width, second.width)
    down = min((first.height + second.height) / 2 - abs(offset.imag), first.height, second.height)
    if across <= 0 or down <= 0:
        return 0.0
    return across * down / min(first.width * first.height, second.width * second.height)
