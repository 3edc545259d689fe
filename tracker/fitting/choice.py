"""Which fitter a model and the user's settings call for."""

from copy import copy
from functools import lru_cache

from tracker.btsm.model import ShapeModel
from tracker.errors import ModelError
from tracker.fitting.fitter import Fitter
from tracker.fitting.learned import LearnedFitter
from tracker.fitting.published import PublishedFitter
from tracker.fitting.solid import SolidFitter
from tracker.fitting.tuning import FitTuning
from tracker.stopwatch import Stopwatch


def check_observer(model: ShapeModel, observer: str | None) -> None:
    if observer == "learned" and model.learned is None:
        raise ModelError("this shape model has no learned observer; choose the profile observer")


def choose_fitter(
    model: ShapeModel,
    observer: str | None = None,
    update: str = "btsm",
    steadiness: float = 1.0,
    tuning: FitTuning = FitTuning(),  # noqa: B008
) -> Fitter:
    """The arguments are those of `Settings`. With no `observer`, it is the best that the model has."""
    check_observer(model, observer)
    fitter = copy(_unused_fitter(model, observer, update, steadiness, tuning))
    fitter.clock = Stopwatch()
    return fitter


@lru_cache(maxsize=8)
def _unused_fitter(
    model: ShapeModel, observer: str | None, update: str, steadiness: float, tuning: FitTuning
) -> Fitter:
    """Preparing one takes as long as several fits, and each photo has its own."""
    if observer == "profile" or (observer is None and model.learned is None):
        return PublishedFitter(model, update, tuning)
    if model.solid and update == "btsm":
        return SolidFitter(model, tuning, steadiness)
    return LearnedFitter(model, update, tuning, steadiness)
