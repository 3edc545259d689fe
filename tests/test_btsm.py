import numpy as np
import pytest
from helpers import frames
from hypothesis import given
from hypothesis import strategies as st
from naive import run_network, sample
from scipy.stats import multivariate_normal

from tracker.btsm.asm import asm_update
from tracker.btsm.em import Estimate, btsm_update
from tracker.btsm.learned import CROP, locate
from tracker.btsm.prior import ShapePrior
from tracker.btsm.procrustes import procrustes_mean, to_tangent
from tracker.btsm.profiles import best_shifts, mahalanobis, packed, sample_profiles
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.geometry import Similarity, align, as_xy

POINTS, RANK = 12, 4
seeds = st.integers(0, 2**31)


def noise(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


def random_problem(seed):
    """A prior, and an observation with very unequal noise from a start that is well off."""
    rng = np.random.default_rng(seed)
    base = noise(rng, POINTS)
    prior = ShapePrior.learn(
        base + 0.08 * rng.normal(size=(200, RANK)) @ noise(rng, RANK, POINTS) + 0.02 * noise(rng, 200, POINTS)
    )
    pose, variances = Similarity(100 * np.exp(1j * rng.uniform(-3, 3)), 50 + 20j), np.exp(rng.uniform(-3, 3, POINTS))
    y = pose.apply(prior.shape(rng.normal(size=RANK) * np.sqrt(prior.variances[:RANK]))) + np.sqrt(variances) * noise(
        rng, POINTS
    )
    return prior, y, variances, Estimate(y, pose.after(Similarity(1.2 + 0.3j, 0.05)), np.zeros(RANK), 0, 0)


def joint_gaussian(prior, variances, estimate):
    """The mean and covariance of the true shape in the image, and the covariance of its observation."""
    a = estimate.pose.linear
    turn = np.kron(np.eye(POINTS), [[a.real, -a.imag], [a.imag, a.real]])
    spread = prior.variances[RANK:].mean() * turn @ prior.modes.T @ prior.modes @ turn.T
    return as_xy(estimate.pose.apply(prior.shape(estimate.b))).ravel(), spread, spread + np.diag(variances.repeat(2))


def log_posterior(prior, y, variances, estimate):
    mean, _, covariance = joint_gaussian(prior, variances, estimate)
    return (
        multivariate_normal.logpdf(as_xy(y).ravel(), mean, covariance)
        - np.sum(estimate.b**2 / prior.variances[:RANK]) / 2
    )


@given(seeds)
def test_the_e_step_is_gaussian_conditioning(seed):
    prior, y, variances, start = random_problem(seed)
    estimate = btsm_update(prior, RANK, y, variances, start, steps=2)
    mean, spread, covariance = joint_gaussian(prior, variances, estimate)
    expected = mean + spread @ np.linalg.solve(covariance, as_xy(y).ravel() - mean)
    np.testing.assert_allclose(as_xy(estimate.shape).ravel(), expected, atol=1e-6)


@given(seeds, st.booleans())
def test_em_never_lowers_the_true_posterior(seed, isotropic):
    prior, y, variances, estimate = random_problem(seed)
    variances = np.full(POINTS, variances[0]) if isotropic else variances
    values = [log_posterior(prior, y, variances, estimate)]
    for _ in range(25):
        estimate = btsm_update(prior, RANK, y, variances, estimate, steps=1)
        values.append(log_posterior(prior, y, variances, estimate))
    assert np.diff(values).min() > -1e-7
    assert values[-1] > values[0]


def test_em_ends_at_a_maximum_of_the_true_posterior(rng):
    prior, y, variances, estimate = random_problem(1)
    for _ in range(3000):
        estimate = btsm_update(prior, RANK, y, variances, estimate, steps=1)
    for _ in range(50):
        nudge = Similarity(1 + 1e-4 * noise(rng), 1e-4 * noise(rng))
        near = estimate._replace(pose=estimate.pose.after(nudge), b=estimate.b + 1e-4 * rng.normal(size=RANK))
        assert log_posterior(prior, y, variances, near) < log_posterior(prior, y, variances, estimate)


def test_isotropic_noise_gives_equation_9():
    prior, y, _, start = random_problem(2)
    estimate = btsm_update(prior, RANK, y, np.full(POINTS, 2.0), start, steps=3)
    sigma2 = prior.variances[RANK:].mean()
    p = sigma2 / (sigma2 + 2 / abs(estimate.pose.linear) ** 2)
    projected = prior.shape(prior.modes @ as_xy(estimate.pose.undo(y)).ravel())
    np.testing.assert_allclose(
        estimate.pose.undo(estimate.shape), (1 - p) * prior.shape(estimate.b) + p * projected, atol=1e-9
    )
    assert estimate.trust == pytest.approx(p)


def test_em_recovers_pose_and_shape_and_fills_in_doubtful_points(model, rng):
    prior, pose = model.prior, Similarity(400 * np.exp(2j), 300 + 200j)
    b = rng.normal(size=10) * np.sqrt(prior.variances[:10])
    truth, variances = pose.apply(prior.shape(b)), np.where(np.arange(68) % 6, 0.04, 400.0)
    y = truth + np.sqrt(variances) * noise(rng, 68)
    estimate = btsm_update(prior, 10, y, variances, Estimate.at(prior, y))
    assert abs(estimate.pose.linear / pose.linear - 1) < 0.005
    assert abs((estimate.b - b) / np.sqrt(prior.variances[:10])).max() < 0.2
    assert abs(estimate.shape - truth).max() < abs(y - truth).max() / 10


def test_the_prior_recovers_known_modes_from_shapes_in_any_pose(rng):
    known = random_problem(3)[0]
    tangents = np.array([known.shape(b) for b in rng.normal(size=(4000, 3)) * [0.08, 0.04, 0.02]])
    learned = ShapePrior.learn(tangents * np.exp(0.3 * noise(rng, 4000, 1)) + noise(rng, 4000, 1))
    np.testing.assert_allclose(np.sqrt(learned.variances[:4]), [0.08, 0.04, 0.02, 0], atol=0.003)
    np.testing.assert_allclose(learned.mean, known.mean, atol=0.01)
    assert abs(np.diag(learned.modes[:3] @ known.modes[:3].T)).min() > 0.99


def test_the_mean_is_a_fixed_point_of_procrustes_iteration(rng):
    shapes = noise(rng, POINTS) + 0.2 * noise(rng, 30, POINTS)
    mean = procrustes_mean(shapes)
    again = np.mean([align(shape, mean).apply(shape) for shape in shapes], 0)
    np.testing.assert_allclose(again / np.linalg.norm(again), mean, atol=1e-9)
    np.testing.assert_allclose((to_tangent(shapes, mean) - mean) @ np.c_[mean.conj(), np.ones(POINTS)], 0, atol=1e-9)


def test_asm_truncates_at_three_deviations():
    prior, _, variances, start = random_problem(4)
    deviations = np.sqrt(prior.variances[:RANK])
    y = Similarity(50j, 9).apply(prior.shape(deviations * [5, -4, 1, 0]))
    np.testing.assert_allclose(asm_update(prior, RANK, y, variances, start).b / deviations, [3, -3, 1, 0], atol=1e-9)


def test_profile_search_matches_a_naive_one(rng):
    patch, points = rng.uniform(0, 255, (41, 41)).astype(np.float32), 3 * noise(rng, 5)
    neighbours = np.c_[np.roll(range(5), 1), np.roll(range(5), -1)]
    profiles, normals = sample_profiles(patch, points, neighbours, 6, 2)
    np.testing.assert_allclose((normals.conj() * np.diff(points[neighbours])[:, 0]).real, 0, atol=1e-9)
    for shift in range(5):
        gradients = np.diff(
            sample(patch, 20 + 20j + points[:, None] + normals[:, None] * (np.arange(-3, 4) + shift - 2))
        )
        np.testing.assert_allclose(profiles[shift].T, gradients / (1 + abs(gradients).sum(1, keepdims=True)), atol=1e-5)
    means, roots = 0.1 * rng.normal(size=(5, 6)), rng.normal(size=(5, 6, 6))
    distances = (((profiles.transpose(2, 0, 1) - means[:, None]) @ roots) ** 2).sum(-1).T
    np.testing.assert_allclose(
        mahalanobis(profiles, *packed(means, roots @ roots.swapaxes(1, 2))), distances, rtol=1e-4
    )
    np.testing.assert_array_equal(np.rint(best_shifts(distances.copy())), distances.argmin(0) - 2)


def test_a_profile_is_matched_between_pixels():
    wanted = np.array([-3, -1.8, -0.4, 0, 0.5, 1.3, 2.6])
    np.testing.assert_allclose(best_shifts((np.arange(-2.0, 3)[:, None] - wanted) ** 2), wanted.clip(-2, 2), atol=1e-9)
    assert not best_shifts(np.ones((5, 7))).any()


def test_the_compiled_observer_matches_a_naive_one(model):
    net, patch = model.learned.net, standardise(crop(as_pixels(frames("sway")[0]), Similarity(2, 240 + 180j), CROP))
    fine = run_network(net.fine, patch)
    middle = run_network(net.middle, fine)
    context = run_network(net.context, middle)
    guess, axis = run_network(net.guess, context).ravel()[:136].view(complex), np.arange(12) - 5.5
    windows = sample(patch[..., 0], 45.5 + 45.5j + guess[:, None] + (axis + 1j * axis[:, None]).ravel())
    windows = (windows - windows.mean(1, keepdims=True)) / np.sqrt(windows.var(1, keepdims=True) + 0.05)
    reads = [
        sample(each, (guess + 42 + 42j) / stride)
        for maps, stride in ((fine, 4), (middle, 8))
        for each in maps.transpose(2, 0, 1)
    ]
    hidden = np.maximum(run_network(net.local, np.c_[windows, np.transpose(reads)][None])[0] + net.point_bias, 0)
    own = np.einsum("nh,noh->no", hidden, net.point_weights)
    total = own[:, :3] + run_network(net.mixer, np.r_[context.ravel(), own[:, 3:].ravel()][None, None]).ravel()[
        :204
    ].reshape(68, 3)
    points, spreads, _ = locate(net, patch, 1 + 0j, 0j, 1.0)
    np.testing.assert_allclose(points, guess + total[:, 0] + 1j * total[:, 1], atol=0.02)
    np.testing.assert_allclose(spreads, np.exp(total[:, 2]), rtol=0.01)
