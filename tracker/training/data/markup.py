"""What can be read off any mark-up's labels: which points mirror which, and how deep each lies."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from tracker.btsm.procrustes import procrustes_mean, to_tangent
from tracker.fitting.pose import projector
from tracker.geometry import Array, as_xy
from tracker.markup import IBUG, Markup, is_ibug


def mirror_order(shapes: Array) -> Array:
    """For each point, its twin across the face; empty if the mark-up is not symmetric."""
    mean = procrustes_mean(shapes)
    distances = abs(mean[:, None] + mean.conj())
    order = linear_sum_assignment(distances**2)[1]
    paired = (order[order] == np.arange(len(order))).all()
    return order if paired and distances[np.arange(len(order)), order].max() < 0.08 * np.ptp(mean.real) else order[:0]


def mirrored(shapes: Array, order: Array, width: int = 1) -> Array:
    """The labels of a photo `width` pixels wide once it is flipped."""
    return width - 1 - shapes[..., order].conj()


def learn_solid(shapes: Array) -> tuple[Array, Array]:
    """Factorise upright faces into one rigid (N, 3) shape, with z away from the camera, and each point's weight.

    Flat views leave the scale of depth open, so the face is taken to be a little over half as deep as it is wide.
    The weights are small for points that move of their own accord, such as the lips and the outline.
    """
    mean = procrustes_mean(shapes)
    flat = as_xy(to_tangent(shapes, mean))
    # Turning shifts each point sideways by its depth, and the middle of a face is its nearest part.
    depth = np.linalg.svd(flat[..., 0] - mean.real, full_matrices=False)[2][0]
    depth *= np.sign(depth @ abs(mean.real)) * 0.55 * np.ptp(mean.real) / np.ptp(depth)
    solid, weights = np.c_[as_xy(mean), depth], np.ones(len(mean))
    for _ in range(5):
        centred = solid - np.average(solid, 0, weights)
        views = flat - np.average(flat, 1, weights)[:, None]
        cameras = np.einsum("kn,lnd->ldk", projector(centred, weights), views)
        errors = ((views - np.einsum("ldk,nk->lnd", cameras, centred)) ** 2).sum(-1).mean(0)
        weights = 1 / (errors + errors.mean() / 2 + 1e-12)
    return solid - np.average(solid, 0, weights), weights / weights.mean()


def learn_markup(shapes: Array) -> Markup:
    """In a mark-up that is not iBUG's, contours join the points that follow each other closely."""
    if is_ibug(mean := procrustes_mean(shapes)):
        return IBUG
    nearest = np.sort(abs(mean[:, None] - mean), 1)[:, 1]
    first = np.flatnonzero(abs(np.diff(mean)) < 2 * np.maximum(nearest[1:], nearest[:-1]))
    return Markup(np.c_[first, first + 1], mirror_order(shapes))


def contour_neighbours(mean: Array, links: Array) -> Array:
    """For each point, two points whose chord runs along its contour."""
    neighbours = np.tile(np.arange(len(mean))[:, None], 2)
    neighbours[links[:, 1], 0], neighbours[links[:, 0], 1] = links.T
    alone = neighbours[:, 0] == neighbours[:, 1]
    neighbours[alone, 1] = abs(mean[:, None] - mean).argsort(1)[alone, 1]
    return neighbours
