"""The published observer: each point slides along its normal to the best match of a grey-gradient profile."""

from dataclasses import dataclass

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
    """Normalised gradient profiles (N, 2 reach + 1, length) at each shift along the normals, and the normals."""
    profiles, normals = np.empty((len(points), 2 * reach + 1, length)), np.empty_like(points)
    greys = np.empty(length + 2 * reach + 1)
    for i in range(len(points)):
        along = points[neighbours[i, 1]] - points[neighbours[i, 0]]
        normals[i] = 1j * along * (1 / abs(along)) if abs(along) > 0 else 1j
        for j in range(len(greys)):
            greys[j] = _grey(patch, points[i] + normals[i] * (j - (len(greys) - 1) / 2))
        for shift in range(2 * reach + 1):
            total = 1.0
            for j in range(length):
                total += abs(greys[shift + j + 1] - greys[shift + j])
            for j in range(length):
                profiles[i, shift, j] = (greys[shift + j + 1] - greys[shift + j]) / total
    return profiles, normals


@kernel
def best_shifts(profiles: Array, means: Array, precisions: Array) -> Array:
    """Each point's shift of least Mahalanobis distance, from a parabola through the best three.

    With whole pixels alone, a point whose match lies between two of them hops from one to the other for ever.
    """
    count, shifts, length = profiles.shape
    best, residual, distances = np.zeros(count), np.empty(length), np.empty(shifts)
    for i in range(count):
        least = 0
        for shift in range(shifts):
            distance = 1e-9 * abs(shift - shifts // 2)  # on a blank wall, stay put
            for j in range(length):
                residual[j] = profiles[i, shift, j] - means[i, j]
            for j in range(length):
                along, row = 0.0, precisions[i, j]
                for k in range(length):
                    along += row[k] * residual[k]
                distance += residual[j] * along
            distances[shift] = distance
            least = shift if distance < distances[least] else least
        best[i], middle = least, min(max(least, 1), shifts - 2)
        before, after = distances[middle - 1] - distances[middle], distances[middle + 1] - distances[middle]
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

    def crop(self, pixels: Array, pose: Similarity, level: int) -> Crop:
        return level_crop(pixels, pose, self.extent, level)

    def observe(self, crop: Crop, shape: Array, level: int) -> Observation:
        points, scale = crop.view.undo(shape), abs(crop.view.linear)
        profiles, normals = sample_profiles(crop.patch, points, self.neighbours, self.means.shape[-1], self.reach)
        shifts, sigma = self.shifts(profiles, level), self.errors * (scale * FACE_SIZES[level])
        return Observation(crop.view.apply(points + shifts * normals), self.variances(shifts) * scale**2, sigma)

    def shifts(self, profiles: Array, level: int) -> Array:
        return best_shifts(profiles, self.means[level], self.precisions[level])

    def variances(self, shifts: Array) -> Array:
        """ρ², in a level's pixels squared."""
        if self.isotropic:
            return np.full(len(shifts), self.noise * max(shifts @ shifts / len(shifts), LEAST_VARIANCE))
        return self.noise * np.maximum(shifts**2, LEAST_VARIANCE)
