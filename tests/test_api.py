import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import SAMPLES, follow, frames, moved, shapes

import tracker
from tracker.geometry import Similarity


@pytest.mark.parametrize(
    ("frame", "error", "words"),
    [
        (None, TypeError, "cv2.imread"),
        (np.zeros((9, 9, 3)), TypeError, "uint8"),
        (np.zeros((0, 9, 3), np.uint8), ValueError, "empty"),
        (np.zeros((3, 9, 9), np.uint8), ValueError, "channels last"),
        (np.zeros(9, np.uint8), ValueError, "rows, columns"),
        (np.zeros((2, 32_001), np.uint8), ValueError, "over the limit"),
    ],
)
def test_bad_frames_are_explained(frame, error, words):
    with pytest.raises(error, match=words):
        tracker.find_faces(frame)
    with pytest.raises(error, match=words):
        tracker.Tracker().update(frame, 0)


@pytest.mark.parametrize(
    "options", [{"max_faces": 0}, {"threshold": 1}, {"steadiness": -1}, {"observer": "x"}, {"min_face": 2}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tracker.Tracker(**options)


def test_time_may_stand_still_but_not_run_backwards():
    state, image = tracker.Tracker(), frames("sway")[0]
    state.update(image, 1)
    for time, words in ((0.5, "backwards"), (np.nan, "seconds")):
        with pytest.raises(ValueError, match=words):
            state.update(image, time)
    assert np.isfinite(state.update(image, 1).faces[0].landmarks).all()


def test_every_form_of_array_gives_the_same_face():
    image = frames("sway")[0]
    expected, locked = tracker.find_faces(image)[0].landmarks, image.copy()
    locked.flags.writeable = False
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    for form in (
        locked,
        np.asfortranarray(image),
        image.repeat(2, 1)[:, ::2],
        cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        grey,
        grey[..., None],
    ):
        np.testing.assert_allclose(tracker.find_faces(form)[0].landmarks, expected, atol=0.3)
        assert follow([form] * 2)[1].faces


def test_the_callers_buffer_is_neither_kept_nor_changed():
    state, buffer, results = tracker.Tracker(), frames("sway")[0].copy(), []
    references = sys.getrefcount(buffer)
    for index, image in enumerate(frames("sway")[:10]):
        buffer[:] = image
        results.append(state.update(buffer, index / 30))
        np.testing.assert_array_equal(buffer, image)
        buffer[:] = 0
    assert sys.getrefcount(buffer) == references
    np.testing.assert_array_equal(shapes(results), shapes(follow(frames("sway")[:10])))


def test_a_face_is_immutable():
    (face,) = tracker.find_faces(frames("sway")[0])
    assert (face.landmarks.shape, face.sigma.shape) == ((68, 2), (68,))
    with pytest.raises(AttributeError):
        face.id = 3
    for array in (face.landmarks, face.sigma):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_equal_faces_compare_equal():
    (face,), (again,) = (tracker.find_faces(frames("sway")[0]) for _ in range(2))
    assert face == again and face in [None, 0, again] and len({face, again}) == 1
    assert (face != again) is False
    for name, value in face._asdict().items():
        changed = face._replace(**{name: dict(value, jawOpen=2) if name == "expression" else np.add(value, 1)})
        assert face != changed and face != face._replace(**{name: None}) and (face == changed) is False
    result = tracker.Tracker(show_parts=True).photo(frames("sway")[0])
    assert result == pickle.loads(pickle.dumps(result)) != result._replace(parts=())


def test_a_change_of_size_and_a_face_half_outside():
    image = frames("sway")[0]
    large, small = follow([image, cv2.resize(image, None, fx=0.6, fy=0.6)])
    assert abs(small.faces[0].landmarks - 0.6 * large.faces[0].landmarks).mean() < 1
    (face,) = follow([moved(image, Similarity(1, -x)) for x in range(0, 226, 5)])[-1].faces
    assert face.id == 0 and face.box[0] < -30


def test_trackers_in_threads_do_not_disturb_each_other():
    clips = [frames("sway"), frames("occluder")[:90]] * 2
    with ThreadPoolExecutor(4) as pool:
        for results, images in zip(pool.map(follow, clips), clips):
            np.testing.assert_array_equal(shapes(results), shapes(follow(images)))


def test_track_yields_frames_with_their_results():
    pairs = list(tracker.track(SAMPLES / "sway.mp4"))
    assert pairs[3][0].shape == (360, 480, 3) and pairs[3][1].timestamp == pytest.approx(0.1)
    np.testing.assert_allclose(shapes([result for _, result in pairs]), shapes(follow(frames("sway"))), atol=1e-3)
    with pytest.raises(tracker.VideoError, match="missing"):
        next(tracker.track("missing.mp4"))


def test_fuzzing_with_bounds_checks(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("fuzz.py")], env=checked, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100
