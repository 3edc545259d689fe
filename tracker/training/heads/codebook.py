"""Automatic feature selection, as in section 3 of Weber et al.: Förstner's points, then k-means."""

import warnings
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2

from tracker.constellation.templates import SIDE
from tracker.geometry import Array

WINDOW_SIGMA = 1.5
LEAST_ROUNDNESS, POINTS_PER_PHOTO = 0.25, 50
CLUSTERS, MOST_PATTERNS = 190, 150
SAME_PATTERN, LARGEST_SHIFT = 0.95, 2


def foerstner_points(image: Array) -> tuple[Array, Array]:
    """The strongest interest points as complex positions, and for each whether it is a circle's centre or a corner.

    A corner is where the edges in a window meet; a circle's centre is where their normals do.
    """
    grey = image.astype(np.float64)
    gradient = cv2.Scharr(grey, cv2.CV_64F, 1, 0) + 1j * cv2.Scharr(grey, cv2.CV_64F, 0, 1)
    place = np.arange(grey.shape[1]) + 1j * np.arange(grey.shape[0])[:, None]

    def window(values: Array) -> Array:
        return cv2.GaussianBlur(np.ascontiguousarray(values.real), (0, 0), WINDOW_SIGMA)

    xx, xy, yy = window(gradient.real**2), window(gradient.real * gradient.imag), window(gradient.imag**2)
    determinant, trace = xx * yy - xy**2, xx + yy + 1e-9
    weight = np.where(4 * determinant / trace**2 > LEAST_ROUNDNESS, determinant / trace, 0)
    peaks = np.nonzero((weight > 0.005 * weight.max()) & (weight == cv2.dilate(weight, np.ones((5, 5)))))
    at = tuple(axis[np.argsort(-weight[peaks], kind="stable")[:POINTS_PER_PHOTO]] for axis in peaks)

    fits = []
    for normal, (a, b, c) in ((gradient, (xx[at], xy[at], yy[at])), (1j * gradient, (yy[at], -xy[at], xx[at]))):
        reach = (normal.conj() * place).real
        u, v = window(normal.real * reach)[at], window(normal.imag * reach)[at]
        x, y = (c * u - b * v) / determinant[at], (a * v - b * u) / determinant[at]
        fits.append((x + 1j * y, window(reach**2)[at] - x * u - y * v))
    circles = fits[1][1] < fits[0][1]
    points = np.where(circles, fits[1][0], fits[0][0])
    near = abs(points - place[at]) < SIDE / 2
    return points[near], circles[near]


def _unit(patches: Array) -> Array:
    flat = patches.reshape(len(patches), -1)
    flat = flat - flat.mean(1, keepdims=True)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9)


def shifted_likeness(patterns: Array) -> Array:
    """For each pair, the highest correlation of their common area over shifts of up to two pixels."""
    shifts, likeness = range(-LARGEST_SHIFT, LARGEST_SHIFT + 1), np.full((len(patterns),) * 2, -1.0)

    def area(dy: int, dx: int) -> Array:
        return _unit(patterns[:, max(dy, 0) : SIDE + min(dy, 0), max(dx, 0) : SIDE + min(dx, 0)])

    for dy in shifts:
        for dx in shifts:
            likeness = np.maximum(likeness, area(dy, dx) @ area(-dy, -dx).T)
    return likeness


def learn_codebook(photos: Sequence[Array], rng: np.random.Generator) -> Array:
    """(K, SIDE, SIDE) float32 patterns, the commonest first."""
    patches = [
        cv2.getRectSubPix(photo, (SIDE, SIDE), (point.real, point.imag))
        for photo in photos
        for point in foerstner_points(photo)[0]
    ]
    if len(patches) < 20:
        return np.empty((0, SIDE, SIDE), np.float32)
    with warnings.catch_warnings(action="ignore"):  # empty clusters are dropped below
        centres, labels = kmeans2(
            _unit(np.array(patches)), min(CLUSTERS, len(patches) // 10), 20, minit="points", seed=rng
        )
    sizes = np.bincount(labels, minlength=len(centres))
    patterns = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= 3)]].reshape(-1, SIDE, SIDE)
    likeness, kept = shifted_likeness(patterns), list[int]()
    for index in range(len(patterns)):
        if not (likeness[index, kept] > SAME_PATTERN).any():
            kept.append(index)
    return (255 * patterns[kept[:MOST_PATTERNS]]).astype(np.float32)
