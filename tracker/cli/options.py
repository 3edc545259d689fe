"""Options that several commands share."""

import gc
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

lazy from tracker.io.clips import Span
lazy from tracker.io.model_archives import bundled_path, unpack_ahead
lazy from tracker.jobs.recipe import Recipe
lazy from tracker.tracking.settings import Settings

# Existence is left to the readers, so that one missing file does not stop a batch.
PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(file_okay=False, path_type=Path)
Decorator = Callable[[Any], Any]


class Number(click.FloatRange):
    """click's own range lets nan through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail("it must be a number", param, ctx)
        return number


class Rate(Number):
    """Frames a second."""

    def __init__(self) -> None:
        super().__init__(0.001, 10_000)


def _seconds(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,9}(:[0-5]?\d){0,2}(\.\d+)?", text):
        raise click.BadParameter("write it in seconds, as 90.5, or as 1:30.5 or 0:01:30.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output_folder(default: str) -> Decorator:
    return click.option("-o", "--output", type=FOLDER, default=default, help="Folder for the results.")


overwrite = click.option("--overwrite", is_flag=True, help="Replace results that exist.")
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Seed of every random choice.")
span = together(
    click.option("--start", callback=_seconds, metavar="TIME", help="Begin here in each video: seconds, or H:MM:SS."),
    click.option("--end", callback=_seconds, metavar="TIME", help="Stop before this time."),
)
head_model = click.option("--head-model", type=PATH, metavar="FILE", help="A model from `train heads`.")
models = together(
    click.option(
        "--weights",
        type=click.Choice(["default", "open"]),
        default="default",
        help="The default models are non-commercial. Anyone may use the open ones, which are less accurate.",
    ),
    click.option("--shape-model", type=PATH, metavar="FILE", help="A model from `train shape`."),
    head_model,
)
method = together(
    click.option(
        "--observer",
        type=click.Choice(["learned", "profile"]),
        help="How points are measured; `profile` is as published.  [default: learned]",
    ),
    click.option("--update", type=click.Choice(["btsm", "asm"]), default="btsm", help="How the shape is updated."),
)
tracking = together(
    click.option("--max-faces", type=click.IntRange(1), metavar="N", help="Keep only the N largest faces."),
    click.option(
        "--min-face",
        type=click.FloatRange(16),
        metavar="PIXELS",
        help="The smallest face to look for.  [default: 36, less in frames under 640x480]",
    ),
    click.option("--threshold", default=0.5, metavar="P", help="The probability from which a detection is a head."),
    click.option("--steadiness", default=1.0, metavar="S", help="Higher is steadier; 0 turns the temporal prior off."),
    click.option(
        "--remember",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="Forget a person who has been away this long.  [default: the whole run]",
    ),
    click.option("--camera", type=float, nargs=4, metavar="FX FY CX CY", help="Camera intrinsics, for the pose."),
    click.option("--show-parts", is_flag=True, help="Also draw each head's constellation."),
    method,
    models,
    click.option("--identity-model", type=PATH, metavar="FILE", help="A model from `train identity`."),
)


def spare_threads() -> None:
    """Call before NumPy is imported. Tracking's arrays are small, so the libraries' thread pools would only spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


@contextmanager
def quick_start(options: dict[str, Any]) -> Iterator[None]:
    """Around the import of NumPy and numba. The bundled models that `tracking` chooses are unpacked meanwhile."""
    spare_threads()
    names = {"head_model": "heads", "shape_model": "shape", "identity_model": "identity"}
    if "tracker.api" not in sys.modules:  # or they may be loaded already
        unpack_ahead([bundled_path(name, options["weights"]) for option, name in names.items() if not options[option]])
    gc.disable()  # imports make many objects and little garbage
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # which leaves them in the oldest generation, unexamined
        gc.enable()


def span_from(start: float | None, end: float | None) -> Span:
    """From the values of `span`."""
    if end is not None and end <= (start or 0):
        raise click.UsageError("--end must be after --start")
    return Span(start or 0.0, end)


def recipe_from(options: dict[str, Any], smooth: bool = False, fps: float | None = None) -> Recipe:
    """From the values of `tracking`, or of some of them. Its models are known to load."""
    files = options.pop("shape_model"), options.pop("head_model"), options.pop("identity_model", None)
    weights = options.pop("weights")
    try:
        recipe = Recipe(Settings(**options), *files, smooth, fps, weights=weights)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    recipe.tracker()
    return recipe
