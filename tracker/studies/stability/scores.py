"""From runs to figures, for one clip and pooled over clips."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tracker import measures
from tracker.geometry import Array, as_complex, as_xy
from tracker.markup import usual_markup
from tracker.studies.intervals import DRAWS, Interval, block_draws
from tracker.studies.stability.footage import FILM_RATE, WARM_UP, Footage, Take
from tracker.studies.stability.response import response
from tracker.studies.stability.runs import Run, Variant, run_variant

BLOCK, FEWEST_BLOCKS = 15, 8  # frames that the bootstrap keeps together; fewer, where there would be too few runs
FEWEST_PAIRS = 30  # frames on which two variants are compared
FEWEST_CLIPS = 4  # from which the bootstrap also draws whole clips
NEAR, NEAR_REGION = 10.0, 15.0  # % of the eye span: the most mean error of a held face, and of each of its regions
LEAST_SPAN = 0.45  # of a face's longer side; towards profile, the eye corners come together


def figure(name: str, values: Array, axis: Any = None) -> Any:
    """Measures of steps are kept squared, and their figure is the root of their mean."""
    return measures.mean(values, axis) ** (
        0.5 if name.endswith(("flicker", "jitter", "acceleration", "movement")) else 1
    )


def errors(landmarks: Array, truth: Array) -> Array:
    spans = np.maximum(measures.eye_spans(truth), LEAST_SPAN * np.ptp(truth, axis=1).max(1))
    return measures.distances(landmarks, truth, spans)


def is_near(errors: Array) -> Array:
    """The mean alone would pass a fit whose brows lie in the hair."""
    regions = [errors[:, points].mean(1) < NEAR_REGION for points in usual_markup(errors.shape[1]).regions.values()]
    return np.all([errors.mean(1) < NEAR, *regions], 0)


class Yardstick(NamedTuple):
    """What the variants on one clip are held against."""

    fps: float
    span: float
    truth: Array | None
    best: Array  # the default tracker's landmarks, which stand in where there is no truth
    expressions: Collection[str] = ()  # that it gives


@dataclass
class Scores:
    """One variant on one clip."""

    landmarks: Array
    fps: float
    series: dict[str, Array] = field(default_factory=dict)  # (frames, points), or (frames, 1)
    singles: dict[str, float] = field(default_factory=dict)
    run: Run | None = None

    @classmethod
    def of_landmarks(cls, landmarks: Array, against: Yardstick) -> Scores:
        """The measures that need no second run. Another mark-up than the yardstick's is held if it is on the head."""
        scores, (fps, span, truth, best, _) = cls(landmarks, against.fps), against
        reference = best if truth is None else np.where(np.isnan(truth), best, truth)
        held = np.isfinite(landmarks[:, 0, 0] + reference[:, 0, 0])
        scores.series["movement"] = measures.squared_steps(landmarks, span)
        scores.series["acceleration"] = measures.squared_steps(landmarks, span, 2)
        if landmarks.shape == reference.shape:
            scores.series["distance"] = errors(landmarks, reference)
            held = is_near(scores.series["distance"])
            if truth is not None:
                scores.series["nme"] = errors(landmarks, truth)
                scores.singles["normalised_mean_flicker"] = measures.normalised_mean_flicker(landmarks, truth)
                scores.singles["true_gain"], scores.singles["true_lag_ms"] = response(landmarks, truth, fps)
        scores.series["held"] = 100.0 * held[:, None]
        return scores

    def figures(self) -> dict[str, float]:
        return {name: float(figure(name, values)) for name, values in self.series.items()} | self.singles


def flicker(first: Array, second: Array, take: Take, span: float) -> Array:
    """From two runs on a take and on its replay."""
    return measures.squared_steps(np.where(take.warming_up[:, None, None], np.nan, first - second), span)


def _signal_steps(first: Run, second: Run | None, take: Take, span: float, names: Collection[str]) -> dict[str, Array]:
    """The squared steps of pose, pupils and expressions in one run, or of their difference between two."""

    def signals(run: Run) -> list[Array]:
        blank = np.full(len(run.angles), np.nan)
        amounts = np.array([run.expressions.get(name, blank) for name in names] or [blank]).T
        return [run.angles[..., None], 100 * run.pupils / span, 100 * amounts[..., None]]

    values = [one - other for one, other in zip(signals(first), signals(second))] if second else signals(first)
    steps = [np.diff(np.where(take.warming_up[:, None, None], np.nan, each), axis=0, prepend=np.nan) for each in values]
    steps[0] = (steps[0] + 180) % 360 - 180
    squares = (measures.mean((each**2).sum(-1), 1)[:, None] for each in steps)
    return dict(zip(("pose", "pupil", "expression"), squares))


