"""What hides a head of which only the box is known."""

import math

import cv2
import numpy as np

from tracker.compute.resample import as_pixels, crop
from tracker.geometry import Array, Head, as_xy
from tracker.training.data.augment import Augmenter
from tracker.training.data.edges import board, frame_edge
from tracker.training.data.scenes import Label, Scene

FEATURES = 0.8  # the extent of a face's landmarks, in head heights
_JAW = np.exp(1j * np.linspace(0.15, math.pi - 0.15, 7))
_SUBPIXEL = 4  # bits


def _polyline(head: Head, size: int, points: Array) -> Array:
    return (as_xy(head.frame.apply(points) + (size - 1) / 2 * (1 + 1j)) * 2**_SUBPIXEL).astype(np.int32)


def face_mask(vary: Augmenter, patch: Array, head: Head) -> Array:
    """Pleated paper or cloth, from the bridge of the nose to the chin, with straps to the ears."""
    size, half = len(patch), head.width / head.height * vary.between(0.42, 0.54)
    bridge = complex(-0.3 * math.sin(head.yaw) + vary.between(-0.03, 0.03), vary.between(-0.06, 0.14))
    corner, chin = bridge.imag + vary.between(0.02, 0.16), vary.between(0.48, 0.62)
    jaw = half * _JAW.real + 0.4 * bridge.real * _JAW.imag + 1j * (corner + (chin - corner) * _JAW.imag)
    outline = _polyline(head, size, np.r_[bridge - 0.08 + 0.015j, bridge + 0.08 + 0.015j, jaw])
    mask = cv2.fillPoly(np.zeros((size, size), np.uint8), [outline], (255,), cv2.LINE_AA, _SUBPIXEL)
    if vary.chance(0.6):
        straps = [_polyline(head, size, np.array([end, 1.3 * end.real - 0.05j])) for end in jaw[[0, -1]]]
        cv2.polylines(mask, straps, False, (160,), 1, cv2.LINE_AA, _SUBPIXEL)
    kind = vary.between(0, 1)
    if kind < 0.12:
        return vary.lay(patch, mask, vary.texture(size))
    shade = vary.between(8, 70) if kind < 0.38 else min(vary.between(0.9, 2.1) * float(patch.mean()) + 20, 260)
    folds = cv2.resize(vary.field(int(vary.between(8, 30)))[:, :5], (size, size))
    return vary.lay(patch, mask, shade * (1 + vary.between(0, 0.13) * folds))


def cover_head(vary: Augmenter, patch: Array, head: Head) -> Array:
    """`head` is counted from the patch's centre, and lies near it. Returns the mask, from 0 to 1."""
    kind, face = vary.between(0, 1), FEATURES * head.height
    if kind < 0.3:
        return face_mask(vary, patch, head)
    return (frame_edge if kind < 0.55 else board)(vary, patch, face) if kind < 0.75 else vary.cover(patch, face)


def spoilt(vary: Augmenter, scene: Scene, label: Label, chance: float) -> Scene:
    """A small picture of one head, which is covered with this chance."""
    height = min(label.head.height, vary.between(70, 110))
    view = label.head._replace(roll=0).view(height).after(vary.nudge(2, 0, 0))
    patch, head = crop(scene.pixels, view, side := round(1.7 * height)), label.head.moved(view.inverse())
    if vary.chance(chance):
        cover_head(vary, patch, head)
    moved = Label(head._replace(centre=head.centre + (side - 1) / 2 * (1 + 1j)))
    return Scene(as_pixels(cv2.convertScaleAbs(patch)), [moved], False)
