"""What the nets learn from: real faces and redrawn ones, mixed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.btsm.learned import FACE
from tracker.btsm.solid import ANGLES, SolidPrior, mean_seen_from
from tracker.btsm.solid_em import SolidEstimate
from tracker.btsm.solid_model import BLINK, EYE_EXPRESSIONS, LOOK, ROOT_FLOOR, WIDE
from tracker.geometry import Array, Similarity, align, extent
from tracker.markup import IBUG
from tracker.training.shape.crops import FaceCrops
from tracker.training.shape.examples import Example, blinking, some_eyes
from tracker.training.solid import ibug
from tracker.training.solid.portraits import Portrait
from tracker.training.solid.redraw import Drawing, Take
from tracker.training.solid.sources import Source
from tracker.training.solid.studio import Studio

POOL, TAKES = 5000, 3  # redrawn faces that are kept, and that are made of one photo at a time
BY_MODEL, FILLED_IN = 0.55, 0.25  # the weight of a label, against a person's
# The expressions that may be taken for an azimuth, and for an elevation.
JAW_MOVES = [
    [ibug.EXPRESSIONS.index(name) for name in names]
    for names in (("jawLeft", "jawRight", "mouthLeft", "mouthRight"), ("jawOpen",))
]


class Face(NamedTuple):
    photo: Array  # grey
    points: Array  # (70,) complex; a pupil may be NaN
    weights: Array  # (70,)
    angles: Array
    expression: Array  # NaN where unknown
    pose: Similarity  # from the mean's millimetres, as it is seen from those angles
    covered: Array  # (68,): how far each point is hidden; NaN if unknown
    redrawn: bool = False


class Fitted(NamedTuple):
    source: Source
    portraits: list[Portrait]
    fits: list[SolidEstimate]


def _face(
    prior: SolidPrior, photo: Array, points: Array, weights: Array, angles: Array, expression: Array, covered: Array
) -> Face:
    return Face(
        photo,
        points,
        weights,
        angles,
        expression,
        align(mean_seen_from(prior, *angles), points[: ibug.POINTS]),
        covered,
    )


def real_face(prior: SolidPrior, portrait: Portrait, fit: SolidEstimate) -> Face:
    """Points that nobody placed are the fit's."""
    known, points = np.isfinite(portrait.points), portrait.points.copy()
    points[: ibug.POINTS] = np.where(known[: ibug.POINTS], points[: ibug.POINTS], fit.shape)
    weights = np.where(known, 1 if portrait.by_people else BY_MODEL, np.isfinite(points) * FILLED_IN)
    return _face(prior, portrait.photo, points, weights, fit.state[:ANGLES], portrait.expression, portrait.covered)


def mirror_image(face: Face) -> Face:
    photo, points, weights, angles, expression, (linear, shift), covered, redrawn = face
    edge = photo.shape[1] - 1
    pose = Similarity(linear.conjugate(), edge - shift.conjugate())
    labels = edge - points[ibug.TWINS].conj(), weights[ibug.TWINS], angles * (-1, 1), expression[ibug.EXPRESSION_TWINS]
    return Face(cv2.flip(photo, 1), *labels, pose, covered[IBUG.mirror], redrawn)


def _is_shut(face: Face) -> bool:
    return bool(face.expression[BLINK:WIDE].min() > 0.45)


def _rarity_of_face(face: Face) -> float:
    given = dict(zip(ibug.EXPRESSIONS, np.nan_to_num(face.expression).tolist()))
    grimace = max(2 * given["jawOpen"], 2 * given["mouthLeft"], 2 * given["mouthRight"], 0.7 * given["mouthPucker"])
    turn = 2 * min(abs(face.angles[0]), 0.8) + 3 * min(abs(face.angles[1]), 0.5)
    return 1 + _is_shut(face) + 4 * min(grimace, 0.8) + turn


def _rarity_of_eyes(face: Face) -> float:
    return (1 + 3 * _is_shut(face)) * (1 if np.isfinite(face.points[-1]) else 0.3)


def _rarity_of_lips(face: Face) -> float:
    """By their gap. A model's rare expressions are too often its errors."""
    gap = abs(face.points[ibug.UPPER_LIP] - face.points[ibug.LOWER_LIP]).mean() / abs(face.pose.linear)
    return 1 + min(gap / 12, 2) ** 2


