"""Every key of `live`, pressed in a window that is only a script."""

from copy import copy
from typing import NamedTuple

import cv2
import numpy as np
import pytest
from helpers import DATA, SAMPLES, facetrack, rows

import tracker
from tracker.jobs.demo.view import LiveView


class Shown(NamedTuple):
    result: tracker.Result
    settings: tracker.Settings
    uncertainty: bool
    picture: np.ndarray
    compared: list
    turn: np.ndarray  # the subject's


@pytest.fixture
def press(tmp_path, monkeypatch):
    """Presses each key and then q. Returns what was shown before the first, and after each."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracker.cli.live.require_display", lambda: None)
    for options in ({"observer": "profile"}, {"observer": "profile", "update": "asm"}, {"update": "asm"}):
        tracker.Tracker(**options).warm_up()  # or the clip could end meanwhile
    drawn, draw = [], LiveView.picture

    def picture(view, entry, status):
        pixels, face = draw(view, entry, status), view.subject.face
        compared = [column.face for column in view.comparison.columns] if view.comparison else []
        turn = face and view.subject.pose(face)[0]
        drawn.append(Shown(entry.result, entry.settings, view.painter.uncertainty, copy(pixels), compared, turn))
        return pixels

    def run(keys, *options):
        waiting, shown = [*keys, "q"], []

        class Window:
            calls, screen = 0, None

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

            def toggle_full_screen(self):
                self.screen = None if self.screen else (1920, 1080)

            def show(self, picture):
                run.on_screen = picture

            def close(self):
                pass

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


def test_a_paused_picture_outlasts_the_end_of_its_file(press):
    shown = press(" " + 40 * "x")  # each takes four pictures
    assert shown[-1].result is shown[1].result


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


def test_a_snapshot_is_confirmed_on_the_screen_and_not_in_the_next(press, tmp_path, monkeypatch):
    monkeypatch.setattr("tracker.jobs.demo.view.NOTICE_SECONDS", 1e6)
    press(" ss")
    first, second = (cv2.imread(str(path)) for path in tmp_path.rglob("*.png"))
    assert np.array_equal(first, second) and (press.on_screen != first).any(2).sum() > 2000


@pytest.mark.parametrize("key", "obp")
def test_a_switch_fits_the_paused_frame_again_and_reports_nothing(press, tmp_path, key):
    _, before, after = press(f" {key}", "--record", tmp_path)
    assert after.result.timestamp == before.result.timestamp
    assert after.result.faces[0].id == 0 and after.result.faces != before.result.faces
    assert (after.picture != before.picture)[130:330, 230:420].any()
    numbers = [row["frame"] for row in rows(next(tmp_path.glob("*.timings.csv")))]
    assert len(numbers) == len(set(numbers))


def test_c_compares_three_fits_of_the_paused_frame(press):
    _, before, compared, after = press(" cc")
    asm, published, default = compared.compared
    assert asm.confidence <= 0.5 and published.confidence <= 0.5 < default.confidence and asm != published
    assert compared.result is before.result and not after.compared


def test_h_hides_the_panel_and_f_draws_at_the_screens_size(press):
    _, panel, hidden, large, small = (each.picture for each in press(" hff"))
    assert panel[20:300, 500:].mean() < 0.8 * hidden[20:300, 500:].mean()
    assert (large.shape, small.shape) == ((1080, 1440, 3), (480, 640, 3))


def test_z_takes_the_present_pose_as_zero(press):
    _, before, after = press(" z")
    assert not np.allclose(before.turn, np.eye(3)) and np.allclose(after.turn, np.eye(3))
    assert after.result is before.result


def test_r_starts_and_stops_a_recording(press, tmp_path):
    shown = press("rrrr")
    tables = [rows(path) for path in tmp_path.rglob("*.csv")]
    assert len([table for table in tables if table and "x_67" in table[0]]) == 2
    assert len(list(tmp_path.rglob("*.mp4"))) == 2 and len(shown) == 5
