"""Generalised Procrustes analysis and the projection onto the tangent space (section 2.1)."""

import numpy as np

from tracker.geometry import Array


def to_tangent(shapes: Array, mean: Array) -> Array:
    """Move (L, N) shapes, each by a similarity, to where x - μ is normal to e, e*, μ and μ*."""
    centred = shapes - shapes.mean(-1, keepdims=True)
    return centred / (centred @ mean.conj())[..., None]


def procrustes_mean(shapes: Array) -> Array:
    """The centred unit shape μ that is nearest to all the shapes, turned as they are on average."""
    centred = shapes - shapes.mean(1, keepdims=True)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    # In the plane, the iteration of GPA converges to this eigenvector.
    mean = np.linalg.eigh(unit.T @ unit.conj())[1][:, -1]
    turn = (unit @ mean.conj()).sum()
    return mean * turn / abs(turn)
