"""Labelled heads from several data sets, brought to one convention."""

import cmath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.btsm.procrustes import procrustes_mean
from tracker.compute.resample import as_pixels
from tracker.errors import DataError
from tracker.fitting.pose import pose_angles, projector
from tracker.geometry import Array, Head, Similarity, align
from tracker.io.annotations import Row, read_annotations, read_labels
from tracker.io.images import list_images, read_grey
from tracker.markup import IBUG, usual_markup
from tracker.progress import Progress
from tracker.training.data.markup import learn_solid, mirrored
from tracker.training.data.meaning import Meaning, read_meaning

UNKNOWN_PARTS = np.full(4, np.nan, complex)
WILD_WEIGHT = 3.0  # faces in the wild are the fewest and the hardest
EYES_TO_CHIN = 0.6  # of a head's height
NOSE_REACH = 0.33  # from the middle of its box to a profile's nose
LARGEST_BOX = 100_000  # pixels


class Label(NamedTuple):
    head: Head
    parts: Array = UNKNOWN_PARTS  # the eye on the image's left, the other eye, nose, mouth
    trust: tuple[float, float, float] = (0.2, 0, 0)  # in its roll, yaw and pitch
    ignored: bool = False  # neither a head to learn nor clutter


class Scene(NamedTuple):
    pixels: Array
    labels: list[Label]
    complete: bool  # every face in it is labelled, so the rest is clutter
    weight: float = 1.0  # how often each of its heads is shown


def flipped(scene: Scene) -> Scene:
    width, labels = scene.pixels.shape[1], []
    for label in scene.labels:
        head = label.head
        head = head._replace(centre=width - 1 - head.centre.conjugate(), roll=-head.roll, yaw=-head.yaw)
        labels.append(label._replace(head=head, parts=mirrored(label.parts, np.array([1, 0, 2, 3]), width)))
    return scene._replace(pixels=as_pixels(scene.pixels[:, ::-1]), labels=labels)


def on_its_side(scene: Scene) -> Scene:
    """New clutter from old: the scene transposed, with its faces ignored."""
    heads = (Head(1j * head.centre.conjugate(), head.height, head.height) for head, *_ in scene.labels)
    return Scene(as_pixels(scene.pixels.swapaxes(0, 1)), [Label(head, ignored=True) for head in heads], True)


def labelled_box(row: Row) -> Head:
    """The auto_ columns, where there are any, run from forehead to chin in every set."""
    prefix = "auto_" if "auto_x" in row.cells else ""
    x, y, width, height = (row.number(prefix + key) for key in "xywh")
    if min(width, height) < 1 or max(abs(x), abs(y), width, height) > LARGEST_BOX:
        raise DataError(f"{row.origin}: a box needs a positive width and height, in pixels")
    return Head.from_box((x, y, width, height))


def _wild(folder: Path, progress: Progress) -> Iterator[Scene]:
    for photo, rows in progress(read_labels(folder / "labels.csv", "train").items(), "Reading wild photos"):
        labels = [Label(labelled_box(row), ignored=row.cells.get("ignore") == "1") for row in rows]
        yield Scene(as_pixels(read_grey(photo)), labels, True, WILD_WEIGHT)


def _landmarked(folder: Path, progress: Progress) -> Iterator[Scene]:
    faces = read_annotations(folder)
    shapes = np.array([face.shape for face in faces])
    if usual_markup(shapes.shape[1]) is not IBUG:
        raise DataError(
            f"{folder}: the parts are placed from the 68-point mark-up, but it has {shapes.shape[1]} points"
        )
    both = np.r_[shapes, mirrored(shapes, IBUG.mirror)]
    part_points = *IBUG.eyes, IBUG.features["nose_tip"], IBUG.features["outer_lips"]
    mean, projection = procrustes_mean(both), projector(*learn_solid(both))
    for face in progress(faces, "Reading faces"):
        turn = Similarity(cmath.rect(1, cmath.phase(align(mean, face.shape).linear)), 0)
        level = turn.undo(face.shape)
        chin = level[IBUG.features["chin"]].imag.mean()
        height = (chin - level[IBUG.regions["eyes"]].imag.mean()) / EYES_TO_CHIN
        if not 1 <= height <= LARGEST_BOX:
            raise DataError(f"{face.origin}: the chin does not lie below the eyes")
        centre = complex((level.real.min() + level.real.max()) / 2, chin - height / 2)
        pitch, yaw, _ = pose_angles(projection, level)
        head = Head(centre, height, np.ptp(level.real), 0, yaw, pitch).moved(turn)
        parts = np.array([face.shape[points].mean() for points in part_points])
        yield Scene(as_pixels(read_grey(face.photo)), [Label(head, parts, (1, 0.5, 0.5))], False)


