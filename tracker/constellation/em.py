"""Maximum-likelihood learning from unlabelled, unregistered scenes (section 4.4 and the appendix)."""

import numpy as np

from tracker.constellation.hypotheses import GATE, weigh
from tracker.constellation.model import Candidates, Constellation, patterns
from tracker.geometry import Array

LEAST_CLUTTER = 0.01


def em_step(
    model: Constellation, found: Candidates, *, independent: bool = False, least_variance: float = 0, gate: float = GATE
) -> tuple[Constellation, float]:
    """The next model, and this one's log-likelihood per scene (up to a constant).

    With `independent`, p(b) is a product over parts rather than a table. No direction of Σ falls below
    `least_variance`, which stands for the detectors' own imprecision.
    """
    log_ratio, _, moments = weigh(model, found, learning=True, gate=gate)
    counts = found.counts.mean(0)
    likelihood = log_ratio.mean() + (counts * np.log(model.clutter) - model.clutter).sum()

    # Given the detected parts' differences, all positions are Gaussian with mean μ + K r and covariance Σ - K Σ.
    share = moments[:, -1, -1] / len(log_ratio)
    gains = model.covariance @ model.tables[0]
    shift = np.einsum("bij,bj->i", gains, moments[:, :-1, -1]) / len(log_ratio)
    scatter = (gains @ moments[:, :-1, :-1] @ gains.transpose(0, 2, 1)).sum(0) / len(log_ratio)
    unexplained = model.covariance - np.tensordot(share, gains, 1) @ model.covariance
    variances, axes = np.linalg.eigh(scatter + unexplained - np.outer(shift, shift))
    covariance = axes * np.maximum(variances, least_variance) @ axes.T

    detected = share @ patterns(len(model.mean))
    presence = independent_presence(detected) if independent else share
    clutter = np.maximum(counts - detected, LEAST_CLUTTER)
    return Constellation(model.mean + shift.view(complex), covariance, presence, clutter, model.area), likelihood


def independent_presence(detected: Array) -> Array:
    """p(b) when part f is detected with probability `detected[f]`, whatever the others do."""
    detected = detected.clip(0, 1)
    return np.where(patterns(len(detected)), detected, 1 - detected).prod(1)


def learn(
    model: Constellation, found: Candidates, *, least_variance: float, independent: bool = False, steps: int = 100
) -> Constellation:
    """Run EM from `model` until the likelihood stops rising."""
    last = -np.inf
    for _ in range(steps):
        model, likelihood = em_step(model, found, independent=independent, least_variance=least_variance)
        if likelihood - last < 1e-3:
            break
        last = likelihood
    return model
