"""The published observer's model: a Gaussian over each point's gradient profile on each level."""

from collections.abc import Sequence

import numpy as np

from tracker.btsm.prior import ShapePrior
from tracker.btsm.profiles import FACE_SIZES, ProfileObserver, level_crop, sample_profiles
from tracker.compute.resample import as_pixels
from tracker.geometry import Array, extent
from tracker.markup import Markup
from tracker.progress import Progress
from tracker.training.data.markup import contour_neighbours

LENGTH = 24
USUAL_ERROR = 0.03  # of the face's extent, until it has been measured


def learn_profiles(
    prior: ShapePrior, markup: Markup, photos: Sequence[Array], shapes: Array, progress: Progress, length: int = LENGTH
) -> ProfileObserver:
    size, levels = extent(prior.mean), range(len(FACE_SIZES))
    neighbours = contour_neighbours(prior.mean, markup.links)
    samples = np.empty((len(levels), len(prior.mean), len(photos), length))
    for index in progress(range(len(photos)), "Profiles"):
        for level in levels:
            patch, view = level_crop(as_pixels(photos[index]), prior.pose_of(shapes[index]), size, level)
            samples[level, :, index] = sample_profiles(patch, view.undo(shapes[index]), neighbours, length, 0)[0][0].T
    means = samples.mean(2)
    samples -= means[:, :, None]
    covariances = samples.swapaxes(2, 3) @ samples / len(photos) + 1e-4 * np.eye(length)
    return ProfileObserver(size, neighbours, means, np.linalg.inv(covariances), np.full(len(prior.mean), USUAL_ERROR))
