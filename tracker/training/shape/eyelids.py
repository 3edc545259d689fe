"""Closed eyes, made by warping open ones: photos rarely catch a blink."""

import cv2
import numpy as np

from tracker.geometry import Array, Similarity


def _lid(points: Array, across: Array) -> Array:
    """A smooth lid through two points, for an eye with its corners at 0 and 1."""
    x = points.real.clip(0.1, 0.9)
    inside = across.clip(0, 1)
    return inside * (1 - inside) * np.interp(inside, np.sort(x), (points.imag / (x * (1 - x)))[x.argsort()])


def close_eye(photo: Array, shape: Array, eye: Array, amount: float, squeeze: float, lashes: float) -> None:
    """Narrow one of `Markup.eyes` by `amount` (0 to 1), in the grey photo and the shape alike.

    The lower lid rises by the share `squeeze` of the change. `lashes` darkens the line where the lids meet.
    """
    frame = Similarity(shape[eye[3]] - shape[eye[0]], shape[eye[0]])
    centre, reach = frame.apply(0.5), abs(frame.linear)
    left, top = max(int(centre.real - reach), 0), max(int(centre.imag - reach), 0)
    window = photo[top : max(int(centre.imag + reach), 0), left : max(int(centre.real + reach), 0)]
    if reach < 4 or not window.size:
        return
    grid = frame.undo(left + np.arange(window.shape[1]) + 1j * (top + np.arange(window.shape[0])[:, None]))
    above, below = frame.undo(shape[eye[[1, 2]]]), frame.undo(shape[eye[[5, 4]]])
    upper, lower = _lid(above, grid.real), _lid(below, grid.real)
    travel = amount * np.maximum(lower - upper, 0)
    fall, rise, y = (1 - squeeze) * travel, squeeze * travel, grid.imag
    # The rim of each lid slides over the eyeball, and the skin behind it stretches.
    rim, skin = 0.07, 0.3
    pulled_down = fall * ((y - upper + skin) / (skin - rim + fall)).clip(0, 1) * (y < upper + fall + 0.01)
    pulled_up = rise * ((lower + skin - y) / (skin + rise)).clip(0, 1) * (y >= lower - rise + 0.01)
    source = frame.apply(grid + 1j * (pulled_up - pulled_down))
    maps = source.real.astype(np.float32), source.imag.astype(np.float32)
    shade = 1 - lashes * amount * np.exp(-(((y - upper - fall) / 0.05) ** 2)) * (5 * (lower - upper)).clip(0, 1)
    window[:] = cv2.remap(photo, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * shade

    for points, indices, share in ((above, [1, 2], 1 - squeeze), (below, [5, 4], -squeeze)):
        gap = np.maximum(_lid(below, points.real) - _lid(above, points.real), 0)
        shape[eye[indices]] = frame.apply(points + 1j * share * amount * gap)
