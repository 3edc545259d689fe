"""The 3D prior's spreads and expressions, and what else is learned from labels alone."""

from collections.abc import Sequence

import numpy as np

from tracker.btsm.solid import ANGLES, SolidPrior, identity_count, mode_rows
from tracker.btsm.solid_model import BLINK, WIDE
from tracker.geometry import Array
from tracker.training.calibration import fit_logistic
from tracker.training.solid import ibug
from tracker.training.solid.examples import FILLED_IN, Face
from tracker.training.solid.portraits import UNKNOWN, Portrait
from tracker.training.solid.prior import fit_portrait, knot_weights, known_points, mirrored, regress_misfit, turntable
from tracker.training.solid.redraw import Drawing, Take

LEAST_RESIDUAL_MM, LEAST_EXPRESSION_SPREAD = 0.6, 0.2
FLOW_EXPRESSIONS = 14


def learn_spreads(prior: SolidPrior, faces: Sequence[Face], rounds: int = 2) -> SolidPrior:
    """Bend the head's expressions to what the labels mean by them, and measure what is left."""
    portraits = [
        Portrait(
            face.photo, np.where(face.weights > FILLED_IN, face.points, UNKNOWN), face.angles, face.expression, True
        )
        for face in faces
    ]
    known, first, count = known_points(portraits), identity_count(prior), len(ibug.EXPRESSIONS)
    for round_left in range(rounds, -1, -1):
        fits = [fit_portrait(prior, portrait) for portrait in portraits]
        expressions = np.array([fit.state[ANGLES + first :] for fit in fits])
        if round_left:
            # The eyes' expressions are read from the lids themselves.
            features = np.c_[np.ones(len(fits)), expressions * (np.arange(count) >= len(ibug.EYE_EXPRESSIONS))]
            moves = regress_misfit(fits, known, features, 0.001 * len(fits) * np.eye(1 + count))
            moves = (moves + mirrored(moves[np.r_[0, 1 + ibug.EXPRESSION_TWINS]])) / 2
            modes = prior.modes + np.pad(mode_rows(moves[1:]), [(first, 0), (0, 0)])
            prior = prior._replace(mean=prior.mean + moves[0], modes=modes)

    # Half the squared distance is a variance on one axis. Knots with few faces borrow from all.
    squares, knots = (
        np.array([abs(fit.misfit) ** 2 / 2 for fit in fits]),
        knot_weights(np.array([f.state[0] for f in fits])),
    )
    usual = squares.sum(0) / known.sum(0).clip(1)
    residuals = (knots.T @ squares + 30 * usual) / (knots.T @ known + 30)
    residuals = (residuals + residuals[::-1, ibug.TWINS[: ibug.POINTS]]) / 2 + LEAST_RESIDUAL_MM**2
    covariance = np.cov(np.r_[expressions, expressions[:, ibug.EXPRESSION_TWINS]].T)
    pair = np.s_[BLINK:WIDE]  # so that an eye that is out of sight blinks with the other
    covariance[pair, pair] += 0.3
    precision = np.linalg.inv(covariance + LEAST_EXPRESSION_SPREAD**2 * np.eye(count))
    return prior._replace(expression_precision=precision, residuals=residuals)


def with_true_depth(prior: SolidPrior, scanned: Array) -> SolidPrior:
    """Where labellers put a point in profile is their habit, so it slides there; its fixed depth is the scans'."""
    habit = (prior.mean - scanned) * np.array([[0], [0], [1]])
    return prior._replace(mean=prior.mean - habit, outline=prior.outline + habit)


def usual_motions(prior: SolidPrior, faces: Sequence[Face]) -> Array:
    """(K, E): the changes of expression, one standard deviation long, that move the points most."""
    expressions = np.array([face.expression for face in faces])
    variances, axes = np.linalg.eigh(np.cov(expressions[np.isfinite(expressions).all(1)].T))
    roots = (axes * variances.clip(0) ** 0.5).T
    return np.linalg.svd(roots @ prior.modes[identity_count(prior) :])[0][:, :FLOW_EXPRESSIONS].T @ roots


def learn_facing(drawn: Sequence[tuple[Take, Drawing]]) -> Array:
    """`SolidModel.facing`, from the depth buffers of redrawn faces."""
    towards = np.array([turntable(take.azimuth, take.elevation)[2] for take, _ in drawn])
    visible = np.array([drawing.facing for _, drawing in drawn])
    towards, visible = np.r_[towards, towards * (-1, 1, 1)], np.r_[visible, visible[:, ibug.TWINS[: ibug.POINTS]]]
    return np.array([fit_logistic(towards, outcomes) for outcomes in visible.T])
