"""Aligned pictures of a face or its mouth, and the landmarks' regions by name."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from tracker.geometry import Array, Similarity
from tracker.head_pose import box_centre, downwards, head_height
from tracker.markup import IBUG
from tracker.tracking.results import Face, frozen


class Framing(NamedTuple):
    side: float  # in heights of the head
    pixels: int  # unless another size is asked for


FRAMINGS = {"face": Framing(1.3, 256), "mouth": Framing(0.6, 128)}
# In heights of the head, to the middle of a mouth that is slightly open. The lips themselves move too much to aim by.
MOUTH_BELOW_NOSE, MOUTH_BELOW_CENTRE = 0.15, 0.27
LARGEST_SIZE = 4096

_BROWS, _NOSE, _MOUTH = (IBUG.regions[name] for name in ("brows", "nose", "mouth"))
_NOSE_BASE = _NOSE[IBUG.features["nose_tip"][0] < _NOSE]
_SIDES = dict(zip(("right_brow", "left_brow", "right_eye", "left_eye"), (*np.split(_BROWS, 2), *IBUG.eyes)))
_LIPS = {"outer_lips": IBUG.features["outer_lips"], "inner_lips": np.setdiff1d(_MOUTH, IBUG.features["outer_lips"])}
# Left is the person's own, as in the expressions' names.
REGIONS: Mapping[str, Array] = frozendict(
    {name: frozen(points) for name, points in {**IBUG.regions, **_SIDES, **_LIPS}.items()}
)


def _centre(face: Face, region: str) -> complex:
    if region == "face":
        return box_centre(face)
    down = head_height(face) * downwards(face)
    if face.landmarks is None or len(face.landmarks) != len(IBUG.mirror):
        return box_centre(face) + MOUTH_BELOW_CENTRE * down
    return complex(*face.landmarks[_NOSE_BASE].mean(0)) + MOUTH_BELOW_NOSE * down


def crop(frame: Array, face: Face, region: str = "face", size: int | None = None) -> Array:
    """An upright square around the "face" or its "mouth", in the frame's colours and black beyond its edges.

    It follows the head, not the expression. `size` is in pixels: 256 for a face and 128 for a mouth unless given.
    """
    if region not in FRAMINGS:
        raise ValueError(f"region must be {' or '.join(map(repr, FRAMINGS))}, not {region!r}")
    side, size = FRAMINGS[region].side * head_height(face), FRAMINGS[region].pixels if size is None else size
    if not 1 <= size <= LARGEST_SIZE:
        raise ValueError(f"size must be from 1 to {LARGEST_SIZE} pixels, not {size}")
    # Sampled at least as finely as the frame and then averaged, since a warp alone would alias.
    fine, down = size * min(math.ceil(side / size), LARGEST_SIZE // size), downwards(face)
    view = Similarity(-1j * down / abs(down) * side / fine, _centre(face, region))
    matrix = view.after(Similarity(1, -(1 + 1j) * (fine - 1) / 2)).matrix
    picture = cv2.warpAffine(frame, matrix, (fine, fine), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)
