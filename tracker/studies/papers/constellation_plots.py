"""The figures of Weber et al."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tracker.constellation.templates import SIDE, TemplateView
from tracker.geometry import Array
from tracker.studies.intervals import Interval
from tracker.studies.report import panels
from tracker.training.roc import roc_curve

MARKS = (("o", "cyan"), ("s", "yellow"), ("^", "magenta"))
COLUMNS = 15


def roc_plot(scores: Mapping[str, tuple[Array, Array]]) -> Figure:
    figure, (axes,) = panels(height=4)
    for name, pair in scores.items():
        axes.plot(*(100 * rates for rates in roc_curve(*pair)[:2]), label=name)
    axes.plot([0, 50], [100, 50], ":", color="grey")
    axes.set(xlabel="false alarms, %", ylabel="heads detected, %", xlim=(0, 100), ylim=(40, 101))
    axes.legend(frameon=False, ncols=2, loc="lower right")
    return figure


def codebook_plot(codebooks: Mapping[str, tuple[Array, Sequence[int]]]) -> Figure:
    (figure, axes), pitch = panels(len(codebooks)), SIDE + 2
    for each, (name, (patterns, chosen)) in zip(axes, codebooks.items()):
        sheet = np.full((pitch * -(-len(patterns) // COLUMNS), pitch * COLUMNS), np.nan)
        for index, pattern in enumerate(patterns):
            top, left = (pitch * place + 1 for place in divmod(index, COLUMNS))
            sheet[top : top + SIDE, left : left + SIDE] = (pattern - pattern.min()) / np.ptp(pattern)
            if index in chosen:
                each.add_patch(Rectangle((left - 1, top - 1), SIDE + 1, SIDE + 1, fill=False, color="red", linewidth=2))
        each.imshow(sheet, cmap="gray", interpolation="nearest")
        each.set_title(f"{name}: {len(patterns)} patterns")
        each.set_axis_off()
    return figure


def tuning_plot(yaws: Sequence[int], curves: Mapping[str, Array], on_the_left: Sequence[str]) -> Figure:
    figure, axes = panels(2, sharey=True)
    for name, curve in curves.items():
        axes[name not in on_the_left].plot(yaws, curve, "o-", label=name)
    for each in axes:
        each.set(xlabel="the head's turn, degrees", xticks=yaws)
        each.legend(frameon=False, fontsize=8)
    axes[0].set_ylabel("% correct")
    return figure


def examples_plot(models: Sequence[tuple[TemplateView, float, Sequence[Array], Sequence[Array]]]) -> Figure:
    """For each (model, threshold, heads, empty scenes): three heads from best to worst, and the worst empty scene."""
    figure, axes = panels(4, len(models), height=2.1)
    for row, (view, threshold, heads, empty) in enumerate(models):
        ranked = [np.argsort(-view.locate(view.candidates(each))[0]) for each in (heads, empty)]
        images = [*(heads[ranked[0][rank]] for rank in (0, len(heads) // 2, -1)), empty[ranked[1][0]]]
        found = view.candidates(images)
        for column, (ratio, parts, _) in enumerate(zip(*view.locate(found))):
            each = axes[4 * row + column]
            each.imshow(images[column], cmap="gray", vmin=0, vmax=255)
            for part, (marker, colour) in enumerate(MARKS):
                others = found.positions[column, part, : found.counts[column, part]]
                each.scatter(others.real, others.imag, 8, colour, marker=marker)
                each.scatter(
                    parts[part].real, parts[part].imag, 90, "none", marker=marker, edgecolors=colour, linewidths=2
                )
            right = (ratio >= threshold) == (column < 3)
            each.set_title(
                f"{'right' if right else 'wrong'}: log ratio {ratio:.1f}", fontsize=9, color="green" if right else "red"
            )
            each.set_axis_off()
    return figure


def robustness_plot(covers: Sequence[float], errors: Array, by_parts: Mapping[int, Interval]) -> Figure:
    figure, (left, right) = panels(2, sharey=True)
    left.plot(100 * np.array(covers), errors.T, color="grey", linewidth=0.6)
    left.plot(100 * np.array(covers), errors.mean(0), "o-")
    left.set(xlabel="% of the head covered", ylabel="error, %")
    values, lows, highs = np.array(list(by_parts.values())).T
    right.vlines(list(by_parts), lows, highs)
    right.plot(list(by_parts), values, "o-")
    right.set(xlabel="parts", xticks=list(by_parts), ylim=(0, None))
    return figure
