"""The command line. Commands import their work when they run, so that `--help` is quick."""

import signal
import sys
from typing import Any

import click

from tracker.cli import live, run, studies, train
from tracker.errors import FacetrackError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Leave through the `finally` blocks, which remove unfinished files.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except FacetrackError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=Commands,
    commands=[run.run, live.live, studies.stability, train.train, train.evaluate, studies.reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="facetrack")
def main() -> None:
    """Fast, steady face tracking with honest error bars."""
