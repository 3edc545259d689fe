"""An endless supply of varied crops, with their labels, for training the observer."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.btsm.learned import CROP, FACE
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.geometry import Array, Similarity, align
from tracker.markup import Markup
from tracker.training.data.augment import Augmenter
from tracker.training.shape.eyelids import close_eye

MIDDLE = (CROP - 1) / 2 * (1 + 1j)
WARP_GRID = 23


class Batch(NamedTuple):
    patches: Array  # (batch, CROP, CROP, 1)
    shapes: Array  # (batch, N) complex, from the crop's centre
    covered: Array  # (batch, N), 0 to 1
    faceless: Array  # (batch,) bool


class FaceCrops:
    def __init__(
        self, photos: Sequence[Array], shapes: Array, mean: Array, markup: Markup, rng: np.random.Generator
    ) -> None:
        """Grey photos and their shapes; `mean` is the mean shape as it lies in a well-aimed crop."""
        self.photos, self.shapes, self.mean, self.rng = photos, shapes, mean, rng
        self.vary = Augmenter(rng, [as_pixels(photo) for photo in photos])
        self.markup, self.can_blink = markup, len(markup.eyes) > 0
        self.winking = False  # with only a few winks, a net learns to read one eye from the other
        # Unusual poses and expressions are shown more often.
        oddness = np.array([np.linalg.norm(align(mean, shape).undo(shape) - mean) for shape in shapes])
        self.odds = np.cumsum(np.minimum(oddness / np.median(oddness), 2.5) ** 1.3)
        axis = (np.arange(WARP_GRID) + 0.5) * CROP / WARP_GRID - CROP / 2
        self.knots = (axis + 1j * axis[:, None]).ravel()
        self.pixels = np.dstack(np.meshgrid(*[np.arange(CROP, dtype=np.float32)] * 2))

    def _blink(self, photo: Array, shape: Array) -> tuple[Array, Array]:
        vary, photo, shape = self.vary, photo.copy(), shape.copy()
        style = min(vary.between(0.3, 1.7), 0.97), vary.between(0.05, 0.45), vary.between(0, 0.45)
        if self.winking:  # a real wink is squeezed, and its lashes are bunched
            style = style[0], vary.between(0.05, 0.6), vary.between(0.1, 0.6)
        eyes = self.markup.eyes
        for eye in eyes if vary.chance(0.2 if self.winking else 0.65) else [eyes[int(vary.chance(0.5))]]:
            close_eye(photo, shape, eye, *style)
        return photo, shape

    def blinking_shapes(self, count: int) -> Array:
        """Shapes with an eye or both closed, which the prior has to allow."""
        indices = self.rng.integers(len(self.shapes), size=count * self.can_blink)
        return np.reshape([self._blink(self.photos[i], self.shapes[i])[1] for i in indices], (-1, len(self.mean)))

    def _reshape(self, patch: Array, shape: Array) -> tuple[Array, Array]:
        """Turn the head a little further and change its proportions, by a smooth warp."""
        rng = self.rng
        shifts = rng.normal(size=(5, 2)).clip(-2, 2) @ [1, 1j]
        centres = np.array([shape.mean(), *shape[rng.integers(len(shape), size=4)]])
        widths, heights = np.array([22, 14, 14, 9, 9]), shifts * [3.5, 1.5, 1.5, 0.9, 0.9]
        stretch = 0.05 * complex(*rng.normal(size=2))

        def field(points: Array) -> Array:
            bumps = np.exp(-0.5 * (abs(points[:, None] - centres) / widths) ** 2)
            return (bumps * heights).sum(1) + stretch * points.conj()

        coarse = field(self.knots).astype(np.complex64).view(np.float32).reshape(WARP_GRID, WARP_GRID, 2)
        source = cv2.resize(coarse, (CROP, CROP)) + self.pixels
        moved = shape
        for _ in range(5):
            moved = shape - field(moved)
        return cv2.remap(patch, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved

    def _face(self, index: int) -> tuple[Array, Array, Array]:
        vary, photo, shape = self.vary, self.photos[index], self.shapes[index]
        if self.can_blink and vary.chance(0.4 if self.winking else 0.13):
            photo, shape = self._blink(photo, shape)
        # Most crops are as well aimed as in tracking; the rest as badly as after a detection or a jerk.
        error: Similarity = vary.nudge(5.5, 0.13, 0.24) if vary.chance(0.2) else vary.nudge(2.5, 0.06, 0.08)
        view = align(self.mean, shape).after(error)
        patch, shape = crop(as_pixels(photo), view, CROP), view.undo(shape)
        if vary.chance(0.5):
            patch, shape = self._reshape(patch, shape)
        return patch, shape, self._cover(patch, shape) if vary.chance(0.3) else np.zeros(len(shape))

    def _cover(self, patch: Array, shape: Array) -> Array:
        """Returns how far each point is hidden."""
        at = shape + MIDDLE + (0.5 + 0.5j)
        return self.vary.cover(patch, FACE)[
            at.imag.astype(int).clip(0, CROP - 1), at.real.astype(int).clip(0, CROP - 1)
        ]

    def _twin(self, patch: Array, shape: Array, covered: Array) -> tuple[Array, Array, Array]:
        """The next frame of a video: the same picture, slightly moved, with new noise and perhaps a new cover."""
        shift = self.vary.nudge(0.8, 0, 0).shift
        matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
        patch = cv2.warpAffine(patch, matrix, (CROP, CROP), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        if self.vary.chance(0.12):
            covered = np.maximum(covered, self._cover(patch, shape + shift))
        return self.vary.grain(patch, 0.03 * float(patch.std())), shape + shift, covered

    def batch(self, size: int, faceless: int = 2, twins: int = 0) -> Batch:
        """The last `twins` crops repeat the first ones. The `faceless` ones come just before them."""
        indices = np.searchsorted(self.odds, self.rng.random(size - faceless - twins) * self.odds[-1])
        faces = [self._face(index) for index in indices]
        faces += [(self.vary.texture(CROP), self.mean, np.zeros(len(self.mean))) for _ in range(faceless)]
        faces = [(self.vary.film(patch, blur=3), shape, covered) for patch, shape, covered in faces]
        patches, shapes, covered = zip(*faces, *(self._twin(*face) for face in faces[:twins]))
        blank = np.isin(np.arange(size), range(len(indices), len(faces)))
        return Batch(
            np.array([standardise(each) for each in patches]), np.array(shapes), np.array(covered, np.float32), blank
        )
