"""Other trackers in the stability study. These are facetrack, spoilt in known ways."""

import json

import numpy as np
import pytest
from helpers import SAMPLES, facetrack

import tracker

NOISE = np.random.default_rng(0)


def _spoilt(spoil):
    state = tracker.Tracker()
    return lambda frame, time: [spoil(face) for face in state.update(frame, time).faces if face.landmarks is not None]


def late():
    """Two frames behind, with a decoy first, and drawing on its input."""
    update, past = _spoilt(lambda face: face.landmarks), []

    def delayed(frame, time):
        past.extend(update(frame, time))
        frame[:] = 0
        return [past[-3] + 900, past[-3]] if past[2:] else None

    return delayed


def noisy():
    def spoil(face):
        angles = {name: getattr(face, name) + NOISE.normal() for name in ("yaw", "pitch", "roll")}
        return {"landmarks": face.landmarks[::2], "expression": {"jawOpen": NOISE.normal(0.5, 0.1), "own": 0}, **angles}

    return _spoilt(spoil)


def in_shares():
    return _spoilt(lambda face: face.landmarks / 480)


def not_a_list():
    return lambda frame, time: np.ones((68, 2))


def changing():
    counts = iter(range(68, 0, -1))
    return _spoilt(lambda face: face.landmarks[: next(counts)])


def failing():
    return lambda frame, time: 1 / 0


def study(folder, *names):
    trackers = [word for name in names for word in ("--tracker", name)]
    return facetrack("stability", SAMPLES / "sway.mp4", "-o", folder, "--end", 2, "--only", "default", *trackers)


def test_another_tracker_gets_every_measure(tmp_path):
    done = study(tmp_path, "test_adapters:late", "test_adapters:noisy")
    default, behind, shaky = json.loads((tmp_path / "results.json").read_text())["variants"].values()
    assert behind["lag_ms"] - default["lag_ms"] == pytest.approx(67, abs=8)
    assert behind["grimace_lag_ms"] - default["grimace_lag_ms"] == pytest.approx(67, abs=3)
    assert behind["flicker"] > 2 * default["flicker"] and behind["reversal_gap"] > 2 * default["reversal_gap"]
    assert behind["pose_flicker"] is None and 0 < default["pupil_flicker"] < 1 and default["pose_flicker"] < 0.3
    assert [shaky[name] for name in ("pose_flicker", "pose_jitter")] == pytest.approx([2, 2**0.5], rel=0.35)
    assert shaky["expression_flicker"] == pytest.approx(20, rel=0.35)
    assert shaky["held"] == 100 and shaky["grimace_gain"] == pytest.approx(default["grimace_gain"], abs=15)
    assert "The default tracker is steadier than late" in done.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mine.py", "module:name"),
        ("no_such_module:start", "No module named 'no_such_module'"),
        ("test_adapters:absent", "absent"),
        ("test_adapters:in_shares", "in pixels"),
        ("test_adapters:not_a_list", "a list of faces"),
        ("test_adapters:changing", "67 points at one time and 68"),
        ("test_adapters:failing", "test_adapters:failing: ZeroDivisionError"),
    ],
)
def test_a_bad_adapter_is_explained(tmp_path, name, words):
    done = study(tmp_path, name)
    assert done.exit_code and words in done.stderr and not list(tmp_path.iterdir())
