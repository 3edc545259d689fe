"""Render the sample clips and their true motion: python sample_videos/render.py (needs scikit-image)."""

import cmath
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import cbook
from skimage import data

from tracker.geometry import Array, Similarity
from tracker.io.encoder import open_encoder

HERE = Path(__file__).parent
RATE, SIZE = 30, (480, 360)


class Portrait(NamedTuple):
    photo: Array
    centre: complex  # of the face
    height: float  # from forehead to chin


COLLINS = Portrait(data.astronaut()[..., ::-1], 224 + 120j, 112)
HOPPER = Portrait(cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))), 265 + 222j, 220)
Scene = Iterator[tuple[Array, dict[int, Similarity]]]  # each frame, and each person's map from head units to it


def warp(portrait: Portrait, image: Array, place: Similarity, border: int = cv2.BORDER_REFLECT) -> Array:
    motion = place.after(Similarity(portrait.height, portrait.centre).inverse())
    smooth = cv2.GaussianBlur(image, (0, 0), 0.4 / min(abs(motion.linear), 1))
    return cv2.warpAffine(smooth, motion.matrix, SIZE, flags=cv2.INTER_CUBIC, borderMode=border)


def swaying(time: float, height: float, amount: float) -> Similarity:
    phase = math.tau * time / 2
    linear = cmath.rect(height * (1 + 0.06 * amount * math.sin(0.5 * phase)), 0.15 * amount * math.sin(0.7 * phase))
    return Similarity(linear, 240 + 165j + amount * complex(40 * math.sin(phase), 14 * math.sin(0.8 * phase)))


def sway() -> Scene:
    for frame in range(120):
        place = swaying(frame / RATE, 150, 1)
        yield warp(COLLINS, COLLINS.photo, place), {0: place}


def occluder() -> Scene:
    """A card passes over the mouth, then a board hides the whole head for a moment."""
    for frame in range(150):
        place = swaying(frame / RATE, 170, 0.25)
        picture = warp(HOPPER, HOPPER.photo, place)
        cv2.rectangle(picture, (8 * frame - 150, 195, 110, 70), (120, 160, 190), -1)
        cv2.rectangle(picture, (1760 - 16 * frame, 0, 300, 360), (70, 95, 60), -1)
        yield picture, {0: place}


def crossing() -> Scene:
    """Two people come in from either side, and one passes in front of the other."""
    backdrop = cv2.GaussianBlur(cv2.resize(data.coffee()[..., ::-1], SIZE), (0, 0), 12) // 3 + 90
    for frame in range(150):
        picture, places = backdrop.astype(np.float32), {}
        for person, portrait, height, x in ((0, HOPPER, 105, -30 + 3.1 * frame), (1, COLLINS, 120, 570 - 3.5 * frame)):
            bob = math.sin(frame / 7 + 2 * person)
            places[person] = Similarity(cmath.rect(height, 0.07 * bob), complex(x, 160 + 25 * person + 5 * bob))
            mask, (cx, cy) = np.zeros(portrait.photo.shape, np.float32), (portrait.centre.real, portrait.centre.imag)
            cv2.ellipse(
                mask,
                ((cx, cy - 0.05 * portrait.height), (1.3 * portrait.height, 1.75 * portrait.height), 0),
                (1, 1, 1),
                -1,
            )
            share = warp(portrait, cv2.GaussianBlur(mask, (0, 0), 2), places[person], cv2.BORDER_CONSTANT)
            picture += share * (warp(portrait, portrait.photo, places[person]) - picture)
        yield picture, places


def render(scene: Callable[[], Scene]) -> None:
    rng, rows = np.random.default_rng(0), ["frame,person,x,y,height,roll"]
    with open_encoder(
        HERE / f"{scene.__name__}.mp4", Fraction(RATE), Fraction(1, RATE), quality=22, preset="slow"
    ) as encoder:
        for frame, (picture, places) in enumerate(scene()):
            encoder.write((picture + rng.normal(0, 2, (*SIZE[::-1], 1))).clip(0, 255).astype(np.uint8), frame / RATE)
            for person, (linear, centre) in places.items():
                rows.append(
                    f"{frame + 1},{person},"
                    f"{centre.real:.3f},{centre.imag:.3f},{abs(linear):.3f},{cmath.phase(linear):.5f}"
                )
    (HERE / f"{scene.__name__}.motion.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    for clip in (sway, occluder, crossing):
        render(clip)
