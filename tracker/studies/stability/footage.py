"""The frames and detections that all variants share: the clip, its replay, and one frame filmed under known motion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.compute.resample import as_pixels, size_of
from tracker.detection.model import HeadModel
from tracker.geometry import Array, Head, Similarity
from tracker.measures import SWAYS, sway
from tracker.studies.stability.response import Grimace
from tracker.studies.stability.sampling import Sample

WARM_UP = 15  # frames that a variant gets before it is scored
FILM_RATE, FILM_FRAMES = 30, 60
FILM_SIZE, FILM_HEAD = (480, 400), 230  # pixels
STRIP = 8_000_000  # values of noise
STILL = Similarity(1, 0)


class Conditions(NamedTuple):
    noise: float  # grey levels
    sway: float  # pixels
    seed: int


class Take(NamedTuple):
    """Between two stretches of a clip stands a row with no frame and no head, at which every variant starts afresh."""

    frames: list[Any]  # BGR
    times: Array
    heads: list[Any]  # the detection on each frame
    motions: list[Similarity]  # from the source's pixels to each frame's

    def part(self, rows: slice) -> Take:
        return Take(self.frames[rows], self.times[rows], self.heads[rows], self.motions[rows])

    def reversed(self) -> Take:
        return self.part(np.s_[::-1])._replace(times=self.times[-1] - self.times[::-1])

    @property
    def shown(self) -> Array:
        return np.array([frame is not None for frame in self.frames])

    @property
    def warming_up(self) -> Array:
        rows = np.arange(len(self.frames))
        return rows - np.maximum.accumulate(np.where(self.shown, -1, rows)) <= WARM_UP


class Footage(NamedTuple):
    numbers: Array  # of each row's frame in the file
    yaws: Array  # degrees
    fps: float
    plain: Take
    replay: Take
    filmed: dict[str, Take]  # under each of `SWAYS`
    grimace: Grimace
    grimacing: Take
    grimacing_again: Take  # replayed


class _Camera:
    def __init__(self, model: HeadModel, conditions: Conditions) -> None:
        self.model, self.conditions, self.rng = model, conditions, np.random.default_rng(conditions.seed)
        self.strip: Array = np.empty(0)

    def take(self, frames: list[Any], times: Array, heads: Sequence[Head | None], motions: list[Similarity]) -> Take:
        """Each frame gets a detection of its own, with the detector's own unsteadiness, near the known head."""
        pixels = [None if frame is None else as_pixels(frame) for frame in frames]
        seen: list[Any] = [
            self.model.recheck(frame, head.moved(motion)).head if head and frame is not None else None
            for frame, head, motion in zip(pixels, heads, motions)
        ]
        return Take(pixels, times, seen, motions)

    def _exposed(self, frame: Array, move: Similarity, size: tuple[int, int]) -> Array:
        """Each frame reads one long strip of noise from a place of its own, which is quicker than drawing anew."""
        if len(self.strip) < 2 * (count := size[0] * size[1]):
            drawn = self.rng.standard_normal(max(2 * count, STRIP), np.float32)
            self.strip = np.rint(self.conditions.noise * drawn).astype(np.int16)
        noise = self.strip[self.rng.integers(len(self.strip) - count) :][:count].reshape(size[::-1])
        moved = cv2.warpAffine(frame, move.matrix, size, borderMode=cv2.BORDER_REPLICATE)
        return cv2.add(moved, cv2.merge([noise] * 3), dtype=cv2.CV_8U)

    def film(self, scene: Take, pixels: float, size: tuple[int, int], place: Similarity = STILL) -> Take:
        """With noise, and a sway of so many pixels once it is in its `place`. The scene's heads are the known ones."""
        moves = [sway(row / FILM_RATE, pixels, complex(*size) / 2).after(place) for row in range(len(scene.frames))]
        frames = [None if each is None else self._exposed(each, move, size) for each, move in zip(scene.frames, moves)]
        return self.take(frames, scene.times, scene.heads, [move.after(to) for move, to in zip(moves, scene.motions)])


def make_footage(sample: Sample, model: HeadModel, conditions: Conditions) -> Footage:
    camera, cut = _Camera(model, conditions), Similarity(1, -sample.corner)
    rows = list[tuple[Any, ...]]()
    for before, visit, picture in zip([sample.visits[0], *sample.visits], sample.visits, sample.pictures):
        if visit.position > before.position + 1:
            rows.append((None, before.time, None, before.number, np.nan))
        rows.append((picture, visit.time, visit.head, visit.number, np.degrees(visit.head.yaw)))
    pictures, times, heads, numbers, yaws = map(list, zip(*rows))
    scene = Take(pictures, np.array(times), heads, [cut] * len(rows))
    steps = np.diff(scene.times)[scene.shown[:-1] & scene.shown[1:]]

    visit, source = max(zip(sample.visits, sample.pictures), key=lambda pair: pair[0].clearness)
    scale = FILM_HEAD / visit.head.height
    place = Similarity(scale, complex(*FILM_SIZE) / 2 - scale * cut.apply(visit.head.centre))
    source = cv2.GaussianBlur(source, (0, 0), 0.4 / scale) if scale < 0.7 else source
    clock = np.arange(FILM_FRAMES) / FILM_RATE
    portrait = Take([source] * FILM_FRAMES, clock, [visit.head] * FILM_FRAMES, [cut] * FILM_FRAMES)
    grimace = Grimace(visit.head, clock)
    pulled = portrait._replace(
        frames=grimace.pictures(source, cut, place, FILM_SIZE), motions=[place.after(cut)] * FILM_FRAMES
    )
    return Footage(
        np.array(numbers),
        np.array(yaws),
        float(len(steps) / steps.sum()) if steps.any() else FILM_RATE,
        camera.take(*scene),
        camera.film(scene, conditions.sway, size_of(source)),
        {name: camera.film(portrait, by, FILM_SIZE, place) for name, by in (SWAYS | {"sway": conditions.sway}).items()},
        grimace,
        camera.film(pulled, 0, FILM_SIZE),
        camera.film(pulled, conditions.sway, FILM_SIZE),
    )
