"""The sum over hypotheses: the likelihood ratio (1), the best hypothesis, and the statistics of the E-step."""

from typing import NamedTuple

import numpy as np

from tracker.compute.jit import helper, kernel
from tracker.constellation.model import Candidates, Constellation
from tracker.geometry import Array

# A hypothesis is dropped once some of its parts are this far off, in squared standard deviations.
GATE = 50.0


class Evidence(NamedTuple):
    log_ratio: Array  # (S,): log p(X° | head) / p(X° | clutter); equation (1) without its constant 1 / p(b = 0)
    best: Array  # (S, F): the likeliest hypothesis, as each part's candidate or -1
    moments: Array  # (2^F, 2F + 1, 2F + 1): for each b, the posterior sum over scenes of r rᵀ, r = (x - μ, 1)


@helper
def _possible(constants: Array) -> Array:
    """At 2^n + b, for the first n bits of b: whether the model ever sees a pattern that begins so."""
    possible = np.zeros(2 * len(constants), np.bool_)
    for pattern in range(len(constants)):
        bit = len(constants) if constants[pattern] > -np.inf else 0
        while bit:
            possible[bit + (pattern & (bit - 1))] = True
            bit >>= 1
    return possible


@kernel
def sum_hypotheses(
    found: Candidates, mean: Array, precisions: Array, constants: Array, gate: float, learning: bool | np.bool_
) -> tuple[Array, Array, Array]:
    scenes, parts = found.counts.shape
    size = 2 * parts + 1
    log_ratios, best = np.empty(scenes), np.full((scenes, parts), -1)
    moments = np.zeros((len(constants) if learning else 0, size, size))
    scene_moments = np.zeros_like(moments)
    choice, residual, gains = np.empty(parts, np.int64), np.ones(size), np.zeros(parts + 1)
    distances, possible = np.zeros(parts + 1), _possible(constants)
    for scene in range(scenes):
        total, highest, part, pattern = 0.0, -np.inf, 0, 0
        choice[0] = -2
        while part >= 0:  # depth first: leaving out later parts can only shorten the distance
            choice[part] += 1
            pattern &= (1 << part) - 1
            if choice[part] == found.counts[scene, part]:
                part -= 1
                continue
            gains[part + 1], distance = gains[part], distances[part]
            residual[2 * part] = residual[2 * part + 1] = 0
            if choice[part] >= 0:
                pattern |= 1 << part
                offset = found.positions[scene, part, choice[part]] - mean[part]
                gains[part + 1] += found.gains[scene, part, choice[part]]
                residual[2 * part], residual[2 * part + 1], distance = offset.real, offset.imag, 0.0
                for i in range(2 * part + 2):
                    for j in range(2 * part + 2):
                        distance += residual[i] * precisions[pattern, i, j] * residual[j]
            distances[part + 1] = distance
            if distance > gate or not possible[(2 << part) + pattern]:
                continue
            if part + 1 < parts:
                part += 1
                choice[part] = -2
                continue
            log_weight = constants[pattern] + gains[parts] - distance / 2
            weight = np.exp(log_weight)
            total += weight
            if log_weight > highest:
                highest = log_weight
                for i in range(parts):
                    best[scene, i] = choice[i]
            if learning and log_weight > highest - gate / 3:  # the rest adds under a millionth each
                for i in range(size):
                    for j in range(size):
                        scene_moments[pattern, i, j] += weight * residual[i] * residual[j]
        log_ratios[scene] = np.log(total)
        sums, own = moments.reshape(-1), scene_moments.reshape(-1)
        for i in range(sums.size):
            sums[i] += own[i] / max(total, 1e-300)
            own[i] = 0
    return log_ratios, best, moments


def weigh(model: Constellation, found: Candidates, *, learning: bool = False, gate: float = GATE) -> Evidence:
    """Sum over every way of assigning candidates to parts. `moments` is filled only when `learning`."""
    if found.counts.shape[1] != len(model.mean):
        raise ValueError("the candidates are for another number of parts")
    return Evidence(*sum_hypotheses(found, model.mean, *model.tables, gate, learning))


def chosen_positions(found: Candidates, best: Array) -> Array:
    """(S, F) positions of a hypothesis in each scene; NaN for a part that it leaves out."""
    scenes, parts = np.arange(len(best))[:, None], np.arange(best.shape[1])
    return np.where(best >= 0, found.positions[scenes, parts, best], complex(np.nan, np.nan))
