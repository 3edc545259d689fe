"""The tables and plots of the stability report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from tracker import measures
from tracker.btsm.model import BOX_MODES, ShapeModel
from tracker.btsm.prior import ShapePrior
from tracker.btsm.procrustes import procrustes_mean, to_tangent
from tracker.geometry import Array, as_complex, as_xy
from tracker.studies.report import Section, panels
from tracker.studies.stability.comparison import grid_of
from tracker.studies.stability.scores import NEAR, NEAR_REGION, Scores, by_point
from tracker.studies.stability.units import RESPONSE, SEARCH, SIGNALS, SPAN, STEADINESS, table

Scored = Mapping[str, Sequence[Scores]]
Figures = Mapping[str, Mapping[str, Any]]
Colours = Mapping[str, str]
TRACED = 150  # frames
ONE_RUN = (
    f"“{SPAN}” is a percentage of the distance between the outer eye corners; less is steadier. Movement and "
    "acceleration are the RMS first and second differences from frame to frame, and include the face's real motion. "
)
TABLES = (
    "A frozen output would score best, and lag cannot be measured from one run. A frame is held if it has landmarks "
    "that lie near the truth, where that is known."
)
REPLAYED = (
    "Flicker compares the clip with its replay under sway and noise. Jitter and lag come from one frame filmed under "
    "known motion. The reversal gap compares tracking forwards with backwards. A frame is held if the fit lies within "
    f"{NEAR:g} {SPAN} of the truth, and each region within {NEAR_REGION:g}. Where there is no truth, the default "
    "tracker stands in for it, so its own figure only says that it had landmarks."
)
FOLLOWING = (
    "Gain is how much of a change of shape the points follow, and lag how late. The grimace is a known warp of one "
    "frame: a smile, a longer jaw and raised brows, twice a second. Against the truth, a turn counts as a change of "
    "shape too. NME is the mean error, and NMF its change from frame to frame."
)
OTHER_SIGNALS = (
    "Flicker is on the clip, and jitter on the still frame. Pose is the RMS of its three angles, and expression that "
    "of the names that a tracker shares with the default."
)


def modes_of(prior: ShapePrior, landmarks: Array) -> Array:
    """(frames, BOX_MODES): b in standard deviations; NaN for another mark-up."""
    if landmarks.shape[1] != len(prior.mean):
        return np.full((len(landmarks), BOX_MODES), np.nan)
    with np.errstate(invalid="ignore"):
        offsets = as_xy(to_tangent(as_complex(landmarks), prior.mean) - prior.mean).reshape(len(landmarks), -1)
    return offsets @ prior.modes[:BOX_MODES].T / np.sqrt(prior.variances[:BOX_MODES])


def _legend(axes: Any, names: Sequence[str]) -> None:
    """A file's name is shown as it is: not as mathematics, and not hidden for a leading underscore."""
    legend = axes.figure.legend(axes.lines, names, frameon=False, fontsize=9, loc="outside upper center", ncols=5)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _face_map(variants: Scored, name: str, colours: Colours) -> Section:
    values = {variant: by_point(clips, name) for variant, clips in variants.items()}
    figure, axes = panels(*grid_of(len(values)), height=2.2)
    everything = np.nan_to_num(np.concatenate(list(values.values())), nan=1).clip(1e-3)
    scale = LogNorm(everything.min(), 1.01 * everything.max())
    for each, (variant, points) in zip(axes, values.items()):
        shapes = as_complex(variants[variant][0].landmarks)
        mean = procrustes_mean(shapes[np.isfinite(shapes[:, 0])])
        dots = each.scatter(mean.real, -mean.imag, min(1500 / len(mean), 22), points.clip(1e-3), norm=scale)
        each.set_title(variant, fontsize=10, color=colours[variant], parse_math=False)
    for each in axes:
        each.set_aspect("equal")
        each.set_axis_off()
    figure.colorbar(dots, ax=axes, label=f"{name}, {SPAN}", shrink=0.8, format="{x:g}")
    return Section("Where on the face", f"The {name} of each point, on one logarithmic scale.", figure)


