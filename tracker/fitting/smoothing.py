"""The backward pass for recorded video: a fit's evidence is revised by later frames, for `Fitter.refit`."""

from collections.abc import Sequence

import numpy as np

from tracker.fitting.fitter import Fit
from tracker.fitting.solid_step import forward_pass
from tracker.fitting.tuning import SmoothingTuning
from tracker.geometry import Array

FEWEST_TIMES = 5  # through fewer, a parabola smooths next to nothing


def _forward_pass(fit: Fit) -> tuple[Array, Array | float, Array | float]:
    """The points that EM was given, and the temporal prior's `inherited` and `corrections`."""
    if fit.solid:
        return forward_pass(fit.solid)
    assert fit.evidence
    points, memory = fit.evidence.points, fit.memory
    return (points, memory.inherited, memory.corrections) if memory else (points, 0.0, 0.0)


def revised_points(fit: Fit, later: Sequence[Fit]) -> Array:
    """Rauch-Tung-Striebel: what the `later` frames, nearest first, had to correct was partly wrong already."""
    shift = np.zeros_like(fit.landmarks)
    for _, inherited, corrections in map(_forward_pass, reversed(later)):
        shift = inherited * (shift + corrections)
    return _forward_pass(fit)[0] + shift


def denoised_points(fit: Fit, points: Array, times: Array, tuning: SmoothingTuning) -> Array:
    """Remove the flow's own noise, which no observation corrects. Moves are capped, so a blink keeps its size.

    `points` (frames, N) are the revised ones of this fit and then of its neighbours, at `times` from its own.
    """
    if len(set(times)) < FEWEST_TIMES:
        return points[0]
    frames = times * (len(times) - 1) / np.ptp(times)
    powers = np.vander(frames, 3, increasing=True)
    weighted = powers.T * (np.exp(-0.5 * (frames / tuning.spread) ** 2) + 1e-6)
    move = np.linalg.solve(weighted @ powers, weighted)[0] @ points - points[0]
    return points[0] + move / np.hypot(1, abs(move) / (tuning.reach * fit.sigma))
