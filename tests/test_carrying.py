"""Frames on which flow carries the point net's last observation along."""

import cv2
import numpy as np
import pytest
from helpers import SAMPLES, follow, frames, points_of, rows, shapes

import tracker
from tracker.fitting.tuning import FitTuning, SolidTuning
from tracker.geometry import as_complex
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
