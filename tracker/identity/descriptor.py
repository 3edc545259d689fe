"""A head's picture as a short vector, for telling people apart."""

import cv2
import numpy as np

from tracker.compute.jit import float32
from tracker.compute.patches import standardise
from tracker.compute.resample import crop
from tracker.geometry import Array, Head, Similarity

SIZE = 64  # of a descriptor
CROP, CHANNELS = 48, 3
HEAD_HEIGHT, FOREHEAD_CUT = 56, 2  # in the crop's pixels; the crop's centre lies the latter below the head's
CORNER = Similarity(1, (1 - CROP) / 2 * (1 + 1j))
BLACK = float32(8)  # grey levels below which a hue is noise
HUES = np.array([[3, -3, 0], [0, -3, 3]], np.float32)  # from log BGR to blue and red over green


def crop_head(pixels: Array, head: Head) -> tuple[Array, Array]:
    """The head upright: its brightness, and two hues that are zero in a grey picture."""
    view = head.view(HEAD_HEIGHT).after(Similarity(1, 1j * FOREHEAD_CUT))
    grey = crop(pixels, view, CROP)
    if pixels.shape[2] == 1:
        return grey, np.zeros((CROP, CROP, 2), np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    colours = cv2.warpAffine(pixels, view.after(CORNER).matrix, grey.shape, None, flags, cv2.BORDER_REPLICATE)
    return grey, cv2.transform(np.log(cv2.blur(colours, (3, 3))[..., :3] + BLACK), HUES)


def net_input(grey: Array, hues: Array) -> Array:
    return cv2.merge([standardise(grey), hues])
