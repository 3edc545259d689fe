"""The learned part detectors, and the heads that only their constellation finds."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import DATA, follow, frames, motion, moved, shapes, true_shapes
from naive import run_network
from scipy.ndimage import maximum_filter
from scipy.special import logsumexp

import tracker
from tracker.compute.held import held
from tracker.compute.network import NONE_COARSE
from tracker.compute.resample import as_pixels, upright
from tracker.constellation import anchored
from tracker.constellation.detector import CUES, head_of, look_at
from tracker.constellation.hypotheses import chosen_positions, weigh
from tracker.constellation.model import Candidates
from tracker.constellation.parts import CELL, FIRST_CELL, FRAME_OUTPUTS, PARTS, PartNet, find_peaks
from tracker.constellation.scan import seed_at
from tracker.detection.model import HeadModel
from tracker.geometry import Similarity, as_complex
from tracker.io.model_files import load_model, save_model
from tracker.overlay import DOUBT, Painter

EYES = np.s_[36:42], np.s_[42:48]


@pytest.fixture(scope="module")
def heads():
    return load_model(HeadModel)


@pytest.fixture
def image():
    return frames("sway")[0].copy()


def features(shape):
    return np.array([*(shape[eye].mean() for eye in EYES), shape[30], shape[48:60].mean()])


def naive_trunk(net, patch):
    return run_network(net.trunk, np.sqrt(patch[..., None]) / 4 - 2.5)


@pytest.mark.parametrize("step", [3.0, 6.0])
def test_the_peaks_match_naive_ones(heads, image, step):
    net = PartNet(*(each._replace(first_coarse=NONE_COARSE).checked() for each in heads.detector.net))
    patch = upright(as_pixels(image), 0j, step, 120, 160)
    trunk, peaks = naive_trunk(net, patch), find_peaks(held(net), patch, np.full(PARTS, -1.0))
    maps = run_network(net.scores, trunk)[..., :PARTS]
    rows, columns, parts = np.nonzero((maps == maximum_filter(maps, (3, 3, 1))) & (maps > -1))
    assert len(parts) and list(peaks.parts) == list(parts)
    np.testing.assert_allclose(peaks.scores, maps[rows, columns, parts], atol=0.03)
    x, y = (run_network(net.frames, trunk)[rows, columns, FRAME_OUTPUTS * parts + k] for k in (0, 1))
    np.testing.assert_allclose(peaks.places, CELL * (columns + x + 1j * (rows + y)) + FIRST_CELL * (1 + 1j), atol=0.1)
    coarse = find_peaks(held(heads.detector.net), patch, np.full(PARTS, 1.0))
    np.testing.assert_allclose(coarse.scores, peaks.scores[peaks.scores > 1], atol=0.3)


def test_the_ratio_is_the_mixture_of_the_views_and_the_parts_land_on_the_features(heads, image):
    detector, pixels, head = heads.detector, as_pixels(image), head_of(*motion("sway")[0])
    look = look_at(detector.net, pixels, head)
    gains = (look.cues * detector.appearance[:, None, :CUES]).sum(2) + detector.appearance[:, CUES:]
    found = Candidates(look.positions[None], look.counts[None], gains[None])
    ratios = [weigh(view, found).log_ratio[0] for view in detector.constellations] + np.log(detector.view_shares)
    proposal = detector.examine(pixels, seed_at(head))
    assert proposal.log_ratio == pytest.approx(logsumexp(ratios))
    best = weigh(detector.constellations[ratios.argmax()], found).best
    np.testing.assert_allclose(proposal.parts, head.frame.apply(chosen_positions(found, best)[0]))
    assert abs(proposal.parts[1:] - features(true_shapes("sway")[0])).max() < 8


@pytest.mark.parametrize("linear", [0.6j, -1, 0.8 * np.exp(2.2j)])
def test_the_ratio_is_the_same_under_a_similarity(heads, image, linear):
    head = head_of(*motion("sway")[0])
    move = Similarity(linear, 240 + 180j - linear * head.centre)
    plain = heads.detector.examine(as_pixels(image), seed_at(head))
    turned = heads.detector.examine(as_pixels(moved(image, move)), seed_at(head.moved(move)))
    assert turned.log_ratio == pytest.approx(plain.log_ratio, rel=0.15)
    assert abs(move.undo(turned.parts) - plain.parts).max() < 3


@pytest.mark.parametrize("degrees", [45, 90, 135, 180, 250, 300])
def test_a_head_at_any_roll_is_fitted_on_its_first_frame(image, degrees):
    turn = np.exp(1j * np.radians(degrees))
    move = Similarity(turn, 240 + 180j - turn * motion("sway")[0].shift)
    assert abs(move.undo(shapes(follow([moved(image, move)]))[0]) - true_shapes("sway")[0]).mean() < 4


def close_ups(image):
    """Faces too large for the frame, which shows only some of their features. Each has its true shape."""
    shape = true_shapes("sway")[0]
    for point in (36, 45, 39, 42, 48, 54):
        move = Similarity(3, 150 + 110j - 3 * (shape[point] + shape[30]) / 2)
        yield moved(image, move, (300, 220)), move.apply(shape)


def test_close_ups_are_found_by_their_features_and_not_without_them(heads, image, tmp_path):
    whole_only = replace(heads.detector, least_scores=np.r_[heads.detector.least_scores[0], [1e3] * 4])
    save_model(tmp_path / "whole.npz", replace(heads, detector=whole_only), {})
    found_whole = 0
    for picture, shape in close_ups(image):
        (face,) = tracker.find_faces(picture)
        assert abs(as_complex(face.landmarks) - shape)[27:48].mean() < 15
        found_whole += len(tracker.find_faces(picture, head_model=tmp_path / "whole.npz"))
    assert found_whole <= 2


def test_the_ratio_weighs_in_the_final_score(heads, image):
    ratio = heads.detector.examine(as_pixels(image), seed_at(head_of(*motion("sway")[0]))).log_ratio
    assert heads.verifier.log_odds(0, ratio) - heads.verifier.log_odds(0, 0) > 1.5


@pytest.mark.parametrize("side", [0, 1])
def test_a_face_half_outside_the_frame_is_fitted(image, side):
    shape = true_shapes("sway")[0]
    edge = int(shape[27].real)
    (result,) = follow([image[:, edge:] if side else image[:, :edge]])
    assert abs(shapes([result])[0] + side * edge - shape)[EYES[side]].mean() < 4


def test_a_covered_part_is_shown_as_missing_where_it_should_be(image):
    wanted = features(true_shapes("sway")[0])
    cv2.rectangle(image, (0, int(wanted[1].imag) + 12), (480, 360), (90, 110, 70), -1)
    state = tracker.Tracker(show_parts=True)
    result = state.update(image, 0)
    assert list(np.isnan(result.parts[0][[1, 2, 4], 0])) == [False, False, True]
    mouth = as_complex(result.expected_parts[0])[4]
    assert abs(mouth - wanted[3]) < 15
    Painter(state.shape_model).draw(image, result._replace(faces=()), None)
    assert abs(image[round(mouth.imag), round(mouth.real)] - np.array(DOUBT)).max() < 40


def test_the_detector_of_the_first_release_matches_a_naive_one(image):
    detector = load_model(HeadModel, DATA / "format1" / "heads_labelled.npz").detector
    patch = upright(as_pixels(image), 0j, 6.0, 64, 80)
    responses, scores = (
        anchored.respond(detector.net, patch),
        run_network(detector.net.heads, naive_trunk(detector.net, patch))[..., 0],
    )
    peaks = scores[(scores == maximum_filter(scores, 3)) & (scores > anchored.LEAST_HEAD_SCORE)]
    np.testing.assert_allclose(responses.found.gains[:, 0, 0], peaks, atol=0.02)
    found = responses.found._replace(gains=detector.appearance[0] * responses.found.gains + detector.appearance[1])
    ratios = np.array([weigh(view, found).log_ratio for view in detector.constellations]) + responses.view_odds.T
    expected = np.c_[peaks, logsumexp(ratios, 0), np.ones(len(peaks))] @ detector.weights
    np.testing.assert_allclose(detector.explain(responses).log_ratios, expected, atol=0.05)
