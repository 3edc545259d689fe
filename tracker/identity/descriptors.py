"""A head's picture as a unit vector, for telling people apart."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.compute.jit import float32
from tracker.detection.verifier import Verifier
from tracker.geometry import Array, Head, Similarity

COLOUR_ROWS, COLOUR_COLUMNS = 15, 10
WAVES = np.random.default_rng(0).normal(0, 1 / 0.3, (4, 64))
COLOUR_WAVES = (np.array([[1 / 3, 0, -4], [1 / 3, -4, 4], [1 / 3, 4, 0]]) @ WAVES[:3]).astype(np.float32)
HEIGHT_PHASES = np.outer(np.linspace(0, 1, COLOUR_ROWS).repeat(COLOUR_COLUMNS), WAVES[3]).astype(np.float32)


class Descriptor(NamedTuple):
    vector: Array  # of unit length
    clear: bool  # of a whole face, from the front


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-6)


def _colouring(pixels: Array, head: Head) -> Array:
    """A smooth histogram over brightness, two hues and height on the head, as its Fourier transform at WAVES."""
    matrix = head.view(COLOUR_ROWS / 1.2).after(Similarity(1, complex(1 - COLOUR_COLUMNS, 1 - COLOUR_ROWS) / 2)).matrix
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(
        pixels, matrix, (COLOUR_COLUMNS, COLOUR_ROWS), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    channels = samples.reshape(COLOUR_ROWS * COLOUR_COLUMNS, -1)[:, [0, 0, 0] if samples.ndim == 2 else [0, 1, 2]]
    phases = np.log(channels + float32(10)) @ COLOUR_WAVES + HEIGHT_PHASES
    return _unit(np.concatenate([np.cos(phases).sum(0), np.sin(phases).sum(0)]))


def describe(pixels: Array, head: Head, verifier: Verifier | None, clear: bool) -> Descriptor:
    """Colouring outlasts a turn, and the verifier's features tell more people apart."""
    vector = _colouring(pixels, head)
    if verifier:
        vector = _unit(np.concatenate([vector, _unit(verifier.features(pixels, head))]))
    return Descriptor(vector, clear)
