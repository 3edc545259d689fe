"""The descriptor's crops as a video might give them: misplaced, turned, relit, covered and blurred."""

import cv2
import numpy as np

from tracker.geometry import Array, Head
from tracker.identity.descriptor import CROP, HEAD_HEIGHT, crop_head, net_input
from tracker.training.data.augment import Augmenter
from tracker.training.data.edges import frame_edge
from tracker.training.identity.photos import Portrait

GRID = np.stack(np.meshgrid(*[np.arange(CROP, dtype=np.float32)] * 2), -1)
_X, _Y = ((GRID - (CROP - 1) / 2) / HEAD_HEIGHT).transpose(2, 0, 1)
# Any face, roughly: a dome with a nose on it, in pixels towards the camera.
DEPTH = HEAD_HEIGHT * (
    0.35 * np.exp(-((_X / 0.36) ** 4) / 2 - (_X / 0.45) ** 2 - (_Y / 0.75) ** 2)
    + 0.1 * np.exp(-((_X / 0.07) ** 2) - ((_Y - 0.05) / 0.13) ** 2)
    - 0.25
).astype(np.float32)
SLOPES = np.tanh(np.stack(np.gradient(DEPTH)[::-1], -1))


def _misplaced(head: Head, vary: Augmenter, box_only: float) -> Head:
    """Landmarks place a head to a few per cent, and a box alone less well."""
    error = vary.nudge(0.045, 0.08, 0.1) if vary.chance(box_only) else vary.nudge(0.015, 0.03, 0.03)
    return head.moved(head.frame.after(error).after(head.frame.inverse()))


def _turned(grey: Array, vary: Augmenter) -> Array:
    turn = np.array([vary.between(-0.35, 0.35), vary.between(-0.35, 0.35)], np.float32)
    places = GRID + cv2.merge([DEPTH * turn[0], DEPTH * turn[1]])
    return cv2.remap(grey, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def plain_crop(portrait: Portrait, vary: Augmenter) -> Array:
    """A net's input, as from another frame of the same shot."""
    grey, hues = crop_head(portrait.pixels, _misplaced(portrait.head, vary, 0))
    return net_input(vary.grain(grey, vary.between(0, 3)), hues)


def varied_crop(portrait: Portrait, vary: Augmenter, harsh: bool) -> Array:
    """A net's input. `harsh` covers the face, or blurs it to as little as 12 pixels."""
    grey, hues = crop_head(portrait.pixels, _misplaced(portrait.head, vary, 0.15))
    if vary.chance(0.5):
        grey, hues = cv2.flip(grey, 1), cv2.flip(hues, 1)
    if vary.chance(0.7):
        grey = _turned(grey, vary)
    if vary.chance(0.6):  # a lamp to one side
        lamp = np.array([[vary.between(-0.9, 0.9), vary.between(-0.9, 0.9)]], np.float32)
        grey = grey * cv2.exp(cv2.transform(SLOPES, lamp) - 0.15)
    if harsh and vary.chance(0.45):
        hues += vary.cover(grey, CROP)[..., None] * (vary.rng.standard_normal(2, np.float32) - hues)
    if harsh and vary.chance(0.08):
        frame_edge(vary, grey, CROP)
    if harsh and vary.chance(0.5):
        grey = cv2.GaussianBlur(grey, (0, 0), vary.between(0.7, 2.2))
    saturation = 0 if vary.chance(0.15) else vary.between(0.6, 1.3)
    tint = np.c_[np.eye(2), vary.rng.normal(0, 0.3, 2)] * saturation
    return net_input(vary.film(grey, blur=0.7), cv2.transform(hues, tint))


def faceless_crop(portrait: Portrait, vary: Augmenter) -> Array:
    """What a track sees in the dark, or once it has slipped off its head."""
    _, hues = crop_head(portrait.pixels, portrait.head)
    grey = vary.grain(vary.texture(CROP) * vary.between(0, 1) ** 2, vary.between(0, 5))
    return net_input(grey, cv2.blur(hues, (CROP, CROP)) * vary.between(0, 1))
