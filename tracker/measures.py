"""Measures of a tracker's steadiness and accuracy, for any tracker's landmarks.

Landmarks are (frames, points, 2) arrays in pixels, with NaN on frames that have no face. Distances come out in
% of `span`, which is the median distance between the outer eye corners unless it is given.
"""

import cmath
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tracker.geometry import Array, Similarity
from tracker.markup import usual_markup

SPAN_OF_EXTENT = 0.65  # the usual eye span, for mark-ups whose eye corners are not known
SWAYS = {"still": 0, "sway": 4, "moving": 40}  # pixels of known motion


def sway(time: float, pixels: float, centre: complex) -> Similarity:
    """The known motion of a replay, at 1 Hz. A sway of 40 pixels comes with 10 degrees of roll and 8 % of scale."""
    phase = math.tau * time
    linear = cmath.rect(1 + pixels / 500 * math.sin(0.5 * phase), -math.radians(pixels / 4 * math.sin(0.7 * phase)))
    return Similarity(linear, centre * (1 - linear) + pixels * complex(math.sin(phase), math.sin(0.8 * phase) / 2))


def _skipping_gaps(reduce: Callable[..., Any], values: Array, axis: Any = None) -> Any:
    with warnings.catch_warnings(action="ignore"):  # where nothing was measured, NaN is the answer
        return reduce(values, axis=axis)


def mean(values: Array, axis: Any = None) -> Any:
    """The mean of what is not NaN."""
    return _skipping_gaps(np.nanmean, values, axis)


def eye_spans(landmarks: Array) -> Array:
    """For each frame. With another mark-up than the 68 points, it is 65 % of the shape's longer side."""
    if (corners := usual_markup(landmarks.shape[-2]).features.get("outer_eye_corners")) is not None:
        return np.linalg.norm(landmarks[..., corners[0], :] - landmarks[..., corners[1], :], axis=-1)
    return SPAN_OF_EXTENT * np.ptp(landmarks, axis=-2).max(-1)


def eye_span(landmarks: Array) -> float:
    return float(_skipping_gaps(np.nanmedian, eye_spans(landmarks)))


def squared_steps(landmarks: Array, span: float, order: int = 1) -> Array:
    """(frames, points): the squared first or second difference that ends at each frame, in %²."""
    steps = ((100 * np.diff(landmarks, order, axis=0) / span) ** 2).sum(-1)
    return np.concatenate([np.full((len(landmarks) - len(steps), landmarks.shape[1]), np.nan), steps])


def held(landmarks: Array) -> float:
    """The % of frames that have landmarks."""
    return 100 * float(np.isfinite(landmarks).all((1, 2)).mean())


def jitter(landmarks: Array, span: float | None = None) -> float:
    """RMS movement from frame to frame. Undo any known motion first."""
    return float(np.sqrt(mean(squared_steps(landmarks, span or eye_span(landmarks)))))


def flicker(first: Array, second: Array, span: float | None = None) -> float:
    """The jitter of the difference between two runs on one clip, in which real motion cancels."""
    return jitter(first - second, span or eye_span(first))


def acceleration(landmarks: Array, span: float | None = None) -> float:
    """The RMS second difference, a frame squared. It needs one run only, but counts real motion too."""
    return float(np.sqrt(mean(squared_steps(landmarks, span or eye_span(landmarks), 2))))


def acceleration_spectrum(
    landmarks: Array, fps: float, span: float | None = None, window: int = 32
) -> tuple[Array, Array]:
    """Frequencies in Hz, and the share of the mean squared acceleration (%²) at each, from windows with no gap."""
    frequencies = np.fft.rfftfreq(window, 1 / fps)
    changes = 100 * np.diff(landmarks, 2, axis=0) / (span or eye_span(landmarks))
    if len(changes) < window:
        return frequencies, np.full(len(frequencies), np.nan)
    taper = np.hanning(window + 1)[:-1]
    windows = np.lib.stride_tricks.sliding_window_view(changes, window, axis=0)[:: window // 2]
    power = abs(np.fft.rfft(windows * taper)) ** 2 / (window * taper @ taper)
    power[..., 1:-1] *= 2
    return frequencies, mean(power.sum(2), (0, 1))


def lag_ms(residual: Array, velocity: Array) -> float:
    """The delay that best explains what is left of a known motion once it is undone.

    `velocity` is that motion's, (frames, 2), in the residual's pixels a second.
    """
    offsets = (residual - mean(residual, 0)).mean(1)
    speeds = np.where(np.isnan(offsets), np.nan, velocity)
    return float(-1000 * mean(offsets * speeds) / mean(speeds**2))


def distances(first: Array, second: Array, span: float | Array) -> Array:
    """(frames, points), in %. `span` may be given for each frame."""
    return 100 * np.linalg.norm(first - second, axis=-1) / np.reshape(span, (-1, 1))


def reversal_gap(forwards: Array, backwards: Array, span: float | None = None) -> float:
    """The mean distance between tracking a clip forwards and backwards, both in the clip's order: lag and drift."""
    return float(mean(distances(forwards, backwards, span or eye_span(forwards))))


def nme(landmarks: Array, truth: Array) -> float:
    """The normalised mean error, against each frame's true eye span."""
    return float(mean(distances(landmarks, truth, eye_spans(truth))))


def normalised_mean_flicker(landmarks: Array, truth: Array) -> float:
    """The RMS change of the error from frame to frame, in % of the root of the area of the true points' box."""
    sizes = np.sqrt(np.ptp(truth, axis=1).prod(-1))
    return float(np.sqrt(mean(squared_steps(landmarks - truth, 1) / sizes[:, None] ** 2)))
