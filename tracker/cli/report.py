"""facetrack report"""

import sys
from pathlib import Path

import click

from tracker.cli import options, terminal
from tracker.errors import DataError
lazy from tracker.findings.folder import Findings, report_files


@click.command()
@click.argument("results", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=options.FOLDER, help="Folder for the report.  [default: RESULTS]")
@click.option("--overwrite", is_flag=True, help="Replace a report that exists.")
def report(results: Path, output: Path | None, overwrite: bool) -> None:
    """Sum up a folder of results by person.

    RESULTS is a folder that `run` or `live` wrote to. It gives people.csv (time in view, blinks a minute, head
    motion), events.csv (blinks and absences) and report.html (a timeline for each person).
    """
    files, findings = report_files(output or results), Findings(results)
    terminal.refuse_existing(files, overwrite)
    findings.read(terminal.progress)
    if findings.left_out:
        terminal.say(f"Left out, as not a video's results: {terminal.listed(findings.left_out)}")
    for error in findings.errors:
        terminal.say(f"Error: {error}")
    if not findings.videos:
        raise DataError(f"{results}: no video's table can be read in it; give a folder that `facetrack run` wrote to")
    findings.write(files)
    ids = sum(len(video.people) for video in findings.videos)
    click.echo(f"{terminal.counted(len(findings.videos), 'video')}, {terminal.counted(ids, 'id')}")
    click.echo("  wrote " + terminal.listed(files))
    sys.exit(1 if findings.errors else 0)
