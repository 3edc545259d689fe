"""Reading landmarks over time: OpenFace-style CSV files from any tracker, and folders of 300-VW .pts files."""

import csv
import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.errors import DataError
from tracker.geometry import Array, as_xy
from tracker.io.annotations import FEWEST_POINTS, list_pts, number, parsing_csv, read_pts, read_text

MOST_FRAMES = 500_000
LARGEST_BYTES = 1_000_000_000
EMPTY = ("", "nan", "na", "n/a", "#n/a", "null", "none")
TRUTHS = {"true": "1", "false": "0"}


class Series(NamedTuple):
    first: int  # the number of its first frame
    landmarks: Array  # (frames, points, 2), NaN where there are none
    fps: float | None

    def frames(self, first: int, count: int) -> Array:
        """`count` frames from the one numbered `first`, whether or not the series has them."""
        rows = np.arange(count) + first - self.first
        inside = (rows >= 0) & (rows < len(self.landmarks))
        return np.where(inside[:, None, None], self.landmarks[rows * inside], np.nan)


def _series(path: Path, shapes: dict[int, Array], frames: list[int], fps: float | None) -> Series:
    first, count = min(frames), max(frames) - min(frames) + 1
    if count > MOST_FRAMES:
        raise DataError(f"{path}: its frame numbers span {count} frames, over the limit of {MOST_FRAMES}")
    landmarks = np.full((count, *next(iter(shapes.values())).shape), np.nan)
    for frame, shape in shapes.items():
        landmarks[frame - first] = shape
    return Series(first, landmarks, fps)


def _read_folder(folder: Path) -> Series:
    shapes: dict[int, Array] = {}
    for path in list_pts(folder):
        digits, shape = re.findall(r"\d+", path.stem), as_xy(read_pts(path))
        if not digits or int(digits[-1]) in shapes:
            raise DataError(f"{path}: each file must be named by its own frame's number, as in 000001.pts")
        if len(shape) != len(next(iter(shapes.values()), shape)):
            raise DataError(f"{path}: {len(shape)} points, unlike the files before it")
        shapes[int(digits[-1])] = shape
    if not shapes:
        raise DataError(f"{folder}: no .pts files")
    if 0 in shapes:  # numbered from 0, where frames count from 1
        shapes = {frame + 1: shape for frame, shape in shapes.items()}
    return _series(folder, shapes, list(shapes), None)


def find_header(lines: list[str]) -> tuple[int, str] | None:
    """The index of the line that names x_0, and whatever separates the names on it."""
    marks = (re.search(r"\bx_0[\"' ]*([,;\t|])", line, re.IGNORECASE) for line in lines)
    return next(((row, mark[1]) for row, mark in enumerate(marks) if mark), None)


def column_names(header: list[str]) -> list[str]:
    """Beside a Z_0, X_0 is one of OpenFace's 3D points. Otherwise names may be in any case."""
    return [name if "Z_0" in header and re.fullmatch(r"[XY]_\d+", name) else name.lower() for name in header]


class _Table:
    """The rows under the header."""

    def __init__(self, path: Path) -> None:
        if path.is_file() and path.stat().st_size > LARGEST_BYTES:
            raise DataError(f"{path}: over the limit of {LARGEST_BYTES // 10**6} MB for a table")
        self.path, lines = path, read_text(path).splitlines()
        if not (found := find_header(lines)):
            raise DataError(f"{path}: no line names OpenFace's landmark columns, x_0, x_1, ... and y_0, y_1, ...")
        self.top, separator = found
        self.decimal_comma = separator != ","
        with parsing_csv(path):
            header, *self.rows = (
                [cell.strip() for cell in row]
                for row in csv.reader(lines[self.top :], delimiter=separator, skipinitialspace=True)
            )
        names = column_names(header)
        self.header, self.columns = header, {name: index for index, name in enumerate(names)}
        count = next(i for i in range(len(names) + 1) if f"x_{i}" not in self.columns)
        self.points = [f"{axis}_{i}" for i in range(count) for axis in "xy"]
        if twice := [name for name in ("frame", *self.points) if names.count(name) > 1]:
            raise DataError(f"{path}, line {self.top + 1}: there are two columns {twice[0]}")
        if count < FEWEST_POINTS or set(self.points) - set(self.columns):
            raise DataError(f"{path}, line {self.top + 1}: it needs both x and y of at least {FEWEST_POINTS} points")

    def value(self, row: list[str], name: str, origin: str, default: float = math.nan) -> float:
        if name not in self.columns:
            return default
        text = row[self.columns[name]] if self.columns[name] < len(row) else ""
        if text.lower() in EMPTY:
            return math.nan
        text = TRUTHS.get(text.lower(), text.replace(",", ".") if self.decimal_comma else text)
        return number(text, f"{origin}, column {name}")


def _read_table(path: Path, face: int | None) -> Series:
    table, times = _Table(path), dict[int, float]()
    faces: dict[int, dict[int, Array]] = {}
    for line, row in enumerate(table.rows, table.top + 2):
        origin = f"{path}, line {line}"
        if not any(row) or row == table.header:
            continue
        if any(row[len(table.header) :]):
            raise DataError(f"{origin}: more cells than there are columns")
        if not (frame := table.value(row, "frame", origin, len(times) + 1)) % 1 == 0:
            raise DataError(f"{origin}: the frame must be a whole number")
        times[int(frame)] = table.value(row, "timestamp", origin)
        shape = np.reshape([table.value(row, name, origin) for name in table.points], (-1, 2))
        if table.value(row, "success", origin, 1) == 0 or np.isnan(shape).all() or not shape.any():
            continue
        if np.isnan(shape).any():
            raise DataError(f"{origin}: {table.points[np.isnan(shape).argmax()]} is empty, but other points are not")
        shapes = faces.setdefault(int(np.nan_to_num(table.value(row, "face_id", origin, 0))), {})
        if int(frame) in shapes:
            raise DataError(f"{origin}: a second row for frame {frame:g} of the same face")
        shapes[int(frame)] = shape
    if not faces:
        raise DataError(f"{path}: no row has landmarks")
    if face is not None and face not in faces:
        raise DataError(f"{path}: no face {face}; its ids are {', '.join(map(str, sorted(faces)))}")
    chosen = Counter({key: len(shapes) for key, shapes in faces.items()}).most_common(1)[0][0] if face is None else face
    timed = [frame for frame, time in times.items() if math.isfinite(time)] or list(times)
    first, last = min(timed), max(timed)
    fps = (last - first) / seconds if (seconds := times[last] - times[first]) > 0 else None
    series = _series(path, faces[chosen], list(times), fps)
    return series._replace(first=series.first or 1)


def read_series(path: Path, face: int | None = None) -> Series:
    """One face's landmarks: `face`, or the one with the most rows. Frames count from 1, unless there is a frame 0."""
    return _read_folder(path) if path.is_dir() else _read_table(path, face)
