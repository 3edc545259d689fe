"""facetrack stability, and facetrack reproduce"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tracker.cli import options, terminal
lazy from tracker.studies.papers import btsm, constellation
lazy from tracker.studies.report import report_files
lazy from tracker.studies.stability import study
lazy from tracker.studies.stability.footage import Conditions


def _adapters(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(r"[\w.]+:[\w.]+", name) for name in names):
        raise click.BadParameter("write it as module:name; for `start` in mine.py, that is mine:start")
    return names


@click.command()
@click.argument("videos", nargs=-1, type=options.PATH)
@options.output_folder("out/stability")
@click.option(
    "--tracker",
    "trackers",
    multiple=True,
    callback=_adapters,
    metavar="MODULE:NAME",
    help="Add another tracker, through an adapter as in docs/stability.md.",
)
@click.option(
    "--landmarks", type=options.PATH, multiple=True, metavar="FILE", help="Score an OpenFace-style CSV instead."
)
@click.option(
    "--truth",
    type=options.PATH,
    multiple=True,
    help="True points, once for each input: a CSV, or a folder of 300-VW .pts files.",
)
@click.option("--face", type=click.IntRange(0), metavar="ID", help="An id from `run`.  [default: the one seen most]")
@click.option("--learned", is_flag=True, help="Add the learned observer under each rule and each start.")
@click.option("--only", multiple=True, metavar="VARIANT", help="Run this variant beside the default, and no others.")
@options.span
@click.option(
    "--frames", type=click.IntRange(60), default=600, help="The most frames to study, spread over each video."
)
@click.option("--iterations", type=click.IntRange(5), default=33, help="The most on each level of a profile search.")
@click.option("--noise", type=options.Number(0, 50), default=3.0, help="Of a replay, in grey levels.")
@click.option("--sway", type=options.Number(1, 40), default=4.0, help="Of a replay, in pixels.")
@options.seed
@click.option("--no-video", is_flag=True, help="Skip the side-by-side video.")
@options.overwrite
@options.models
def stability(
    videos: tuple[Path, ...],
    output: Path,
    trackers: tuple[str, ...],
    landmarks: tuple[Path, ...],
    truth: tuple[Path, ...],
    face: int | None,
    learned: bool,
    only: tuple[str, ...],
    start: float | None,
    end: float | None,
    frames: int,
    iterations: int,
    noise: float,
    sway: float,
    seed: int,
    no_video: bool,
    overwrite: bool,
    **models: Any,
) -> None:
    """Measure steadiness, and test whether BTSM is steadier than ASM.

    It needs no labels. Several VIDEOS give one pooled report.
    """
    if bool(videos) == bool(landmarks):
        raise click.UsageError("give either videos or --landmarks FILE.csv")
    if truth and len(truth) != len(videos or landmarks):
        raise click.UsageError("give --truth once for each input, in the same order")
    if landmarks and (trackers or start or end is not None):
        raise click.UsageError("--tracker, --start and --end are for videos")
    options.spare_threads()
    span = options.span_from(start, end)
    terminal.announce_compiling()
    terminal.refuse_existing(study.files(output, video=bool(videos) and not no_video), overwrite)
    truths = truth or (None,) * len(videos or landmarks)
    if landmarks:
        report = study.of_tables(list(zip(landmarks, truths)), face, output)
    else:
        recipe, conditions = replace(options.recipe_from(models), span=span), Conditions(noise, sway, seed)
        plan = study.Plan(recipe, conditions, face, frames, iterations, learned, only, trackers, not no_video)
        report = study.of_videos(list(zip(videos, truths)), plan, output, terminal.progress)
    terminal.publish(report, output)


@click.command()
@click.argument("paper", type=click.Choice(["btsm", "constellation"]))
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data sets, laid out as docs/training.md says.",
)
@click.option("-o", "--output", type=options.FOLDER, help="Folder for the results.  [default: out/PAPER]")
@click.option("--quick", is_flag=True, help="A small run to try the experiment. It gives no verdicts.")
@click.option(
    "--photos",
    type=click.Choice(["300w", "muct"]),
    default="300w",
    help="For btsm: photos in the wild, or studio portraits.",
)
@click.option(
    "--seeds", type=click.IntRange(2), help="For constellation: how often to learn it.  [default: 5; 2 if quick]"
)
@options.seed
@options.overwrite
def reproduce(
    paper: str, data: Path, output: Path | None, quick: bool, photos: str, seeds: int | None, seed: int, overwrite: bool
) -> None:
    """Repeat a paper's experiments on public data."""
    output = output or Path("out", paper)
    terminal.announce_compiling()
    terminal.refuse_existing(report_files(output), overwrite)
    if paper == "btsm":
        report = btsm.reproduce(data, photos, quick, seed, terminal.progress)
    else:
        chosen = range(seed, seed + (seeds or (2 if quick else 5)))
        report = constellation.reproduce(data, quick, chosen, terminal.progress)
    terminal.publish(report, output)
