"""Print a table of facetrack and its peers on one data folder. docs/benchmarks.md has the set-up."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import click

HERE = Path(__file__).parent
SECTIONS = (
    "landmarks",
    "detection",
    "stability",
    "footage",
    "tracking",
    "altered",
    "identity",
    "solid",
    "signals",
    "hard",
    "speed",
)
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "NUMBA")}


def measure(system: str, section: str, data: Path) -> dict[str, float]:
    python = sys.executable if system.startswith("facetrack") else os.environ.get("PEERS_PYTHON")
    if python is None:
        raise click.ClickException("set PEERS_PYTHON to a Python that has the peers")
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(HERE.parent), "PEER_WEIGHTS": str(data / "peers")}
    command = [python, HERE / "sections.py", system, section, data]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise click.ClickException(f"{system} failed on {section}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option(
    "-s",
    "--system",
    "systems",
    multiple=True,
    default=["facetrack"],
    help="facetrack[:option=value], facemesh, landmarker, dlib or yunet.",
)
def main(data: Path, sections: tuple[str, ...], systems: tuple[str, ...]) -> None:
    click.echo(f"| figure | {' | '.join(systems)} |\n|{'---|' * (1 + len(systems))}")
    for section in sections or SECTIONS:
        # Times are the median of three rounds, in which the systems take turns.
        rounds = [[measure(system, section, data) for system in systems] for _ in range(3 if section == "speed" else 1)]
        for name in rounds[0][0]:
            columns = ([figures[name] for figures in runs if name in figures] for runs in zip(*rounds))
            click.echo(
                f"| {name} | " + " | ".join(f"{statistics.median(each):.3g}" if each else "" for each in columns) + " |"
            )


if __name__ == "__main__":
    main()
