"""Options that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tracker.jobs.recipe import Recipe

# Existence is left to the readers, so that one missing file does not stop a batch.
PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(file_okay=False, path_type=Path)
Decorator = Callable[[Any], Any]


class Rate(click.FloatRange):
    """Frames a second. click's own range lets nan through."""

    def __init__(self) -> None:
        super().__init__(0.001, 10_000)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(rate := super().convert(value, param, ctx)):
            self.fail("it must be a number", param, ctx)
        return rate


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
head_model = click.option("--head-model", type=PATH, metavar="FILE", help="A model from `train heads`.")
models = together(
    click.option("--shape-model", type=PATH, metavar="FILE", help="A model from `train shape`."), head_model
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


def recipe_from(options: dict[str, Any], smooth: bool = False, fps: float | None = None) -> "Recipe":
    """From the values of `tracking`, or of some of them. Its models are known to load."""
    from tracker.jobs.recipe import Recipe
    from tracker.tracking.settings import Settings

    files = options.pop("shape_model"), options.pop("head_model"), options.pop("identity_model", None)
    try:
        recipe = Recipe(Settings(**options), *files, smooth, fps)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    recipe.tracker()
    return recipe
