"""What the nets that place points are trained for: accuracy, steadiness, and honest spreads."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from tracker.geometry import Array, as_xy
from tracker.training.shape.crops import Labelled

STEADINESS = 0.8  # the weight of agreement between twins
UNLABELLED = 0.15  # the weight of taking a point for uncovered when that is not known
LOST, UNMEASURED = 12.0, 0.5  # the errors that are taught for a crop with no face: in pixels, and of a measure


class Prediction(NamedTuple):
    guess: Tensor  # (batch, N, 2)
    points: Tensor
    log_spreads: Tensor  # (batch, N)
    cover: Tensor  # (batch, N) log odds
    measures: Tensor  # (batch, M)
    log_errors: Tensor


class Goals(NamedTuple):
    neighbours: Array  # (N, K) points
    gaps: Array  # (2, pairs): points whose distance matters, as the lids' does
    measure_weights: Array  # (M,)
    twins: int  # in a batch


def length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 0.01).sqrt()


def spread_loss(errors: Tensor, log_spreads: Tensor, weights: Tensor) -> Tensor:
    """Least where the spread is the mean error."""
    return ((errors * (-log_spreads).exp() + log_spreads) * weights).sum() / max(weights.numel(), 1)


def point_loss(out: Prediction, batch: Labelled, goals: Goals) -> Tensor:
    truth, twins = torch.tensor(as_xy(batch.shapes), dtype=torch.float32), goals.twins
    weights, covered, measures = map(torch.from_numpy, batch[2:])
    labelled, covered = torch.where(covered.isnan(), UNLABELLED, 1.0), covered.nan_to_num()
    error, faceless, clear = out.points - truth, ~weights.any(1, keepdim=True), weights * (1 - 0.5 * covered)
    distance, neighbours = length(error), torch.from_numpy(goals.neighbours)
    # Errors against a point's neighbours keep small gaps true.
    detail = length(error[:, :, None] - error.index_select(1, neighbours.flatten()).unflatten(1, neighbours.shape))
    position = ((distance + 0.5 * length(out.guess - truth) + 0.5 * detail.mean(-1)) * clear).mean() / 0.7
    gaps = length(error[:, goals.gaps[0]] - error[:, goals.gaps[1]]) * clear[:, goals.gaps[0]]
    # Twins must err alike wherever both show the face. The label's own error cancels, and jitter is left.
    unsteady = (length(error[:twins] - error[-twins:]) * (1 - covered[-twins:])).mean()

    known, emphasis = measures.isfinite(), torch.from_numpy(goals.measure_weights)
    miss = ((out.measures - measures.nan_to_num()).square() + 1e-4).sqrt()
    flicker = (out.measures[:twins] - out.measures[-twins:]).abs() * (known[:twins] == known[-twins:])
    measured = (miss * known * emphasis).sum(1).mean() + 0.6 * (flicker * emphasis).sum(1).mean()

    # A face that has been seen many times is known even under a cover; an unseen one is not.
    expected = torch.where(faceless, LOST, distance.detach() * (1 + 0.3 * covered))
    spreads = spread_loss(expected, out.log_spreads, weights + faceless)
    spreads += 0.5 * spread_loss(torch.where(faceless, UNMEASURED, miss.detach()), out.log_errors, known | faceless)
    hidden = functional.binary_cross_entropy_with_logits(out.cover, covered, labelled)
    return (
        position
        + 0.4 * gaps.sum() / max(gaps.numel(), 1)
        + STEADINESS * unsteady
        + measured
        + 0.4 * spreads
        + 0.8 * hidden
    )
