"""BTSM's EM with the prior in three dimensions. No images. docs/method.md has the equations.

The hidden variable is the tangent shape x, as in the paper. Its residual is integrated out of the M-step, which is
then one Gauss-Newton step on pose, identity and expression together.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.btsm.solid import (
    ANGLES,
    Person,
    SolidPrior,
    axes,
    deformed,
    identity_count,
    knot_at,
    projected,
    slid,
    turned,
)
from tracker.compute.jit import helper, kernel, leaf
from tracker.compute.linear import gram, padded_rows, project_rows, subtract_row, subtract_rows
from tracker.geometry import Array

SIMILARITY = 4  # the first unknowns: shift, scale and turn
RIGID = SIMILARITY + ANGLES
MOST_STEPS, MOST_SWEEPS = 12, 200
LINEAR = 0.015  # radians: after a smaller turn, what the linearised step has missed is under 0.02 mm
SWEEP_TOLERANCE = 1e-4  # of an expression
LASTING = 0.8  # the share of the residual's variance that belongs to the person, rather than to the moment
WHOLE_ERROR = 10.0  # times ρ², which leaves out the error that neighbouring points share


class Measurement(NamedTuple):
    points: Array  # y: (N,) complex
    variances: Array  # ρ²: (N,)
    state: Array  # m: what the observer says directly of the state
    precisions: Array  # of each of those; 0 where it says nothing


class SolidEstimate(NamedTuple):
    shape: Array  # (N,) complex, in the image
    linear: complex  # pixels a millimetre, and the turn in the image
    shift: complex
    state: Array
    solid: Array  # (3, N): the fixed points, in the head's axes
    misfit: Array  # (N,) complex: y less the model, in the tangent frame
    trust: Array  # p: (N,), the weight that the observation has in `shape`
    curvature: Array  # (I, I): the identity's posterior precision, with the pose integrated out
    objective: float  # twice the negative log posterior, up to a constant
    steps: int


@helper
def _objective(prior: SolidPrior, person: Person, seen: Measurement, state: Array, weighted_misfit: float) -> float:
    count, total = identity_count(prior), weighted_misfit
    identity, expression = state[ANGLES : ANGLES + count], _added(state[ANGLES + count :], -1.0, prior.expression_mean)
    for k in range(len(state)):
        total += seen.precisions[k] * (state[k] - seen.state[k]) ** 2
    for k in range(count):
        total += identity[k] * (_inner(person.precision[k], identity) - 2 * person.information[k])
    for k in range(len(expression)):
        total += expression[k] * _inner(prior.expression_precision[k], expression)
    return total


@helper
def _added(first: Array, amount: float, second: Array) -> Array:
    """Of flat arrays. NumPy's operators take long to compile."""
    total = np.empty(len(first))
    for i in range(len(first)):
        total[i] = first[i] + amount * second[i]
    return total


