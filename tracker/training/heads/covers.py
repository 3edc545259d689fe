"""What hides a head of which only the box is known."""

import math

import cv2
import numpy as np

from tracker.compute.resample import as_pixels, crop
from tracker.geometry import USUAL_ASPECT, Array, Head, as_xy
from tracker.training.data.augment import Augmenter
from tracker.training.data.edges import board, frame_edge, from_the_centre
from tracker.training.data.scenes import Label, Scene

FEATURES = 0.8  # the extent of a face's landmarks, in head heights
BOX_DEPTH = 0.25  # of the box's centre, forward of the ears
EARS = np.array([(0.4, -0.05, 0), (0.38, 0.17, 0)])
_SUBPIXEL = 4  # bits


def _polyline(head: Head, size: int, points: Array) -> Array:
    return (as_xy(head.frame.apply(points) + (size - 1) / 2 * (1 + 1j)) * 2**_SUBPIXEL).astype(np.int32)


def _seen(head: Head, points: Array) -> Array:
    """Rows of (aside, down, forward of the ears) in head units, and their mirror images, as the head is turned."""
    (aside, down, forward), wide = np.r_[points, points * (-1, 1, 1)].T, head.width / head.height / USUAL_ASPECT
    aside, forward = aside * min(max(wide, 0.9), 1.15), forward - BOX_DEPTH
    return aside * math.cos(head.yaw) - forward * math.sin(head.yaw) + 1j * (down + forward * math.sin(head.pitch))


def _relief(vary: Augmenter, mask: Array, head: Head) -> Array:
    """The brightness, about 1, of a lit dome with pleats and creases. A net would learn a flat one by its flatness."""
    size, (lamp_x, lamp_y) = len(mask), vary.rng.normal((0, 0.6), 0.7).tolist()
    dome = cv2.GaussianBlur(mask * np.float32(1 / 255), (0, 0), 0.1 * head.height)
    down, across = (0.2 * head.height * slope for slope in np.gradient(dome))
    folds = cv2.resize(vary.field(40)[:, :4], (size, round(size * vary.between(1, 3.5))), interpolation=cv2.INTER_CUBIC)
    place = head.frame.undo(from_the_centre(size))
    sag = vary.between(-0.4, 1.4) * (place.real + 0.3 * math.sin(head.yaw)) ** 2
    at = (size * (0.5 + 0.6 * each).astype(np.float32) for each in (place.real, place.imag + sag))
    pleats = cv2.remap(folds, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    creases = cv2.resize(vary.field(int(vary.between(8, 24))), (size, size), interpolation=cv2.INTER_CUBIC)
    light = vary.between(0, 0.5) * (lamp_x * across + lamp_y * down) + vary.between(0, 0.6) * (dome - 0.8)
    return np.exp(light + vary.between(0, 0.4) ** 2 * pleats + vary.between(0, 0.35) ** 2 * creases)


def face_mask(vary: Augmenter, patch: Array, head: Head) -> Array:
    """Pleated paper, cloth or a cup, from the nose to under the chin, with straps to the ears."""
    size, top, cup, back = len(patch), vary.between(-0.09, 0.12), vary.between(0, 0.35) ** 2, vary.between(0.06, 0.3)
    sides = np.array([(0.37, top + vary.between(0.06, 0.2), back), (0.32, vary.between(0.34, 0.46), back)])
    front = [(0.05, top, 0.5), (0.28, top + 0.06, 0.36), (0.08, 0.2, 0.57 + cup), (0.12, 0.38, 0.54 + cup)]
    chin = [(vary.between(0.06, 0.2), vary.between(0.48, 0.64), forward) for forward in (0.44, 0.28)]
    outline = _seen(head, np.r_[front, chin, sides])
    hull = cv2.convexHull(_polyline(head, size, outline + vary.rng.normal(0, 0.02, (len(outline), 2)) @ [1, 1j]))
    mask = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), hull, (255,), cv2.LINE_AA, _SUBPIXEL)
    relief = _relief(vary, mask, head)
    if vary.chance(0.7):
        straps = np.c_[_seen(head, sides), _seen(head, EARS)][[head.yaw > -0.4] * 2 + [head.yaw < 0.4] * 2]
        ink = (int(vary.between(70, 255)),)
        cv2.polylines(mask, list(_polyline(head, size, straps)), False, ink, 1, cv2.LINE_AA, _SUBPIXEL)
    kind, skin = vary.between(0, 1), float(patch[size // 3 : -size // 3, size // 3 : -size // 3].mean())
    if kind < 0.08:
        return vary.lay(patch, mask, vary.texture(size) * relief)
    if kind < 0.3:
        return vary.lay(patch, mask, vary.between(8, 60) * relief**2)
    shade = vary.between(0.9, 2.3) * skin + 15
    patch *= min(vary.between(200, 270) / shade, 1)  # the camera exposes for the mask
    return vary.lay(patch, mask, np.minimum(shade, 235) * relief)


def _upper_cover(vary: Augmenter, patch: Array, head: Head) -> Array:
    """A cap or a fringe down to the brows, or dark glasses."""
    size, low = len(patch), vary.between(-0.25, -0.13)
    outline = [(0.43, low, 0.0), (0.25, low, vary.between(0.45, 0.8)), (0.35, -0.6, 0.3), (0.3, -0.65, -0.3)]
    if vary.chance(0.3):
        outline = [(0.34, -0.17, 0.4), (0.3, -0.03, 0.4), (0.05, -0.17, 0.5), (0.05, -0.05, 0.5)]
    hull = cv2.convexHull(_polyline(head, size, _seen(head, np.array(outline))))
    mask = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), hull, (255,), cv2.LINE_AA, _SUBPIXEL)
    shade = vary.cloth(size) + vary.chance(0.25) * vary.between(0, 170)
    return vary.lay(patch, mask, shade * _relief(vary, mask, head))


