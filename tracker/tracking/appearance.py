"""Pictures as evidence of sameness: a head's looks, its template, and cuts between scenes."""

import math

import cv2
import numpy as np

from tracker.compute.jit import kernel
from tracker.compute.resample import crop
from tracker.geometry import Array, Head, Similarity

LOOKS_SIDE, LOOKS_SPAN = 28, 1.15  # pixels, and head heights
TEMPLATE_SIDE, TEMPLATE_REACH = 20, 8
THUMBNAIL = 14


def _view(head: Head, pixels_tall: float) -> Similarity:
    return head.frame.after(Similarity(1 / pixels_tall, 0))


def describe(pixels: Array, head: Head) -> Array:
    """A unit vector; the product of two is their likeness."""
    patch = cv2.log(crop(pixels, _view(head, LOOKS_SIDE / LOOKS_SPAN), LOOKS_SIDE) + 10)
    detail = np.tanh(8 * (patch - cv2.GaussianBlur(patch, (0, 0), 3))).ravel()
    return detail / (np.linalg.norm(detail) + 1e-6)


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
    sum_a = sum_b = aa = bb = ab = np.float32(0)
    for i in range(a.size):
        sum_a, sum_b = sum_a + a[i], sum_b + b[i]
        aa, bb, ab = aa + a[i] * a[i], bb + b[i] * b[i], ab + a[i] * b[i]
    blank = 1e-3 * a.size
    spreads = max(aa - sum_a * sum_a / a.size, 0) + blank, max(bb - sum_b * sum_b / a.size, 0) + blank
    return (ab - sum_a * sum_b / a.size + blank) / math.sqrt(spreads[0] * spreads[1])


@kernel
def thumbnail(pixels: Array) -> Array:
    """A few short runs of pixels, from 0 to 1: enough to notice a cut without reading the frame."""
    rows, columns, channels = pixels.shape
    out, run = np.zeros((THUMBNAIL, THUMBNAIL, 1), np.float32), max(min(columns // THUMBNAIL, 8), 1)
    for i in range(THUMBNAIL):
        for j in range(THUMBNAIL):
            row, column = (2 * i + 1) * rows // (2 * THUMBNAIL), j * (columns - run) // (THUMBNAIL - 1)
            for k in range(run):
                out[i, j, 0] += pixels[row, column + k, min(1, channels - 1)] / (255 * run)
    return out
