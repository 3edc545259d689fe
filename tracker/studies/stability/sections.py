"""The tables and plots of the stability report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from tracker import measures
from tracker.btsm.model import ShapeModel
from tracker.btsm.procrustes import procrustes_mean
from tracker.geometry import Array, as_complex, as_xy
from tracker.studies.report import Section, panels
from tracker.studies.stability.scores import Scores, by_point

Variants = Mapping[str, Sequence[Scores]]
STEADINESS = {
    "held": "held %",
    "lag_ms": "lag ms",
    "flicker": "flicker",
    "still_jitter": "jitter, still",
    "sway_jitter": "jitter, sway",
    "moving_jitter": "jitter, moving",
    "reversal_gap": "reversal gap",
    "movement": "movement",
    "acceleration": "acceleration",
    "nme": "NME",
    "normalised_mean_flicker": "NMF",
}
SEARCH = {
    "iterations": "iterations",
    "oscillating_percent": "oscillating %",
    "last_step": "last step",
    "weight_p": "weight p",
    "ms_per_frame": "ms a frame",
}
ONE_RUN = (
    "Distances are in % of the eye span; less is steadier. Movement and acceleration are the RMS first and second "
    "differences from frame to frame, and include the face's real motion. A frozen output would score best, so read "
)
REPLAYED = (
    "them beside lag and frames held. Flicker compares the clip with its replay under sway and noise. Jitter and lag "
    "come from one frame filmed under known motion. The reversal gap compares tracking forwards with backwards."
)


def table(figures: Mapping[str, Mapping[str, Any]], titles: Mapping[str, str], corner: str = "") -> list[Sequence[Any]]:
    shown = [name for name in titles if name in next(iter(figures.values()))]
    return [
        [corner, *(titles[name] for name in shown)],
        *([row, *(values[name] for name in shown)] for row, values in figures.items()),
    ]


def _legend(axes: Any, variants: Variants, **place: Any) -> None:
    """A file's name is shown as it is: not as mathematics, and not hidden for a leading underscore."""
    for text in axes.legend(axes.lines, list(variants), frameon=False, fontsize=8, **place).get_texts():
        text.set_parse_math(False)


def _face_map(variants: Variants, name: str) -> Section:
    values = {variant: by_point(clips, name) for variant, clips in variants.items()}
    shapes = as_complex(list(variants.values())[-1][0].landmarks)
    mean, columns = procrustes_mean(shapes[np.isfinite(shapes[:, 0])]), min(len(values), 5)
    figure, axes = panels(columns, -(-len(values) // columns), height=2.4)
    everything = np.nan_to_num(list(values.values()), nan=1).clip(1e-3)
    for each, (variant, points) in zip(axes, values.items()):
        dots = each.scatter(
            mean.real, -mean.imag, 22, points.clip(1e-3), norm=LogNorm(everything.min(), 1.01 * everything.max())
        )
        each.set_title(variant, fontsize=10, parse_math=False)
    for each in axes:
        each.set_aspect("equal")
        each.set_axis_off()
    figure.colorbar(dots, ax=axes, label=f"{name}, %", shrink=0.8)
    return Section("Where on the face", f"The {name} of each point, on one logarithmic scale.", figure)


def _spectrum(variants: Variants) -> Section:
    figure, (axes,) = panels()
    for clips in variants.values():
        spectra = np.array([measures.acceleration_spectrum(scores.landmarks, 1)[1] for scores in clips])
        rate = np.mean([scores.fps for scores in clips])
        axes.semilogy(np.linspace(0, rate / 2, spectra.shape[1])[1:], np.maximum(measures.mean(spectra, 0)[1:], 1e-9))
    axes.set(xlabel="Hz, at the mean frame rate", ylabel="squared acceleration, %²")
    _legend(axes, variants, ncols=3)
    return Section("Spectrum", "Real motion lies mostly under 5 Hz. Noise makes the curve climb to the right.", figure)


def steadiness_sections(variants: Variants, figures: Mapping[str, Mapping[str, Any]]) -> list[Section]:
    name = "flicker" if "flicker" in next(iter(figures.values())) else "acceleration"
    text = ONE_RUN + (
        REPLAYED if name == "flicker" else "them beside frames held. Lag cannot be measured from one run."
    )
    sections = [Section("Steadiness", text, table=table(figures, STEADINESS)), _face_map(variants, name)]
    if names := next(iter(figures.values())).get("regions"):
        regions = {
            row: {region: each[name] for region, each in values["regions"].items()} for row, values in figures.items()
        }
        text = f"The {name} of each region; results.json has the other measures by region too."
        sections.append(Section("By region", text, table=table(regions, {region: region for region in names})))
    return [*sections, _spectrum(variants)]


def search_sections(variants: Variants, figures: Mapping[str, Mapping[str, Any]], model: ShapeModel) -> list[Section]:
    """The paper's own measures. The traces are those of the first clip."""
    figure, (b_steps, b_frames, eye_steps, eye_frames) = panels(2, 2, height=2.8)
    eyes: Any = model.markup.regions.get("eyes", slice(None))
    for run in (clips[0].run for clips in variants.values() if clips[0].run):
        shapes: Array = as_xy(np.array([estimate.shape for estimate in run.example]))
        b_steps.plot(
            [estimate.b[2] / np.sqrt(model.prior.variances[2]) for estimate in run.example], ".-", markersize=3
        )
        eye_steps.plot(
            measures.distances(shapes, shapes[-1], measures.eye_span(shapes))[:, eyes].mean(1), ".-", markersize=3
        )
        b_frames.plot(run.b[:150, 2], linewidth=1)
        steps = measures.squared_steps(run.landmarks[:150], measures.eye_span(run.landmarks))
        eye_frames.plot(np.sqrt(steps[:, eyes].mean(1)), linewidth=1)
    b_steps.set(ylabel="b[2], standard deviations", title="Over the iterations of one frame")
    b_frames.set(title="Over frames")
    eye_steps.set(xlabel="iteration", ylabel="eyes from their last place, %")
    eye_frames.set(xlabel="frame", ylabel="eyes' step, %")
    _legend(eye_steps, variants)
    text = (
        "A fit oscillates if it never settles and swings back and forth. The last step is the points' mean movement in "
        "the last iteration. The weight p is what BTSM's update (9) gives the observation; the rest goes to the prior. "
        "A warm start skips the coarsest level, which saves iterations even where no level settles."
    )
    return [Section("The search", text, figure, table(figures, SEARCH))]
