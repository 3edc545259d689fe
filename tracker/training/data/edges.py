"""Straight edges across a patch's central face, which is `face` pixels tall. Each returns its mask, from 0 to 1."""

from functools import cache

import cv2
import numpy as np

from tracker.geometry import Array
from tracker.training.data.augment import Augmenter


@cache
def _places(size: int) -> Array:
    return (np.arange(size) + 1j * np.arange(size)[:, None]).astype(np.complex64)


def _half_plane(vary: Augmenter, size: int, face: float) -> tuple[np.complex64, Array]:
    """A direction, nearly along an axis, and how far each pixel lies beyond a line across it."""
    outwards = np.complex64(1j ** int(vary.between(0, 4)) * np.exp(1j * vary.rng.normal(0, 0.16)))
    reach = float(face) * (0.55 * vary.between(0, 1) ** 1.4 - 0.1)
    return outwards, ((_places(size) - (size - 1) / 2 * (1 + 1j)) * outwards.conjugate()).real - reach


def frame_edge(vary: Augmenter, patch: Array, face: float) -> Array:
    """Beyond the frame, its last pixels are repeated."""
    outwards, beyond = _half_plane(vary, len(patch), face)
    source = (_places(len(patch)) - outwards * np.maximum(beyond, 0)).view(np.float32).reshape(*patch.shape, 2)
    patch[:] = cv2.remap(patch, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return (beyond > 0).astype(np.float32)


def board(vary: Augmenter, patch: Array, face: float) -> Array:
    """A door, a book, a screen or a curtain."""
    size = len(patch)
    material = vary.texture(size) if vary.chance(0.7) else vary.cloth(size) + vary.between(0, 180)
    if vary.chance(0.25):
        material = cv2.resize(vary.texture(size)[: size // 8], (size, size))
    return vary.lay(patch, (_half_plane(vary, size, face)[1] > 0) * np.uint8(255), material)
