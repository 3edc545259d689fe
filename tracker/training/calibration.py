"""Small regressions: from scores to probabilities, and linear maps."""

import numpy as np
from scipy.optimize import minimize

from tracker.geometry import Array


def fit_logistic(features: Array, outcomes: Array, mislabelled: float = 0.0) -> Array:
    """The weights, intercept last, of a logistic regression. A light penalty keeps separable data finite.

    Where a share of the outcomes is `mislabelled`, no single one can cost more than the log of that.
    """
    signed = np.c_[features, np.ones(len(features))] * np.where(outcomes, 1, -1)[:, None]
    floor = np.log(mislabelled) if mislabelled else -np.inf

    def loss(weights: Array) -> float:
        return -np.logaddexp(-np.logaddexp(0, -signed @ weights), floor).sum() + 0.01 * weights @ weights

    return minimize(loss, np.zeros(signed.shape[1])).x


def ridge(features: Array, targets: Array, penalty: float) -> Array:
    """The first feature is the constant, which is not held back."""
    weights = np.diag([1e-9] + [penalty] * (features.shape[1] - 1))
    return np.ascontiguousarray(np.linalg.solve(features.T @ features + weights, features.T @ targets))
