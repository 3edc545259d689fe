from contextlib import ExitStack
from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import SAMPLES, facetrack, follow, frames, moved, rows, write_video

import tracker
from tracker.geometry import Similarity
from tracker.io.clips import FrameInfo
from tracker.io.ffmpeg import av
from tracker.jobs.sinks.base import Entry, Setup
from tracker.jobs.sinks.crops import FaceCrops
from tracker.jobs.summary import Summary


def pictures(path):
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode()]


def grey(image):
    return np.float32(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def shift(first, second):
    """In shares of the side."""
    window = cv2.createHanningWindow(first.shape[:2], cv2.CV_32F)
    return np.hypot(*cv2.phaseCorrelate(grey(first), grey(second), window)[0]) / len(first)


@pytest.mark.parametrize("region", ["face", "mouth"])
def test_a_swaying_photo_stands_still_in_its_crop(region):
    crops = [
        tracker.crop(image, result.faces[0], region) for image, result in zip(frames("sway"), follow(frames("sway")))
    ]
    assert max(shift(crops[10], each) for each in crops[10:]) < 0.03
    assert np.median([shift(*pair) for pair in pairwise(crops)]) < 0.004


def test_a_crop_is_upright_and_of_one_size():
    image, centre = frames("sway")[0], 240 + 180j
    linear = 1.3 * np.exp(0.5j)
    turned = moved(image, Similarity(linear, centre - linear * centre))
    first, second = (tracker.crop(each, tracker.find_faces(each)[0])[40:-40, 40:-40] for each in (image, turned))
    assert np.corrcoef(grey(first).ravel(), grey(second).ravel())[0, 1] > 0.85


def test_the_lips_stay_in_the_middle_of_the_mouths_crop_as_the_head_turns():
    for image, result in list(zip(frames("turn"), follow(frames("turn"))))[::10]:
        (face,), lips = result.faces, np.zeros_like(image)
        if face.landmarks is not None:
            cv2.fillPoly(lips, [np.int32(face.landmarks[tracker.REGIONS["outer_lips"]])], (255, 255, 255))
            places = np.argwhere(tracker.crop(lips, face, "mouth")[..., 0])
            assert len(places) and np.abs(places.mean(0) - 64).max() < 30


def test_a_small_crop_averages_and_a_head_needs_no_landmarks():
    (face,) = tracker.find_faces(image := frames("sway")[0])
    stripes = np.uint8(np.indices(image.shape[:2])[1] % 2 * 255)
    small = tracker.crop(stripes, face, size=16)
    assert small.shape == (16, 16) and small.std() < 15
    assert shift(*(tracker.crop(image, each, "mouth") for each in (face, face._replace(landmarks=None)))) < 0.15


@pytest.mark.parametrize("options", [{"region": "nose"}, {"size": 0}, {"size": 10**6}])
def test_a_bad_region_or_size_is_refused(options):
    with pytest.raises(ValueError, match="must be"):
        tracker.crop(frames("sway")[0], tracker.find_faces(frames("sway")[0])[0], **options)


def test_regions_have_ibugs_numbers_and_the_persons_own_sides():
    bounds = {"jaw": (0, 17), "brows": (17, 27), "nose": (27, 36), "eyes": (36, 48), "mouth": (48, 68)}
    bounds |= {"right_brow": (17, 22), "left_brow": (22, 27), "right_eye": (36, 42), "left_eye": (42, 48)}
    bounds |= {"outer_lips": (48, 60), "inner_lips": (60, 68)}
    assert {name: list(points) for name, points in tracker.REGIONS.items()} == {
        name: list(range(*each)) for name, each in bounds.items()
    }
    assert not tracker.REGIONS["jaw"].flags.writeable


@pytest.mark.parametrize(("name", "people"), [("crossing", 2), ("occluder", 1)])
def test_each_person_has_a_clip_of_the_apis_crops_at_the_tables_times(tmp_path, name, people):
    source = SAMPLES / f"{name}.mp4"
    assert facetrack("run", source, "-o", tmp_path, "--crops", "face", "--crops", "mouth").exit_code == 0
    seen = [(result.timestamp, image, face) for image, result in tracker.track(source) for face in result.faces]
    for region in ("face", "mouth"):
        clips = sorted((tmp_path / f"{name}.{region}").iterdir())
        assert [path.name for path in clips] == [f"id{person}.mp4" for person in range(people)]
        for person, path in enumerate(clips):
            own = [each for each in seen if each[2].id == person]
            for (time, picture), (wanted, image, face) in zip(pictures(path), own, strict=True):
                assert time == pytest.approx(wanted, abs=0.002)
                assert cv2.absdiff(grey(picture), grey(tracker.crop(image, face, region))).mean() < 3


def test_photos_give_pictures(tmp_path):
    cv2.imwrite(str(tmp_path / "two.png"), image := frames("crossing")[40])
    assert facetrack("run", tmp_path / "two.png", "-o", tmp_path, "--crops", "face").exit_code == 0
    written = [cv2.imread(str(tmp_path / f"two.face/frame1-id{person}.png")) for person in range(2)]
    np.testing.assert_array_equal(written, [tracker.crop(image, face) for face in tracker.find_faces(image)])


def test_crops_are_no_input_and_go_with_their_table(tmp_path, clip):
    write_video(tmp_path / "blank.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3)
    arguments = "run", tmp_path, "-o", tmp_path, "--no-video"
    assert facetrack(*arguments, "--crops", "face").exit_code == 0
    again = facetrack(*arguments, "--crops", "face")
    assert again.stdout.count("already done") == len(again.stdout.splitlines()) == 2
    assert len(pictures(tmp_path / "clip.face/id0.mp4")) == len(rows(tmp_path / "clip.csv"))
    (tmp_path / "clip.face/notes.txt").write_text("mine")
    assert facetrack(*arguments, "--overwrite").exit_code == 0
    assert [path.name for path in tmp_path.glob("*.face/*")] == ["notes.txt"]


def test_ids_that_are_joined_share_a_clip_and_a_line_of_the_summary(tmp_path):
    """Id 1 appears while id 0 is still coasting, and the last frames were relabelled by the backward pass."""
    (face,), summary = tracker.find_faces(image := frames("sway")[0]), Summary()
    script = [(0,), (0,), (0, 1), (0, 1), (0,), (0,), (), (0,)]
    clip = SimpleNamespace(rate=Fraction(25), time_base=Fraction(1, 25), separate=False)
    with ExitStack() as resources:
        sink = FaceCrops(tmp_path / "a.face", Setup(None, clip, smooth=True), resources)
        for index, ids in enumerate(script):
            faces, timings = tuple(face._replace(id=each) for each in ids), tracker.Timings(*[0] * 7)
            result = tracker.Result(faces, timings, index / 25, joined=((1, 0),) * (index == 5))
            for each in (sink, summary):
                each.write(Entry(FrameInfo(index + 1, 0), image, result, tracker.Settings()))
    (path,) = (tmp_path / "a.face").iterdir()
    assert path.name == "id0.mp4" and [round(25 * time) for time, _ in pictures(path)] == [0, 1, 2, 3, 4, 5, 7]
    assert {person: counts.in_view for person, counts in summary.people.items()} == {0: 7}
