"""The closer look at doubtful heads."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import frames, motion, true_shapes
from naive import run_network

import tracker
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.constellation.detector import head_of
from tracker.detection.model import HeadModel
from tracker.detection.reviewer import CROP, DOUBTFUL, HEAD_HEIGHT, review_score
from tracker.io.model_files import load_model
from tracker.training.data.augment import Augmenter
from tracker.training.heads.masks import mask_on_landmarks
from tracker.training.heads.prints import printed


@pytest.fixture(scope="module")
def heads():
    return load_model(HeadModel)


@pytest.fixture(scope="module")
def head(heads):
    return heads.recheck(as_pixels(frames("sway")[0]), head_of(*motion("sway")[0])).head


def augmenter(seed):
    return Augmenter(np.random.default_rng(seed), [as_pixels(frames("crossing")[0])])


def test_the_score_is_the_naive_mean_of_both_sides(heads, head):
    pixels, net = as_pixels(frames("sway")[0]), heads.reviewer.net
    patch = standardise(crop(pixels, head.view(HEAD_HEIGHT), CROP))
    naive = np.mean([run_network(net, each)[0, 0, 0] for each in (patch, patch[:, ::-1])])
    assert review_score(net, pixels, head) == pytest.approx(naive, abs=0.4)


def test_only_a_doubtful_head_is_reviewed_and_the_constellation_still_counts(heads, head):
    clear, plain = frames("sway")[0], replace(heads, reviewer=None)
    blurred = as_pixels(cv2.GaussianBlur(clear, (0, 0), 10))
    assert heads.recheck(as_pixels(clear), head) == plain.recheck(as_pixels(clear), head)
    assert DOUBTFUL[0] < plain.recheck(blurred, head).log_odds < DOUBTFUL[1]
    assert heads.recheck(blurred, head).log_odds != plain.recheck(blurred, head).log_odds
    assert (heads.reviewer.calibration[:3] > 0).all()


def test_a_two_tone_print_of_a_face_scores_as_clutter(heads, head):
    face = crop(as_pixels(frames("sway")[0]), head.view(HEAD_HEIGHT), CROP)
    centred = head._replace(centre=(CROP - 1) / 2 * (1 + 1j), height=HEAD_HEIGHT, roll=0)
    pictures = face, *(printed(augmenter(seed), face, HEAD_HEIGHT) for seed in range(6))
    real, *prints = (review_score(heads.reviewer.net, as_pixels(cv2.convertScaleAbs(p)), centred) for p in pictures)
    assert max(prints) < 0 < real


@pytest.mark.parametrize("seed", range(5))
def test_a_drawn_mask_hides_the_mouth_and_not_the_eyes_and_its_wearer_is_found(head, seed):
    view = head.view(100)
    patch, shape = crop(as_pixels(frames("sway")[0]), view, 181), view.undo(true_shapes("sway")[0])
    mask = mask_on_landmarks(augmenter(seed), patch, shape, head.moved(view.inverse()))
    hidden = mask[(shape.imag + 90).round().astype(int), (shape.real + 90).round().astype(int)]
    assert hidden[48:].min() > 0.9 and hidden[[37, 38, 43, 44]].max() < 0.1
    assert len(tracker.find_faces(cv2.convertScaleAbs(patch))) == 1


def test_a_trainable_net_starts_as_a_stored_one(heads):
    pytest.importorskip("torch")
    from tracker.training.nets import Spec, Stack, as_maps, specs_of

    stored, rng = heads.verifier.net, np.random.default_rng(0)
    patches = rng.standard_normal((16, 52, 52, 1), np.float32)
    net = Stack(1, [*specs_of([stored])[:-1], Spec(16, hidden=False)]).eval()
    net.start_as([stored], as_maps(patches))
    np.testing.assert_allclose(run_network(net.export(), patches[0]), run_network(stored, patches[0]), atol=0.02)
