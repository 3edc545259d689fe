"""The images of section 5.1 of Weber et al.: heads cut from plain backdrops, and set on others."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.constellation.templates import HEAD_HEIGHT
from tracker.errors import DataError
from tracker.geometry import Array, Head
from tracker.io.annotations import read_labels
from tracker.io.images import list_images, read_grey, read_image
from tracker.progress import Progress
from tracker.training.data.scenes import labelled_box

WIDTH, HEIGHT = 160, 120
SETS = ("pointing04", "london")
CUT = (190, 140)  # the canvas on which a head is cut out
FACE_AT = 95 + 62j


class Cutout(NamedTuple):
    grey: Array
    alpha: Array
    yaw: int  # 0 to 90: heads that face the other way are mirrored
    person: str  # with its set's name in front


class Picture(NamedTuple):
    image: Array  # float32 grey
    centre: complex  # of the face
    head: Cutout


def _cut(photo: Array, head: Head, mirror: bool) -> tuple[Array, Array]:
    """GrabCut, told that the middle of the face is head and that the upper corners are backdrop."""
    scale = HEAD_HEIGHT / head.height
    sideways = -scale if mirror else scale
    matrix = np.array(
        [[sideways, 0, FACE_AT.real - sideways * head.centre.real], [0, scale, FACE_AT.imag - scale * head.centre.imag]]
    )
    inside = cv2.GaussianBlur(photo[3:-3, 8:-8], (0, 0), 0.4 / scale)  # some photos have a dark rim
    matrix[:, 2] += 8 * sideways, 3 * scale
    small = cv2.warpAffine(inside, matrix, CUT, borderMode=cv2.BORDER_REPLICATE)
    x, y, mask = int(FACE_AT.real), int(FACE_AT.imag), np.full(CUT[::-1], cv2.GC_PR_BGD, np.uint8)
    mask[: y + 10, : x - 55] = mask[: y + 10, x + 65 :] = cv2.GC_BGD
    cv2.ellipse(mask, (x + 4, y - 8), (30, 42), 0, 0, 360, cv2.GC_PR_FGD, -1)
    mask[y + 25 :, x - 15 : x + 30] = cv2.GC_PR_FGD
    cv2.ellipse(mask, (x + 2, y), (14, 25), 0, 0, 360, cv2.GC_FGD, -1)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, mask, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
    pieces = cv2.connectedComponents(cv2.morphologyEx(mask & 1, cv2.MORPH_CLOSE, np.ones((5, 5))))[1]
    alpha = cv2.GaussianBlur((pieces == pieces[y, x]).astype(np.float32), (0, 0), 0.6)
    # Beyond the photo there is only its repeated edge, whose streaks would give a head away.
    photographed = cv2.warpAffine(np.ones(inside.shape[:2], np.float32), matrix, CUT)
    alpha *= (2 * cv2.blur(photographed, (15, 15)) - 1).clip(0, 1)
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32), alpha


def load_cutouts(data: Path, split: str, every: int, progress: Progress) -> list[Cutout]:
    """Level heads, and those tilted by up to 15 degrees. Only each `every`th of a view is taken."""
    cutouts = []
    for name in SETS:
        rows = [(photo, row) for photo, (row, *_) in read_labels(data / "heads" / name / "labels.csv", split).items()]
        rows = [
            (photo, row)
            for photo, row in rows
            if abs(row.number("pitch")) <= 15 and row.cells.get("expression") != "smiling"
        ]
        for photo, row in progress(
            sorted(rows, key=lambda pair: abs(pair[1].number("yaw")))[::every], f"Cutting out {name}"
        ):
            yaw = round(row.number("yaw"))
            cutouts.append(
                Cutout(
                    *_cut(read_image(photo), labelled_box(row), yaw < 0), abs(yaw), f"{name} {row.cells.get('subject')}"
                )
            )
    return cutouts


def load_backdrops(folder: Path, count: int, rng: np.random.Generator) -> list[Array]:
    files = list_images(folder)
    if len(files) < 10:
        raise DataError(f"{folder}: {len(files)} photos, but the experiment needs at least 10")
    photos = (read_grey(files[index]) for index in rng.permutation(len(files))[:count])
    return [cv2.resize(photo, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32) for photo in photos]


def blend(head: Cutout, backdrop: Array, rng: np.random.Generator) -> Picture:
    """At a random place, low enough that the shoulders reach the lower edge."""
    shift = complex(rng.integers(WIDTH - CUT[0], 1), rng.integers(HEIGHT - CUT[1] + 8, 8))
    matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
    grey, alpha = (cv2.warpAffine(each, matrix, (WIDTH, HEIGHT)) for each in (head.grey, head.alpha))
    # In whole grey levels, as a photo is: normalised correlation would find parts in a mask's invisible fringe.
    return Picture(np.rint(backdrop + alpha * (grey - backdrop)), FACE_AT + shift, head)


def on_black_and_white(heads: Sequence[Cutout], rng: np.random.Generator) -> list[Array]:
    return [
        blend(head, np.full((HEIGHT, WIDTH), 255.0 * (index % 2), np.float32), rng).image
        for index, head in enumerate(heads)
    ]


def in_clutter(heads: Sequence[Cutout], backdrops: Sequence[Array], rng: np.random.Generator) -> list[Picture]:
    return [blend(head, backdrops[int(rng.integers(len(backdrops)))], rng) for head in heads]


def covered(picture: Picture, share: float, backdrops: Sequence[Array], rng: np.random.Generator) -> Array:
    """With `share` of the head's box hidden from one side by a piece of another scene."""
    half = 2 * HEAD_HEIGHT / 3
    offsets = (np.arange(WIDTH) + 1j * np.arange(HEIGHT)[:, None] - picture.centre + 10j) * 1j ** rng.integers(4)
    hidden = (abs(offsets.imag) < half) & (offsets.real > -half) & (offsets.real < half * (2 * share - 1))
    return np.where(hidden, backdrops[int(rng.integers(len(backdrops)))], picture.image)
