"""Why a search swings back and forth: each likely cause is changed in turn."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from tracker.btsm.asm import asm_update
from tracker.btsm.em import btsm_update
from tracker.btsm.profiles import ProfileObserver
from tracker.btsm.search import has_settled
from tracker.geometry import Array
from tracker.progress import Progress
from tracker.studies.convergence import convergence
from tracker.studies.papers.btsm_trials import ITERATIONS, Bench, Case, Method
from tracker.studies.report import Section

PHOTOS = 100
COLUMNS = {
    "settles_percent": "settles\n% of photos",
    "oscillating_percent": "swings at the end\n% of photos",
    "last_step": "last step\n% of the eye span",
    "median_error": "median error\n% of the eye span",
}


class WholePixels(ProfileObserver):
    def shifts(self, profiles: Array, level: int) -> Array:
        return np.rint(super().shifts(profiles, level))


class FixedNoise(ProfileObserver):
    """ρ does not adapt: it is as if every point had moved by half the reach."""

    def variances(self, shifts: Array) -> Array:
        return super().variances(np.full(len(shifts), self.reach / 2))


class WholePixelsFixedNoise(WholePixels, FixedNoise):
    pass


def _changes(observer: ProfileObserver) -> dict[str, Method]:
    values = astuple(observer)
    whole = WholePixels(*values)
    return {
        "BTSM, whole pixels": Method(btsm_update, whole),
        "BTSM, whole pixels, fixed ρ": Method(btsm_update, WholePixelsFixedNoise(*values)),
        "BTSM, whole pixels, one EM step": Method(partial(btsm_update, steps=1), whole),
        "BTSM, whole pixels, 5 times c": Method(btsm_update, replace(whole, noise=5 * whole.noise)),
        "BTSM": Method(btsm_update, observer),
        "BTSM, fixed ρ": Method(btsm_update, FixedNoise(*values)),
        "ASM, whole pixels": Method(asm_update, whole),
        "ASM": Method(asm_update, observer),
    }


def _figures(bench: Bench, method: Method, cases: Sequence[Case]) -> dict[str, float]:
    rows = []
    for case in cases:
        steps = bench.steps(method, case, stop_early=False)
        settles = any(has_settled(a.estimate, b.estimate, b.level) for a, b in pairwise(steps[-ITERATIONS:]))
        search = convergence(steps)
        rows.append((100 * settles, 100 * search.oscillates, search.last_step, bench.errors(steps[-1:], case).mean()))
    table = np.array(rows)
    return dict(zip(COLUMNS, [*table[:, :-1].mean(0), np.median(table[:, -1])]))


def causes(
    bench: Bench, observer: ProfileObserver, cases: Sequence[Case], progress: Progress
) -> tuple[dict[str, dict[str, float]], Section]:
    cases = [cases[index] for index in np.unique(np.linspace(0, len(cases) - 1, PHOTOS, dtype=int))]
    figures = {name: _figures(bench, method, cases) for name, method in progress(_changes(observer).items(), "Causes")}
    text = (
        f"On {len(cases)} test photos, all with BTSM's settings. Here no search is stopped, so that one small step by "
        "chance cannot pass for convergence. It settles if the usual rule would have stopped its finest level."
    )
    table: list[list[Any]] = [["", *COLUMNS.values()], *([name, *row.values()] for name, row in figures.items())]
    return figures, Section("Why a search oscillates", text, table=table)