def _lag_ms(residual: Array, take: Take) -> float:
    centre = as_complex(measures.mean(residual, (0, 1))[None])[0]
    velocity = FILM_RATE * np.gradient([motion.apply(centre) for motion in take.motions]) / take.motions[0].linear
    return measures.lag_ms(residual, as_xy(velocity[WARM_UP:]))


def grimace_response(footage: Footage, landmarks: Array) -> tuple[float, float]:
    """It is scored over whole periods of the grimace."""
    settled = np.where(footage.grimacing.warming_up[:, None, None], np.nan, landmarks)
    return response(settled[WARM_UP:], footage.grimace.truth(settled)[WARM_UP:], FILM_RATE)


def score_variant(variant: Variant, run: Run, footage: Footage, against: Yardstick) -> Scores:
    """`run` is its run on the clip as it is."""
    scores, plain, span = Scores.of_landmarks(run.landmarks, against), footage.plain, against.span
    scores.run, series, replayed = run, scores.series, run_variant(variant, footage.replay)
    series["held"][~plain.shown] = np.nan
    series["flicker"] = flicker(run.landmarks, replayed.landmarks, plain, span)
    names = [name for name in run.expressions if name in against.expressions] or run.expressions
    series |= {f"{key}_flicker": each for key, each in _signal_steps(run, replayed, plain, span, names).items()}

    backwards = run_variant(variant, plain.reversed()).landmarks[::-1] if variant.remembers else run.landmarks
    series["reversal_gap"] = measures.distances(run.landmarks, backwards, span)
    series["reversal_gap"][plain.warming_up | plain.reversed().warming_up[::-1]] = np.nan
    iterations, oscillates, last_step, weight, converged = run.searches.T[..., None]
    series |= {"iterations": iterations, "oscillating_percent": 100 * oscillates, "last_step": last_step}
    series |= {"weight_p": weight, "ms_per_frame": run.milliseconds[:, None]}
    series["unconverged_percent"] = 100 * (1 - converged)
    series["iterations_to_converge"] = np.where(converged == 1, iterations, np.nan)

    for name, take in footage.filmed.items():
        filmed = run_variant(variant, take)
        residual = np.broadcast_to(filmed.landmarks, (len(take.frames), *run.landmarks.shape[1:]))[WARM_UP:]
        own_span = measures.eye_span(residual)
        series[f"{name}_jitter"] = measures.squared_steps(residual, own_span)
        if name == "still":
            series |= {
                f"{key}_jitter": each for key, each in _signal_steps(filmed, None, take, own_span, names).items()
            }
        if name == "sway":
            scores.singles["lag_ms"] = _lag_ms(residual, take) if np.isfinite(residual).any() else np.nan
    followed = grimace_response(footage, run_variant(variant, footage.grimacing).landmarks)
    scores.singles["grimace_gain"], scores.singles["grimace_lag_ms"] = followed
    return scores


def by_point(clips: Sequence[Scores], name: str) -> Array:
    return measures.mean(np.array([figure(name, scores.series[name], 0) for scores in clips]), 0)


def pooled(clips: Sequence[Scores]) -> dict[str, Any]:
    """Each figure's mean over the clips, so that a long clip does not outvote a short one."""
    each = [scores.figures() for scores in clips]
    figures: dict[str, Any] = {
        name: float(measures.mean(np.array([one.get(name, np.nan) for one in each]))) for name in each[0]
    }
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


def difference_draws(first: Sequence[Scores], second: Sequence[Scores], name: str) -> Array:
    """First minus second, on the frames that both have; and then the same on each draw of a paired block bootstrap."""
    rng, values, draws = np.random.default_rng(0), [], []
    for pair in zip(first, second):
        both = np.array([measures.mean(scores.series[name], 1) for scores in pair])
        both = both[:, np.isfinite(both).all(0)]
        if (count := both.shape[1]) >= FEWEST_PAIRS:
            drawn = block_draws(count, min(BLOCK, count // FEWEST_BLOCKS), rng)
            values.append(np.subtract(*figure(name, both, 1)))
            draws.append(np.subtract(*figure(name, both[:, drawn], 2)))
    if not values:
        return np.full(DRAWS + 1, np.nan)
    table = np.array(draws)
    if len(table) >= FEWEST_CLIPS:
        table = np.take_along_axis(table, np.random.default_rng(1).integers(len(table), size=(len(table), DRAWS)), 0)
    return np.r_[np.mean(values), table.mean(0)]


def difference(first: Sequence[Scores], second: Sequence[Scores], name: str) -> Interval:
    value, *draws = difference_draws(first, second, name)
    return Interval.around(value, draws)
