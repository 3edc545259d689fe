"""The variants under study."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from time import perf_counter
from typing import Any

import numpy as np

from tracker.btsm.asm import LIMIT, asm_update
from tracker.btsm.model import ShapeModel
from tracker.btsm.search import Step
from tracker.errors import DataError
from tracker.fitting.choice import choose_fitter
from tracker.fitting.fitter import Fit
from tracker.geometry import Array, Head
from tracker.jobs.recipe import Recipe
from tracker.studies.convergence import Convergence, convergence
from tracker.studies.stability.adapters import adapted, load_adapter
from tracker.studies.stability.runs import Sighting, Variant
from tracker.tracking.follower import agree
from tracker.tracking.motion import Motion
from tracker.tracking.tuning import TrackTuning

DEFAULT = "default"
# Neighbours differ in one thing: the start, the rule or the observer.
OWN = {
    "asm-cold": "#e0302d",
    "asm-warm": "#f59a1b",
    "btsm-cold": "#2a72e8",
    "btsm-warm": "#17becf",
    "learned-asm-cold": "#a8613a",
    "learned-asm-warm": "#b5b616",
    "learned-btsm-cold": "#8d62c9",
    "learned-btsm-warm": "#ee8fc4",
    DEFAULT: "#22a93a",
}
SPARE_COLOURS = ("#d81bd0", "#858585", "#0b7f78", "#86a6c9", "#8e1d4a", "#c9a27a")


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """Each of our variants has the same colour in every report."""
    spare = cycle(SPARE_COLOURS)
    return {name: OWN.get(name) or next(spare) for name in names}


class _OnDetections:
    """A fitter with no temporal prior. A warm one starts cold only after it has slid off the detected head."""

    def __init__(self, model: ShapeModel, name: str, limit: float) -> None:
        *self.learned, self.rule, self.start = name.split("-")
        self.fitter = choose_fitter(model, "learned" if self.learned else "profile", self.rule, 0)
        if self.rule == "asm":
            self.fitter.rule = partial(asm_update, limit=limit)
        self.tuning = TrackTuning()
        self.last: tuple[Fit, Motion] | None = None

    def __call__(self, pixels: Array, time: float, head: Head) -> Sighting:
        fitter, tuning, steps, began = self.fitter, self.tuning, list[Step](), perf_counter()
        fitter.watch, motion = steps.append, None
        if self.last and self.start == "warm":
            fit, motion = self.last
            fit = fitter.warm(pixels, fit, motion.expected(time, tuning), time - motion.time)
        else:
            fit = fitter.cold(pixels, head)
        milliseconds, search = 1000 * (perf_counter() - began), convergence(steps)
        if self.learned:  # it takes one step on each level, and has nothing to converge to
            search = Convergence(search.iterations, weight_p=search.weight_p)
        if self.rule == "asm":
            search = search._replace(weight_p=np.nan)
        if not agree(placed := fitter.head(fit), head, tuning):
            self.last = None
            return Sighting(None, milliseconds, search=search)
        self.last = fit, motion.to(placed, time, True, tuning) if motion else Motion(placed, time)
        return Sighting(
            fit.landmarks, milliseconds, np.degrees(fitter.angles(fit)).tolist(), search=search, steps=steps
        )


class Variants:
    """Makes them from one set of models."""

    def __init__(self, recipe: Recipe, iterations: int) -> None:
        self.recipe, model = recipe, recipe.tracker().shape_model
        # ASM's rule has no form in three dimensions.
        self.model = replace(model, solid=None, profiles=replace(model.profiles, iterations=iterations))

    def fitter(self, name: str, limit: float = LIMIT, c: float | None = None) -> Variant:
        model = replace(self.model, profiles=replace(self.model.profiles, noise=c)) if c else self.model
        return Variant(partial(_OnDetections, model, name, limit), name.endswith("warm"))

    def default(self, steadiness: float = 1.0) -> Variant:
        """The tracker itself, through the same door as any other."""

        def adapter() -> Callable[[Array, float], Any]:
            tracker = replace(self.recipe, settings=replace(self.recipe.settings, steadiness=steadiness)).tracker()
            return lambda frame, time: tracker.update(frame, time).faces

        return adapted(DEFAULT, adapter)

    def chosen(self, learned: bool, only: Sequence[str], trackers: Sequence[str]) -> dict[str, Variant]:
        if unknown := sorted(set(only) - set(OWN)):
            raise DataError(f"there is no variant {unknown[0]}; they are {', '.join(OWN)}")
        names = [name for name in OWN if (name in only if only else learned or not name.startswith("learned"))]
        variants = {name: self.fitter(name) for name in names if name != DEFAULT} | {DEFAULT: self.default()}
        for full in trackers:
            short = full.rpartition(":")[2]
            variants[full if short in variants | OWN else short] = adapted(full, load_adapter(full))
        return variants
