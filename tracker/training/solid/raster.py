"""Triangles drawn with a depth buffer. At a few pixels each, this is quicker than a software OpenGL."""

import math

import numpy as np

from tracker.compute.jit import kernel
from tracker.geometry import Array


@kernel
def rasterise(places: Array, triangles: Array, values: Array, size: int) -> tuple[Array, Array]:
    """Interpolate the (C, V) `values` of vertices at (3, V) `places`: (C, size, size), and the depth, inf if empty."""
    depth, nearest = np.full((size, size), np.inf, np.float32), np.full((size, size), -1)
    shares = np.empty((size, size, 2), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        xa, xb, xc, ya, yb, yc = places[0, a], places[0, b], places[0, c], places[1, a], places[1, b], places[1, c]
        area = (xb - xa) * (yc - ya) - (xc - xa) * (yb - ya)
        if abs(area) < 1e-9:
            continue
        for row in range(max(math.ceil(min(ya, yb, yc)), 0), min(math.floor(max(ya, yb, yc)) + 1, size)):
            for column in range(max(math.ceil(min(xa, xb, xc)), 0), min(math.floor(max(xa, xb, xc)) + 1, size)):
                of_b = ((column - xa) * (yc - ya) - (xc - xa) * (row - ya)) / area
                of_c = ((xb - xa) * (row - ya) - (column - xa) * (yb - ya)) / area
                z = places[2, a] + of_b * (places[2, b] - places[2, a]) + of_c * (places[2, c] - places[2, a])
                if min(of_b, of_c, 1 - of_b - of_c) > -1e-4 and z < depth[row, column]:
                    depth[row, column], nearest[row, column] = z, index
                    shares[row, column, 0], shares[row, column, 1] = of_b, of_c
    out = np.zeros((len(values), size, size), np.float32)
    for row in range(size):
        for column in range(size):
            index = nearest[row, column]
            if index >= 0:
                a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
                of_b, of_c = shares[row, column, 0], shares[row, column, 1]
                for k in range(len(values)):
                    out[k, row, column] = (1 - of_b - of_c) * values[k, a] + of_b * values[k, b] + of_c * values[k, c]
    return out, depth
