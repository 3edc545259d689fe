"""The 3D prior: ICT-FaceKit's head, moved to where people place each point."""

from collections.abc import Sequence

import numpy as np

from tracker.btsm.solid import ANGLES, KNOT_STEP, KNOTS, SolidPrior, mean_seen_from, mode_rows, stranger
from tracker.btsm.solid_em import MOST_STEPS, Measurement, SolidEstimate, solid_update
from tracker.geometry import Array, Similarity, align
from tracker.training.solid import ibug
from tracker.training.solid.head_mesh import HeadMesh
from tracker.training.solid.portraits import Portrait

AZIMUTHS = KNOT_STEP * (np.arange(KNOTS) - KNOTS // 2)
# Standard deviations of a label's own error.
LABEL_MM, ELEVATION_ERROR, EXPRESSION_ERROR = 1.0, np.radians(2.5), 0.12
PROFILE, PROFILE_SPREAD = np.radians([79, 7])  # the azimuth of a face that is labelled on one side
MIRROR = np.array([[-1], [1], [1]])


def turntable(azimuth: float, elevation: float) -> Array:
    """Rx(elevation) Ry(azimuth)."""
    ca, sa, ce, se = np.cos(azimuth), np.sin(azimuth), np.cos(elevation), np.sin(elevation)
    return np.array([[ca, 0, sa], [se * sa, ce, -se * ca], [-ce * sa, se, ce * ca]])


def plain_prior(mesh: HeadMesh) -> SolidPrior:
    """From the head alone."""
    mean, count = mesh.mean[:, mesh.landmarks].astype(float), len(ibug.EXPRESSIONS)
    outline = np.array([mesh.outline(mesh.mean, azimuth) - mean for azimuth in AZIMUTHS])
    residuals = np.where(np.isin(range(ibug.POINTS), ibug.JAW), 4.0, 1.5) ** 2 + 0.01 * (outline**2).sum(1)
    modes, mean = mode_rows(mesh.modes[..., mesh.landmarks]), np.ascontiguousarray(mean)
    return SolidPrior(mean, modes, np.zeros(count), np.eye(count) / 0.25**2, np.ascontiguousarray(outline), residuals)


def fit_portrait(prior: SolidPrior, portrait: Portrait, spread: float = PROFILE_SPREAD) -> SolidEstimate:
    points, size = portrait.points[: ibug.POINTS], ANGLES + len(prior.modes)
    known, state, precisions = np.isfinite(points), np.zeros(size), np.zeros(size)
    first = size - len(portrait.expression)
    state[:ANGLES], state[first:] = portrait.angles, portrait.expression
    # Points tell the azimuth better than a mesh's depth does, but confuse the elevation with a face's proportions.
    precisions[1], precisions[first:] = ELEVATION_ERROR**-2, EXPRESSION_ERROR**-2
    precisions[np.isnan(state)], state = 0, np.nan_to_num(state)
    if np.isnan(portrait.angles[0]) and known[0] != known[16]:
        state[0], precisions[:ANGLES] = PROFILE if known[16] else -PROFILE, spread**-2
    pose, start = align(mean_seen_from(prior, *state[:ANGLES])[known], points[known]), state
    for _ in range(3):  # the outline follows the azimuth
        variances = np.where(known, (LABEL_MM * abs(pose.linear)) ** 2, 1e12)
        seen = Measurement(np.where(known, points, 0), variances, state, precisions)
        fit = solid_update(prior, stranger(prior), seen, *pose, start, MOST_STEPS)
        pose, start = Similarity(fit.linear, fit.shift), fit.state
        state = state if precisions[0] else np.r_[fit.state[0], state[1:]]
    return fit._replace(misfit=np.where(known, fit.misfit, 0))


def knot_weights(azimuths: Array) -> Array:
    """(L, KNOTS)"""
    return np.maximum(1 - abs(azimuths.clip(*AZIMUTHS[[0, -1]])[:, None] - AZIMUTHS) / KNOT_STEP, 0)


def regress_misfit(fits: Sequence[SolidEstimate], known: Array, features: Array, penalty: Array) -> Array:
    """(F, 3, N): the move of each point, in the head's axes, that each of the (L, F) features explains."""
    views = np.array([turntable(*fit.state[:ANGLES])[:2] for fit in fits])
    design = np.einsum("lf,lda->ldfa", features, views).reshape(2 * len(fits), -1)
    misfits = np.array([(fit.misfit.real, fit.misfit.imag) for fit in fits]).reshape(len(design), -1)
    moves = []
    for wanted, rows in zip(misfits.T, known.repeat(2, 0).T):
        chosen = design[rows]
        moves.append(np.linalg.solve(chosen.T @ chosen + np.kron(penalty, np.eye(3)), chosen.T @ wanted[rows]))
    return np.transpose(moves).reshape(features.shape[1], 3, -1)


def mirrored(points: Array) -> Array:
    """Of (..., 3, 68) points or moves."""
    return MIRROR * points[..., ibug.TWINS[: ibug.POINTS]]


def known_points(portraits: Sequence[Portrait]) -> Array:
    return np.isfinite([portrait.points[: ibug.POINTS] for portrait in portraits])


def learn_convention(prior: SolidPrior, portraits: Sequence[Portrait], rounds: int = 3) -> SolidPrior:
    """Move the mean, and the jaw at each azimuth, to where the labels have them."""
    known, on_the_jaw = known_points(portraits), np.isin(range(ibug.POINTS), ibug.JAW)
    bends = np.diff(np.eye(KNOTS), axis=0)
    smooth = 20 * bends.T @ bends + 2 * np.eye(KNOTS) + 1e4 * np.diag(AZIMUTHS == 0)
    for _ in range(rounds):
        # On one side alone, a habit of the labellers would pass for a turn.
        fits = [fit_portrait(prior, portrait, PROFILE_SPREAD / 10) for portrait in portraits]
        knots = knot_weights(np.array([fit.state[0] for fit in fits]))
        common = regress_misfit(fits, known, np.ones((len(fits), 1)), np.array([[30.0]]))[0]
        penalty = np.pad(smooth, (1, 0)) + np.diag([30] + [0] * KNOTS)
        moves = regress_misfit(fits, known, np.c_[np.ones(len(fits)), knots], penalty)
        common, slides = np.where(on_the_jaw, moves[0], common), moves[1:] * on_the_jaw
        prior = prior._replace(
            mean=prior.mean + (common + mirrored(common)) / 2,
            outline=prior.outline + (slides + mirrored(slides[::-1])) / 2,
        )
    return prior
