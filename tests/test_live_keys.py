"""Every key of `live`, pressed in a window that is only a script."""

from copy import copy
from typing import NamedTuple

import cv2
import numpy as np
import pytest
from helpers import DATA, SAMPLES, facetrack, rows

import tracker
from tracker.jobs.live_view import LiveView


class Shown(NamedTuple):
    result: tracker.Result
    settings: tracker.Settings
    uncertainty: bool
    picture: np.ndarray


@pytest.fixture
def press(tmp_path, monkeypatch):
    """Presses each key and then q. Returns what was shown before the first, and after each."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracker.io.window.require_display", lambda: None)
    drawn, draw = [], LiveView.picture

    def picture(view, image, result, settings, *others):
        pixels = draw(view, image, result, settings, *others)
        drawn.append(Shown(result, settings, view.painter.uncertainty, copy(pixels)))
        return pixels

    def run(keys, *options):
        waiting, shown = [*keys, "q"], []

        class Window:
            calls = 0

            def is_due(self):
                return True

            def key(self):
                self.calls += 1
                paused = keys[: len(shown)].count(" ") % 2
                if self.calls < 4 or (shown and not paused and drawn[-1].result is shown[-1].result):
                    return ""
                self.calls = 0
                shown.append(drawn[-1])
                return waiting.pop(0)

            def show(self, *_):
                pass

            close = show

        monkeypatch.setattr("tracker.jobs.live.Window", Window)
        assert facetrack("live", SAMPLES / "sway.mp4", *options).exit_code == 0
        assert not waiting
        return shown

    monkeypatch.setattr(LiveView, "picture", picture)
    return run


def test_q_quits_before_the_source_ends(press):
    assert press("")[-1].result.timestamp < 3


def test_space_pauses_and_resumes(press):
    _, paused, still, resumed = (each.result.timestamp for each in press(" x "))
    assert paused == still < resumed


@pytest.mark.parametrize(
    ("key", "is_on"),
    [
        ("p", lambda shown: len(shown.result.parts) == 1),
        ("u", lambda shown: shown.uncertainty),
        ("w", lambda shown: shown.result.timings.cold_starts > 0 == shown.result.timings.warm_starts),
        ("b", lambda shown: shown.settings.update == "asm"),
        ("o", lambda shown: shown.result.faces[0].confidence <= 0.5),
    ],
)
def test_a_key_switches_on_and_off(press, key, is_on):
    shown = press(2 * key)
    assert [is_on(each) for each in shown[1:]] == [True, False]
    assert [(face.id, face.confidence > 0.9) for face in shown[-1].result.faces] == [(0, True)]


def test_o_does_nothing_with_only_the_published_observer(press):
    before, after = press("o", "--shape-model", DATA / "format1/shape_profile.npz")
    assert after.settings == before.settings


def test_s_saves_the_picture(press, tmp_path):
    shown = press(" s")[1]
    (path,) = tmp_path.rglob("*.png")
    np.testing.assert_array_equal(cv2.imread(str(path)), shown.picture)


def test_r_starts_and_stops_a_recording(press, tmp_path):
    shown = press("rrrr")
    tables = [rows(path) for path in tmp_path.rglob("*.csv")]
    assert len([table for table in tables if table and "x_67" in table[0]]) == 2
    assert len(list(tmp_path.rglob("*.mp4"))) == 2 and len(shown) == 5
