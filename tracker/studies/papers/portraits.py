"""The labelled photos of the BTSM experiment: 300-W's from the wild, or MUCT's from a studio."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.errors import DataError
from tracker.geometry import Array, as_complex
from tracker.io.annotations import number, parsing_csv, read_text
from tracker.io.images import read_grey
from tracker.markup import IBUG, Markup, usual_markup
from tracker.progress import Progress
from tracker.training.data.faces import Faces, load_faces

TRAINING, TEST = 599, 271  # photos, as in the paper
VALIDATION = 150
MUCT_POINTS, MUCT_TWINS = 76, {"248": "247"}
_CONTOURS = (
    range(15),  # the jaw
    [*range(15, 21), 15],
    [*range(21, 27), 21],
    [27, 68, 28, 69, 29, 70, 30, 71, 27],
    [32, 72, 33, 73, 34, 74, 35, 75, 32],
    range(37, 46),
    [*range(48, 60), 48],
    range(60, 63),
    range(63, 66),
)
MUCT = Markup(
    np.array([(contour[i], contour[i + 1]) for contour in _CONTOURS for i in range(len(contour) - 1)]),
    np.empty(0, np.int64),
    {"eyes": np.r_[27:37, 68:76]},
    {"outer_eye_corners": np.array([27, 32])},
)


class Portraits(NamedTuple):
    name: str
    markup: Markup
    training: Faces
    validation: Faces
    test: Faces
    people: Array  # in each test photo; 300-W does not name them, so there each photo counts as another


def load_300w(data: Path, quick: bool, rng: np.random.Generator, progress: Progress) -> Portraits:
    faces, test = (load_faces(data / "landmarks" / part, progress) for part in ("train", "test/common"))
    if any(usual_markup(each.shapes.shape[1]) is not IBUG for each in (faces, test)):
        raise DataError(f"{data / 'landmarks'}: the experiment needs the 68-point mark-up")
    order, held = rng.permutation(len(faces.shapes)), min(VALIDATION // (1 + 2 * quick), len(faces.shapes) // 4)
    training, test = (
        faces.subset(order[held : held + TRAINING if quick else None]),
        test.subset(np.s_[:: 1 + 3 * quick]),
    )
    return Portraits("300-W", IBUG, training, faces.subset(order[:held]), test, np.arange(len(test.shapes)))


def _muct_labels(path: Path) -> list[tuple[str, str, Array]]:
    """Name, person and points, for the three frontal cameras. Not mirror images, nor photos with hidden points."""
    table, labels = csv.DictReader(read_text(path).splitlines(), skipinitialspace=True), []
    with parsing_csv(path):
        for row in table:
            if named := re.fullmatch(r"i(\d{3})[a-z][ade]-[a-z]{2}", row.get("name") or ""):
                origin = f"{path}, line {table.line_num}"
                points = np.array([[number(row.get(f"{k}{i:02}"), origin) for k in "xy"] for i in range(MUCT_POINTS)])
                if points.any(1).all():
                    labels.append((named[0], MUCT_TWINS.get(named[1], named[1]), as_complex(points)))
    return labels


def load_muct(data: Path, quick: bool, rng: np.random.Generator, progress: Progress) -> Portraits:
    """As many photos as the paper had, with different people in each part."""
    path = data / "muct" / "muct76-opencv.csv"
    labels = _muct_labels(path)
    people = rng.permutation(sorted({person for _, person, _ in labels}))
    if len(people) < 10:
        raise DataError(f"{path}: it names {len(people)} of MUCT's people, and at least 10 are needed")
    labels, parts = [labels[index] for index in rng.permutation(len(labels))], []
    groups = np.split(people, [len(people) // 2, 2 * len(people) // 3])
    for group, most in zip(groups, (TRAINING, VALIDATION, TEST)):
        names, persons, shapes = zip(*[label for label in labels if label[1] in group][: most // (1 + 2 * quick)])
        photos = [read_grey(path.parent / "jpg" / f"{name}.jpg") for name in progress(names, "Reading faces")]
        parts.append(Faces(photos, np.array(shapes)))
    training, validation, test = parts
    return Portraits("MUCT", MUCT, training, validation, test, np.array(persons))
