"""The published observer: each point slides along its normal to the best match of a grey-gradient profile."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracker.btsm.search import Crop, Observation
from tracker.compute import resample
from tracker.compute.jit import helper, kernel
from tracker.geometry import Array, Similarity

FACE_SIZES = (45, 90, 180)  # the face's extent on each level of the pyramid
SURROUNDINGS = 1.7  # a level's side, in face extents
LEAST_VARIANCE = 0.05  # in a level's pixels squared; at zero, a point that stays put would switch the prior off


def level_crop(pixels: Array, pose: Similarity, extent: float, level: int) -> Crop:
    view = pose.after(Similarity(extent / FACE_SIZES[level], 0))
    return Crop(resample.crop(pixels, view, round(SURROUNDINGS * FACE_SIZES[level])), view)


@helper
def _grey(patch: Array, point: complex) -> float:
    last, middle = len(patch) - 1.001, (len(patch) - 1) / 2
    x, y = min(last, max(0.0, point.real + middle)), min(last, max(0.0, point.imag + middle))
    column, row = int(x), int(y)
    top = patch[row, column] + (x - column) * (patch[row, column + 1] - patch[row, column])
    bottom = patch[row + 1, column] + (x - column) * (patch[row + 1, column + 1] - patch[row + 1, column])
    return top + (y - row) * (bottom - top)


@kernel
def sample_profiles(patch: Array, points: Array, neighbours: Array, length: int, reach: int) -> tuple[Array, Array]:
    """Normalised gradient profiles (2 reach + 1, length, N) at each shift along the normals, and the normals.

    The points come last, here and in `mahalanobis`, so that the loops over them are vectorised.
    """
    count, steps = len(points), length + 2 * reach
    gradients, normals = np.empty((steps, count), np.float32), np.empty_like(points)
    for i in range(count):
        along = points[neighbours[i, 1]] - points[neighbours[i, 0]]
        normals[i] = 1j * along * (1 / abs(along)) if abs(along) > 0 else 1j
        place = points[i] - normals[i] * (steps / 2)
        last = _grey(patch, place)
        for j in range(steps):
            place += normals[i]
            grey = _grey(patch, place)
            gradients[j, i], last = grey - last, grey
    profiles, totals = np.empty((2 * reach + 1, length, count), np.float32), np.empty(count, np.float32)
    for shift in range(2 * reach + 1):
        totals[:] = 1
        for j in range(length):
            for i in range(count):
                totals[i] += abs(gradients[shift + j, i])
        for j in range(length):
            for i in range(count):
                profiles[shift, j, i] = gradients[shift + j, i] / totals[i]
    return profiles, normals


def packed(means: Array, precisions: Array) -> tuple[Array, Array]:
    """One level's Gaussians as `mahalanobis` takes them: the points last, and each precision folded into a triangle."""
    rows, columns = np.triu_indices(means.shape[-1])
    folded = precisions[:, rows, columns] * np.where(rows == columns, 1, 2)
    return np.ascontiguousarray(means.T, np.float32), np.ascontiguousarray(folded.T, np.float32)


@kernel
def mahalanobis(profiles: Array, means: Array, folded: Array) -> Array:
    """(shifts, N) squared distances."""
    shifts, length, count = profiles.shape
    distances = np.zeros((shifts, count))
    residuals, along = np.empty((length, count), np.float32), np.empty(count, np.float32)
    for shift in range(shifts):
        for j in range(length):
            for i in range(count):
                residuals[j, i] = profiles[shift, j, i] - means[j, i]
        entry = 0
        for j in range(length):
            along[:] = 0
            for k in range(j, length):
                for i in range(count):
                    along[i] += folded[entry, i] * residuals[k, i]
                entry += 1
            for i in range(count):
                distances[shift, i] += residuals[j, i] * along[i]
    return distances


@kernel
def best_shifts(distances: Array) -> Array:
    """Each point's shift of least distance, from a parabola through the best three.

    With whole pixels alone, a point whose match lies between two of them hops from one to the other for ever.
    """
    shifts, count = distances.shape
    best = np.empty(count)
    for i in range(count):
        least = shifts // 2  # on a blank wall, stay put
        for shift in range(shifts):
            least = shift if distances[shift, i] < distances[least, i] else least
        best[i], middle = least, min(max(least, 1), shifts - 2)
        before, after = distances[middle - 1, i] - distances[middle, i], distances[middle + 1, i] - distances[middle, i]
        if before + after > 0:
            best[i] = min(max(middle + (before - after) / (2 * (before + after)), 0), shifts - 1)
        best[i] -= shifts // 2
    return best


@dataclass(frozen=True)
class ProfileObserver:
    extent: float  # of the prior's mean shape
    neighbours: Array  # (N, 2): the points before and after each on its contour
    means: Array  # (levels, N, length)
    precisions: Array  # (levels, N, length, length)
    errors: Array  # (N,): each point's usual sigma, as a share of the face's extent
    reach: int = 2  # pixels searched to either side
    noise: float = 5.0  # the constant c of (4) and (14)
    isotropic: bool = True  # otherwise each point has its own ρ
    iterations: int = 12  # on each level

    @cached_property
    def _gaussians(self) -> list[tuple[Array, Array]]:
        return [packed(*level) for level in zip(self.means, self.precisions)]

    def crop(self, pixels: Array, pose: Similarity, level: int) -> Crop:
        return level_crop(pixels, pose, self.extent, level)

    def observe(self, crop: Crop, shape: Array, level: int) -> Observation:
        points, scale = crop.view.undo(shape), abs(crop.view.linear)
        profiles, normals = sample_profiles(crop.patch, points, self.neighbours, self.means.shape[-1], self.reach)
        shifts, sigma = self.shifts(profiles, level), self.errors * (scale * FACE_SIZES[level])
        return Observation(crop.view.apply(points + shifts * normals), self.variances(shifts) * scale**2, sigma)

    def shifts(self, profiles: Array, level: int) -> Array:
        return best_shifts(mahalanobis(profiles, *self._gaussians[level]))

    def variances(self, shifts: Array) -> Array:
        """ρ², in a level's pixels squared."""
        if self.isotropic:
            return np.full(len(shifts), self.noise * max(shifts @ shifts / len(shifts), LEAST_VARIANCE))
        return self.noise * np.maximum(shifts**2, LEAST_VARIANCE)
