"""Pictures as evidence of sameness: a head's looks, its template, and cuts between scenes."""

import math

import cv2
import numpy as np

from tracker.compute.jit import float32, kernel
from tracker.compute.resample import crop
from tracker.geometry import Array, Head, Similarity
from tracker.tracking.verifier import Verifier

TEMPLATE_SIDE, TEMPLATE_REACH = 20, 8
THUMBNAIL = (18, 24)  # rows, columns
COLOUR_ROWS, COLOUR_COLUMNS = 15, 10
WAVES = np.random.default_rng(0).normal(0, 1 / 0.3, (4, 64))
COLOUR_WAVES = (np.array([[1 / 3, 0, -4], [1 / 3, -4, 4], [1 / 3, 4, 0]]) @ WAVES[:3]).astype(np.float32)
HEIGHT_PHASES = np.outer(np.linspace(0, 1, COLOUR_ROWS).repeat(COLOUR_COLUMNS), WAVES[3]).astype(np.float32)


def _view(head: Head, pixels_tall: float) -> Similarity:
    return head.frame.after(Similarity(1 / pixels_tall, 0))


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-6)


def _colouring(pixels: Array, head: Head) -> Array:
    """A smooth histogram over brightness, two hues and height on the head, as its Fourier transform at WAVES."""
    matrix = (
        _view(head, COLOUR_ROWS / 1.2).after(Similarity(1, complex(1 - COLOUR_COLUMNS, 1 - COLOUR_ROWS) / 2)).matrix
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(
        pixels, matrix, (COLOUR_COLUMNS, COLOUR_ROWS), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    channels = samples.reshape(COLOUR_ROWS * COLOUR_COLUMNS, -1)[:, [0, 0, 0] if samples.ndim == 2 else [0, 1, 2]]
    phases = np.log(channels + float32(10)) @ COLOUR_WAVES + HEIGHT_PHASES
    return _unit(np.concatenate([np.cos(phases).sum(0), np.sin(phases).sum(0)]))


def describe(pixels: Array, head: Head, verifier: Verifier | None) -> Array:
    """A unit vector; the product of two is their likeness. Colouring outlasts a turn, and features tell more apart."""
    colouring = _colouring(pixels, head)
    return _unit(np.concatenate([colouring, _unit(verifier.features(pixels, head))])) if verifier else colouring


def template_of(pixels: Array, head: Head) -> Array:
    return crop(pixels, _view(head, TEMPLATE_SIDE), TEMPLATE_SIDE)


def find_template(pixels: Array, template: Array, head: Head) -> tuple[float, Head]:
    """The best correlation with a template near `head`, and the head moved there."""
    view = _view(head, TEMPLATE_SIDE)
    scores = cv2.matchTemplate(crop(pixels, view, TEMPLATE_SIDE + 2 * TEMPLATE_REACH), template, cv2.TM_CCOEFF_NORMED)
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    return score, head._replace(centre=view.apply(complex(x - TEMPLATE_REACH, y - TEMPLATE_REACH)))


@kernel
def correlation(first: Array, second: Array) -> float:
    """Of two float32 pictures of one size. Two blank ones are alike."""
    a, b = first.reshape(-1), second.reshape(-1)
    sum_a = sum_b = aa = bb = ab = float32(0)
    for i in range(a.size):
        sum_a, sum_b = sum_a + a[i], sum_b + b[i]
        aa, bb, ab = aa + a[i] * a[i], bb + b[i] * b[i], ab + a[i] * b[i]
    blank = 1e-3 * a.size
    spreads = max(aa - sum_a * sum_a / a.size, 0) + blank, max(bb - sum_b * sum_b / a.size, 0) + blank
    return (ab - sum_a * sum_b / a.size + blank) / math.sqrt(spreads[0] * spreads[1])


@kernel
def thumbnail(pixels: Array) -> Array:
    """A sparse grid of pixels, from 0 to 1: enough to notice change without reading the frame."""
    rows, columns, channels = pixels.shape
    out = np.empty((*THUMBNAIL, 1), np.float32)
    across = np.empty(THUMBNAIL[1], np.uint64)
    for j in range(THUMBNAIL[1]):
        across[j] = (2 * j + 1) * columns // (2 * THUMBNAIL[1])
    for i in range(THUMBNAIL[0]):
        line = pixels[(2 * i + 1) * rows // (2 * THUMBNAIL[0]), :, min(1, channels - 1)]
        for j in range(THUMBNAIL[1]):
            out[i, j, 0] = line[across[j]] * float32(1 / 255)
    return out
