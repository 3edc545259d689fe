"""facetrack live"""

import os
import re
import signal
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from tracker.cli import options, terminal
lazy from tracker.io.camera import Feed
lazy from tracker.io.capture import camera_names
lazy from tracker.io.udp import Destination
lazy from tracker.io.window import require_display
lazy from tracker.jobs.sinks.senders import Opentrack, Vmc


def _size(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9]\d{1,3})[xX]([1-9]\d{1,3})", text)):
        raise click.BadParameter("write it as 1280x720")
    return int(match[1]), int(match[2])


def _address(context: click.Context, option: click.Parameter, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([\w.-]+|\[[\w:.%]+\]):(\d{1,5})", text)
    if not match or not 0 < int(match[2]) < 2**16:
        raise click.BadParameter("write it as HOST:PORT, such as 127.0.0.1:39539")
    return match[1].strip("[]"), int(match[2])


def _list_cameras(context: click.Context, option: click.Parameter, asked: bool) -> None:
    if asked:
        for number, name in (names := camera_names()).items():
            click.echo(f"{number}  {name}")
        if not names:
            terminal.say("No camera was found.")
        context.exit()


@click.command()
@click.argument("source", default="0")
@click.option("--list", is_flag=True, expose_value=False, callback=_list_cameras, help="Name the cameras, and exit.")
@click.option("--record", type=options.FOLDER, metavar="DIR", help="Write the three files of `run` to DIR.")
@click.option("--no-window", is_flag=True, help="Run without a display.")
@click.option("--jsonl", is_flag=True, help="Print one line of JSON for each frame.")
@click.option("--vmc", callback=_address, metavar="HOST:PORT", help="Send the largest face to an avatar program.")
@click.option("--opentrack", callback=_address, metavar="HOST:PORT", help="Send its head's pose to opentrack.")
@click.option("--size", callback=_size, metavar="WxH", help="The size to ask of a camera.")
@click.option("--fps", type=options.Rate(), metavar="RATE", help="The rate to ask of a camera.")
@options.tracking
def live(
    source: str,
    record: Path | None,
    no_window: bool,
    jsonl: bool,
    vmc: tuple[str, int] | None,
    opentrack: tuple[str, int] | None,
    size: tuple[int, int] | None,
    fps: float | None,
    **tracking: Any,
) -> None:
    """Track faces live, in a window.

    SOURCE is a camera's number (0 unless given), a device, a stream's URL, or a file to play in real time.
    The window lists its keys. Nothing is saved or sent unless you ask.
    """
    with options.quick_start(tracking):
        # Before OpenCV is imported. With these transforms, a camera can take many seconds to open on Windows.
        os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
        # Not lazily: they would load while the feed is already playing, and its first frames would be dropped.
        from tracker.jobs.live import LiveLoop
        from tracker.jobs.sinks.json_lines import JsonLines

        terminal.announce_compiling()
        recipe = options.recipe_from(tracking)
    senders = []
    if vmc or opentrack:
        closed_later = click.get_current_context().with_resource
        wanted = ((Opentrack, opentrack), (Vmc, vmc))
        senders = [(kind, closed_later(closing(Destination(*to, terminal.say)))) for kind, to in wanted if to]
    if not no_window:
        require_display()
    recipe.tracker().warm_up()
    feed = Feed(source, size, fps, terminal.say)
    loop = LiveLoop(recipe, feed, record or Path("out"), not no_window)
    loop.sinks += [kind(destination, loop.subject) for kind, destination in senders]
    if jsonl:
        loop.sinks.append(JsonLines(click.echo))
    signal.signal(signal.SIGINT, lambda *_: loop.stop.set())
    terminal.when_told_to_end(lambda *_: loop.stop.set())
    if record:
        loop.toggle_recording()
    try:
        loop.run()
    finally:
        if loop.summary.frames:
            terminal.say(terminal.describe(feed.name, loop.summary))
        if loop.files:
            terminal.say("  wrote " + terminal.listed(loop.files, len(loop.files)))
    if feed.failure:
        raise feed.failure
