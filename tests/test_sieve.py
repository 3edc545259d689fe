"""The quick look at each seed of the scan."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import empty_scene, frames, motion, with_face
from naive import run_network

import tracker
from tracker.compute.network import Network
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.constellation.detector import head_of
from tracker.detection.model import HeadModel
from tracker.detection.sieve import CROP, HEAD_HEIGHT, sieve_score
from tracker.io.model_archives import WEIGHTS
from tracker.io.model_files import bundled, load_model, save_model
from tracker.training.data.augment import Augmenter
from tracker.training.data.scenes import Label, Scene
from tracker.training.heads.crops import is_clutter
from tracker.training.heads.odds import seeds_of


@pytest.fixture(scope="module", params=WEIGHTS)
def heads(request):
    return load_model(HeadModel, bundled(HeadModel, request.param))


@pytest.fixture(scope="module")
def scene():
    return Scene(
        as_pixels(cv2.cvtColor(frames("sway")[0], cv2.COLOR_BGR2GRAY)), [Label(head_of(*motion("sway")[0]))], True
    )


def boxes(image, model, folder):
    save_model(folder / "heads.npz", model, {})
    return [face.box for face in tracker.find_faces(image, head_model=folder / "heads.npz")]


def test_the_score_is_the_naive_one(heads, scene):
    head, net = scene.labels[0].head, heads.sieve.net
    naive = run_network(net, standardise(crop(scene.pixels, head.view(HEAD_HEIGHT), CROP)))[0, 0, 0]
    assert sieve_score(net, scene.pixels, head) == pytest.approx(naive, abs=0.4) and naive > 0


def test_much_clutter_is_stopped(heads, scene):
    clutter = [seed for seed in seeds_of(heads.detector, scene, 16) if is_clutter(scene, seed.head)]
    assert len(clutter) > 30 and np.mean([heads.sieve.passes(scene.pixels, seed) for seed in clutter]) < 0.6


def test_a_model_without_a_sieve_finds_the_same_faces(heads, tmp_path_factory):
    image = with_face(with_face(empty_scene(), 45, 500, 330), 120, 20, 20)
    sifted, plain = (boxes(image, each, tmp_path_factory.mktemp("m")) for each in (heads, replace(heads, sieve=None)))
    assert len(plain) == 2 and sifted == plain


def test_it_can_stop_a_new_head_but_not_one_that_is_expected(heads, scene, tmp_path):
    shut = replace(heads, sieve=replace(heads.sieve, least_promise=1e9))
    assert not boxes(frames("sway")[0], shut, tmp_path)
    assert shut.search_near(scene.pixels, scene.labels[0].head, 0.5).log_odds > 0


def test_a_net_that_has_learned_nothing_gets_a_threshold_that_still_lets_the_heads_through(heads, scene, rng):
    pytest.importorskip("torch")
    from tracker.training.heads.sieve import with_sieve

    noise = Network(rng.normal(0, 0.1, heads.sieve.net.weights.size), heads.sieve.net.layout).checked()
    model = with_sieve(heads, noise, [scene] * 10, Augmenter(rng, [scene.pixels]))
    found = [model.sift(scene.pixels, seed) for seed in seeds_of(model.detector, scene, 100)]
    assert math.isfinite(model.sieve.least_promise) and max(each.log_odds for each in found) > 0
