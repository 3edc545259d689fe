"""The command line. Commands import their work when they run, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from tracker.cli import live, report, run, studies, terminal, train
from tracker.errors import FacetrackError, missing_library


def _leave_quickly() -> None:
    """Collecting numba's objects would take a tenth of a second. PyTorch's libraries report any that are left."""
    if "torch" not in sys.modules:
        gc.freeze()


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Leave through the `finally` blocks, which remove unfinished files.
        terminal.when_told_to_end(lambda number, _: sys.exit(128 + number))
        if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit the encoding of a pipe
            sys.stdout.reconfigure(errors="backslashreplace")
        atexit.register(_leave_quickly)
        try:
            return super().invoke(ctx)
        except FacetrackError as error:
            raise click.ClickException(str(error)) from error
        except ImportError as error:
            if advice := missing_library(error):
                raise click.ClickException(advice) from error
            raise
        except BrokenPipeError:  # click ends quietly
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error


@click.group(
    cls=Commands,
    commands=[run.run, report.report, live.live, studies.stability, train.train, train.evaluate, studies.reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="facetrack")
def main() -> None:
    """Fast, steady face tracking with honest error bars."""
