"""A closer look at each eye, and where it looks. At 64 pixels a face, an eye is too small to show lids and pupil."""

import math

import numpy as np

from tracker.btsm.solid import axes
from tracker.compute.jit import float32, kernel
from tracker.compute.network import Network, forward
from tracker.compute.patches import mirrored, standardise
from tracker.geometry import Array, Similarity
from tracker.markup import EYE_POINTS

EYE_CROP, EYE_MM = 34, 1.45  # the side of the net's input in pixels, and of one of those
LID_MARGIN, CORNER_MARGIN = 11, 7  # pixels of that crop around the eye itself
OUTPUT_PIXELS = 3  # for a unit of the net's output
# It sees the eye on the image's left, or the other one mirrored. Its points run from the outer corner over the upper
# lid, and end with the pupil. Then come their log spreads, the odds of a cover, the looks, and their log spreads.
PUPIL, LOOKS = EYE_POINTS, 4  # in, out, up and down
SPREADS, COVER, FIRST_LOOK = 2 * (PUPIL + 1), 3 * (PUPIL + 1), 3 * (PUPIL + 1) + 1
EYE_OUTPUTS = FIRST_LOOK + 2 * LOOKS
FULL_LOOK = math.radians(30)  # the turn of an eye at which its `eyeLook` is 1
GAZE_SPREAD = math.radians(25)  # of an eye's turn in its head


@kernel
def eye_view(centre: complex, linear: complex) -> Similarity:
    """`linear` is the head's, in pixels a millimetre."""
    return Similarity(linear * EYE_MM, centre)


@kernel
def read_eye(plain: tuple, patch: Array, is_right: bool) -> Array:
    """EYE_OUTPUTS from the crop on one side of the image, with points in millimetres from its centre."""
    out, given = np.empty(EYE_OUTPUTS), forward(Network(*plain), standardise(mirrored(patch) if is_right else patch))
    for k in range(EYE_OUTPUTS):
        out[k] = given[0, 0, k]
    for k in range(SPREADS):
        out[k] *= OUTPUT_PIXELS * EYE_MM * (-1 if is_right and k % 2 == 0 else 1)
    return out


@kernel
def eye_change(before: Array, after: Array) -> float:
    """How much lids and iris differ between two crops, as the millimetres of a shift that would change them as much."""
    total = squares = slopes = float32(0)
    for row in range(LID_MARGIN, EYE_CROP - LID_MARGIN):
        for column in range(CORNER_MARGIN, EYE_CROP - CORNER_MARGIN):
            grey = after[row, column]
            change, across, down = (
                grey - before[row, column],
                after[row, column + 1] - grey,
                after[row + 1, column] - grey,
            )
            total, squares, slopes = total + change, squares + change * change, slopes + across * across + down * down
    area = (EYE_CROP - 2 * LID_MARGIN) * (EYE_CROP - 2 * CORNER_MARGIN)
    return EYE_MM * math.sqrt(2 * max(squares - total * total / area, 0) / (slopes + area))


@kernel
def gaze_of(offsets: Array, weights: Array, radius: float, azimuth: float, elevation: float) -> tuple:
    """The likeliest line of sight: a unit vector's part in the tangent frame and its part towards the camera, and then
    its turn in the head, in radians to the right and down.

    `offsets` are from each eyeball's centre to its pupil, in that frame, `weights` their precisions, and
    `radius` the distance between the two.
    """
    (x, y, z), depth = axes(azimuth, elevation)
    total = weights[0] + weights[1] + 1e-12
    seen, precision = (weights[0] * offsets[0] + weights[1] * offsets[1]) / (total * radius), total * radius**2
    right = down = 0.0
    for step in range(5):  # Gauss-Newton on the turn in the head, which the prior settles where the picture cannot
        cr, sr, cd, sd = math.cos(right), math.sin(right), math.cos(down), math.sin(down)
        line, away = x * (sr * cd) + y * sd - z * (cr * cd), depth[0] * sr * cd + depth[1] * sd - depth[2] * cr * cd
        if step == 4:
            break
        across, along, miss = (x * cr + z * sr) * cd, y * cd - (x * sr - z * cr) * sd, seen - line
        aa, bb = precision * abs(across) ** 2 + GAZE_SPREAD**-2, precision * abs(along) ** 2 + GAZE_SPREAD**-2
        ab = precision * (across.conjugate() * along).real
        a = precision * (across.conjugate() * miss).real - right / GAZE_SPREAD**2
        b = precision * (along.conjugate() * miss).real - down / GAZE_SPREAD**2
        right = min(0.9, max(-0.9, right + (bb * a - ab * b) / (aa * bb - ab * ab)))
        down = min(0.8, max(-0.8, down + (aa * b - ab * a) / (aa * bb - ab * ab)))
    return line, -away, complex(right, down)


@kernel
def looks_of(turn: complex) -> tuple[float, ...]:
    """Both eyes' `eyeLook` values in the order of the expressions, but not yet kept from 0 to 1."""
    right, down = turn.real / FULL_LOOK, turn.imag / FULL_LOOK
    return right, -right, -right, right, -down, -down, down, down
