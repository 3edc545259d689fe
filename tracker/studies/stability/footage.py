"""The frames and detections that all variants share: the clip, its replay, and one frame filmed under known motion."""

from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.api import Tracker
from tracker.compute.resample import as_pixels
from tracker.detection.model import HeadModel
from tracker.errors import DataError
from tracker.geometry import Array, Head, Similarity, as_complex
from tracker.io.video import open_clip
from tracker.measures import SWAYS, sway
from tracker.progress import Progress, Sized
from tracker.tracking.results import Face

WARM_UP = 15  # frames that a variant gets before it is scored
FEWEST_FRAMES = 60
FILM_RATE, FILM_SIZE, FILM_FACE = 30, (480, 400), 190
NOISE = 3.0  # grey levels
MOST_PIXELS = 1_500_000_000  # held in memory at once, counting the replay


class Take(NamedTuple):
    frames: list[Array]
    times: Array
    heads: list[Head | None]  # the detection on each frame
    motions: list[Similarity]  # from the source's pixels to each frame's

    def reversed(self) -> "Take":
        return Take(self.frames[::-1], self.times[-1] - self.times[::-1], self.heads[::-1], self.motions[::-1])


class Footage(NamedTuple):
    face: int
    first: int  # the number of its first frame in the file
    plain: Take
    replay: Take
    filmed: dict[str, Take]


def _film(frames: Iterable[Array], motions: list[Similarity], size: tuple[int, int]) -> list[Array]:
    rng, filmed = np.random.default_rng(0), []
    for frame, motion in zip(frames, motions):
        moved = cv2.warpAffine(frame, motion.matrix, size, borderMode=cv2.BORDER_REPLICATE)
        filmed.append(as_pixels(cv2.add(moved, NOISE * rng.standard_normal(moved.shape, np.float32), dtype=cv2.CV_8U)))
    return filmed


def _take(
    model: HeadModel, frames: list[Array], times: Array, heads: Iterable[Head | None], motions: list[Similarity]
) -> Take:
    """Each frame gets a detection of its own, with the detector's own unsteadiness, near the known head."""
    seen = [
        head and model.recheck(frame, head.moved(motion)).head for frame, head, motion in zip(frames, heads, motions)
    ]
    return Take(frames, times, seen, motions)


def _head(tracker: Tracker, face: Face | None) -> Head | None:
    return None if face is None or face.landmarks is None else tracker.shape_model.head_at(as_complex(face.landmarks))


def _follow(
    path: Path, tracker: Tracker, face: int | None, limit: int, progress: Progress
) -> list[tuple[int, Array, float, dict[int, Face]]]:
    """Up to `limit` frames from where the face first has landmarks: number, grey picture, time and fitted faces."""
    with open_clip(path) as clip:
        results = (
            (
                number,
                image,
                time,
                {each.id: each for each in tracker.update(image, time).faces if each.landmarks is not None},
            )
            for number, (image, time, _) in enumerate(
                progress(Sized(clip, min(clip.count or limit, limit)), path.name), 1
            )
        )
        kept = []
        for number, image, time, faces in islice(
            dropwhile(lambda row: not row[3] if face is None else face not in row[3], results), limit
        ):
            kept.append((number, as_pixels(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)), time, faces))
            if 2 * len(kept) * kept[0][1].size > MOST_PIXELS:
                break
    return kept


def load_footage(path: Path, tracker: Tracker, face: int | None, limit: int, progress: Progress) -> Footage:
    rows = _follow(path, tracker, face, limit, progress)
    seen = Counter(key for *_, faces in rows for key in faces)
    if not seen:
        raise DataError(
            f"{path}: no face was found" + ("" if face is None else f" with the id {face}; `run` shows the ids")
        )
    face = seen.most_common(1)[0][0] if face is None else face
    if seen[face] < FEWEST_FRAMES:
        raise DataError(
            f"{path}: too short to judge; the face is fitted on {seen[face]} frames, and {FEWEST_FRAMES} are needed"
        )
    shown = [index for index, row in enumerate(rows) if face in row[3]]
    numbers, frames, times, faces = map(list, zip(*rows[shown[0] : shown[-1] + 1]))
    if times[-1] <= times[0]:
        raise DataError(f"{path}: all its frames have the same timestamp")
    heads, clock, (height, width) = (
        [_head(tracker, each.get(face)) for each in faces],
        np.array(times),
        frames[0].shape[:2],
    )

    model, motions = (
        tracker.head_model,
        [sway(i / FILM_RATE, SWAYS["sway"], complex(width, height) / 2) for i in range(len(frames))],
    )
    plain = _take(model, frames, clock, heads, [Similarity(1, 0)] * len(frames))
    replay = _take(model, _film(frames, motions, (width, height)), clock, heads, motions)

    best = max(range(len(faces)), key=lambda i: faces[i][face].confidence if face in faces[i] else 0)
    points, centre, filmed = faces[best][face].landmarks, complex(*FILM_SIZE) / 2, {}
    scale = FILM_FACE / np.ptp(points, axis=0).max()
    place = Similarity(scale, centre - scale * as_complex(points).mean())
    source = cv2.GaussianBlur(frames[best], (0, 0), 0.4 / scale) if scale < 0.7 else frames[best]
    for name, pixels in SWAYS.items():
        motions = [sway(i / FILM_RATE, pixels, centre).after(place) for i in range(FEWEST_FRAMES)]
        pictures = _film([source] * FEWEST_FRAMES, motions, FILM_SIZE)
        filmed[name] = _take(
            model, pictures, np.arange(FEWEST_FRAMES) / FILM_RATE, [heads[best]] * FEWEST_FRAMES, motions
        )
    return Footage(face, numbers[0], plain, replay, filmed)
