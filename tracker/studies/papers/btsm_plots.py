"""The figures of Zhou, Gu and Zhang."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from tracker.btsm.prior import ShapePrior
from tracker.geometry import Array
from tracker.markup import Markup
from tracker.studies.report import panels

COLOURS = ("tab:red", "tab:blue", "tab:green")


class Trace(NamedTuple):
    b: Array  # b[2] after each iteration, in standard deviations
    eye_error: Array


def modes_plot(prior: ShapePrior, markup: Markup) -> Figure:
    (figure, axes), links = panels(7, 3, height=1.4, sharex=True, sharey=True), markup.links
    for each, (mode, amount) in zip(axes, product(range(3), range(-3, 4))):
        ends = prior.shape(amount * np.sqrt(prior.variances[:3]) * np.eye(3)[mode])[links.T]
        each.plot(ends.real, -ends.imag, color="black" if amount else "tab:blue", linewidth=0.9)
        each.set_aspect("equal")
        each.set_axis_off()
    return figure


def differences_plot(differences: Array) -> Figure:
    figure, (axes,) = panels()
    axes.scatter(range(len(differences)), differences, 9, np.where(differences < 0, COLOURS[1], COLOURS[0]))
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="test photo", ylabel="BTSM's error minus ASM's,\n% of the eye span")
    axes.set_yscale("symlog", linthresh=1)
    return figure


def traces_plot(photos: Sequence[Mapping[str, Trace]]) -> Figure:
    figure, axes = panels(len(photos), 2, height=2.6)
    for traces, upper, lower in zip(photos, axes, axes[len(photos) :]):
        for (name, trace), colour in zip(traces.items(), COLOURS):
            upper.plot(trace.b, color=colour, label=name, linewidth=1)
            lower.semilogy(trace.eye_error, color=colour, linewidth=1)
        lower.yaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter(labelOnlyBase=False))
        lower.set_xlabel("iteration")
    axes[0].set_ylabel("b[2], standard deviations")
    axes[len(photos)].set_ylabel("eye error, % of the span")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure
