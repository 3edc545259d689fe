"""The variants under study, and one's run over a take."""

from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.model import BOX_MODES, ShapeModel
from tracker.btsm.search import Step
from tracker.fitting.choice import choose_fitter
from tracker.geometry import Array, as_xy
from tracker.studies.convergence import Convergence, convergence
from tracker.studies.stability.footage import Take
from tracker.tracking.follower import agree
from tracker.tracking.motion import Motion
from tracker.tracking.settings import Settings
from tracker.tracking.tuning import TrackTuning


def variants(learned: bool) -> dict[str, Settings]:
    """Neighbours in this table differ in one thing: the rule, the start, the observer or the temporal prior."""
    return {
        f"{prefix}{rule}-{start}": Settings(observer=observer, update=rule, warm_start=start == "warm", steadiness=0)
        for prefix, observer in (("", "profile"), ("learned-", "learned"))[: 1 + learned]
        for rule in ("asm", "btsm")
        for start in ("cold", "warm")
    } | {"default": Settings()}


class Run(NamedTuple):
    landmarks: Array  # (frames, N, 2) with the take's motion undone; NaN where the fit is not on the head
    b: Array  # (frames, BOX_MODES), in standard deviations
    searches: Array  # (frames, the fields of Convergence)
    milliseconds: Array
    example: list[Estimate]  # the iterations of the middle frame


def run_variant(model: ShapeModel, settings: Settings, take: Take) -> Run:
    """A warm variant starts cold only after it has slid off the detected head."""
    count, steps, example = len(take.frames), list[Step](), list[Estimate]()
    shapes, b = np.full((count, len(model.prior.mean)), complex(np.nan, np.nan)), np.full((count, BOX_MODES), np.nan)
    searches, milliseconds = np.full((count, len(Convergence._fields)), np.nan), np.full(count, np.nan)
    model = replace(model, solid=None) if settings.observer else model  # ASM's rule has no form in three dimensions
    fitter, tuning = choose_fitter(model, settings.observer, settings.update, settings.steadiness), TrackTuning()
    fitter.watch, fit = steps.append, None
    last: Motion | None = None
    for index, (pixels, time, head, motion) in enumerate(zip(*take)):
        if head is None:
            last = None
            continue
        steps.clear()
        began = perf_counter()
        if last and fit and settings.warm_start:
            fit = fitter.warm(pixels, fit, last.expected(time, tuning), time - last.time)
        else:
            fit = fitter.cold(pixels, head)
        milliseconds[index], searches[index] = 1000 * (perf_counter() - began), convergence(steps)
        example = [step.estimate for step in steps] if index <= count // 2 else example
        if not agree(placed := fitter.head(fit), head, tuning):
            last = None
            continue
        last = last.to(placed, time, True, tuning) if last else Motion(placed, time)
        shapes[index], b[index] = motion.undo(fit.landmarks), steps[-1].estimate.b[:BOX_MODES]
    return Run(as_xy(shapes), b / np.sqrt(model.prior.variances[:BOX_MODES]), searches, milliseconds, example)
