"""Photos of one head each, placed by the tracker's own detector and kept small."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2

from tracker.api import Tracker
from tracker.compute.resample import as_pixels
from tracker.fitting.pose import rotation
from tracker.geometry import Array, Head, Similarity, as_complex
from tracker.identity.descriptor import CROP
from tracker.io.images import read_image

KEPT_HEIGHT = 1.5 * CROP  # of a head, in pixels


class Portrait(NamedTuple):
    pixels: Array
    head: Head

    def shrunk(self, height: float) -> Portrait:
        """With its head at most `height` pixels tall."""
        scale = min(height / self.head.height, 1)
        small = cv2.resize(self.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return Portrait(as_pixels(small), self.head.moved(Similarity(scale, (scale - 1) * (0.5 + 0.5j))))


def read_portrait(path: Path, finder: Tracker) -> Portrait | None:
    photo = read_image(path)
    if not (faces := finder.photo(photo).faces):
        return None
    face = faces[0]
    # A head's roll is its turn in the image, which in profile is not the last of the three angles.
    (_, right, _), (_, down, _), (x, y, z) = rotation(*map(math.radians, (face.pitch, face.yaw, face.roll)))
    angles = math.atan2(-right, down), math.atan2(-x, z), math.atan2(y, math.hypot(x, z))
    head = Head(*Head.from_box(face.box)[:3], *angles)
    if face.landmarks is not None:
        head = finder.shape_model.aligned_head(as_complex(face.landmarks), head)._replace(
            yaw=head.yaw, pitch=head.pitch
        )
    return Portrait(photo, head).shrunk(KEPT_HEIGHT)
