"""A constellation learned as published (section 4): from photos of heads with no labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.constellation.em import independent_presence, learn
from tracker.constellation.hypotheses import chosen_positions, weigh
from tracker.constellation.model import Candidates, Constellation
from tracker.constellation.templates import (
    HEAD_HEIGHT,
    TemplateDetector,
    TemplateView,
    correlation_peaks,
    find_candidates,
)
from tracker.detection.model import HeadModel
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.images import list_images, read_grey
from tracker.progress import Progress
from tracker.training.heads.codebook import learn_codebook
from tracker.training.roc import area_under_roc, equal_error

FEWEST_PHOTOS, MOST_PHOTOS = 12, 400
TRIALS = 250  # configurations, as in the paper
LARGEST_TABLE = 4  # with more parts than this, p(b) takes them to be independent
CANDIDATES, LEAST_CORRELATION = 2.5, 0.5  # of a pattern in an average training photo; and in any case
LEAST_VARIANCE = 0.5  # pixels squared


class Choice(NamedTuple):
    parts: tuple[int, ...]  # indices into the codebook
    constellation: Constellation
    error: float  # on the validation set, at equal error rates
    threshold: float
    merit: float


def _of_parts(found: Candidates, parts: Sequence[int]) -> Candidates:
    return Candidates(*(np.ascontiguousarray(field[:, list(parts)]) for field in found))


def _threshold(pattern: Array, photos: Sequence[Array]) -> float:
    """The paper gives none. One for all would drown the plain patterns in clutter and starve the detailed ones."""
    strengths = np.sort(np.concatenate([correlation_peaks(photo, pattern, LEAST_CORRELATION)[1] for photo in photos]))
    wanted = round(CANDIDATES * len(photos))
    return strengths[-wanted] if len(strengths) >= wanted else LEAST_CORRELATION


class PartSelection:
    """The greedy search for a few patterns whose constellation classifies a validation set best."""

    def __init__(
        self, training: Sequence[Array], heads: Sequence[Array], others: Sequence[Array], rng: np.random.Generator
    ) -> None:
        """`heads` and `others` are the validation photos with and without a head."""
        self.codebook, self.rng = learn_codebook(training, rng), rng
        if len(self.codebook) < 6:
            raise DataError("the photos have too little detail to learn parts from")
        self.least = np.array([_threshold(pattern, training[:60]) for pattern in self.codebook])
        self.training, self.heads, self.others = (
            find_candidates(each, self.codebook, self.least) for each in (training, heads, others)
        )
        self.area = float(np.mean([photo.size for photo in training]))
        self.middles = np.array([complex(*photo.shape[::-1]) / 2 for photo in training])
        self._tried: dict[tuple[int, ...], Choice] = {}

    def _start(self, found: Candidates) -> Constellation:
        """Each part where its strongest candidate usually is, with a wide spread."""
        strongest = np.ma.array(found.positions[..., 0], mask=found.counts == 0)
        mean = np.ma.median(strongest.real, axis=0).filled(0) + 1j * np.ma.median(strongest.imag, axis=0).filled(0)
        spread, presence = (HEAD_HEIGHT / 4) ** 2 * np.eye(2 * len(mean)), independent_presence(np.full(len(mean), 0.7))
        return Constellation(mean, spread, presence, np.maximum(found.counts.mean(0) - 0.5, 0.1), self.area)

    def judge(self, parts: Sequence[int]) -> Choice:
        key = tuple(sorted(parts))
        if key not in self._tried:
            found = _of_parts(self.training, key)
            model = learn(
                self._start(found), found, least_variance=LEAST_VARIANCE, independent=len(key) > LARGEST_TABLE
            )
            scores = [weigh(model, _of_parts(each, key)).log_ratio for each in (self.heads, self.others)]
            error, threshold = equal_error(*scores)
            self._tried[key] = Choice(key, model, error, threshold, area_under_roc(*scores) - error)
        return self._tried[key]

    def select(self, count: int, trials: int, progress: Progress, start: Sequence[int] = ()) -> Choice:
        """Exchange one part at a time, keeping each exchange that helps. `start` is filled up at random."""
        # A pattern that few heads show cannot be a good part.
        odds = (self.training.counts > 0).mean(0) ** 2 + 1e-6

        def filled(parts: list[int]) -> list[int]:
            free = np.where(np.isin(np.arange(len(odds)), parts), 0, odds)
            return parts + self.rng.choice(len(odds), count - len(parts), replace=False, p=free / free.sum()).tolist()

        best = self.judge(filled(list(start)))
        for trial in progress(range(trials), f"Choosing {count} parts"):
            # The first trials fill the open places afresh, so that the exchanges begin somewhere promising.
            kept = start if trial < trials // 4 else np.delete(best.parts, trial % count).tolist()
            best = max(best, self.judge(filled(list(kept))), key=lambda choice: choice.merit)
        return best

    def view(self, choice: Choice) -> TemplateView:
        """With no labels, a face's centre is taken to be, on average, the middle of its photo."""
        found, mean = _of_parts(self.training, choice.parts), choice.constellation.mean
        shifts = self.middles[:, None] - chosen_positions(found, weigh(choice.constellation, found).best) + mean
        centre = complex(np.nanmean(shifts)) if not np.isnan(shifts).all() else mean.mean()
        return TemplateView(
            self.codebook[list(choice.parts)], self.least[list(choice.parts)], choice.constellation, centre - mean
        )


def _shuffled(photo: Array, rng: np.random.Generator) -> Array:
    """The same textures with no head: the photo turned, cut into strips and put together wrongly."""
    strips = np.array_split(np.rot90(photo, int(rng.integers(1, 4))), 3, axis=1)
    return np.hstack([np.roll(strips[index], rng.integers(len(strips[0])), 0) for index in rng.permutation(3)])


def train_unlabelled(
    folder: Path, backgrounds: Path | None, face_share: float, parts: int, seed: int, effort: float, progress: Progress
) -> tuple[HeadModel, dict[str, float]]:
    """From photos of one head each, whose faces take up about `face_share` of their height."""
    rng, rows = np.random.default_rng(seed), round(HEAD_HEIGHT / face_share)

    def load(source: Path) -> list[Array]:
        files = list_images(source, nested=True)
        if len(files) < FEWEST_PHOTOS:
            raise DataError(f"{source}: {len(files)} photos, but training needs at least {FEWEST_PHOTOS}")
        photos = (read_grey(files[i]) for i in progress(rng.permutation(len(files))[:MOST_PHOTOS], "Reading photos"))
        sized = ((photo, (max(round(rows * photo.shape[1] / photo.shape[0]), rows // 2), rows)) for photo in photos)
        return [cv2.resize(photo, size, interpolation=cv2.INTER_AREA).astype(np.float32) for photo, size in sized]

    photos = load(folder)
    others = load(backgrounds) if backgrounds else [_shuffled(photo, rng) for photo in photos]
    selection = PartSelection(photos[len(photos) // 3 :], photos[: len(photos) // 3], others, rng)
    choice = selection.select(parts, max(round(effort * TRIALS), 1), progress)
    model = HeadModel(TemplateDetector((selection.view(choice),), choice.threshold), None)
    return model, {"correct_percent": 100 * (1 - choice.error)}
