"""What the labels of a set of posed heads mean, as its labels.toml says. docs/training.md has the keys."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from tracker.errors import DataError
from tracker.io.annotations import read_text

PARTS = ("eye", "nose", "mouth")
NUMBERS = ("yaw_scale", "angle_trust", "weight")


class Meaning(NamedTuple):
    yaw_scale: float = 1.0  # some sets give the pose that was asked for, which overstates it
    angle_trust: float = 1.0  # the weight of its yaw and pitch in training
    weight: float = 1.0  # how often each of its heads is shown
    points: tuple[list[int], ...] = ()  # for each of PARTS: the numbers of its px, py columns
    other_eye: list[int] | None = None  # that on the image's right; without it, the set is of profiles


def read_meaning(path: Path) -> Meaning:
    """With no such file, the angles are taken as they stand."""
    try:
        given = tomllib.loads(read_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"{path}: {error}") from error
    points = tuple(given.pop(part) for part in PARTS) if given.keys() >= set(PARTS) else ()
    other_eye = given.pop("other_eye", None) if points else None
    lists = points if other_eye is None else (*points, other_eye)
    if not all(isinstance(each, list) and each and all(type(i) is int for i in each) for each in lists):
        raise DataError(f"{path}: {', '.join(PARTS)} must be lists of points' numbers")
    for key, value in given.items():
        if key not in NUMBERS:
            raise DataError(f"{path}: {key} is unexpected; the keys are {NUMBERS}, and all or none of {PARTS}")
        if type(value) not in (int, float) or not 0 <= value <= 2:
            raise DataError(f"{path}: {key} must be a number from 0 to 2")
    return Meaning(**given, points=points, other_eye=other_eye)
