"""Landmarks that come from a user's files, checked so that every measure of them is a number."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.landmark_tables import read_series
from tracker.studies.labels import check_points
from tracker.studies.stability.sampling import FEWEST_FRAMES
from tracker.studies.stability.scores import errors

ANOTHER_FACE = 100.0  # % of the eye span: true points that never come nearer than this are someone else's


def check_series(path: Path, landmarks: Array, numbers: Array) -> None:
    """NaN marks the frames that have no landmarks."""
    fitted = np.isfinite(landmarks[:, 0, 0])
    if fitted.sum() < FEWEST_FRAMES // 2:
        raise DataError(
            f"{path}: too short to judge; {fitted.sum()} frames have landmarks, and {FEWEST_FRAMES // 2} are needed"
        )
    if not (fitted[:-2] & fitted[1:-1] & fitted[2:]).any():
        raise DataError(f"{path}: no three frames in a row have landmarks, so steadiness cannot be measured")
    _check_frames(path, landmarks, numbers)


def _check_frames(path: Path, landmarks: Array, numbers: Array) -> None:
    for index in np.flatnonzero(np.isfinite(landmarks[:, 0, 0])):
        check_points(landmarks[index], f"{path}, frame {numbers[index]}")


def read_truth(path: Path | None, face: int | None, numbers: Array, landmarks: Array) -> Array | None:
    """The true points of `landmarks`, on the frames with these `numbers`.

    Labels may count faces in their own way, or hold only this one. So it is the face with this id or the main one,
    whichever lies nearer.
    """
    if path is None:
        return None
    choices = [read_series(path)]
    if face is not None:
        with suppress(DataError):  # it has no such id
            choices.insert(0, read_series(path, face))
    if (count := choices[0].landmarks.shape[1]) != landmarks.shape[1]:
        raise DataError(f"{path}: {count} points, but the landmarks have {landmarks.shape[1]}")
    scored, first, last = [], numbers.min(), numbers.max()
    for truth in (series.frames(first, last - first + 1)[numbers - first] for series in choices):
        _check_frames(path, truth, numbers)
        distances = errors(landmarks, truth).mean(1)
        if len(distances := distances[np.isfinite(distances)]):
            scored.append((distances, truth))
    if not scored:
        raise DataError(f"{path}: it has none of the frames from {first} to {last} that have landmarks")
    distances, truth = min(scored, key=lambda each: each[0].mean())
    if distances.min() > ANOTHER_FACE:
        raise DataError(f"{path}: its points never lie on the face that is studied; choose that with --face")
    return truth
