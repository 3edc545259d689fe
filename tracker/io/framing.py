"""Turning a picture upright, and fitting it into a frame of another size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2

from tracker.geometry import Array


class Orientation(NamedTuple):
    """What shows a stored picture as it was meant, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False
    degrees: int = 0  # clockwise, for the rare display matrix that is no multiple of a right angle

    @classmethod
    def of_exif(cls, value: object) -> Orientation:
        return cls(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))

    @classmethod
    def of_display_matrix(cls, matrix: Sequence[int]) -> Orientation:
        """As FFmpeg's command line reads it. It takes (x, y) to (a x + c y, b x + d y)."""
        a, b, _, c, d = matrix[:5]
        degrees = round(math.degrees(math.atan2(b * math.hypot(a, c), a * math.hypot(b, d))))
        if degrees % 90 and abs(degrees) > 1:
            return cls(degrees=degrees)
        return cls(True, c < 0, b < 0) if abs(degrees) == 90 else cls(False, a < 0, d < 0)

    @property
    def mirrors(self) -> bool:
        return self.transpose ^ self.flip_x ^ self.flip_y

    def apply(self, image: Array) -> Array:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        if self.degrees:
            rows, columns = image.shape[:2]
            turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), -self.degrees, 1)
            image = cv2.warpAffine(image, turn, (columns, rows))
        return image


def size_of(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def fit_into(image: Array, size: tuple[int, int]) -> Array:
    """Scaled without stretching to (width, height), between black bars."""
    if (own := size_of(image)) == size:
        return image
    scale = min(size[0] / own[0], size[1] / own[1])
    inner = max(round(own[0] * scale), 1), max(round(own[1] * scale), 1)
    image = cv2.resize(image, inner, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    across, down = size[0] - inner[0], size[1] - inner[1]
    return cv2.copyMakeBorder(
        image, down // 2, down - down // 2, across // 2, across - across // 2, cv2.BORDER_CONSTANT
    )
