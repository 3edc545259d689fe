"""ICT-FaceKit's head, in the axes and units of the 3D prior."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from tracker.btsm.solid import projected
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.training.solid.ibug import CHIN, EXPRESSIONS, JAW

IDENTITY_MODES = 24
TO_CAMERA_MM = np.array([10, -10, -10], np.float32)
SKIN, TEETH, EYEBALL = 0, 1, 2
SURFACES = {"M_Face": SKIN, "M_BackHead": SKIN, "M_Teeth": TEETH, "M_ScleraLeft": EYEBALL, "M_ScleraRight": EYEBALL}
LOWEST_MM = 170  # below the nose; the shoulders are out of every crop
WARP_REACH_MM = 22


def _tangent(modes: Array, mean: Array, landmarks: Array) -> Array:
    """The (K, 3, V) modes less what a similarity would do to the landmarks."""
    x, y, z = mean
    zero, one = np.zeros_like(x), np.ones_like(x)
    turns = [(zero, -z, y), (z, zero, -x), (-y, x, zero)]
    rigid = np.array([(one, zero, zero), (zero, one, zero), (zero, zero, one), (x, y, z), *turns])
    basis, wanted = (each[..., landmarks].reshape(len(each), -1).T for each in (rigid, modes))
    return modes - np.tensordot(np.linalg.lstsq(basis, wanted)[0].T, rigid, 1)


def _blend_shape(shapes: dict[str, Array], name: str) -> Array:
    """ICT has halves where ARKit has a whole, and writes a side as _L or _R."""
    own = name if name in shapes else re.sub(r"(L)eft$|(R)ight$", r"_\1\2", name)
    return shapes[own] if own in shapes else shapes[f"{name}_L"] + shapes[f"{name}_R"]


@dataclass(frozen=True)
class HeadMesh:
    mean: Array  # (3, V)
    modes: Array  # (I + E, 3, V)
    triangles: Array  # (T, 3)
    surface: Array  # (V,): SKIN, TEETH or EYEBALL
    landmarks: Array  # (68,) vertices

    @classmethod
    def read(cls, path: Path) -> HeadMesh:
        try:
            with np.load(path) as file:
                ict = dict(file)
            mean, identity, expression = (
                (ict[name] * TO_CAMERA_MM).swapaxes(-1, -2) for name in ("neutral", "identity", "expression")
            )
            landmarks, shapes = ict["landmarks68"], dict(zip(ict["expression_names"], expression))
            kinds = np.array([SURFACES.get(name, -1) for name in ict["material_names"]])[ict["material"]]
            expression = np.array([_blend_shape(shapes, name) for name in EXPRESSIONS])
        except (OSError, ValueError, KeyError, EOFError) as error:
            raise DataError(f"{path}: not ICT-FaceKit's head as docs/training.md describes it ({error})") from error
        mean = mean - mean[:, landmarks].mean(1, keepdims=True)
        identity = _tangent(identity, mean, landmarks)
        leading = np.linalg.svd(identity[..., landmarks].reshape(len(identity), -1))[0][:, :IDENTITY_MODES]
        modes = np.concatenate([np.tensordot(leading.T, identity, 1), expression])

        drawn = (kinds >= 0) & (mean[1, ict["triangles"]].min(1) < LOWEST_MM)
        used, triangles = np.unique(ict["triangles"][drawn], return_inverse=True)
        surface = np.zeros(len(used), np.int64)
        surface[triangles.reshape(-1, 3)] = kinds[drawn, None]
        mean, modes = (np.ascontiguousarray(each[..., used], np.float32) for each in (mean, modes))
        return cls(mean, modes, triangles.reshape(-1, 3), surface, np.searchsorted(used, landmarks))

    def vertices(self, coefficients: Array) -> Array:
        active = np.flatnonzero(coefficients[IDENTITY_MODES:]) + IDENTITY_MODES
        amounts = coefficients.astype(np.float32)
        identity = np.tensordot(amounts[:IDENTITY_MODES], self.modes[:IDENTITY_MODES], 1)
        return self.mean + identity + np.tensordot(amounts[active], self.modes[active], 1)

    def expression(self, name: str) -> Array:
        return self.modes[IDENTITY_MODES + EXPRESSIONS.index(name)]

    @cached_property
    def normals(self) -> Array:
        corners, sums = self.mean.T[self.triangles], np.zeros_like(self.mean.T)
        faces = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        np.add.at(sums, self.triangles, faces[:, None])
        return np.ascontiguousarray((sums / np.linalg.norm(sums, axis=1, keepdims=True)).T)

    @cached_property
    def twins(self) -> Array:
        return KDTree(self.mean.T).query(self.mean.T * [-1, 1, 1])[1]

    @cached_property
    def eyeballs(self) -> list[Array]:
        """The vertices of each, that on the image's left first."""
        return [np.flatnonzero((self.surface == EYEBALL) & (side * self.mean[0] > 0)) for side in (-1, 1)]

    @cached_property
    def in_the_mouth(self) -> Array:
        """The teeth, and the cavity behind the lips."""
        x, y, z = self.mean
        cavity = (abs(x) < 42) & (abs(y - 32) < 27) & (z > -11 + 0.02 * x * x) & (z < 75)
        return (self.surface == TEETH) | cavity

    @cached_property
    def warp(self) -> Array:
        """(68, V): spreads a move of the landmarks over the skin. The mouth is opened, so that the lips move apart."""
        places = (self.mean + self.expression("jawOpen")).T / WARP_REACH_MM
        distances = cdist(places[self.landmarks], places)
        kernel = (1 + distances) * np.exp(-distances)
        return np.linalg.solve(kernel[:, self.landmarks] + 1e-3 * np.eye(len(kernel)), kernel).astype(np.float32)

    @cached_property
    def _jaw_paths(self) -> dict[int, Array]:
        """For each point of the jaw, the skin at its height from there to the nose, the mouth or the chin."""
        (x, y, z), paths = self.mean, {}
        outside = (self.surface == SKIN) & (self.normals[0] * x - self.normals[2] * (60 - z) > 0)
        for point in JAW[JAW != CHIN]:
            across, down, deep = self.mean[:, self.landmarks[point]]
            towards_the_middle = (x / across <= 1) & (x / across > 0.42) & (z <= deep)
            near = np.flatnonzero(outside & towards_the_middle & (abs(y - down) < 2.5))
            paths[point] = np.r_[self.landmarks[point], near]
        return paths

    def outline(self, vertices: Array, azimuth: float) -> Array:
        """(3, 68): the landmarks, with those of the jaw's far side moved to the cheek's silhouette."""
        chosen = self.landmarks.copy()
        for point, path in self._jaw_paths.items():
            if (side := np.sign(point - CHIN)) * azimuth < 0:
                chosen[point] = path[(side * projected(vertices[:, path], azimuth, 0.0).real).argmax()]
        return vertices[:, chosen]
