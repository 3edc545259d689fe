"""What the live window draws."""

import cv2
import numpy as np
import pytest
from helpers import frames

import tracker
from tracker.io.clips import FrameInfo
from tracker.jobs.demo.comparison import Comparison
from tracker.jobs.demo.trace import Trace, scale_for
from tracker.jobs.demo.view import LiveView, Status
from tracker.jobs.recipe import Recipe
from tracker.jobs.sinks.base import Entry
from tracker.jobs.subject import Subject
from tracker.overlay import DOUBT, Painter, write


def view_after(images, mirror=False, compare=False, **options):
    follower, subject = tracker.Tracker(**options), Subject()
    view = LiveView(follower.shape_model, subject, mirror)
    view.comparison = Comparison(Recipe(follower.settings)) if compare else None
    for number, image in enumerate(images, 1):
        subject.write(
            entry := Entry(FrameInfo(number, 0), image, follower.update(image, number / 30), follower.settings)
        )
        view.add(entry)
    return view, entry


def test_the_mirror_flips_the_picture_and_the_drawing_alike():
    pictures = []
    for mirror in (False, True):
        view, entry = view_after(frames("crossing")[40:41], mirror, max_faces=1)
        view.shows_panel = False
        pictures.append(view.picture(entry, Status())[230:330])
    assert cv2.absdiff(pictures[0], pictures[1][:, ::-1]).mean() < 0.3 < cv2.absdiff(*pictures).mean()


@pytest.mark.parametrize("left", [0, 380])
def test_the_panel_keeps_off_the_face(left):
    scene = np.full((480, 640, 3), 200, np.uint8)
    scene[100:400, left : left + 260] = frames("sway")[0][30:330, 110:370]
    view, entry = view_after([scene])
    picture = view.picture(entry, Status())
    assert picture[150:300, 480:630].mean() < 120 if left == 0 else picture[150:300, 10:160].mean() < 120


@pytest.mark.parametrize("size", [(1, 1), (2000, 16), (16, 2000), (360, 640), (1920, 1080)])
@pytest.mark.parametrize("compare", [False, True])
def test_a_frame_of_any_shape_is_shown(size, compare):
    view, entry = view_after([cv2.resize(frames("sway")[0], size)] * 3, compare=compare)
    rows, columns, _ = view.picture(entry, Status(0, True, True)).shape
    assert columns / rows == pytest.approx(size[0] / size[1], rel=0.01) and max(rows, columns) <= 2000


def test_the_comparison_shows_the_default_steadiest_on_a_still_face(rng):
    noisy = [np.uint8(np.clip(frames("sway")[0] + rng.normal(0, 4, (360, 480, 1)), 0, 255)) for _ in range(30)]
    view, _ = view_after(noisy, compare=True, update="asm")
    asm, published, default = (np.nanmedian(column.trace.values) for column in view.comparison.columns)
    assert default < published < asm


def test_the_trace_is_acceleration_whatever_frames_are_dropped():
    (face,), trace = tracker.find_faces(frames("sway")[0]), Trace()
    face = face._replace(box=(0, 0, 75, 100))
    for number in (1, 2, 3, 6, 7, 9):
        trace.add(number, face._replace(landmarks=face.landmarks + np.array([5 * number, 0.75 * number**2])))
    np.testing.assert_allclose(trace.values, [np.nan, np.nan, 1.5, 1.5, 1.5, 1.5])
    trace.add(10, face._replace(id=1))
    assert np.isnan(trace.values[-1]) and (trace.figure, scale_for([trace, Trace()])) == ("1.50", 2)


@pytest.mark.parametrize(("observer", "is_orange"), [("profile", False), (None, True)])
def test_the_profile_observers_constant_sigma_is_not_drawn_as_doubt(model, observer, is_orange):
    result, picture = (
        tracker.Tracker(observer="profile").update(frames("sway")[0], 0),
        np.zeros((360, 480, 3), np.uint8),
    )
    wide = result._replace(faces=(result.faces[0]._replace(sigma=10 * result.faces[0].sigma),))
    Painter(model).draw(picture, wide, observer)
    assert picture.any() and (np.abs(picture - np.array(DOUBT)).max(2) < 30).any() == is_orange


def test_the_subject_is_the_largest_and_stays_so_among_equals():
    (face,), subject, chosen = tracker.find_faces(frames("sway")[0]), Subject(), []
    assert not subject.zero()
    for heights in [(100, 105), (110, 105), (130, 105)]:
        faces = tuple(face._replace(id=number, box=(0, 0, 1, tall)) for number, tall in enumerate(heights))
        subject.write(Entry(FrameInfo(1, 0), None, tracker.Result(faces, None, 0), tracker.Settings()))
        chosen.append(subject.face.id)
    assert chosen == [1, 1, 0]


@pytest.mark.parametrize("x", [-40, 620])
def test_a_label_at_the_edge_is_whole(x):
    at_edge, inside = np.zeros((2, 60, 640, 3), np.uint8)
    write(at_edge, "mouthSmileLeft 0.9", x, 30, backed=True)
    write(inside, "mouthSmileLeft 0.9", 200, 30, backed=True)
    assert at_edge.sum() == inside.sum() > 0
