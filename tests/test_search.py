"""How soon a new head is found, and how `smooth` makes up for the wait."""

import cv2
import numpy as np
import pytest
from helpers import empty_scene, follow, frames, with_face

import tracker
from tracker.constellation.parts import GRID
from tracker.detection.schedule import Schedule
from tracker.detection.thumbnails import THUMBNAIL
from tracker.detection.tuning import ScheduleTuning

STILL = np.zeros((*THUMBNAIL, 1), np.float32)


def scanned(fps, seconds, thumbnail=lambda time: STILL):
    schedule = Schedule(GRID, 640, 480, 36, ScheduleTuning())
    steps = [schedule.due(thumbnail(i / fps), [], 1 / fps, 0) for i in range(round(fps * seconds))]
    return schedule, [tile for due in steps for tile in due]


@pytest.mark.parametrize("fps", [5, 15, 120])
def test_the_work_in_a_second_does_not_depend_on_the_frame_rate(fps):
    (schedule, tiles), usual = scanned(fps, 8), scanned(30, 8)[1]
    assert set(tiles) == set(schedule.tiles)
    assert sum(tile.work for tile in tiles) == pytest.approx(sum(tile.work for tile in usual), rel=0.05)


@pytest.mark.parametrize("seconds", [1e-3, 0.3])
def test_the_tiles_over_a_change_are_scanned_first_even_if_it_is_slow(seconds):
    changed = STILL.copy()
    changed[13, 20] = 0.25
    schedule, tiles = scanned(120, 0.25 + seconds, lambda time: changed * np.float32(min(time / seconds, 1)))

    def is_over(tile):
        at = tile.to_frame.undo(complex(20.5 * 640 / 24, 13.5 * 480 / 18))
        return 12 < at.real < tile.columns - 12 and 12 < at.imag < tile.rows - 12

    assert set(filter(is_over, schedule.tiles)) <= set(tiles) and len(tiles) < len(schedule.tiles)


@pytest.mark.parametrize("max_faces", [None, 2])
def test_at_one_frame_a_second_a_newcomer_is_found_at_once(max_faces):
    scene = with_face(empty_scene(), 100, 20, 20)
    results = follow([scene] * 3 + [with_face(scene, 45, 500, 330)], fps=1, max_faces=max_faces)
    assert [len(result.faces) for result in results] == [1, 1, 1, 2]


def test_one_face_goes_back_to_the_larger_head_as_soon_as_it_returns():
    small = with_face(empty_scene(), 60, 20, 20)
    both = with_face(small, 160, 350, 200)
    results = follow([both] * 5 + [small] * 45 + [both] * 3, max_faces=1)
    assert [[face.box[3] > 100 for face in results[index].faces] for index in (4, -4, -1)] == [[True], [False], [True]]


def unnoticed():
    """A small face appears between the points at which change is watched, so it waits for its tile's turn."""
    scene = with_face(empty_scene(), 100, 20, 20)
    full = with_face(scene, 45, 500, 330)
    rows, columns = ((2 * np.arange(n) + 1) * size // (2 * n) for n, size in zip(THUMBNAIL, scene.shape))
    full[np.ix_(rows, columns)] = scene[np.ix_(rows, columns)]
    return scene, full


def counts(images, smooth, fps=4):
    pairs = [(image.copy(), index / fps) for index, image in enumerate(images)]
    return [len(result.faces) for _, result in tracker.Tracker().follow(pairs, smooth)]


def test_smooth_follows_a_late_find_back_to_where_it_came_into_view():
    scene, full = unnoticed()
    images = [scene] * 12 + [full] * 30
    assert counts(images, False).index(2) > 12
    assert counts(images, True) == [1] * 12 + [2] * 30


def test_smooth_follows_no_one_back_across_a_cut():
    other = cv2.flip(frames("occluder")[0], 0)
    pairs = [(image.copy(), index / 30) for index, image in enumerate([other] * 4 + [frames("sway")[0]] * 4)]
    found = [{face.id for face in result.faces} for _, result in tracker.Tracker().follow(pairs, True)]
    assert found[-1] and not found[-1] & set().union(*found[:4])


def test_with_all_faces_found_the_schedule_has_fewer_turns_for_the_same_work():
    runs = []
    for tuning in (ScheduleTuning(), ScheduleTuning(full_step=0)):
        schedule = Schedule(GRID, 640, 480, 36, tuning)
        runs.append([schedule.due(STILL, [], 1 / 30, 100) for _ in range(900)])
    assert {index % 3 for index, due in enumerate(runs[0]) if due} == {2}
    spaced, even = (sum(tile.work for due in run for tile in due) for run in runs)
    assert spaced == pytest.approx(even, rel=0.05)
