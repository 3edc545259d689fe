"""Steadier, or only stiffer? Each method's stiffness is swept, and its flicker is set against its response."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from tracker import measures
from tracker.btsm.asm import LIMIT
from tracker.geometry import Array
from tracker.studies.intervals import Interval
from tracker.studies.report import Section, Verdict, cell, panels
from tracker.studies.stability.footage import Footage
from tracker.studies.stability.response import response
from tracker.studies.stability.runs import Variant, run_variant
from tracker.studies.stability.scores import (
    Scores,
    Yardstick,
    difference_draws,
    errors,
    flicker,
    grimace_response,
    pooled,
)
from tracker.studies.stability.variants import DEFAULT, Variants

ASM, BTSM = "asm-cold", "btsm-cold"
KNOBS = {ASM: "limit on b, in standard deviations", BTSM: "c", DEFAULT: "steadiness"}
USUAL = 1  # the place of each method's own setting, in a sweep from loose to stiff
TRUE_FRAMES = 120  # the most of a clip that are swept
CLAIM = "BTSM is steadier than an ASM that is made as stiff"

Curves = Mapping[str, Mapping[float, Sequence[Scores]]]  # by method and setting, for each clip


def sweeps(variants: Variants, names: Collection[str]) -> dict[str, dict[float, Variant]]:
    usual = variants.model.profiles.noise
    every: dict[str, dict[float, Variant]] = {
        ASM: {limit: variants.fitter(ASM, limit=limit) for limit in (2 * LIMIT, LIMIT, 1.5, 0.75, 0.25)},
        BTSM: {usual * times: variants.fitter(BTSM, c=usual * times) for times in (0.2, 1, 2, 4, 10)},
        DEFAULT: {steadiness: variants.default(steadiness) for steadiness in (0, 1, 3, 10)},
    }
    return {name: sweep for name, sweep in every.items() if name in names}


def true_expressions(against: Yardstick) -> Array | None:
    """The truth of the frames that are swept, if the face changes shape in them."""
    truth = None if against.truth is None else against.truth[:TRUE_FRAMES]
    return truth if truth is not None and np.isfinite(response(truth, truth, against.fps).gain) else None


def score_setting(variant: Variant, footage: Footage, against: Yardstick) -> Scores:
    """On the clip if its expressions are known, and otherwise on the grimace."""
    truth, takes = true_expressions(against), (footage.grimacing, footage.grimacing_again)
    if truth is not None:
        takes = footage.plain.part(np.s_[:TRUE_FRAMES]), footage.replay.part(np.s_[:TRUE_FRAMES])
    runs = run_variant(variant, takes[0], whole=truth is not None), run_variant(variant, takes[1])
    first, second = np.broadcast_arrays(*(run.landmarks for run in runs))
    scores = Scores(first[:, :1], against.fps)  # with one point, no regions are pooled
    scores.series["flicker"] = flicker(first, second, takes[0], measures.eye_span(first))
    if truth is None:
        scores.singles["gain"], scores.singles["lag_ms"] = grimace_response(footage, first)
    else:
        scores.singles["gain"], scores.singles["lag_ms"] = response(first, truth, against.fps)
        scores.series["nme"] = errors(first, truth)
    return scores


def judge_stiffness(curves: Curves) -> list[Verdict]:
    """BTSM as it is, against the least flicker that ASM has anywhere on its curve with as much gain or more."""
    if ASM not in curves or BTSM not in curves:
        return []
    btsm = list(curves[BTSM].values())[USUAL]
    gain = pooled(btsm)["gain"]
    points = [(pooled(clips)["gain"], difference_draws(clips, btsm, "flicker")) for clips in curves[ASM].values()]
    points = [(own, excess) for own, excess in points if np.isfinite(own + excess[0] + gain)]
    if not points:
        return [Verdict(CLAIM, "undecided", "They have too few frames in common.")]
    above, below = ([point for point in points if (point[0] >= gain) == side] for side in (True, False))
    rivals = [excess for _, excess in above or [max(below, key=lambda point: point[0])]]
    for (high, upper), (low, lower) in product(above, below):
        rivals.append(lower + (upper - lower) * (gain - low) / (high - low))
    value, *draws = min(rivals, key=lambda excess: excess[0])
    excess = Interval.around(value, draws)
    verdict, evidence = excess.exceeds(0), f"BTSM follows {cell(gain)} % of an expression. "
    if not above:
        evidence += "No ASM follows as much, and the nearest"
    elif not below:
        evidence += "No ASM follows as little, and the steadiest"
    else:
        evidence += "The steadiest ASM that follows as much"
    # Beyond the end of ASM's curve, only the one that wins on both counts is known to be better.
    if (verdict == "contradicted" and not above) or (verdict == "supported" and not below):
        verdict = "undecided"
    return [Verdict(CLAIM, verdict, f"{evidence} has {excess} % of the eye span more flicker.")]


def curve_figures(curves: Curves) -> dict[str, list[dict[str, Any]]]:
    return {
        name: [{"setting": setting} | pooled(clips) for setting, clips in curve.items()]
        for name, curve in curves.items()
    }


def stiffness_section(curves: Curves, colours: Mapping[str, str], true: Sequence[bool]) -> Section:
    """`true` says of each clip whether its own expressions were followed."""
    figure, (axes,) = panels(height=4)
    for name, rows in curve_figures(curves).items():
        gains, flickers = np.array([(row["gain"], max(row["flicker"], 1e-3)) for row in rows]).T
        axes.plot(gains, flickers, ".-", color=colours[name], label=f"{name}, by its {KNOBS[name]}")
        axes.plot(gains[USUAL], flickers[USUAL], "o", color=colours[name], markersize=11, fillstyle="none")
        for place, (row, *point) in enumerate(zip(rows, gains, flickers)):
            offset = 5, -13 if place % 2 else 6
            axes.annotate(cell(float(row["setting"])), point, offset, textcoords="offset points", color=colours[name])
    axes.set(xlabel="gain: % of the expression that is followed", ylabel="flicker, % of the eye span", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.12)
    axes.legend(frameon=False, fontsize=9)
    sources = [
        f"the true points of up to {TRUE_FRAMES} frames from the start, in which a turn counts as a change of shape"
    ]
    sources = sources * any(true) + ["the grimace"] * (not all(true))
    text = (
        "A method can buy steadiness by ignoring expressions. So each runs from loose to stiff, and the better curve "
        f"lies lower and further right. A ring marks the usual setting. Measured on {', or else on '.join(sources)}."
    )
    return Section("Steadier, or only stiffer?", text, figure)
