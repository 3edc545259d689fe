"""facetrack stability, and facetrack reproduce"""

from pathlib import Path
from typing import Any

import click

from tracker.cli import options, terminal


@click.command()
@click.argument("videos", nargs=-1, type=options.PATH)
@options.output_folder("out/stability")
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
@click.option("--frames", type=click.IntRange(60), default=600, help="The most frames to study in each video.")
@click.option("--no-video", is_flag=True, help="Skip the side-by-side video.")
@options.overwrite
@options.models
def stability(
    videos: tuple[Path, ...],
    output: Path,
    landmarks: tuple[Path, ...],
    truth: tuple[Path, ...],
    face: int | None,
    learned: bool,
    frames: int,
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
    from tracker.studies.stability import study

    terminal.announce_compiling()
    terminal.refuse_existing(study.files(output, video=bool(videos) and not no_video), overwrite)
    truths = truth or (None,) * len(videos or landmarks)
    if landmarks:
        report = study.of_tables(list(zip(landmarks, truths)), face, output)
    else:
        plan = study.Plan(options.recipe_from(models), face, learned, frames, not no_video)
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
@click.option("--quick", is_flag=True, help="A smaller run, with wider intervals.")
@options.seed
@options.overwrite
def reproduce(paper: str, data: Path, output: Path | None, quick: bool, seed: int, overwrite: bool) -> None:
    """Repeat a paper's experiments on public data."""
    from tracker.studies.papers import btsm, constellation
    from tracker.studies.report import report_files

    output = output or Path("out", paper)
    terminal.announce_compiling()
    terminal.refuse_existing(report_files(output), overwrite)
    experiment = btsm.reproduce if paper == "btsm" else constellation.reproduce
    terminal.publish(experiment(data, quick, seed, terminal.progress), output)
