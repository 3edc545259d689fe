"""The bias of the fitted elevation, from sitters who turn on the spot before one upright camera.

One view cannot tell a raised chin from a face of other proportions, and nor could the makers of the labels.
On a turntable each point goes round an ellipse, whose flatness gives the camera's true elevation.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.btsm.solid_model import profile_share
from tracker.compute.resample import as_pixels, size_of
from tracker.detection.model import HeadModel
from tracker.detection.search import HeadSearch
from tracker.detection.tuning import SearchTuning
from tracker.fitting.choice import choose_fitter
from tracker.geometry import Array
from tracker.io.annotations import read_labels
from tracker.io.images import list_images, read_grey
from tracker.training.solid import ibug
from tracker.training.solid.prior import turntable

FRONTAL, PROFILE, FEWEST = np.radians(20), np.radians(70), 10


class Sitting(NamedTuple):
    azimuth: float
    elevation: float
    linear: complex  # pixels a millimetre, and the roll
    points: Array  # (68,) complex, as they were observed
    seen: Array  # (68,) bool


def sittings_in(folder: Path, model: ShapeModel, heads: HeadModel) -> Iterator[Sitting]:
    """Of photos of one sitter each. They need no points, so profiles serve too."""
    fitter, table = choose_fitter(model), folder / "labels.csv"
    for path in read_labels(table, "train") if table.exists() else list_images(folder):
        pixels = as_pixels(read_grey(path))
        search = HeadSearch(heads, *size_of(pixels), min(size_of(pixels)) / 8, SearchTuning())
        for found in search.everywhere(pixels, 0, enough=1)[:1]:
            solid = fitter.cold(pixels, found.head, both_sides=True).solid
            azimuth, elevation, *_ = solid.estimate.state
            yield Sitting(azimuth, elevation, solid.estimate.linear, solid.measured.points, solid.visibility > 0.75)


def _camera_elevation(sittings: Sequence[Sitting], mean: Array) -> float:
    """A point's height in the picture is its own, less the sine of this times its depth."""
    heights = np.eye(ibug.POINTS)[np.minimum(range(ibug.POINTS), ibug.TWINS[: ibug.POINTS])]
    rows = []
    for azimuth, _, linear, points, seen in sittings:
        used = seen & np.isin(range(ibug.POINTS), ibug.INNER)
        table = np.c_[-turntable(azimuth, 0)[2] @ mean, heights, points.imag / abs(linear) - mean[1]][used]
        own = np.c_[np.ones(ibug.POINTS), mean[1]][used]  # each photo has its own place and size
        rows.append(table - own @ np.linalg.lstsq(own, table)[0])
    table = np.concatenate(rows)
    return float(np.arcsin(np.linalg.lstsq(table[:, :-1], table[:, -1])[0][0]))


def false_elevation(sittings: Sequence[Sitting], mean: Array) -> Array:
    """`SolidModel.false_elevation`: none, unless enough sittings show the front and the profile. `mean` is (3, 68)."""
    azimuths, elevations, rolls = np.reshape([(*each[:2], np.angle(each.linear)) for each in sittings], (-1, 3)).T
    if min(sum(abs(azimuths) < FRONTAL), sum(abs(azimuths) > PROFILE)) < FEWEST:
        return np.zeros(2)
    # The sitters' own nod shows as elevation from the front, and as roll in profile.
    shares = np.array([profile_share(azimuth) for azimuth in azimuths])
    design = np.r_[np.c_[1 - shares, shares, np.cos(azimuths)], np.c_[0 * shares, 0 * shares, -np.sin(azimuths)]]
    return np.linalg.lstsq(design, np.r_[elevations - _camera_elevation(sittings, mean), rolls])[0][:2]
