"""Where each variant fails: by the head's turn and speed, and on its worst frames."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tracker import measures
from tracker.geometry import Array
from tracker.studies.report import Section, cell, panels
from tracker.studies.stability.comparison import Comparison, grid_of
from tracker.studies.stability.footage import Footage
from tracker.studies.stability.scores import Scores, Yardstick, figure
from tracker.studies.stability.units import SPAN

BANDS = {"turn": ((0, 15, 30, 60, np.inf), "°"), "speed": ((0, 0.25, 1, 3, np.inf), " spans/s")}
FEWEST_FRAMES = 10  # in a band
WORST = {"distance": "error", "flicker": "flicker"}


class Worst(NamedTuple):
    value: float
    where: str
    panel: Array


def circumstances(footage: Footage, against: Yardstick) -> dict[str, Array]:
    """On each frame: degrees of yaw to either side, and the eye spans that the face's centre moves in a second."""
    steps = measures.squared_steps(against.best.mean(1, keepdims=True), against.span)[:, 0]
    return {"turn": abs(footage.yaws), "speed": np.sqrt(steps) / 100 * against.fps}


def breakdown(variants: Mapping[str, Sequence[Scores]], clips: Sequence[Mapping[str, Array]]) -> dict[str, Any]:
    """From each clip's `circumstances`. Here each frame counts equally, since clips fill the bands unevenly."""
    series = {
        variant: {
            name: np.concatenate([measures.mean(one.series[name], 1) for one in each]) for name in ("flicker", "held")
        }
        for variant, each in variants.items()
    }
    results: dict[str, Any] = {kind: [] for kind in BANDS}
    for kind, (edges, unit) in BANDS.items():
        values = np.concatenate([clip[kind] for clip in clips])
        for low, high in pairwise(edges):
            if (inside := (low <= values) & (values < high)).sum() >= FEWEST_FRAMES:
                figures = {
                    variant: {name: float(figure(name, rows[inside])) for name, rows in each.items()}
                    for variant, each in series.items()
                }
                band = f"{low} to {high}{unit}" if np.isfinite(high) else f"over {low}{unit}"
                results[kind].append({"band": band, "frames": int(inside.sum()), "variants": figures})
    return results


def breakdown_sections(results: Mapping[str, Any]) -> list[Section]:
    sections = []
    for kind, bands in results.items():
        rows = [
            [name, *("{} ({} %)".format(*map(cell, band["variants"][name].values())) for band in bands)]
            for name in (bands[0]["variants"] if bands else ())
        ]
        heading = ["", *(f"{band['band']}\n{band['frames']} frames" for band in bands)]
        text = f"Flicker in % of the eye span, and in brackets the frames held, by the head's {kind}."
        sections += [Section(f"By {kind}", text, table=[heading, *rows])] * bool(rows)
    return sections


def worst_frames(
    scored: Mapping[str, Scores], comparison: Comparison, places: Sequence[str]
) -> dict[tuple[str, str], Worst]:
    """By measure and variant. `places` names each frame."""
    worst = {}
    for variant, scores in scored.items():
        for name in WORST.keys() & scores.series.keys():
            values = np.nan_to_num(figure(name, scores.series[name], 1))
            if values[row := int(values.argmax())] > 0:
                worst[name, variant] = Worst(float(values[row]), places[row], comparison.panel(variant, row))
    return worst


def worst_section(clips: Sequence[Mapping[tuple[str, str], Worst]], colours: Mapping[str, str]) -> Section:
    columns, rows = grid_of(len(colours))
    picture, axes = panels(columns, len(WORST) * rows, height=min(10 / columns, 2.6) + 0.65)
    for each in axes:
        each.set_axis_off()
    for place, (name, title) in enumerate(WORST.items()):
        for each, (variant, colour) in zip(axes[place * columns * rows :], colours.items()):
            if found := [clip[name, variant] for clip in clips if (name, variant) in clip]:
                value, where, panel = max(found, key=lambda worst: worst.value)
                each.imshow(panel[..., ::-1])
                caption = f"{variant}\n{title} {cell(value)} {SPAN}\n{where}"
                each.set_title(caption, fontsize=9, color=colour, parse_math=False)
    text = (
        "First each variant's greatest error, and then its greatest flicker. Where there is no truth, the error is the "
        "distance from the default tracker, which therefore has none."
    )
    return Section("The worst frames", text, picture)
