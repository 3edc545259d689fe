"""From runs to figures, for one clip and pooled over clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tracker import measures
from tracker.btsm.model import ShapeModel
from tracker.geometry import Array, as_complex, as_xy
from tracker.markup import usual_markup
from tracker.studies.intervals import DRAWS, Interval, block_draws
from tracker.studies.stability.footage import FILM_RATE, WARM_UP, Footage
from tracker.studies.stability.variants import Run, run_variant
from tracker.tracking.settings import Settings

BLOCK = 15  # frames that the bootstrap keeps together
FEWEST_CLIPS = 4  # from which the bootstrap also draws whole clips
# These are kept squared, and their figure is the root of their mean.
RMS = ("flicker", "acceleration", "movement", "still_jitter", "sway_jitter", "moving_jitter")


def figure(name: str, values: Array, axis: Any = None) -> Any:
    return measures.mean(values, axis) ** (0.5 if name in RMS else 1)


@dataclass
class Scores:
    """One variant on one clip."""

    landmarks: Array
    fps: float
    series: dict[str, Array] = field(default_factory=dict)  # (frames, points), or (frames, 1)
    singles: dict[str, float] = field(default_factory=dict)
    run: Run | None = None

    @classmethod
    def of_landmarks(cls, landmarks: Array, fps: float, span: float, truth: Array | None) -> "Scores":
        """The measures that need no second run."""
        scores = cls(landmarks, fps)
        scores.series["held"] = 100.0 * np.isfinite(landmarks[:, :1, 0])
        scores.series["movement"] = measures.squared_steps(landmarks, span)
        scores.series["acceleration"] = measures.squared_steps(landmarks, span, 2)
        if truth is not None:
            scores.series["nme"] = measures.distances(landmarks, truth, measures.eye_spans(truth))
            scores.singles["normalised_mean_flicker"] = measures.normalised_mean_flicker(landmarks, truth)
        return scores

    def figures(self) -> dict[str, float]:
        return {name: float(figure(name, values)) for name, values in self.series.items()} | self.singles


def score_variant(model: ShapeModel, settings: Settings, footage: Footage, span: float, truth: Array | None) -> Scores:
    run, times = run_variant(model, settings, footage.plain), footage.plain.times
    scores = Scores.of_landmarks(run.landmarks, (len(times) - 1) / (times[-1] - times[0]), span, truth)
    scores.run, series = run, scores.series
    series["flicker"] = measures.squared_steps(
        run_variant(model, settings, footage.replay).landmarks - run.landmarks, span
    )
    series["flicker"][: WARM_UP + 1] = np.nan
    # A cold start keeps no state, so its way through the clip cannot matter.
    backwards = (
        run_variant(model, settings, footage.plain.reversed()).landmarks[::-1] if settings.warm_start else run.landmarks
    )
    series["reversal_gap"] = measures.distances(run.landmarks, backwards, span)
    series["reversal_gap"][:WARM_UP] = series["reversal_gap"][-WARM_UP:] = np.nan
    iterations, oscillates, last_step, weight, _ = run.searches.T[..., None]
    series |= {"iterations": iterations, "oscillating_percent": 100 * oscillates, "last_step": last_step}
    series |= {
        "weight_p": weight if settings.update == "btsm" else np.nan * weight,
        "ms_per_frame": run.milliseconds[:, None],
    }

    for name, take in footage.filmed.items():
        residual = run_variant(model, settings, take).landmarks[WARM_UP:]
        series[f"{name}_jitter"] = measures.squared_steps(residual, measures.eye_span(residual))
        if name == "sway" and np.isfinite(residual).any():
            centre = as_complex(measures.mean(residual, (0, 1))[None])[0]
            velocity = (
                FILM_RATE * np.gradient([motion.apply(centre) for motion in take.motions]) / take.motions[0].linear
            )
            scores.singles["lag_ms"] = measures.lag_ms(residual, as_xy(velocity[WARM_UP:]))
    scores.singles.setdefault("lag_ms", np.nan)
    return scores


def by_point(clips: Sequence[Scores], name: str) -> Array:
    return measures.mean(np.array([figure(name, scores.series[name], 0) for scores in clips]), 0)


def pooled(clips: Sequence[Scores]) -> dict[str, Any]:
    """Each figure's mean over the clips, so that a long clip does not outvote a short one."""
    each = [scores.figures() for scores in clips]
    figures: dict[str, Any] = {name: float(measures.mean(np.array([one[name] for one in each]))) for name in each[0]}
    if regions := usual_markup(clips[0].landmarks.shape[1]).regions:
        figures["regions"] = {
            region: {
                name: float(measures.mean(np.array([figure(name, scores.series[name][:, points]) for scores in clips])))
                for name, values in clips[0].series.items()
                if values.shape[1] > 1
            }
            for region, points in regions.items()
        }
    return figures


def difference(first: Sequence[Scores], second: Sequence[Scores], name: str) -> Interval:
    """First minus second, on the frames that both hold, by a paired block bootstrap."""
    rng, values, draws = np.random.default_rng(0), [], []
    for pair in zip(first, second):
        both = np.array([measures.mean(scores.series[name], 1) for scores in pair])
        both = both[:, np.isfinite(both).all(0)]
        if both.shape[1] >= 2 * BLOCK:
            values.append(np.subtract(*figure(name, both, 1)))
            draws.append(np.subtract(*figure(name, both[:, block_draws(both.shape[1], BLOCK, rng)], 2)))
    if not values:
        return Interval(np.nan, np.nan, np.nan)
    table = np.array(draws)
    if len(table) >= FEWEST_CLIPS:
        table = np.take_along_axis(table, rng.integers(len(table), size=(len(table), DRAWS)), 0)
    return Interval.around(np.mean(values), table.mean(0))
