"""How well a score tells two classes apart."""

import numpy as np

from tracker.geometry import Array


def roc_curve(positive: Array, negative: Array) -> tuple[Array, Array, Array]:
    """False-alarm and detection rates at each threshold, from the highest threshold down."""
    thresholds = np.r_[np.inf, np.unique(np.r_[positive, negative])[::-1]]
    false, true = (
        1 - np.array(np.searchsorted(np.sort(scores), thresholds)) / len(scores) for scores in (negative, positive)
    )
    return false, true, thresholds


def equal_error(positive: Array, negative: Array) -> tuple[float, float]:
    """The error rate at which misses equal false alarms, and its threshold. Tied scores are split fairly."""
    false, true, thresholds = roc_curve(positive, negative)
    balance = false + true - 1
    return float(np.interp(0, balance, false)), float(thresholds[np.searchsorted(balance, 0)])


def area_under_roc(positive: Array, negative: Array) -> float:
    false, true, _ = roc_curve(positive, negative)
    return float(np.trapezoid(true, false))
