"""Labelled photos: iBUG .pts files, dlib's XML and tables of boxes."""

import csv
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
from natsort import natsorted
lazy from bs4 import UnicodeDammit

from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.images import list_images

FEWEST_POINTS = 5
ENCODINGS = ("utf-8", "windows-1252", "latin-1")


class Annotation(NamedTuple):
    photo: Path
    shape: Array  # (N,) complex, 0-based pixels
    origin: str  # where the label stands, for messages


def read_text(path: Path) -> str:
    """As its byte order mark says, or else UTF-8, or else Windows-1252, which covers Latin-1."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    return UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or ""


@contextmanager
def parsing_csv(path: Path) -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise DataError(f"{path}: not a table that can be read ({error})") from error


def number(text: str | None, origin: str) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise DataError(f"{origin}: expected a number, found {text!r}")
    return value


def read_pts(path: Path) -> Array:
    """The points of an iBUG file, which counts pixels from 1."""
    points, promised, state = list[complex](), None, "header"
    for row, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        origin = f"{path}, line {row}"
        if not line:
            continue
        if state == "header":
            if line.lower().startswith("n_points"):
                promised = number(line.partition(":")[2].strip(), origin)
            state = "points" if line == "{" else state
        elif state == "closed":
            raise DataError(f"{origin}: text after the closing brace")
        elif line == "}":
            state = "closed"
            if promised not in (None, len(points)):
                raise DataError(f"{origin}: {len(points)} points, but n_points is {promised:g}")
        elif len(line.split()) != 2:
            raise DataError(f"{origin}: expected x and y, found {line!r}")
        else:
            points.append(complex(*(number(field, origin) - 1 for field in line.split())))
    if state != "closed":
        raise DataError(f"{path}: the points must stand between a line with {{ and a line with }}")
    return np.array(points, complex)


def _read_dlib_xml(path: Path) -> list[Annotation]:
    # expat, unlike ElementTree, knows each element's line.
    parser, found = expat.ParserCreate(), []
    photo, origin, parts, ignored = path, "", dict[str, complex](), False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal photo, origin, ignored
        here = f"{path}, line {parser.CurrentLineNumber}"
        if tag == "image":
            photo = path.parent / attributes.get("file", "").replace("\\", "/")
            if not photo.is_file():
                raise DataError(f"{here}: no photo at {photo}")
        elif tag == "box":
            origin, ignored = here, attributes.get("ignore") == "1"
            parts.clear()
        elif tag == "part":
            parts[attributes.get("name", "")] = complex(*(number(attributes.get(axis), here) for axis in "xy"))

    def end(tag: str) -> None:
        if tag == "box" and parts and not ignored:
            found.append(Annotation(photo, np.array([parts[name] for name in natsorted(parts)]), origin))

    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        parser.Parse(read_text(path), True)
    except expat.ExpatError as error:
        raise DataError(f"{path}, line {error.lineno}: {expat.ErrorString(error.code)}") from error
    return found


def list_pts(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.suffix.lower() == ".pts" and not path.name.startswith("."))
    return natsorted(files, key=str)


def _read_pts_folder(folder: Path) -> Iterator[Annotation]:
    photos = {photo.with_suffix(""): photo for photo in list_images(folder, nested=True)}
    for path in list_pts(folder):
        if path.with_suffix("") not in photos:
            raise DataError(f"{path}: no photo of the same name beside it")
        yield Annotation(photos[path.with_suffix("")], read_pts(path), str(path))


def read_annotations(source: Path) -> list[Annotation]:
    """Every face in a folder of photos with .pts files, or in a dlib XML file (or a folder with one)."""
    if source.is_dir() and not list_pts(source):
        tables = sorted(source.glob("*.xml"))
        if len(tables) > 1:
            raise DataError(f"{source}: it holds {len(tables)} XML files; name the one to use")
        source = tables[0] if tables else source
    faces = list(_read_pts_folder(source)) if source.is_dir() else _read_dlib_xml(source)
    if not faces:
        raise DataError(f"{source}: no labelled faces (expected photos with .pts files, or dlib's XML)")
    usual = Counter(len(face.shape) for face in faces).most_common(1)[0][0]
    for face in faces:
        if len(face.shape) != usual:
            raise DataError(f"{face.origin}: {len(face.shape)} points, where most faces have {usual}")
        if len(np.unique(face.shape)) < FEWEST_POINTS:
            raise DataError(f"{face.origin}: a face needs at least {FEWEST_POINTS} different points")
    return faces


class Row(NamedTuple):
    """One line of a labels.csv."""

    cells: dict[str, str]
    origin: str

    def has(self, column: str) -> bool:
        return bool(self.cells.get(column))

    def number(self, column: str) -> float:
        return number(self.cells.get(column), f"{self.origin}, column {column}")


def read_labels(path: Path, split: str) -> dict[Path, list[Row]]:
    """The rows of a labels.csv by photo. Rows that name another split are left out."""
    table, photos = csv.DictReader(read_text(path).splitlines(), skipinitialspace=True), dict[Path, list[Row]]()
    with parsing_csv(path):
        if "file" not in (table.fieldnames or []):
            raise DataError(f"{path}, line 1: expected comma-separated column names, 'file' among them")
        for cells in table:
            if cells["file"] and cells.get("split", split) == split:
                photos.setdefault(path.parent / cells["file"], []).append(Row(cells, f"{path}, line {table.line_num}"))
    return photos
