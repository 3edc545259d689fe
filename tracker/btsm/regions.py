"""A closer look at the brows, nose and jaw in a photo, by a net that learned from faces that people labelled."""

from typing import NamedTuple

import numpy as np

from tracker.compute.network import Network, forward
from tracker.compute.patches import mirrored, standardise
from tracker.compute.resample import crop
from tracker.geometry import Array, Similarity
from tracker.markup import IBUG

REGION_CROP = 50  # the side of the net's input, in pixels
REGION_PIXELS = 6  # for a unit of its output
REGION_OUTPUTS = 3  # for each point: x, y and the log spread


class Region(NamedTuple):
    """On the picture's left. The other side is seen in a mirror."""

    points: Array  # iBUG's numbers
    outputs: slice  # their places among the net's points
    millimetres: float  # in a pixel of its crop
    across: float = 1.0  # of a move across the line of its points, the share that is believed

    def view(self, points: Array, linear: complex) -> Similarity:
        """`linear` is the head's, in pixels a millimetre."""
        return Similarity(linear * self.millimetres, complex(points.mean()))


REGIONS = (
    Region(np.arange(17, 22), slice(0, 5), 1.9),  # a brow
    Region(np.arange(27, 36), slice(5, 14), 1.9),  # the nose
    Region(np.arange(9), slice(14, 23), 3.2, 0.5),  # half of the jaw, whose edge the observers see more finely
)
REGION_POINTS = REGIONS[-1].outputs.stop


def read_regions(net: Network, pixels: Array, shape: Array, linear: complex) -> tuple[Array, Array, Array]:
    """The numbers of the regions' points, their places near those in `shape`, and their spreads."""
    sums, spreads, looks = np.zeros(len(shape), complex), np.zeros(len(shape)), np.zeros(len(shape))
    for region in REGIONS:
        for side, points in ((1, region.points), (-1, IBUG.mirror[region.points])):
            view = region.view(shape[points], linear)
            patch = crop(pixels, view, REGION_CROP)
            out = forward(net, standardise(patch if side > 0 else mirrored(patch)))[0, 0]
            x, y, log_spreads = out[: REGION_OUTPUTS * REGION_POINTS].reshape(-1, REGION_OUTPUTS)[region.outputs].T
            found = view.apply(REGION_PIXELS * (side * x.astype(float) + 1j * y))
            normals = 1j * np.exp(1j * np.angle(np.gradient(shape[points])))
            sums[points] += found - (1 - region.across) * normals * ((found - shape[points]) / normals).real
            spreads[points] += abs(view.linear) * np.exp(log_spreads.clip(-4, 4))
            looks[points] += 1
    which = np.flatnonzero(looks)
    return which, sums[which] / looks[which], spreads[which] / looks[which]
