"""What hides a face. Each cover is drawn on a crop, and its mask, from 0 to 1, is returned."""

import cv2
import numpy as np

from tracker.btsm.learned import CROP, FACE
from tracker.geometry import Array, as_xy
from tracker.markup import Markup
from tracker.training.data.augment import Augmenter

MIDDLE = (CROP - 1) / 2 * (1 + 1j)
_PLACES = (np.arange(CROP) + 1j * np.arange(CROP)[:, None]).astype(np.complex64)


def _lay(vary: Augmenter, patch: Array, mask: Array, material: Array) -> Array:
    share = cv2.blur(mask, (3, 3) if vary.chance(0.6) else (1, 1)) * np.float32(1 / 255)
    patch += share * (material - patch)
    return share


def _cloth(vary: Augmenter) -> Array:
    return vary.between(5, 70) + vary.between(0, 0.3) * vary.texture(CROP)


def _face_mask(vary: Augmenter, patch: Array, points: Array, markup: Markup) -> Array:
    jaw, nose = markup.regions["jaw"], markup.regions["nose"]
    outline = points[[*jaw[1 + vary.chance(0.5) : -1], nose[int(vary.between(1, 3.5))], *markup.features["nose_tip"]]]
    outline = outline.mean() + vary.between(1, 1.12) * (outline - outline.mean())
    hull = cv2.convexHull(as_xy(outline).round().astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros((CROP, CROP), np.uint8), hull, 255)
    return _lay(vary, patch, mask, _cloth(vary) + vary.chance(0.6) * vary.between(0, 170))


def _dark_glasses(vary: Augmenter, patch: Array, points: Array, markup: Markup) -> Array:
    mask, tint = np.zeros((CROP, CROP), np.uint8), min(int(vary.between(190, 330)), 255)
    width, height = vary.between(1.5, 2.1), vary.between(12, 19)
    for eye in points[markup.eyes]:
        centre = eye.mean() + 1j
        cv2.ellipse(mask, ((centre.real, centre.imag), (width * abs(eye[3] - eye[0]) + 2, height), 0), tint, -1)
    return _lay(vary, patch, mask, _cloth(vary))


def _hair(vary: Augmenter, patch: Array) -> Array:
    """From one side, or as a fringe."""
    side, fringe, first = (-1, 1)[vary.chance(0.5)], vary.chance(1 / 3), int(vary.between(0, 400))
    offset = -1j * vary.between(34, 46) if fringe else complex(side * vary.between(30, 56), vary.between(-10, 15))
    outline = ((MIDDLE + offset).real, (MIDDLE + offset).imag), (44, 110), side * vary.between(-25, 8) + 90 * fringe
    strands = cv2.resize(np.exp(0.25 * vary.noise[:6, first : first + 60]), (CROP, CROP))
    mask = cv2.ellipse(np.zeros((CROP, CROP), np.uint8), outline, 255, -1)
    return _lay(vary, patch, mask, vary.between(15, 170) * strands)


def _half_plane(vary: Augmenter) -> tuple[np.complex64, Array]:
    """A direction, nearly along an axis, and how far each pixel lies beyond a line across it."""
    outwards = np.complex64(1j ** int(vary.between(0, 4)) * np.exp(1j * vary.rng.normal(0, 0.16)))
    reach = FACE * (0.55 * vary.between(0, 1) ** 1.4 - 0.1)
    return outwards, ((_PLACES - MIDDLE) * outwards.conjugate()).real - reach


def _frame_edge(vary: Augmenter, patch: Array) -> Array:
    """Beyond the frame, its last pixels are repeated."""
    outwards, beyond = _half_plane(vary)
    source = (_PLACES - outwards * np.maximum(beyond, 0)).view(np.float32).reshape(CROP, CROP, 2)
    patch[:] = cv2.remap(patch, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return (beyond > 0).astype(np.float32)


def _board(vary: Augmenter, patch: Array) -> Array:
    """A door, a book or a screen, with a straight edge."""
    material = vary.texture(CROP) if vary.chance(0.7) else _cloth(vary) + vary.between(0, 180)
    return _lay(vary, patch, (_half_plane(vary)[1] > 0) * np.uint8(255), material)


def cover_face(vary: Augmenter, patch: Array, shape: Array, markup: Markup) -> Array:
    """Returns how far each point of `shape`, which is counted from the crop's centre, is hidden."""
    kind, points = vary.between(0, 1), shape + MIDDLE
    if kind < 0.3:
        mask = (_frame_edge if kind < 0.18 else _board)(vary, patch)
    elif kind < 0.38:
        mask = _hair(vary, patch)
    elif kind < 0.58 and markup.regions:
        mask = (_dark_glasses if kind < 0.45 else _face_mask)(vary, patch, points, markup)
    else:
        mask = vary.cover(patch, FACE)
    column, row = (as_xy(points).T + 0.5).astype(int).clip(0, CROP - 1)
    return mask[row, column]
