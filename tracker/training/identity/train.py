"""An identity model from a folder of faces that a teacher has described, and sitters photographed in many poses."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracker.api import Tracker
from tracker.compute.network import Network
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.identity.descriptor import SIZE
from tracker.identity.model import IdentityModel, normalised
from tracker.io.annotations import read_labels
from tracker.progress import Progress
from tracker.training.data.augment import Augmenter
from tracker.training.identity.descriptor_net import train_descriptor_net
from tracker.training.identity.evidence import (
    FOLLOWED,
    RETURNING,
    Sitter,
    describe_sitter,
    fit_evidence,
    normalisation,
    trials,
)
from tracker.training.identity.photos import Portrait, read_portrait

STEPS, ROUNDS = 7000, 60
FEWEST_PEOPLE = 2
SMALL_HEAD = 24  # pixels, at which every set is also tried


def _read_teacher(table: Path) -> tuple[list[str], Array]:
    try:
        with np.load(table) as stored:
            files, descriptors = stored["files"].tolist(), stored["descriptors"].astype(float)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{table}: not an archive of `files` and their `descriptors` ({error})") from error
    if descriptors.ndim != 2 or len(descriptors) != len(files) or descriptors.shape[1] < SIZE:
        raise DataError(f"{table}: each file needs one descriptor of at least {SIZE} numbers")
    return files, descriptors


def read_sitters(table: Path, finder: Tracker, progress: Progress, split: str = "train") -> list[list[Portrait]]:
    """Each person's photos."""
    people = defaultdict(list)
    for photo, (row, *_) in progress(read_labels(table, split).items(), f"Reading {table.parent.name}"):
        if not row.has("subject"):
            raise DataError(f"{row.origin}: the column `subject` must say who this is")
        if portrait := read_portrait(photo, finder):
            people[row.cells["subject"]].append(portrait)
    if len(people) < FEWEST_PEOPLE:
        raise DataError(f"{table}: faces of at least {FEWEST_PEOPLE} people are needed, but it has {len(people)}")
    return list(people.values())


def calibrated(
    net: Network, sets: Sequence[Sequence[Sequence[Portrait]]], vary: Augmenter, rounds: int
) -> tuple[IdentityModel, dict[str, float]]:
    """People are compared only within their own set, as those of one video share a camera and a room."""
    small = [[[photo.shrunk(SMALL_HEAD) for photo in person] for person in people] for people in sets]
    described = [[describe_sitter(net, person, vary) for person in people] for people in (*sets, *small)]
    scaling = normalisation([sitter for people in described[: len(sets)] for sitter in people])
    described = [
        [Sitter(normalised(each.descriptors, *scaling), each.poses) for each in people] for people in described
    ]
    weights, scores = [], {}
    for name, change in (("followed", FOLLOWED), ("returning", RETURNING)):
        genuine, impostors = map(np.concatenate, zip(*(trials(each, change, rounds, vary.rng) for each in described)))
        weights.append(fit_evidence(genuine, impostors))
        threshold = np.quantile(impostors @ weights[-1], 0.99)
        scores[f"percent_{name}_at_1_percent_false_matches"] = 100 * np.mean(genuine @ weights[-1] > threshold)
    return IdentityModel(net, *scaling, *weights), scores


def train_identity(
    teacher: Path, sitters: Sequence[Path], finder: Tracker, seed: int, effort: float, progress: Progress
) -> tuple[IdentityModel, dict[str, float]]:
    """`teacher` lies beside the photos that it names, and `sitters` are tables of photos by person."""
    files, descriptors = _read_teacher(teacher)
    sets = [read_sitters(table, finder, progress) for table in sitters]
    read = [read_portrait(teacher.parent / file, finder) for file in progress(files, "Reading faces")]
    if len(portraits := [each for each in read if each]) <= SIZE:
        raise DataError(f"{teacher}: more than {SIZE} faces are needed, but its photos show {len(portraits)}")
    vary = Augmenter(np.random.default_rng(seed), [each.pixels for each in portraits])
    targets = descriptors[[each is not None for each in read]]
    net = train_descriptor_net(portraits, targets, vary, max(round(STEPS * effort), 1), progress)
    return calibrated(net, sets, vary, ROUNDS)
