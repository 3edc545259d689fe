from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from tracker.constellation import parts
from tracker.constellation.em import em_step, independent_presence, learn
from tracker.constellation.hypotheses import weigh
from tracker.constellation.model import Constellation, patterns
from tracker.constellation.scan import plan_tiles
from tracker.constellation.templates import as_candidates, correlation_peaks
from tracker.geometry import as_xy
from tracker.training.heads.codebook import foerstner_points, shifted_likeness
from tracker.training.roc import area_under_roc, equal_error

SIDE = 100.0
seeds = st.integers(0, 2**31)


def random_model(rng, count=3):
    root, mean = rng.normal(size=(2 * count,) * 2), rng.uniform(-20, 20, (count, 2)) @ [1, 1j]
    presence = independent_presence(rng.uniform(0.6, 0.9, count))
    return Constellation(mean, 0.5 * root @ root.T + np.eye(2 * count), presence, rng.uniform(0.5, 2, count), SIDE**2)


def sample_scenes(model, rng, count):
    scenes = []
    for _ in range(count):
        places = rng.multivariate_normal(as_xy(model.mean).ravel(), model.covariance).view(complex) + complex(
            *rng.uniform(20, 80, 2)
        )
        seen = patterns(len(places))[rng.choice(len(model.presence), p=model.presence)]
        clutter = [rng.uniform(0, SIDE, (rng.poisson(rate), 2)) @ [1, 1j] for rate in model.clutter]
        scenes.append(
            [rng.permutation(np.r_[false, [place] * int(shown)]) for false, place, shown in zip(clutter, places, seen)]
        )
    return as_candidates(scenes)


def enumerate_hypotheses(model, found, scene):
    """Each hypothesis's log ratio, with the last detected part as the reference."""
    ratios = {}
    for hypothesis in product(*(range(-1, count) for count in found.counts[scene])):
        seen = [part for part, index in enumerate(hypothesis) if index >= 0]
        ratio = np.log(model.presence[sum(1 << part for part in seen)]) - np.log(model.area) * bool(seen)
        ratio += sum(
            np.log(model.area / model.clutter[part]) + found.gains[scene, part, hypothesis[part]] for part in seen
        )
        if len(seen) > 1:
            offsets = np.array([found.positions[scene, part, hypothesis[part]] - model.mean[part] for part in seen])
            relative = np.kron(np.eye(len(hypothesis))[seen[:-1]] - np.eye(len(hypothesis))[seen[-1]], np.eye(2))
            ratio += multivariate_normal.logpdf(
                as_xy(offsets[:-1] - offsets[-1]).ravel(), cov=relative @ model.covariance @ relative.T
            )
        ratios[hypothesis] = ratio
    return ratios


@given(seeds, st.integers(2, 4))
def test_the_ratio_and_the_best_hypothesis_match_enumeration(seed, count):
    rng = np.random.default_rng(seed)
    model = random_model(rng, count)
    found = sample_scenes(model, rng, 2)
    found = found._replace(gains=rng.normal(size=found.gains.shape))
    evidence = weigh(model, found)
    for scene in range(2):
        ratios = enumerate_hypotheses(model, found, scene)
        assert evidence.log_ratio[scene] == pytest.approx(logsumexp(list(ratios.values())), abs=1e-5)
        assert tuple(evidence.best[scene]) == max(ratios, key=ratios.get)
    np.testing.assert_allclose(
        weigh(model, found._replace(positions=found.positions + 31 - 77j)).log_ratio, evidence.log_ratio, atol=1e-6
    )


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_em_never_lowers_the_enumerated_likelihood(seed, independent):
    rng = np.random.default_rng(seed)
    found, model, values = sample_scenes(random_model(rng), rng, 20), random_model(rng), []
    model = replace(model, covariance=100 * np.eye(6))
    for _ in range(10):
        ratios = [logsumexp(list(enumerate_hypotheses(model, found, scene).values())) for scene in range(20)]
        values.append(np.mean(ratios) + (found.counts * np.log(model.clutter) - model.clutter).sum(1).mean())
        model, reported = em_step(model, found, independent=independent, gate=np.inf)
        assert reported == pytest.approx(values[-1], abs=1e-6)
    assert np.diff(values).min() > -1e-9


@pytest.mark.parametrize("independent", [False, True])
def test_em_recovers_the_model_from_unregistered_cluttered_scenes(rng, independent):
    truth = random_model(rng)
    start = Constellation(np.zeros(3, complex), 300 * np.eye(6), np.full(8, 1 / 8), np.ones(3), truth.area)
    model = learn(start, sample_scenes(truth, rng, 3000), least_variance=0.01, independent=independent)
    np.testing.assert_allclose(np.diff(model.mean), np.diff(truth.mean), atol=0.4)
    relative = np.kron(np.diff(np.eye(3), axis=0), np.eye(2))
    np.testing.assert_allclose(
        relative @ model.covariance @ relative.T, relative @ truth.covariance @ relative.T, atol=1.5
    )
    np.testing.assert_allclose(model.presence[[3, 5, 6, 7]], truth.presence[[3, 5, 6, 7]], atol=0.04)
    np.testing.assert_allclose(model.clutter, truth.clutter, atol=0.15)


@given(st.integers(40, 900), st.integers(40, 900), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_some_tile_covers_every_place_and_size(width, height, x, y, size):
    tall, point = 36 + size * (min(width, height) - 36), complex(x * (width - 1), y * (height - 1))
    assert any(
        abs(np.log(tall / tile.step / parts.HEAD_HEIGHT)) < 0.18
        and 11 <= at.real <= tile.columns - 12
        and 11 <= at.imag <= tile.rows - 12
        for tile in plan_tiles(parts.GRID, width, height, 36, 16)
        for at in [tile.to_frame.undo(point)]
    )


def test_foerstner_tells_corners_from_circles():
    image = np.zeros((60, 90), np.float32)
    image[15:45, 10:40] = 200
    cv2.circle(image, (70, 30), 2, 200, -1)
    points, circles = foerstner_points(cv2.GaussianBlur(image, (0, 0), 0.7))
    for place, circle in ((9.5 + 14.5j, False), (39.5 + 44.5j, False), (70 + 30j, True)):
        nearest = abs(points - place).argmin()
        assert abs(points[nearest] - place) < 1
        assert circles[nearest] == circle


def test_patterns_match_by_normalised_correlation_and_after_small_shifts(rng):
    image = rng.uniform(0, 255, (40, 50)).astype(np.float32)
    positions, strengths = correlation_peaks(image, 0.3 * image[10:21, 20:31] + 40, 0.9)
    assert (list(positions), list(strengths.round(3))) == ([25 + 15j], [1])
    likeness = shifted_likeness(np.array([image[:11, :11], image[2:13, 1:12], image[3:14, :11]]))
    assert likeness[0, 1] > 0.999 and likeness[0, 2] < 0.5


def test_equal_error_rates(rng):
    error, threshold = equal_error(rng.normal(2, 1, 20000), rng.normal(0, 1, 20000))
    assert (error, threshold) == pytest.approx((0.159, 1), abs=0.02)
    assert equal_error(np.zeros(5), np.zeros(9))[0] == area_under_roc(np.zeros(5), np.zeros(9)) == 0.5
    assert equal_error(np.ones(5), np.zeros(9))[0] == 0
