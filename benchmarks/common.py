"""What the sections share: reading the data, and picking faces."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from systems import one_face_throughout

FPS = 30
WARM_UP = 15  # frames that a tracker gets before its steadiness is scored
Figures = dict[str, float]


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def box_of(row: dict[str, str]) -> list[float]:
    return [float(row[key]) for key in "xywh"]


def clips(data: Path, use: str) -> list[Path]:
    index = rows(data / "videos" / "index.csv")
    return [data / "videos" / row["file"] for row in index if use in row["scored"].split()]


def frames(path: Path, limit: float = np.inf) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path))
    if not capture.isOpened():
        raise FileNotFoundError(path)
    while limit > 0 and (frame := capture.read()[1]) is not None:
        limit -= 1
        yield frame


def photos(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for path in sorted(folder.rglob("*.pts")):
        points = np.loadtxt(path, skiprows=3, comments="}") - 1
        yield cv2.imread(str(path.with_suffix(".jpg"))), points


def sample_photos(data: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(photos(data / "landmarks" / "test" / "common"))[::34][:12]


def covers(face: Any, box: list[float]) -> bool:
    """Box conventions differ, so a hit is a centre inside the label and a size within 2.5x."""
    x, y, w, h = face.box
    inside = 0 <= x + w / 2 - box[0] <= box[2] and 0 <= y + h / 2 - box[1] <= box[3]
    return bool(inside and 0.4 <= np.sqrt(w * h / box[2] / box[3]) <= 2.5)


def largest(faces: Iterable[Any]) -> Any:
    """The largest face that has landmarks, or None."""
    return max((f for f in faces if f.landmarks is not None), key=lambda face: face.box[2], default=None)


def largest_faces(system: Any, video: Iterable[np.ndarray]) -> list[Any]:
    return list(map(largest, one_face_throughout(system, ((frame, index / FPS) for index, frame in enumerate(video)))))


def field(faces: Iterable[Any], name: str, *shape: int) -> np.ndarray:
    """One field of each face; NaN where there is no face or the system does not give it."""
    values = [getattr(face, name, None) for face in faces]
    return np.array([np.full(shape, np.nan) if value is None else value for value in values], float)


def largest_shapes(system: Any, video: Iterable[np.ndarray]) -> np.ndarray:
    return field(largest_faces(system, video), "landmarks", 68, 2)


def rms(vectors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean((vectors**2).sum(-1))))


def points_of(row: dict[str, str], count: int = 68, prefix: str = "", axes: str = "xy") -> np.ndarray:
    return np.array([[float(row[f"{prefix}{axis}{i}"] or "nan") for axis in axes] for i in range(count)])


def extent(points: np.ndarray) -> list[float]:
    return [*points.min(0)[:2], *np.ptp(points, axis=0)[:2]]


def labelled(data: Path, name: str) -> Iterator[tuple[np.ndarray, dict[str, str]]]:
    folder = data / "scored" / name
    for row in rows(folder / "labels.csv"):
        yield cv2.imread(str(folder / row["file"])), row


def noisy(image: np.ndarray) -> np.ndarray:
    """With sensor noise of 3 grey levels, from OpenCV's generator."""
    noise = cv2.randn(np.empty(image.shape[:2], np.int16), 0, 3)
    return cv2.add(image, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


def auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The % of pairs in which the positive has the higher score; a tie counts half."""
    ordered = np.sort(negatives)
    ranks = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(50 * ranks.mean() / len(ordered))
