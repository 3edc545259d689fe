"""Progress and summaries. Progress goes to standard error, and only if that is a terminal."""

import operator
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
lazy from tqdm import tqdm

from tracker.errors import OutputError
lazy from tracker.compute.jit import before_compiling
lazy from tracker.jobs.summary import Summary
lazy from tracker.studies.report import Report


def progress(items: Iterable[Any], label: str) -> Iterable[Any]:
    if not (sys.stderr and sys.stderr.isatty()):  # even a hidden bar costs an import and a process for its lock
        return items
    return tqdm(items, label, total=operator.length_hint(items) or None, leave=False, unit="")


def say(message: str) -> None:
    with suppress(OSError):  # the terminal may have been closed
        click.echo(message, err=True)


def when_told_to_end(handler: Callable[[int, Any], object]) -> None:
    """By `kill`, a closed terminal or Ctrl-Break. A signal that is being ignored, as under `nohup`, stays so."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def listed(paths: Sequence[Path], most: int = 8) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return ", ".join(map(click.format_filename, paths[:most])) + more


def announce_compiling() -> None:
    before_compiling(lambda: say("Compiling for this processor. It takes about 20 seconds, only once."))


def refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    """Also makes their folders, so that a long job cannot end with nowhere to write."""
    for path in paths:
        if path.exists() and not overwrite:
            raise OutputError(f"{path} exists; give --overwrite, or another place with -o")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{path.parent}: cannot write ({error.strerror})") from error


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _people(summary: Summary, most: int = 8) -> list[str]:
    """A line for each of those who were in view longest."""
    longest = sorted(summary.people, key=lambda each: -summary.people[each].in_view)
    lines = [
        f"  id {each}: in view on {counted(person.in_view, 'frame')}, landmarks on {person.fitted}"
        for each, person in ((each, summary.people[each]) for each in sorted(longest[:most]))
    ]
    return lines + [f"  and {len(longest) - most} more, seen less"] * (len(longest) > most)


def describe(name: str, summary: Summary, stages: bool = True) -> str:
    if summary.photos:
        people = summary.people.values()
        faces, fitted = sum(each.in_view for each in people), sum(each.fitted for each in people)
        return f"{name}: {counted(summary.frames, 'photo')}; {counted(faces, 'face')}, {fitted} with landmarks"
    rate = f" at {summary.frames / summary.seconds:.0f} fps" if summary.frames > 1 else ""
    dropped = f", {summary.dropped} dropped" if "latency_ms" in summary.histograms else ""
    lines = [
        f"{name}: {counted(summary.frames, 'frame')}{rate}{dropped}; {counted(len(summary.people), 'id')}",
        *_people(summary),
    ]
    if stages and summary.frames > 1:
        lines.append(f"  {'ms a frame':<12}{'median':>9}{'99th':>9}")
        for stage in summary.histograms:
            if (slowest := summary.percentile(stage, 99)) > 1e-3:
                lines.append(f"  {stage.removesuffix('_ms'):<12}{summary.percentile(stage, 50):9.2f}{slowest:9.2f}")
    return "\n".join(lines)


def publish(report: Report, folder: Path) -> None:
    page, results = report.write(folder)
    for line in report.headlines():
        click.echo(line)
    click.echo(f"wrote {click.format_filename(page)}, {click.format_filename(results)}")