def _spectrum(variants: Scored, colours: Colours) -> Section:
    figure, (axes,) = panels()
    for name, clips in variants.items():
        spectra = np.array([measures.acceleration_spectrum(scores.landmarks, 1)[1] for scores in clips])
        hertz = np.linspace(0, np.mean([scores.fps for scores in clips]) / 2, spectra.shape[1])
        axes.semilogy(hertz[1:], np.maximum(measures.mean(spectra, 0)[1:], 1e-9), color=colours[name])
    axes.set(xlabel="Hz, at the mean frame rate", ylabel=f"squared acceleration, ({SPAN})²")
    _legend(axes, list(variants))
    return Section("Spectrum", "Real motion lies mostly under 5 Hz. Noise makes the curve climb to the right.", figure)


def _main_measure(figures: Figures) -> str:
    return "flicker" if "flicker" in next(iter(figures.values())) else "acceleration"


def table_sections(figures: Figures) -> list[Section]:
    text = ONE_RUN + (REPLAYED if _main_measure(figures) == "flicker" else TABLES)
    sections = [
        Section("Steadiness", text, table=table(figures, STEADINESS)),
        Section("Pose, pupils and expressions", OTHER_SIGNALS, table=table(figures, SIGNALS)),
        Section("Following expressions", FOLLOWING, table=table(figures, RESPONSE)),
    ]
    return [section for section in sections if section.table]


def detail_sections(variants: Scored, figures: Figures, colours: Colours) -> list[Section]:
    name = _main_measure(figures)
    sections, regions = (
        [_face_map(variants, name, colours)],
        {row: each.get("regions") for row, each in figures.items()},
    )
    if rows := [[row, *(region[name] for region in each.values())] for row, each in regions.items() if each]:
        heading = ["", *(f"{region}\n{SPAN}" for region in next(filter(None, regions.values())))]
        text = f"The {name} of each region; results.json has the other measures by region too."
        sections.append(Section("By region", text, table=[heading, *rows]))
    return [*sections, _spectrum(variants, colours)]


def search_section(variants: Scored, figures: Figures, colours: Colours, model: ShapeModel) -> Section:
    """The paper's own measures. The traces are those of the first clip."""
    figure, (b_steps, b_frames, eye_steps, eye_frames) = panels(2, 2, height=2.8)
    eyes: Any = model.markup.regions.get("eyes", slice(None))
    traced = {name: each[0] for name, each in variants.items() if each[0].landmarks.shape[1] == len(model.prior.mean)}
    for name, scores in traced.items():
        if scores.run and scores.run.example:
            shapes = as_xy(np.array([step.estimate.shape for step in scores.run.example]))
            style = {"marker": ".", "markersize": 3, "color": colours[name]}
            b_steps.plot(modes_of(model.prior, shapes)[:, 2], **style)
            eye_steps.plot(measures.distances(shapes, shapes[-1], measures.eye_span(shapes))[:, eyes].mean(1), **style)
        b_frames.plot(modes_of(model.prior, scores.landmarks[:TRACED])[:, 2], linewidth=1, color=colours[name])
        eye_frames.plot(np.sqrt(scores.series["movement"][:TRACED, eyes].mean(1)), linewidth=1, color=colours[name])
    b_steps.set(ylabel="b[2], standard deviations", title="Over the iterations of one frame")
    b_frames.set(title="Over frames")
    eye_steps.set(xlabel="iteration", ylabel=f"eyes from their last place, {SPAN}")
    eye_frames.set(xlabel="studied frame", ylabel=f"eyes' step, {SPAN}")
    _legend(b_frames, list(traced))
    text = (
        "Every profile search has one rule: a level ends when a step is under an eighth of its pixel, or else after "
        f"{model.profiles.iterations} iterations. A search has converged if no level reached that cap; a warm one "
        "skips the coarsest. It oscillates if it never settles and swings back and forth. The last step is the points' "
        "mean movement in the last iteration. The weight p is what BTSM's update (9) gives the observation."
    )
    return Section("The search", text, figure, table(figures, SEARCH))
