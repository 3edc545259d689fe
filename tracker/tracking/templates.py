"""Following a head by its picture, while it cannot be recognised."""

import cv2

from tracker.compute.resample import crop
from tracker.geometry import Array, Head

TEMPLATE_SIDE, TEMPLATE_REACH = 20, 8


def template_of(pixels: Array, head: Head) -> Array:
    return crop(pixels, head.view(TEMPLATE_SIDE), TEMPLATE_SIDE)


def find_template(pixels: Array, template: Array, head: Head) -> tuple[float, Head]:
    """The best correlation with a template near `head`, and the head moved there."""
    view = head.view(TEMPLATE_SIDE)
    scores = cv2.matchTemplate(crop(pixels, view, TEMPLATE_SIDE + 2 * TEMPLATE_REACH), template, cv2.TM_CCOEFF_NORMED)
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    return score, head._replace(centre=view.apply(complex(x - TEMPLATE_REACH, y - TEMPLATE_REACH)))