def _spectacles(vary: Augmenter, patch: Array, head: Head) -> None:
    size, low = len(patch), vary.between(-0.04, 0.02)
    rim = np.array([(0.04, -0.16, 0.48), (0.33, -0.17, 0.42), (0.3, low, 0.42), (0.07, low, 0.48)])
    near, far = _seen(head, rim).reshape(2, -1)[:: 1 if head.yaw > 0 else -1]
    arm = np.array([near[1], _seen(head, EARS[:1] - (0, 0.07, 0))[int(head.yaw <= 0)]])
    lines = [_polyline(head, size, each) for each in (near, far, arm)]
    mask = cv2.polylines(np.zeros((size, size), np.uint8), lines, True, (255,), 1, cv2.LINE_AA, _SUBPIXEL)
    vary.lay(patch, cv2.convertScaleAbs(mask, alpha=vary.between(0.3, 1)), vary.cloth(size))


def cover_head(vary: Augmenter, patch: Array, head: Head, masked: float = 0.45) -> Array:
    """`head` is counted from the patch's centre, and lies near it. Returns the mask, from 0 to 1."""
    kind, face = vary.between(0, 1), FEATURES * head.height
    if vary.chance(masked):
        mask = face_mask(vary, patch, head)
        if vary.chance(0.15):
            _spectacles(vary, patch, head)
        return np.maximum(mask, _upper_cover(vary, patch, head)) if vary.chance(0.2) else mask
    return (frame_edge if kind < 0.3 else board)(vary, patch, face) if kind < 0.72 else vary.cover(patch, face)


def spoilt(vary: Augmenter, scene: Scene, label: Label, chance: float) -> Scene:
    """A small picture of one head, which is covered with this chance."""
    height = min(label.head.height, vary.between(70, 110))
    view = label.head._replace(roll=0).view(height).after(vary.nudge(2, 0, 0))
    patch, head = crop(scene.pixels, view, side := round(1.7 * height)), label.head.moved(view.inverse())
    if vary.chance(chance):
        cover_head(vary, patch, head)
    moved = Label(head._replace(centre=head.centre + (side - 1) / 2 * (1 + 1j)))
    return Scene(as_pixels(cv2.convertScaleAbs(patch)), [moved], False)
