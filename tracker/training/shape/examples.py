"""The faces that the observer learns from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.geometry import Array, Similarity, align
from tracker.markup import Markup
from tracker.training.data.augment import Augmenter
from tracker.training.shape.eyelids import close_eye


class Example(NamedTuple):
    photo: Array  # grey
    shape: Array  # (N,) complex
    weights: Array  # (N,): how far each label is trusted
    view: Similarity  # of a well-aimed crop
    measures: Array  # what else the net is to give; NaN where that is unknown
    turn: float  # pixels by which a warp may move the middle of the face, which would falsify a labelled pose
    reshaped: float  # the probability of a warp
    covered: Array | float = 0  # how far each point is known to be, in the photo itself


def blinking(vary: Augmenter, photo: Array, shape: Array, eyes: Sequence[Array]) -> tuple[Array, Array]:
    """Copies, with these of `Markup.eyes` closed or nearly so."""
    photo, shape = photo.copy(), shape.copy()
    style = min(vary.between(0.2, 1.4), 0.97), vary.between(0.05, 0.5), vary.between(0, 0.55)
    for eye in eyes:
        close_eye(photo, shape, eye, *style)
    return photo, shape


def some_eyes(vary: Augmenter, markup: Markup) -> list[Array]:
    """With only a few winks, a net learns to read one eye from the other."""
    return list(markup.eyes) if vary.chance(0.5) else [markup.eyes[int(vary.chance(0.5))]]


class PhotoExamples:
    """From one set of labelled photos, in any mark-up."""

    def __init__(self, photos: Sequence[Array], shapes: Array, mean: Array, markup: Markup, vary: Augmenter) -> None:
        """`mean` is the mean shape as it lies in a well-aimed crop."""
        self.photos, self.shapes, self.mean, self.markup, self.vary = photos, shapes, mean, markup, vary
        # Unusual poses and expressions are shown more often.
        oddness = np.array([np.linalg.norm(align(mean, shape).undo(shape) - mean) for shape in shapes])
        self._odds = np.cumsum(np.minimum(oddness / np.median(oddness), 2.5) ** 1.3)

    def draw(self) -> Example:
        index = int(self._odds.searchsorted(self.vary.between(0, self._odds[-1])))
        photo, shape = self.photos[index], self.shapes[index]
        if len(self.markup.eyes) and self.vary.chance(0.18):
            photo, shape = blinking(self.vary, photo, shape, some_eyes(self.vary, self.markup))
        return Example(photo, shape, np.ones(len(shape)), align(self.mean, shape), np.empty(0), 3.5, 0.5)

    def blinking_shapes(self, count: int) -> Array:
        """Shapes with an eye or both closed, which the prior has to allow."""
        vary, indices = self.vary, self.vary.rng.integers(len(self.shapes), size=count * bool(len(self.markup.eyes)))
        shapes = [blinking(vary, self.photos[i], self.shapes[i], some_eyes(vary, self.markup))[1] for i in indices]
        return np.reshape(shapes, (-1, len(self.mean)))