@leaf
def _inner(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@helper
def _misfit(points: Array, state: Array, linear: complex, shift: complex, y: Array, weights: Array) -> tuple:
    misfit, total, undo = projected(points, state[0], state[1]), 0.0, 1 / linear
    for i in range(len(y)):
        misfit[i] = (y[i] - shift) * undo - misfit[i]
        total += weights[i] * (misfit[i].real ** 2 + misfit[i].imag ** 2)
    return misfit, total * (linear.real**2 + linear.imag**2)


@helper
def _jacobian(prior: SolidPrior, points: Array, state: Array, misfit: Array, weights: Array, scale: float) -> Array:
    """A row for each unknown and then one for the misfit: all x, then all y, each times the root of its weight."""
    roots, view = padded_rows(1, len(misfit)), axes(state[0], state[1])
    half = roots.shape[1]
    rows = padded_rows(RIGID + len(prior.modes) + 1, 2 * half)
    for i in range(len(misfit)):
        roots[0, i] = root = scale * math.sqrt(weights[i])
        flat, by_azimuth, by_elevation = turned(points, i, view)
        moves = 1 + 0j, 1j, flat, 1j * flat, by_azimuth, by_elevation
        for k in range(RIGID):
            rows[k, i], rows[k, half + i] = root * moves[k].real, root * moves[k].imag
        rows[-1, i], rows[-1, half + i] = root * misfit[i].real, root * misfit[i].imag
    x, y, z = view[0]
    project_rows(prior.modes, x, y, z, roots, len(misfit), rows, RIGID)
    return rows


@leaf
def _add_prior(system: Array, size: int, first: int, precision: Array, offset: Array, information: Array) -> None:
    for k in range(len(precision)):
        for other in range(k, len(precision)):
            system[first + k, first + other] += precision[k, other]
        system[first + k, size] += (information[k] if len(information) else 0) - _inner(precision[k], offset)


@helper
def _normal_equations(prior: SolidPrior, person: Person, seen: Measurement, state: Array, rows: Array) -> Array:
    """The upper triangle, with the right-hand side as the column after it. The last row is spare."""
    system, size, count = gram(rows), len(rows) - 1, identity_count(prior)
    for k in range(len(state)):
        system[SIMILARITY + k, SIMILARITY + k] += seen.precisions[k]
        system[SIMILARITY + k, size] += seen.precisions[k] * (seen.state[k] - state[k])
    identity, expression = state[ANGLES : ANGLES + count], _added(state[ANGLES + count :], -1.0, prior.expression_mean)
    _add_prior(system, size, RIGID, person.precision, identity, person.information)
    _add_prior(system, size, RIGID + count, prior.expression_precision, expression, state[:0])
    return system


@helper
def _eliminate(system: Array, first: int, last: int) -> None:
    """A row at a time, so that its sums stay in registers."""
    inverses, amounts = np.empty(last, np.float32), np.empty(last, np.float32)
    for row in range(first, len(system) - 1):
        for k in range(np.uint64(first), np.uint64(min(row, last))):
            amounts[k] = system[k, np.uint64(row)] * inverses[k]
        subtract_rows(system, row, amounts, first, min(row, last))
        if row < last:
            inverses[row] = 1 / max(system[row, row], 1e-12)


@helper
def _curvature(system: Array, count: int) -> Array:
    block = np.empty((count, count))
    for k in range(count):
        for other in range(k, count):
            block[k, other] = block[other, k] = system[RIGID + k, RIGID + other]
    return block


@helper
def _bounded_step(system: Array, first: int, expression: Array) -> Array:
    """Solve what elimination has left, by Gauss-Seidel sweeps that keep each expression from 0 to 1."""
    size, step = len(system) - 1, np.zeros(len(system) - 1)
    for k in range(first, size + 1):  # mirrored, the right-hand side is the spare row
        for other in range(first, k):
            system[k, other] = system[other, k]
    inverses = np.empty(size)
    for k in range(first, size):
        inverses[k] = 1 / system[k, k]
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for k in range(first, size):
            now = expression[k - first] + step[k]
            change = min(1.0, max(0.0, now + system[size, k] * inverses[k])) - now
            if change != 0:
                step[k] += change
                subtract_row(system, size, change, k, first)
                largest = max(largest, abs(change))
        if largest < SWEEP_TOLERANCE:
            break
    for k in range(first - 1, -1, -1):
        step[k] = (system[k, size] - _inner(system[k, k + 1 : size], step[k + 1 :])) / max(system[k, k], 1e-12)
    return step


@kernel
def solid_update(
    prior: SolidPrior, person: Person, seen: Measurement, linear: complex, shift: complex, start: Array, steps: int
) -> SolidEstimate:
    """The MAP pose and state, and the posterior shape under them. The outline is that of the measured azimuth."""
    count, state, identities = prior.mean.shape[1], start.copy(), identity_count(prior)
    if len(seen.points) != count or len(seen.variances) != count or len(start) != ANGLES + len(prior.modes):
        raise ValueError("the observation does not match the prior")
    (knot, part), base = knot_at(seen.state[0]), slid(prior, seen.state[0])
    trust, weights = np.empty(count), np.empty(count)
    for i in range(count):
        residual = prior.residuals[knot, i] + part * (prior.residuals[knot + 1, i] - prior.residuals[knot, i])
        residual *= (1 - LASTING * person.looks[i] / (person.looks[i] + 1)) * (linear.real**2 + linear.imag**2)
        weights[i] = 1 / (residual + seen.variances[i])
        trust[i] = residual * weights[i]

    points, curvature, taken = deformed(prior, state, base, person.offsets), person.precision, 0
    misfit, cost = _misfit(points, state, linear, shift, seen.points, weights)
    objective = _objective(prior, person, seen, state, cost)
    while taken < steps:
        taken += 1
        system = _normal_equations(
            prior, person, seen, state, _jacobian(prior, points, state, misfit, weights, abs(linear))
        )
        _eliminate(system, 0, RIGID)
        curvature = _curvature(system, identities)
        _eliminate(system, RIGID, RIGID + identities)
        step = _bounded_step(system, RIGID + identities, state[ANGLES + identities :])
        for _ in range(8):
            pose = linear * complex(1 + step[2], step[3]), shift + linear * complex(step[0], step[1])
            trial = _added(state, 1.0, step[SIMILARITY:])
            moved = deformed(prior, trial, base, person.offsets)
            left, cost = _misfit(moved, trial, pose[0], pose[1], seen.points, weights)
            value = _objective(prior, person, seen, trial, cost)
            if value <= objective:
                (linear, shift), state, points, misfit, objective = pose, trial, moved, left, value
                break
            step = _added(step, -0.5, step)
        if _inner(step[2:RIGID], step[2:RIGID]) < LINEAR**2:
            break

    shape, solid = np.empty(count, np.complex128), deformed(prior, state, prior.mean, person.offsets)
    directions = axes(state[0], state[1])[0]
    for i in range(count):  # the E-step, (9)
        shape[i] = seen.points[i] - (1 - trust[i]) * linear * misfit[i]
        # The shared error cannot be told from the face in this view, but would not be there in the next.
        real = trust[i] / (trust[i] + WHOLE_ERROR * (1 - trust[i]))
        for axis in range(3):
            solid[axis, i] += real * (directions[axis].conjugate() * misfit[i]).real
    return SolidEstimate(shape, linear, shift, state, solid, misfit, trust, curvature, objective, taken)
