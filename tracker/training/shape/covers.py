"""What hides a face. Each cover is drawn on a crop, and its mask, from 0 to 1, is returned."""

import cv2
import numpy as np

from tracker.btsm.learned import CROP, FACE
from tracker.geometry import Array, as_xy
from tracker.markup import Markup
from tracker.training.data.augment import Augmenter
from tracker.training.data.edges import board, frame_edge

MIDDLE = (CROP - 1) / 2 * (1 + 1j)


def _face_mask(vary: Augmenter, patch: Array, points: Array, markup: Markup) -> Array:
    jaw, nose = markup.regions["jaw"], markup.regions["nose"]
    outline = points[[*jaw[1 + vary.chance(0.5) : -1], nose[int(vary.between(1, 3.5))], *markup.features["nose_tip"]]]
    outline = outline.mean() + vary.between(1, 1.12) * (outline - outline.mean())
    hull = cv2.convexHull(as_xy(outline).round().astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros((CROP, CROP), np.uint8), hull, 255)
    return vary.lay(patch, mask, vary.cloth(CROP) + vary.chance(0.6) * vary.between(0, 170))


def _dark_glasses(vary: Augmenter, patch: Array, points: Array, markup: Markup) -> Array:
    mask, tint = np.zeros((CROP, CROP), np.uint8), min(int(vary.between(190, 330)), 255)
    width, height = vary.between(1.5, 2.1), vary.between(12, 19)
    for eye in points[markup.eyes]:
        centre = eye.mean() + 1j
        cv2.ellipse(mask, ((centre.real, centre.imag), (width * abs(eye[3] - eye[0]) + 2, height), 0), tint, -1)
    return vary.lay(patch, mask, vary.cloth(CROP))


def _hair(vary: Augmenter, patch: Array) -> Array:
    """From one side, or as a fringe."""
    side, fringe, first = (-1, 1)[vary.chance(0.5)], vary.chance(1 / 3), int(vary.between(0, 400))
    offset = -1j * vary.between(34, 46) if fringe else complex(side * vary.between(30, 56), vary.between(-10, 15))
    outline = ((MIDDLE + offset).real, (MIDDLE + offset).imag), (44, 110), side * vary.between(-25, 8) + 90 * fringe
    strands = cv2.resize(np.exp(0.25 * vary.noise[:6, first : first + 60]), (CROP, CROP))
    mask = cv2.ellipse(np.zeros((CROP, CROP), np.uint8), outline, 255, -1)
    return vary.lay(patch, mask, vary.between(15, 170) * strands)


def cover_face(vary: Augmenter, patch: Array, shape: Array, markup: Markup) -> Array:
    """Returns how far each point of `shape`, which is counted from the crop's centre, is hidden."""
    kind, points = vary.between(0, 1), shape + MIDDLE
    if kind < 0.3:
        mask = (frame_edge if kind < 0.18 else board)(vary, patch, FACE)
    elif kind < 0.38:
        mask = _hair(vary, patch)
    elif kind < 0.58 and markup.regions:
        mask = (_dark_glasses if kind < 0.45 else _face_mask)(vary, patch, points, markup)
    else:
        mask = vary.cover(patch, FACE)
    column, row = (as_xy(points).T + 0.5).astype(int).clip(0, CROP - 1)
    return mask[row, column]
