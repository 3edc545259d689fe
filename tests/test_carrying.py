"""Frames on which flow carries the point net's last observation along."""

import cv2
import numpy as np
import pytest
from helpers import SAMPLES, follow, frames, points_of, rows, shapes

import tracker
from tracker.btsm.eyes import EYE_CROP, EYE_MM, PUPIL, eye_change
from tracker.compute.resample import as_pixels, crop
from tracker.fitting.tuning import FitTuning, SolidTuning
from tracker.geometry import Similarity, as_complex
from tracker.tracking.tuning import Tuning

EVERY_FRAME = Tuning(fit=FitTuning(solid=SolidTuning(observer_seconds=0)))


def carried(images, fps=30, **options):
    state, flags = tracker.Tracker(**options), []
    for index, image in enumerate(images):
        state.update(image, index / fps)
        (track,) = state._loop.roster.present
        flags.append(track.latest.fit.solid.evidence.carry.misfit > 0)
    return np.array(flags)


@pytest.mark.parametrize(("fps", "longest"), [(10, 0), (25, 1), (30, 1), (60, 3), (1e6, 3)])
def test_a_calm_face_is_observed_at_least_every_few_frames(fps, longest):
    observed = np.flatnonzero(~carried(frames("sway")[:40], fps))
    assert np.diff(observed).max() == longest + 1


@pytest.mark.parametrize("options", [{"steadiness": 0}, {"tuning": EVERY_FRAME}])
def test_every_frame_can_be_observed(options):
    assert not carried(frames("sway")[:10], **options).any()


@pytest.mark.parametrize("start", [10, 11])
def test_a_cover_is_seen_on_the_frame_that_it_comes(start):
    mouth, images = tracker.find_faces(frames("sway")[0])[0].landmarks[48:], list(frames("sway")[: start + 4])
    for index in range(start, len(images)):
        corners = (mouth.min(0) - 14).astype(int), (mouth.max(0) + 14).astype(int)
        images[index] = cv2.rectangle(images[index].copy(), *corners, (120, 130, 140), -1)
    flags = carried(images)
    assert flags[start - 2 : start].any() and not flags[start]


def test_an_observation_out_of_turn_does_not_move_the_turns():
    images = list(frames("sway")[:20])
    plain = carried(images)
    disturbed = np.flatnonzero(plain)[2]
    images[disturbed] = cv2.GaussianBlur(images[disturbed], (0, 0), 3)
    flags = carried(images)
    assert not flags[disturbed] and flags[-6:].tolist() == plain[-6:].tolist()


def test_it_costs_no_accuracy():
    truth = as_complex(points_of(rows(SAMPLES / "turn.truth.csv")))
    ours, full = (abs(shapes(follow(frames("turn"), tuning=each)) - truth).mean() for each in (Tuning(), EVERY_FRAME))
    assert carried(frames("turn")).mean() > 0.2
    assert ours < 1.02 * full


def eye_readings(images):
    state, readings = tracker.Tracker(), []
    for index, image in enumerate(images):
        state.update(image, index / 30)
        readings.append(state._loop.roster.present[0].latest.fit.solid.evidence.carry.eyes.outputs)
    return np.array(readings)


def test_a_still_eye_keeps_its_reading_only_on_a_carried_frame():
    images = frames("sway")[:20]
    kept = (np.diff(eye_readings(images), axis=0) == 0).all((1, 2))
    assert kept.any() and not (kept & ~carried(images)[1:]).any()


def test_a_glance_of_one_eye_is_read_on_the_frame_that_it_comes():
    images = [frames("sway")[0]] * 12
    at, (x, y) = np.flatnonzero(carried(images))[-1], tracker.find_faces(images[0])[0].pupils[0].astype(int)
    images[at] = images[0].copy()
    images[at][y - 3 : y + 4, x - 6 : x + 6] = images[0][y - 3 : y + 4, x - 7 : x + 5]
    before, after = eye_readings(images)[at - 1 : at + 1]
    assert carried(images)[at] and after[0, 2 * PUPIL] > before[0, 2 * PUPIL] + 0.2
    assert (after[1] == before[1]).all()


@pytest.mark.parametrize("shift", [0.1, 0.3j, -0.2 + 0.2j])
def test_an_eye_changes_by_about_its_shift_and_not_by_its_brightness(shift):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 300, (60, 60)), (0, 0), 1.5)
    pixels = as_pixels((128 + noise).clip(0, 255).astype(np.uint8))
    before, after = (crop(pixels, Similarity(1, 30 + 30j + each), EYE_CROP) for each in (0, shift))
    assert eye_change(before, after + 20) == pytest.approx(EYE_MM * abs(shift), rel=0.25)
