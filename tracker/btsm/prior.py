"""The probabilistic PCA prior on tangent shapes, equations (1) to (3)."""

from typing import NamedTuple

import numpy as np

from tracker.btsm.procrustes import procrustes_mean, to_tangent
from tracker.compute.jit import kernel
from tracker.geometry import Array, Similarity, as_xy


@kernel
def _pose(mean: Array, shape: Array) -> tuple[complex, complex]:
    if len(shape) != len(mean):
        raise ValueError("the shape does not have the prior's number of points")
    linear = total = 0j
    for i in range(len(shape)):
        linear += mean[i].conjugate() * shape[i]
        total += shape[i]
    return linear, total * (1 / len(shape))


class ShapePrior(NamedTuple):
    """x = μ + Φr b + Φε, with b ~ N(0, Λ) and ε ~ N(0, σ²I). Each fit chooses its number of modes r."""

    mean: Array  # μ: (N,) complex, centred, of unit length
    modes: Array  # Φᵀ: (2N - 4, 2N), with x and y interleaved
    variances: Array  # λ: (2N - 4,), falling

    @classmethod
    def learn(cls, shapes: Array) -> ShapePrior:
        """From (L, N) complex shapes in any pose."""
        mean = procrustes_mean(shapes)
        ones = np.ones_like(mean)
        pose_directions = as_xy(np.array([ones, 1j * ones, mean, 1j * mean])).reshape(4, -1)
        tangent_basis = np.linalg.svd(pose_directions)[2][4:]
        residuals = as_xy(to_tangent(shapes, mean) - mean).reshape(len(shapes), -1) @ tangent_basis.T
        variances, vectors = np.linalg.eigh(residuals.T @ residuals / (len(shapes) - 1))
        # With fewer shapes than dimensions, some variances are zero only by chance.
        variances = np.maximum(variances[::-1], 1e-6 * variances[-1] + 1e-14)
        return cls(np.ascontiguousarray(mean), np.ascontiguousarray(vectors[:, ::-1].T @ tangent_basis), variances)

    def checked(self) -> ShapePrior:
        size = 2 * len(self.mean)
        if self.modes.shape != (size - 4, size) or self.variances.shape != (size - 4,):
            raise ValueError("the shape prior's modes do not match its mean")
        if not np.isclose(np.linalg.norm(self.mean), 1):
            raise ValueError("the mean shape is not of unit length")
        return self

    def pose_of(self, shape: Array) -> Similarity:
        """The pose whose inverse takes a shape into the tangent space."""
        return Similarity(*_pose(self.mean, shape))

    def shape(self, b: Array) -> Array:
        """μ + Φr b, where r is the length of b."""
        return self.mean + (b @ self.modes[: len(b)]).view(np.complex128)

    def project(self, tangent: Array, rank: int) -> Array:
        """Φrᵀ (x - μ)."""
        return self.modes[:rank] @ as_xy(tangent - self.mean).ravel()
