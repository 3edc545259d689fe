"""The EM in three dimensions, against naive references."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from tracker.btsm.eyes import gaze_of
from tracker.btsm.person import learned
from tracker.btsm.solid import KNOT_STEP, KNOTS, SolidPrior, mode_rows, narrowed, stranger
from tracker.btsm.solid_em import Measurement, solid_update

POINTS, IDENTITIES, EXPRESSIONS = 21, 4, 3
SIZE = 2 + IDENTITIES + EXPRESSIONS


def made_up(rng):
    modes = rng.normal(0, 2.5, (IDENTITIES + EXPRESSIONS, 3, POINTS)).astype(np.float32)
    mixing = rng.normal(size=(EXPRESSIONS, EXPRESSIONS))
    outline = rng.normal(0, 2, (1, 3, POINTS)) * np.linspace(-1, 1, KNOTS)[:, None, None]
    expression = np.full(EXPRESSIONS, 0.1), mixing @ mixing.T + 4 * np.eye(EXPRESSIONS)
    return SolidPrior(
        rng.normal(0, 35, (3, POINTS)), mode_rows(modes), *expression, outline, np.full((KNOTS, POINTS), 0.3)
    )


def model_points(prior, state, linear, shift, outline_azimuth):
    knots = KNOT_STEP * (np.arange(KNOTS) - KNOTS // 2)
    slide = np.apply_along_axis(lambda values: np.interp(outline_azimuth, knots, values), 0, prior.outline)
    solid = prior.mean + slide + (state[2:] @ prior.modes[:, : 3 * POINTS]).reshape(3, -1)
    x, y, _ = Rotation.from_euler("XY", state[1::-1]).as_matrix() @ solid
    return linear * (x + 1j * y) + shift


def scene(seed, noise=1.0):
    rng = np.random.default_rng(seed)
    prior = made_up(rng)
    state = np.r_[rng.uniform(-1.5, 1.5), rng.uniform(-0.6, 0.6), rng.normal(size=IDENTITIES), 0, rng.random(2)]
    linear, shift = rng.uniform(0.5, 3) * np.exp(1j * rng.uniform(-3, 3)), complex(*rng.uniform(0, 500, 2))
    variances = (noise * rng.uniform(0.5, 2, POINTS)) ** 2
    points = model_points(prior, state, linear, shift, state[0])
    points += variances**0.5 * (rng.normal(size=(POINTS, 2)) @ [1, 1j])
    precisions = np.r_[30, 30, np.zeros(IDENTITIES), 10, 10, 0]
    seen = Measurement(points, variances, state + noise * rng.normal(0, 0.05, SIZE), precisions)
    start = linear * 1.1 * np.exp(0.15j), shift + 8, np.r_[state[:2] + 0.2, np.zeros(SIZE - 2)]
    return prior, seen, start, (linear, shift, state)


def naive_objective(prior, seen, scale, linear, shift, state):
    misfit = abs(seen.points - model_points(prior, state, linear, shift, seen.state[0])) ** 2
    expression = state[-EXPRESSIONS:] - prior.expression_mean
    priors = (state[2:-EXPRESSIONS] ** 2).sum() + expression @ prior.expression_precision @ expression
    return (misfit / (seen.variances + 0.3 * scale**2)).sum() + seen.precisions @ (state - seen.state) ** 2 + priors


@pytest.mark.parametrize("seed", range(8))
def test_the_objective_never_rises(seed):
    prior, seen, start, _ = scene(seed, noise=4)
    fits = [solid_update(prior, stranger(prior), seen, *start, steps) for steps in range(6)]
    values = [naive_objective(prior, seen, abs(start[0]), fit.linear, fit.shift, fit.state) for fit in fits]
    assert [fit.objective for fit in fits] == pytest.approx(values, rel=1e-4)
    assert (np.diff(values) < 1e-3).all()
    assert values[-1] < values[0] / 2


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_general_optimiser(seed):
    prior, seen, start, (linear, shift, state) = scene(seed)
    fit = solid_update(prior, stranger(prior), seen, *start, 12)

    def objective(x):
        return naive_objective(prior, seen, abs(start[0]), linear * complex(*x[:2]), shift + complex(*x[2:4]), x[4:])

    bounds = [(None, None)] * (6 + IDENTITIES) + [(0, 1)] * EXPRESSIONS
    best = minimize(objective, np.r_[1, 0, 0, 0, state], method="SLSQP", bounds=bounds, tol=1e-9)
    assert fit.objective == pytest.approx(best.fun, abs=0.02)
    assert fit.state == pytest.approx(best.x[4:], abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_it_recovers_known_parameters(seed):
    prior, seen, start, (linear, shift, state) = scene(seed, noise=0.01)
    prior = prior._replace(residuals=prior.residuals * 1e-3)
    fit = solid_update(prior, stranger(prior), seen, *start, 12)
    assert fit.state == pytest.approx(state, abs=0.01)
    assert (fit.linear, fit.shift) == pytest.approx((linear, shift), abs=0.03)
    assert fit.solid == pytest.approx(prior.mean + (state[2:] @ prior.modes[:, : 3 * POINTS]).reshape(3, -1), abs=0.1)


def test_narrowed_modes_are_a_tighter_prior_on_the_identity_alone():
    prior, seen, start, _ = scene(0, noise=8.0)
    wary = stranger(prior)._replace(precision=4 * np.eye(IDENTITIES))
    expected = solid_update(prior, wary, seen, *start, 30)
    fit = solid_update(narrowed(prior, 0.5), stranger(prior), seen, *start, 30)
    assert abs(fit.solid - expected.solid).max() < 0.01
    assert abs(fit.solid - solid_update(prior, stranger(prior), seen, *start, 30).solid).max() > 0.5


def test_the_shape_lies_between_the_model_and_the_observation():
    prior, seen, start, _ = scene(0)
    seen.variances[:2] = 1e-6, 1e6
    seen.points[1] += 200
    fit = solid_update(prior, stranger(prior), seen, *start, 12)
    model = model_points(prior, fit.state, fit.linear, fit.shift, seen.state[0])
    residual = 0.3 * abs(start[0]) ** 2
    assert fit.shape == pytest.approx(model + residual / (residual + seen.variances) * (seen.points - model), abs=1e-3)
    assert abs(fit.shape[0] - seen.points[0]) < 0.01 and abs(fit.shape[1] - seen.points[1] + 200) < 8


def test_a_fixed_point_takes_less_of_its_residual_than_the_point_in_the_picture():
    prior, seen, start, _ = scene(0)
    fit = solid_update(prior, stranger(prior), seen, *start, 12)
    own = fit.solid - prior.mean - (fit.state[2:] @ prior.modes[:, : 3 * POINTS]).reshape(3, -1)
    x, y, z = Rotation.from_euler("XY", fit.state[1::-1]).as_matrix() @ own
    residual = 0.3 * abs(start[0]) ** 2
    assert x + 1j * y == pytest.approx(fit.misfit * residual / (residual + 10 * seen.variances), abs=1e-4)
    assert abs(z).max() < 1e-4


def test_looks_from_several_sides_teach_the_identity():
    rng = np.random.default_rng(0)
    prior = made_up(rng)
    identity, person, errors = rng.normal(size=IDENTITIES), stranger(prior), []
    for _ in range(60):
        state = np.r_[rng.uniform(-1.4, 1.4), 0, identity, np.zeros(EXPRESSIONS)]
        points = model_points(prior, state, 1, 0, state[0]) + rng.normal(0, 12, (POINTS, 2)) @ [1, 1j]
        seen = Measurement(points, np.full(POINTS, 144.0), state, np.r_[0, 0, np.zeros(IDENTITIES), np.full(3, 1e4)])
        fit = solid_update(prior, person, seen, 1 + 0j, 0j, np.r_[state[:2], np.zeros(SIZE - 2)], 12)
        person = learned(person, fit, np.zeros(POINTS), 1.0, 1.0)
        # At full weight and with no forgetting, what is kept is the posterior itself.
        assert np.linalg.solve(person.precision, person.information) == pytest.approx(fit.state[2:-EXPRESSIONS])
        errors.append(np.linalg.norm(fit.state[2:-EXPRESSIONS] - identity))
    assert errors[-1] < 0.4 < np.mean(errors[:3])


def test_only_points_that_are_seen_learn_their_offsets():
    prior, seen, start, _ = scene(0, noise=0.3)
    seen.points[:2] += 6 * abs(start[0])
    person, visibility = stranger(prior), np.r_[0.0, np.ones(POINTS - 1)]
    for _ in range(30):
        fit = solid_update(prior, person, seen, *start, 12)
        person = learned(person, fit, visibility, 1.0, 0.98)
    assert not person.offsets[:, 0].any() and np.linalg.norm(person.offsets[:, 1]) > 3
    assert abs(fit.misfit[1]) < 1 < 3 < abs(fit.misfit[0])


@pytest.mark.parametrize("seed", range(5))
def test_gaze_is_recovered_from_the_pupils_and_without_them_follows_the_head(seed):
    azimuth, elevation, right, down = np.random.default_rng(seed).uniform(-0.5, 0.5, 4)
    head = Rotation.from_euler("XY", [elevation, azimuth])
    for precision, eye in ((1e4, Rotation.from_euler("XY", [down, -right])), (0.0, Rotation.identity())):
        x, y, z = (head * eye).apply([0, 0, -1])
        line, towards, _ = gaze_of(np.full(2, 11 * complex(x, y)), np.full(2, precision), 11.0, azimuth, elevation)
        assert (line, towards) == pytest.approx((complex(x, y), -z), abs=2e-3)