def _parts(row: Row, meaning: Meaning, yaw: float) -> Array:
    def place(points: list[int]) -> complex:
        if not row.has(f"px{points[0]}"):
            return complex(np.nan)
        return sum(complex(row.number(f"px{i}"), row.number(f"py{i}")) for i in points) / len(points)

    if not meaning.points:
        return UNKNOWN_PARTS
    eye, nose, mouth = map(place, meaning.points)
    eyes = [eye, place(meaning.other_eye)] if meaning.other_eye else [eye, np.nan][:: 1 if yaw < 0 else -1]
    return np.array([*eyes, nose, mouth])


def _posed(table: Path, progress: Progress) -> Iterator[Scene]:
    meaning = read_meaning(table.with_suffix(".toml"))
    for photo, (row, *_) in progress(read_labels(table, "train").items(), f"Reading {table.parent.name}"):
        if not row.cells.get("auto_x", row.cells.get("x")):
            continue
        yaw, pitch = (row.number(angle) if row.has(angle) else 0 for angle in ("yaw", "pitch"))
        head = labelled_box(row)._replace(yaw=np.radians(meaning.yaw_scale * yaw), pitch=-np.radians(pitch))
        trust = 0.3, meaning.angle_trust * row.has("yaw"), meaning.angle_trust * row.has("pitch")
        parts = _parts(row, meaning, yaw)
        if not row.has("yaw") and np.isfinite(parts[2]):  # good enough to put a mask on
            head = head._replace(yaw=np.arcsin(np.clip(-head.frame.undo(parts[2]).real / NOSE_REACH, -1, 1)))
        yield Scene(as_pixels(read_grey(photo)), [Label(head, parts, trust)], False, meaning.weight)


def _with_surroundings(scene: Scene, backdrop: Array) -> Scene:
    """Fade a tight crop into a backdrop as bright as itself. A sharp or repeated edge would give it away."""
    head, (rows, columns) = scene.labels[0].head, scene.pixels.shape[:2]
    if min(rows, columns) > 1.5 * head.height:
        return scene
    pad, fade = round(0.45 * head.height) + 1, round(0.12 * head.height)
    inside = cv2.copyMakeBorder(scene.pixels, *[pad] * 4, cv2.BORDER_REPLICATE)
    share = np.pad(np.ones((rows + 2 * fade, columns + 2 * fade), np.float32), pad - fade)
    share = cv2.blur(share, (2 * fade + 1,) * 2)
    outside = cv2.resize(backdrop[: len(backdrop) // 2 + 1, : backdrop.shape[1] // 2 + 1], inside.shape[::-1])
    outside = cv2.convertScaleAbs(outside, alpha=inside.mean() / (outside.mean() + 1))
    blend = cv2.blendLinear(inside, outside, share, 1 - share)
    shift = Similarity(1, pad * (1 + 1j))
    label = scene.labels[0]._replace(head=head.moved(shift), parts=shift.apply(scene.labels[0].parts))
    return scene._replace(pixels=as_pixels(blend), labels=[label])


def sets_in(data: Path) -> list[Path]:
    """The folders that `load_scenes` reads."""
    usual = (data / name / "train" for name in ("detection", "landmarks", "backgrounds"))
    return [*filter(Path.exists, usual), *(table.parent for table in sorted(data.glob("heads/*/labels.csv")))]


def load_scenes(data: Path, progress: Progress) -> list[Scene]:
    """The training split of every data set under `data`; docs/training.md gives the layout."""
    backdrops = [read_grey(path) for path in list_images(data / "backgrounds" / "train")]
    if not backdrops:
        raise DataError(f"{data / 'backgrounds' / 'train'}: no photos; scenes without faces are needed")
    scenes, landmarks = list(_wild(data / "detection" / "train", progress)), data / "landmarks" / "train"
    scenes += _landmarked(landmarks, progress) if landmarks.exists() else ()
    for table in sorted(data.glob("heads/*/labels.csv")):
        posed = enumerate(_posed(table, progress))
        scenes += [_with_surroundings(scene, backdrops[i % len(backdrops)]) for i, scene in posed]
    return scenes + [Scene(as_pixels(photo), [], True) for photo in backdrops]
