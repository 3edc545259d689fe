"""Where to cut training crops: on heads, and on the clutter that is most easily taken for one."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.geometry import USUAL_ASPECT, Head, overlap
from tracker.training.data.augment import Augmenter
from tracker.training.data.scenes import Label, Scene


class Place(NamedTuple):
    scene: Scene
    head: Head


def is_clutter(scene: Scene, head: Head) -> bool:
    """Whether a box is surely no head: clear of every labelled one, or only a piece of it."""
    near = [label for label in scene.labels if overlap(label.head, head) > 0.25]
    if any(label.ignored or head.height > 0.42 * label.head.height for label in near):
        return False
    return scene.complete or any(abs(head.centre - each.centre) < 0.9 * each.height for each, *_ in scene.labels)


def is_hit(truth: Head, head: Head) -> bool:
    return abs(head.centre - truth.centre) < 0.35 * truth.height and 0.6 < head.height / truth.height < 1.6


def is_mining_due(step: int, steps: int, rounds: int, hard: Sequence[Place]) -> bool:
    """Hard clutter is sought before each round but the first, and at once by a resumed run, which has none."""
    length = steps // rounds + 1
    return step >= length and (step % length == 0 or not hard)


class Places:
    def __init__(self, scenes: Sequence[Scene], rng: np.random.Generator) -> None:
        self.scenes, self.vary = scenes, Augmenter(rng, [scene.pixels for scene in scenes])
        self.heads = [(scene, label) for scene in scenes for label in scene.labels if not label.ignored]
        weights = np.array([scene.weight for scene, _ in self.heads])
        has_parts = [np.isfinite(label.parts).any() for _, label in self.heads]
        self._odds = weights.cumsum(), (weights * has_parts).cumsum()
        self.complete = [scene for scene in scenes if scene.complete]

    def pick[Item](self, items: Sequence[Item]) -> Item:
        return items[int(self.vary.between(0, len(items)))]

    def head(self, with_parts: bool = False) -> tuple[Scene, Label]:
        odds = self._odds[with_parts]
        return self.heads[odds.searchsorted(self.vary.between(0, odds[-1]))]

    def anywhere(self) -> Place:
        """Any box in a scene whose faces are all labelled."""
        scene, vary = self.pick(self.complete), self.vary
        rows, columns = scene.pixels.shape[:2]
        height = 20 * (max(min(rows, columns), 20) / 20) ** (vary.between(0, 1) ** 1.5)
        centre = complex(vary.between(0, columns), vary.between(0, rows))
        return Place(scene, Head(centre, height, USUAL_ASPECT * height))

    def near_miss(self) -> Place:
        """An ear, a neck, hair or a piece of a face."""
        while True:
            (scene, label), vary = self.head(), self.vary
            height = label.head.height * vary.between(0.18, 0.9)
            centre = label.head.frame.apply(cmath.rect(vary.between(0, 1.2), vary.between(0, 6.3)))
            head = Head(centre, height, USUAL_ASPECT * height, vary.between(-0.3, 0.3))
            if is_clutter(scene, head):
                return Place(scene, head)
