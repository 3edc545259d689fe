"""From each released model format to the next. A step works on a file's arrays, and knows no model class."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tracker.geometry import Array
from tracker.markup import IBUG, UNKNOWN, is_ibug

Step = Callable[[dict[str, Array], str], dict[str, Array]]  # it is also given the kind of model

# Format 1 named each array by the fields that led to it in 0.1.1, and each object by its class.
RENAMED_1 = {
    r"^shape/rightness$": "shape/calibration",
    r"^shape/(links|mirror)$": r"shape/markup/\1",
    r"^heads/detector/constellations/(\d+)/": r"heads/detector/parts/views/\1/constellation/",
    r"^heads/detector/(net/|appearance|placement|weights|least_ratio)": r"heads/detector/parts/\1",
    r"^heads/detector/views/(\d+)/": r"heads/detector/templates/views/\1/view/",
    r"^heads/detector/threshold$": "heads/detector/templates/threshold",
}
# It left out what its weights were trained with. By class: where the object now lies, and its constants.
CONSTANTS_1: dict[str, tuple[str, dict[str, Any]]] = {
    "PointNet": (
        "shape/learned/net",
        {"crop": 92, "face": 64, "strides": (4, 8), "first_cell": 3.5, "window": 12, "own_outputs": 3},
    ),
    "ProfileObserver": ("shape/profiles", {"face_sizes": (45, 90, 180), "surroundings": 1.7}),
    "PartDetector": (
        "heads/detector/parts",
        {"head_height": 26, "cells": (8, 4), "first_cell": 15.5, "window": 9, "reach": 0.55}
        | {"view_yaws": np.radians([-80, -40, 0, 40, 80])},
    ),
    "TemplateDetector": ("heads/detector/templates", {"head_height": 60}),
    "Verifier": ("heads/verifier", {"crop": 52, "head_height": 31, "aspect": 0.75}),
}
OPTIONAL_1 = {"shape": "model/learned/type", "heads": "model/verifier/type"}


def _from_1(old: dict[str, Array], kind: str) -> dict[str, Array]:
    if OPTIONAL_1[kind] not in old:  # it named even an absent part
        raise KeyError(OPTIONAL_1[kind])
    new: dict[str, Array] = {}
    for key, values in old.items():
        if key.endswith("/type") and str(values) in CONSTANTS_1:
            path, constants = CONSTANTS_1[str(values)]
            new |= {f"{path}/constants/{name}": np.asarray(value) for name, value in constants.items()}
        elif not key.endswith(("/type", "/count")):
            key = kind + key.removeprefix("model")
            for pattern, replacement in RENAMED_1.items():
                key = re.sub(pattern, replacement, key)
            new[key] = values
    if kind == "shape":
        markup = IBUG if is_ibug(new["shape/prior/mean"]) else UNKNOWN
        new["shape/markup/eyes"] = markup.eyes
        for group, named in (("regions", markup.regions), ("features", markup.features)):
            new |= {f"shape/markup/{group}/{name}/points": points for name, points in named.items()}
    return new


# By the format that each reads. Format 3 only adds a kind of detector, 4 the wide observer, 5 the reviewer,
# 6 the lip net, 7 the sieve, and 8 the region net and the elevation's bias.
MIGRATIONS: dict[int, Step] = {1: _from_1} | dict.fromkeys(range(2, 8), lambda arrays, _: arrays)
FORMAT = max(MIGRATIONS) + 1


def migrated(arrays: dict[str, Array], kind: str, version: int) -> dict[str, Array]:
    for each in range(version, FORMAT):
        arrays = MIGRATIONS[each](arrays, kind)
    return arrays