class Mix(NamedTuple):
    """What suits one net."""

    redrawn: float  # the share of faces that come from the studio
    uses: int = 12  # of each of those, on average
    by_people: float = 1.0  # times their usual share, for the sources that people labelled
    close_up: bool = False  # the studio varies the pose less
    rarity: Callable[[Face], float] = _rarity_of_face  # unusual real faces are shown more often


FACES = Mix(0.33)
EYES = Mix(0.25, 33, 0.1, True, _rarity_of_eyes)  # those sources place pupils worse
LIPS = Mix(0.25, 33, 0.7, True, _rarity_of_lips)
PLAIN = Mix(0.3, 24)  # for the region net


def root(expression: Array) -> Array:
    return np.sqrt(expression + ROOT_FLOOR)


class Examples:
    def __init__(self, sources: Sequence[Fitted], studio: Studio, mix: Mix) -> None:
        self.studio, self.mix, self.vary = studio, mix, studio.vary
        self._fitted = [pair for each in sources for pair in zip(each.portraits, each.fits)]
        self._real = [real_face(studio.prior, *pair) for pair in self._fitted]
        real_odds, sitter_odds, rarities = [], [], iter(mix.rarity(face) for face in self._real)
        for source, portraits, _ in sources:
            odds = np.array([next(rarities) for _ in portraits])
            share = source.share * (mix.by_people if source.points else 1)
            real_odds += list(share * odds / odds.sum())
            sitter_odds += [source.redrawn / len(portraits) for _ in portraits]
        self._real_odds, self._sitter_odds = np.cumsum(real_odds), np.cumsum(sitter_odds)
        self._pool: list[Face] = []

    def _pick(self, odds: Array) -> int:
        return int(odds.searchsorted(self.vary.between(0, odds[-1])))

    def takes(self) -> tuple[Face, list[tuple[Take, Drawing]]]:
        """A real face, and a few new pictures of it."""
        index = self._pick(self._sitter_odds)
        return self._real[index], self.studio.redraw(*self._fitted[index], TAKES, self.mix.close_up)

    def _redraw(self) -> None:
        source, takes = self.takes()
        painted = ~(np.maximum(source.covered, source.covered[IBUG.mirror]) < 0.3)  # what covers the sitter is texture
        for take, drawing in takes:
            weights = np.maximum(source.weights, BY_MODEL)
            expression = np.where(np.isnan(source.expression), np.nan, drawing.expression)
            if take.look is None:
                weights[-2:] *= source.weights[-2:] > 0
            else:
                expression[LOOK:EYE_EXPRESSIONS], weights[-2:] = drawing.expression[LOOK:EYE_EXPRESSIONS], 1
            covered = np.where(painted & (drawing.covered < 0.5), np.nan, drawing.covered)
            labels = drawing.points, weights, np.array([take.azimuth, take.elevation]), expression, covered
            face = _face(self.studio.prior, cv2.convertScaleAbs(drawing.photo), *labels)
            self._pool.append(face._replace(redrawn=True))
        del self._pool[:-POOL]

    def draw(self) -> Face:
        vary = self.vary
        if vary.chance(self.mix.redrawn):
            uses = 2 if len(self._pool) < POOL // 10 else self.mix.uses
            if not self._pool or vary.chance(1 / (uses * TAKES)):
                self._redraw()
            face = self._pool[int(vary.between(0, len(self._pool)))]
        else:
            face = self._real[self._pick(self._real_odds)]
        return mirror_image(face) if vary.chance(0.5) else face

    def face_crops(self) -> FaceCrops:
        vary, mean = self.vary, mean_seen_from(self.studio.prior, 0.0, 0.0)
        to_millimetres = Similarity(extent(mean) / FACE, 0)

        def example() -> Example:
            photo, points, weights, angles, expression, pose, covered, redrawn = self.draw()
            if vary.chance(0.06) and abs(angles[0]) < 0.6:
                photo, points = blinking(vary, photo, points, some_eyes(vary, IBUG))
            if not redrawn:  # a real face's angles are model-labelled, and that model follows the jaw
                angles = np.where([expression[each].max() > 0.12 for each in JAW_MOVES], np.nan, angles)
            measures, reshaped = (
                np.r_[angles, root(expression[EYE_EXPRESSIONS:])],
                0.4 * (weights[: ibug.POINTS].max() == 1),
            )
            labels = points[: ibug.POINTS], weights[: ibug.POINTS], pose.after(to_millimetres), measures
            return Example(photo, *labels, turn=0, reshaped=reshaped, covered=covered)

        return FaceCrops(example, to_millimetres.undo(mean), IBUG, vary)
