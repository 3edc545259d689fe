"""An endless supply of varied crops, with their labels, for training the observer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from tracker.btsm.learned import CROP
from tracker.btsm.solid import ANGLES
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.geometry import Array
from tracker.markup import Markup
from tracker.training.data.augment import Augmenter
from tracker.training.shape.covers import cover_face
from tracker.training.shape.examples import Example

WARP_GRID = 23
_AXIS = (np.arange(WARP_GRID) + 0.5) * CROP / WARP_GRID - CROP / 2
_KNOTS = (_AXIS + 1j * _AXIS[:, None]).ravel()
_PIXELS = np.dstack(np.meshgrid(*[np.arange(CROP, dtype=np.float32)] * 2))


class Labelled(NamedTuple):
    """One crop or, with a first axis on each field, a batch of them."""

    patches: Array
    shapes: Array  # (N,) complex, from the crop's centre
    weights: Array  # (N,): all 0 in a crop with no face
    covered: Array  # (N,), 0 to 1; NaN where a cover is possible but not labelled
    measures: Array


def _either(known: Array | float, added: Array | float) -> Array:
    return np.where(added > 0.5, np.fmax(known, added), np.maximum(known, added))


def _warped(patch: Array, shape: Array, field: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Each place shows what lay `field` further on."""
    coarse = field(_KNOTS).astype(np.complex64).view(np.float32).reshape(WARP_GRID, WARP_GRID, 2)
    source = cv2.resize(coarse, (CROP, CROP)) + _PIXELS
    moved = shape
    for _ in range(6):
        moved = shape - field(moved)
    return cv2.remap(patch, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved


class Crops(ABC):
    vary: Augmenter

    @abstractmethod
    def _crop(self) -> Labelled: ...

    def _covered_later(self, patch: Array, shape: Array) -> Array | float:
        return 0

    def _twin(self, first: Labelled) -> Labelled:
        """The next frame of a video: the same picture, slightly moved, with new noise and perhaps a new cover."""
        shift = self.vary.nudge(0.8, 0, 0).shift
        matrix, size = np.array([[1, 0, shift.real], [0, 1, shift.imag]]), first.patches.shape
        patch = cv2.warpAffine(first.patches, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        covered = _either(first.covered, self._covered_later(patch, first.shapes + shift))
        patch = self.vary.grain(patch, 0.03 * float(patch.std()))
        return first._replace(patches=patch, shapes=first.shapes + shift, covered=covered)

    def batch(self, size: int, faceless: int = 2, twins: int = 0) -> Labelled:
        """The last `twins` crops repeat the first ones. The `faceless` ones come just before them."""
        crops = [self._crop() for _ in range(size - faceless - twins)]
        patch, shape, weights, covered, measures = crops[0]
        blank = shape, 0 * weights, np.ones_like(covered), np.nan * measures
        crops += [Labelled(self.vary.film(self.vary.texture(len(patch)), blur=3), *blank) for _ in range(faceless)]
        patches, shapes, *labels = zip(*crops, *map(self._twin, crops[:twins]))
        tables = (np.array(each, np.float32) for each in labels)
        return Labelled(np.array([standardise(each) for each in patches]), np.array(shapes), *tables)


class FaceCrops(Crops):
    def __init__(self, draw: Callable[[], Example], mean: Array, markup: Markup, vary: Augmenter) -> None:
        """`mean` is the mean shape as it lies in a well-aimed crop."""
        self.draw, self.mean, self.markup, self.vary = draw, mean, markup, vary

    def _reshape(self, patch: Array, shape: Array, turn: float) -> tuple[Array, Array]:
        """Turn the head a little further and change its proportions, by a smooth warp."""
        rng = self.vary.rng
        shifts = rng.normal(size=(5, 2)).clip(-2, 2) @ [1, 1j]
        lips = self.markup.features.get("outer_lips", np.arange(len(shape)))
        centres = np.array([shape.mean(), *shape[rng.integers(len(shape), size=3)], shape[rng.choice(lips)]])
        widths, heights = np.array([22, 14, 14, 9, 6]), shifts * [turn, 1.3, 1.3, 0.9, 1.3]
        stretch = (0.05 if turn else 0.03) * complex(*rng.normal(size=2))

        def field(points: Array) -> Array:
            return np.exp(-0.5 * (abs(points[:, None] - centres) / widths) ** 2) @ heights + stretch * points.conj()

        return _warped(patch, shape, field)

    def _jaw_moved(self, face: Labelled) -> Labelled:
        """The same head with its jaw pulled aside and its mouth awry. It keeps its angles, but no expression."""
        nose, chin = (face.shapes[self.markup.features[name]].mean() for name in ("nose_tip", "chin"))
        x, y = self.vary.rng.normal(size=2).clip(-2, 2)
        pull, hinge = complex(3.2 * x, -2 * abs(y)), nose + self.vary.between(0.05, 0.3) * (chin - nose)
        reach, lips = self.vary.between(0.3, 0.9), face.shapes[self.markup.features["outer_lips"]]
        mouth, width = lips.mean(), 0.8 * np.ptp(lips.real) + 2
        narrowing, closing, lopsided, slant = self.vary.rng.normal((0.08, -0.05, 0, 0), (0.2, 0.15, 0.3, 0.15)).clip(
            -0.5, 0.5
        )

        def field(points: Array) -> Array:
            place = (points - hinge) / (chin - hinge + 1j)
            below = (place.real / reach).clip(0, 1) * (2 - place.real).clip(0, 1)
            aside, down = (points - mouth).real, (points - mouth).imag
            awry = narrowing * aside + 1j * (down * (closing + lopsided * aside / width) + slant * aside)
            near = np.exp(-0.5 * (aside / width) ** 2 - 0.5 * (down / np.where(down < 0, 6, 9)) ** 2)
            return pull * below * np.exp(-0.5 * place.imag**2) + awry * near

        patch, shape = _warped(face.patches, face.shapes, field)
        measures = np.where(np.arange(len(face.measures)) < ANGLES, face.measures, np.nan)
        return face._replace(patches=patch, shapes=shape, measures=measures)

    def _twin(self, first: Labelled) -> Labelled:
        moves_jaw = len(first.measures) and self.vary.chance(0.4)
        return super()._twin(self._jaw_moved(first) if moves_jaw else first)

    def _covered_later(self, patch: Array, shape: Array) -> Array | float:
        return cover_face(self.vary, patch, shape, self.markup) if self.vary.chance(0.12) else 0

    def _crop(self) -> Labelled:
        vary, example = self.vary, self.draw()
        # Most crops are as well aimed as in tracking; the rest as badly as after a detection or a jerk.
        view = example.view.after(vary.nudge(5.5, 0.13, 0.24) if vary.chance(0.2) else vary.nudge(2, 0.05, 0.07))
        patch, shape = crop(as_pixels(example.photo), view, CROP), view.undo(example.shape)
        if vary.chance(example.reshaped):
            patch, shape = self._reshape(patch, shape, example.turn)
        covered = cover_face(vary, patch, shape, self.markup) if vary.chance(0.3) else np.zeros(len(shape))
        return Labelled(
            vary.film(patch, blur=3), shape, example.weights, _either(example.covered, covered), example.measures
        )
