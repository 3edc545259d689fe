"""Where to cut training crops: on heads, and on the clutter that is most easily taken for one."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from tracker.geometry import USUAL_ASPECT, Head, overlap
from tracker.training.data.augment import Augmenter
from tracker.training.data.scenes import Label, Scene

Item = TypeVar("Item")
WILD_WEIGHT = 3  # faces in the wild are the fewest and the hardest


class Place(NamedTuple):
    scene: Scene
    head: Head


def is_clutter(scene: Scene, head: Head) -> bool:
    """Whether a box is surely no head: clear of every labelled one, or only a piece of it."""
    near = [label for label in scene.labels if overlap(label.head, head) > 0.25]
    if any(label.ignored or head.height > 0.42 * label.head.height for label in near):
        return False
    return scene.complete or any(abs(head.centre - each.centre) < 0.9 * each.height for each, *_ in scene.labels)


class Places:
    def __init__(self, scenes: Sequence[Scene], rng: np.random.Generator) -> None:
        self.scenes, self.vary = scenes, Augmenter(rng, [scene.pixels for scene in scenes])
        self.rare_cases = False  # printed faces as clutter, and heads at the frame's edge
        heads = [(scene, label) for scene in scenes for label in scene.labels if not label.ignored]
        self.heads = heads + [pair for pair in heads if pair[0].complete] * (WILD_WEIGHT - 1)
        self.complete = [scene for scene in scenes if scene.complete]

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.vary.between(0, len(items)))]

    def head(self) -> tuple[Scene, Label]:
        return self.pick(self.heads)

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
