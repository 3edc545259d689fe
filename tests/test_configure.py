"""Settings changed between frames."""

from dataclasses import asdict, fields

import numpy as np
import pytest
from helpers import DATA, empty_scene, follow, frames, shapes, with_face

import tracker

CHANGES = [
    {"observer": "profile"},
    {"update": "asm"},
    {"observer": "profile", "update": "asm", "warm_start": False},
    {"warm_start": False},
    {"steadiness": 0},
    {"steadiness": 1e-300},
    {"steadiness": 10},
    {"max_faces": 1},
    {"min_face": 16},
    {"min_face": 340},
    {"threshold": 1e-4},
    {"threshold": 1 - 1e-15},
    {"show_parts": True},
    {"remember": 1},
    {"camera": (300, 300, 0, 0)},
]


def there_and_back(images, change):
    """The change holds from frame 10 to frame 19."""
    state, results = tracker.Tracker(), []
    for index, image in enumerate(images):
        if index in (10, 20):
            state.configure(**(change if index == 10 else asdict(tracker.Settings())))
        results.append(state.update(image, index / 30))
    return results


def test_every_setting_is_tried():
    assert set().union(*CHANGES) == {each.name for each in fields(tracker.Settings)}


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_a_change_undone_restores_the_quality_and_the_id(change):
    results, usual = there_and_back(frames("sway")[:40], change)[20:], follow(frames("sway")[:40])[20:]
    for result, expected in zip(results, usual):
        assert [face.id for face in result.faces] == [0]
        assert result.faces[0].confidence == pytest.approx(expected.faces[0].confidence, abs=0.02)
    assert abs(shapes(results) - shapes(usual))[10:].mean() < 0.15


@pytest.mark.parametrize("change", [{"max_faces": 1}, {"min_face": 100}], ids=str)
def test_a_face_that_is_ruled_out_goes_and_returns_at_once(change):
    scene = with_face(with_face(empty_scene(), 60, 20, 20), 160, 350, 200)
    results = there_and_back([scene] * 21, change)
    small, large = (face.id for face in sorted(results[9].faces, key=lambda face: face.box[3]))
    assert [{face.id for face in results[i].faces} for i in (10, 19, 20)] == [{large}, {large}, {small, large}]


def test_heads_that_only_a_low_threshold_let_in_do_not_stay(rng):
    scene = with_face(empty_scene(), 100, 20, 20)
    scene[200:] = np.kron(rng.integers(0, 256, (35, 80, 1)), np.ones((8, 8, 3)))
    results = there_and_back([with_face(scene, 40, 400, 300)[::-1, ::-1]] * 40, {"threshold": 1e-6})
    assert len(results[19].faces) > len(results[9].faces) == len(results[-1].faces)


def test_a_change_takes_effect_on_the_next_frame():
    def changed(**change):
        return there_and_back(frames("sway")[:11], change)[10]

    usual = changed()
    assert usual.faces == follow(frames("sway")[:11])[10].faces
    assert changed(observer="profile").faces[0].confidence <= 0.5
    assert changed(warm_start=False).timings.cold_starts == 1
    assert len(changed(show_parts=True).parts) == 1
    assert all(changed(**each).faces != usual.faces for each in ({"update": "asm"}, {"steadiness": 0}, CHANGES[-1]))


def test_a_refused_change_changes_nothing():
    state = tracker.Tracker(shape_model=DATA / "format1/shape_profile.npz")
    for change, error in (({"threshold": 2}, ValueError), ({"observer": "learned"}, tracker.ModelError)):
        with pytest.raises(error):
            state.configure(max_faces=1, **change)
    assert state.settings == tracker.Settings()
    assert state.update(frames("sway")[0], 0).faces
