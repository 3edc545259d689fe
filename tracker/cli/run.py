"""facetrack run"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tracker.cli import options, terminal
lazy from tracker.jobs import batch, workers
lazy from tracker.jobs.offline import run_job


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@options.output_folder("out")
@click.option("--no-video", is_flag=True, help="Skip the overlay.")
@click.option(
    "--crops", type=click.Choice(["face", "mouth"]), multiple=True, help="Also write an aligned clip of each person."
)
@options.span
@click.option("--smooth", is_flag=True, help="Steady the landmarks further by using later frames too.")
@click.option(
    "--fps", type=options.Rate(), metavar="RATE", help="Take images of one size for frames at this rate.  [default: 25]"
)
@click.option("--photos", is_flag=True, help="Treat each image alone, even if they look like the frames of a clip.")
@options.overwrite
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Work on N files at once.")
@click.option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster that sees the same files.")
@options.tracking
@click.option("--cold-start", is_flag=True, help="Fit every frame from its detection, with no memory of the last.")
def run(
    inputs: tuple[Path, ...],
    output: Path,
    no_video: bool,
    crops: tuple[str, ...],
    start: float | None,
    end: float | None,
    smooth: bool,
    fps: float | None,
    photos: bool,
    overwrite: bool,
    jobs: int,
    scheduler: str | None,
    cold_start: bool,
    **tracking: Any,
) -> None:
    """Track faces in videos and photos.

    INPUTS are videos, photos or folders, which are searched with their subfolders. Each video or folder of numbered
    frames gives NAME.csv, NAME.timings.csv and NAME.overlay.mp4. A folder's other photos share one table. Inputs that
    are already done are skipped.
    """
    with options.quick_start(tracking):
        span = options.span_from(start, end)
        terminal.announce_compiling()
        recipe = replace(options.recipe_from(tracking | {"warm_start": not cold_start}, smooth, fps), span=span)
    found, left_out = batch.find_inputs(inputs, fps, photos)
    if left_out:
        terminal.say(f"Left out, as hidden, linked again or not pictures: {terminal.listed(left_out)}")
    work = batch.plan_jobs(found, output, recipe, not no_video, overwrite, crops)
    if scheduler:
        outcomes = workers.on_cluster(work, scheduler)
    elif (count := min(jobs, len(work))) > 1:
        outcomes = workers.on_processes(work, count)
    else:
        outcomes = (run_job(job, terminal.progress) for job in work)
    failures = 0
    for job, summary, error, from_first_release in outcomes:
        name = click.format_filename(job.source.path)
        if summary:
            click.echo(terminal.describe(name, summary, stages=len(work) == 1))
            click.echo("  wrote " + terminal.listed(job.outputs.paths))
        elif not error:
            click.echo(f"{name}: already done in {terminal.listed(job.outputs.paths[:1])}; --overwrite does it again")
        if from_first_release:
            terminal.say(f"{name}: its table is from facetrack 0.1, whose pose_* are now called head_T* and sight_R*")
        if error:
            failures += 1
            terminal.say(f"Error: {error}")
    if failures and len(work) > 1:
        terminal.say(f"{failures} of {len(work)} inputs failed or were cut short.")
    sys.exit(1 if failures else 0)
