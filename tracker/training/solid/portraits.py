"""Photos of faces from several sources, with their labels brought to one convention."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tracker.errors import DataError
from tracker.geometry import Array, as_complex, extent
from tracker.io.annotations import read_annotations, read_labels
from tracker.io.images import read_grey
from tracker.progress import Progress
from tracker.training.solid import ibug
from tracker.training.solid.sources import Source

UNKNOWN = complex(np.nan, np.nan)
LARGEST_FACE, SURROUNDINGS = 128, 0.95  # pixels; and the extents that are kept on each side of a face's centre
# In degrees of azimuth: where the mesh's jaw has left the outline, and where the mesh itself is too often wrong.
MESH_OUTLINE, MESH_LIMIT = 12, 62
# What Face Landmarker reads on most resting faces: the 80th percentile on the London Set's neutral portraits.
RESTING = {"brow": 0.18, "eyeLook": 0.12, "mouthPucker": 0.11, "mouthShrugLower": 0.4, "": 0.02}
EYE_SPAN_MM = 90
COVERS_UNKNOWN = np.full(ibug.POINTS, np.nan)


class Labelled(NamedTuple):
    """One face as its source gives it."""

    photo: Path
    points: Array | None  # (68,) complex, by people; NaN where they placed none
    mesh: Array | None  # (478, 3)
    expression: Array | None  # (E,)
    covered: Array = COVERS_UNKNOWN  # (68,) probabilities


class Portrait(NamedTuple):
    photo: Array  # grey
    points: Array  # (70,) complex, with the pupils; NaN where unknown
    angles: Array  # azimuth and elevation; NaN if unknown
    expression: Array  # (E,); NaN where unknown
    by_people: bool
    covered: Array = COVERS_UNKNOWN


def smoothstep(values: Array | float, low: float, high: float) -> Array:
    part = np.clip((values - low) / (high - low), 0, 1)
    return part * part * (3 - 2 * part)


def _profiles(folder: Path) -> Iterator[tuple[Path, Array]]:
    for photo, (row, *_) in read_labels(folder / "labels.csv", "train").items():
        given = np.array([complex(row.number(f"px{i}"), row.number(f"py{i}")) for i in range(30)])
        given[16:18] = sorted(given[16:18], key=lambda point: abs(point - given[12]))  # either order occurs
        points = np.full(ibug.POINTS, UNKNOWN)
        points[ibug.PROFILE_POINTS if row.number("yaw") < 0 else ibug.TWINS[ibug.PROFILE_POINTS]] = given
        yield photo, points


def _meshes(source: Source) -> dict[Path, tuple[Array, Array]]:
    if source.meshes is None:
        return {}
    try:
        with np.load(source.meshes) as file:
            columns = [file["names"].tolist().index(name) for name in ibug.EXPRESSIONS]
            files, meshes, scores = file["files"], file["meshes"], file["expressions"][:, columns]
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise DataError(f"{source.meshes}: not a file from models/label_faces.py ({error})") from error
    resting = np.array([next(v for k, v in RESTING.items() if name.startswith(k)) for name in ibug.EXPRESSIONS])
    expressions = ((scores - resting) / (1 - resting)).clip(0, 1)
    return {source.photos / name: each for name, *each in zip(files, meshes, expressions)}  # type: ignore[misc]


def _covers(source: Source) -> dict[Path, Array]:
    if source.covers is None:
        return {}
    try:
        with np.load(source.covers) as file:
            return dict(zip((source.photos / name for name in file["files"]), file["covered"].reshape(-1, ibug.POINTS)))
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise DataError(f"{source.covers}: not a file from models/label_covers.py ({error})") from error


def read_source(source: Source) -> list[Labelled]:
    """Where it has a labels.csv, only the photos of its training split."""
    covers = _covers(source)
    return [face._replace(covered=covers.get(face.photo, COVERS_UNKNOWN)) for face in _faces(source)]


def _faces(source: Source) -> list[Labelled]:
    meshes = _meshes(source)
    if source.points == "cfp":
        return [Labelled(photo, points, None, None) for photo, points in _profiles(source.photos)]
    if source.points is None:
        table = source.photos / "labels.csv"
        allowed = read_labels(table, "train") if table.exists() else meshes
        return [Labelled(photo, None, *labels) for photo, labels in meshes.items() if photo in allowed]
    faces = []
    for photo, points, origin in read_annotations(source.photos):
        if len(points) != ibug.POINTS:
            raise DataError(f"{origin}: {len(points)} points, where iBUG's mark-up has {ibug.POINTS}")
        mesh, expression = meshes.get(photo, (None, None))
        same = mesh is not None and abs(_flat(mesh)[ibug.MESH_VERTICES[:-2]] - points).mean() < 0.08 * extent(points)
        faces.append(Labelled(photo, points, *((mesh, expression) if same else (None, None))))
    return faces


def _flat(mesh: Array) -> Array:
    return as_complex(mesh[..., :2])


def learn_mesh_map(faces: Sequence[Labelled]) -> Array:
    """(70, 478): each point as a blend of nearby vertices, which holds in any pose. It is learned where people have
    labelled the same faces, and is otherwise one vertex for each point."""
    blends = np.eye(478)[ibug.MESH_VERTICES]
    pairs = [(_flat(face.mesh), face.points) for face in faces if face.mesh is not None and face.points is not None]
    if not pairs:
        return blends
    meshes, points = (np.array(column) / [[extent(pair[1])] for pair in pairs] for column in zip(*pairs))
    widths = abs(points[:, [0, 16]] - points[:, [27]])
    for point, vertex in enumerate(ibug.MESH_VERTICES[:-2]):
        on_the_mesh = np.ones(len(points), bool)
        if point in ibug.JAW and point != ibug.CHIN:
            on_the_mesh = widths[:, int(point > ibug.CHIN)] > 0.42 * widths.sum(1)
        offsets, wanted = (
            (meshes - meshes[:, [vertex]])[on_the_mesh],
            (points[:, point] - meshes[:, vertex])[on_the_mesh],
        )
        penalty = np.diag(0.01 + 40 * abs(offsets).mean(0) ** 3)
        weights = np.linalg.solve((offsets.conj().T @ offsets).real + penalty, (offsets.conj().T @ wanted).real)
        blends[point] += weights - weights.sum() * blends[point]
    return blends


def _angles_of(solid: Array, mean: Array) -> Array:
    given, usual = (each[ibug.INNER] - each[ibug.INNER].mean(0) for each in (solid, mean.T))
    depth = Rotation.align_vectors(given, usual)[0].as_matrix()[2]
    return np.array([np.arctan2(-depth[0], depth[2]), np.arcsin(depth[1])])


def _shut_closed_eyes(points: Array, solid: Array, expression: Array) -> None:
    """Labels leave a closed eye 1 to 3 mm open, which is more than some open ones have."""
    for eye, (upper, lower) in enumerate(zip(ibug.UPPER_LIDS, ibug.LOWER_LIDS)):
        gap = np.linalg.norm((solid[upper] - solid[lower]).mean(0)) / np.linalg.norm(solid[36] - solid[45])
        shut = smoothstep(expression[eye], 0.42, 0.58) * smoothstep(EYE_SPAN_MM * gap, 4.4, 3.2)
        travel = 0.95 * shut * (points[lower] - points[upper])
        points[upper] += 0.6 * travel
        points[lower] -= 0.4 * travel


def _framed(photo: Array, points: Array, backdrop: Array | None) -> tuple[Array, Array]:
    """The face and its surroundings. Where the photo ends, the backdrop or a reflection goes on."""
    known = points[np.isfinite(points)]
    scale = min(LARGEST_FACE / extent(known), 1)
    centre, side = (known.mean() + 0.5 + 0.5j) * scale, round(2 * SURROUNDINGS * scale * extent(known))
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else photo
    left, top = round(centre.real - side / 2), round(centre.imag - side / 2)
    move = np.array([[1.0, 0, -left], [0, 1, -top]])
    framed = cv2.warpAffine(photo, move, (side, side), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    if backdrop is not None:
        inside = cv2.warpAffine(np.ones(photo.shape, np.float32), move, (side, side), flags=cv2.INTER_NEAREST)
        inside = np.minimum(2 * cv2.blur(inside, (15, 15)), 1)
        framed = cv2.blendLinear(framed, cv2.resize(backdrop, (side, side)), inside, 1 - inside)
    return framed, (points + 0.5 + 0.5j) * scale - complex(left + 0.5, top + 0.5)


def _labels(face: Labelled, mesh_map: Array, mean: Array) -> tuple[Array, Array, Array]:
    points, angles = np.full(ibug.POINTS + 2, UNKNOWN), np.full(2, np.nan)
    if face.mesh is not None:
        points = _flat(solid := mesh_map @ face.mesh)
        angles = _angles_of(solid, mean)
        if abs(angles[0]) > np.radians(MESH_OUTLINE):
            points[ibug.JAW[(ibug.JAW - ibug.CHIN) * angles[0] < 0]] = UNKNOWN
    if face.points is not None:
        points[: ibug.POINTS] = face.points
    if face.mesh is None or face.expression is None:
        return points, angles, np.full(len(ibug.EXPRESSIONS), np.nan)
    _shut_closed_eyes(points, face.mesh[ibug.MESH_VERTICES], face.expression)
    return points, angles, face.expression


def load_portraits(
    faces: Sequence[Labelled], mesh_map: Array, mean: Array, scenes: Sequence[Array], progress: Progress
) -> list[Portrait]:
    """`mean` is the head's (3, 68) points. `scenes` are grey."""
    portraits = []
    for index, face in enumerate(progress(faces, "Reading faces")):
        points, angles, expression = _labels(face, mesh_map, mean)
        if face.points is not None or abs(angles[0]) < np.radians(MESH_LIMIT):
            backdrop = scenes[index % len(scenes)] if index % 3 else None
            photo, points = _framed(read_grey(face.photo), points, backdrop)
            portraits.append(Portrait(photo, points, angles, expression, face.points is not None, face.covered))
    return portraits
