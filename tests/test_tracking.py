"""The frame loop on the sample clips, whose motion is known."""

import cv2
import numpy as np
import pytest
from helpers import blurred_return, empty_scene, follow, frames, motion, moved, shapes, with_face

import tracker
from tracker.compute.resample import as_pixels
from tracker.detection.verifier import Verifier
from tracker.fitting.tuning import FitTuning
from tracker.geometry import Head, Similarity
from tracker.identity.model import IdentityModel
from tracker.identity.tuning import IdentityTuning
from tracker.tracking.scene import Scene
from tracker.tracking.tuning import TrackTuning, Tuning


def centre(face):
    return Head.from_box(face.box).centre


def test_a_cold_start_and_then_warm_ones_and_the_same_every_time():
    results = follow(frames("sway"))
    assert results[0].timings.cold_starts and not results[0].timings.warm_starts
    assert {(result.timings.cold_starts, result.timings.warm_starts) for result in results[1:]} == {(0, 1)}
    assert min(result.timings.em_iterations for result in results) > 0
    assert max(abs(centre(r.faces[0]) - place.shift) for r, place in zip(results, motion("sway"))) < 15
    np.testing.assert_array_equal(shapes(results), shapes(follow(frames("sway"))))


def test_two_people_who_cross_keep_their_ids():
    results, paths = follow(frames("crossing")), [motion("crossing", person) for person in (0, 1)]
    for index, result in enumerate(results):
        assert all(face.id < 2 and abs(centre(face) - paths[face.id][index].shift) < 35 for face in result.faces)
    assert all(len(result.faces) == 2 for result in results[50:70] + results[115:140])


def test_a_hidden_head_ends_and_returns_with_its_id_within_three_frames():
    image = frames("occluder")[0]
    hidden = cv2.rectangle(image.copy(), (140, 40), (340, 290), (70, 95, 60), -1)
    results = follow([image] * 5 + [hidden] * 60 + [image] * 3)
    assert not any(result.faces for result in results[7:65])
    assert [(face.id, face.landmarks is not None) for face in results[-1].faces] == [(0, True)]
    assert {face.id for result in follow(frames("occluder")) for face in result.faces} == {0}


def test_a_blurred_head_keeps_its_id_and_box_but_not_its_landmarks():
    image = frames("sway")[0]
    results = follow([cv2.GaussianBlur(image, (0, 0), sigma) for sigma in [*np.linspace(0.1, 22, 20), 0.1, 0.1, 0.1]])
    assert all([face.id for face in result.faces] == [0] for result in results)
    assert results[19].faces[0].landmarks is results[19].faces[0].sigma is None
    assert results[-1].faces[0].landmarks is not None


@pytest.mark.parametrize("gap", [0, 10])
def test_another_person_in_the_same_place_gets_another_id(gap):
    blank = np.full_like(frames("sway")[0], 90)
    results = follow(frames("sway")[:1] * 10 + [blank] * gap + frames("occluder")[:1] * 5)
    assert [face.id for face in results[10 + gap].faces] == [1]


def dissolve(first, second, count, through_black=False):
    shares = np.arange(1, count + 1) / count
    weights = np.c_[1 - 2 * shares, 2 * shares - 1].clip(0) if through_black else np.c_[1 - shares, shares]
    return [cv2.addWeighted(first, old, second, new, 0) for old, new in weights]


@pytest.mark.parametrize("count", [8, 15, 24])
def test_a_dissolve_to_another_person_gives_another_id_and_one_to_the_same_does_not(count):
    image, face = frames("sway")[0], np.s_[70:260, 170:310]
    for source, expected in ((in_sways_place(image), [1]), (image, [0])):
        after = 255 - image
        after[face] = source[face]
        assert ids(follow([image] * 40 + dissolve(image, after, count) + [after] * 3))[-1] == expected


def test_a_dissolve_or_a_fade_through_black_ends_in_one_cut_and_a_pan_or_a_dimming_in_none():
    def cuts(images):
        scene = Scene(TrackTuning())
        return [i for i, each in enumerate(images) if scene.advance(as_pixels(each))[1] and i]

    first, second = frames("sway")[0], clutter(0)
    assert cuts([first] * 3 + dissolve(first, second, 12) + [second] * 9) == [15]
    assert len(cuts([first] * 3 + dissolve(first, second, 40, through_black=True) + [second] * 9)) == 1
    assert cuts([first] * 3 + dissolve(first, first, 40, through_black=True) + [first] * 9) == []
    assert cuts([np.roll(first, 6 * min(step, 30), 1) for step in range(40)]) == []


@pytest.mark.parametrize("bars", [(0, 0), (60, 0), (0, 500), (60, 100)])
def test_black_bars_hide_no_cut(bars):
    def changes(images):
        scene, widths = Scene(TrackTuning()), [(bars[0],) * 2, (bars[1],) * 2, (0, 0)]
        return [scene.advance(as_pixels(np.pad(each, widths))) for each in images][1:]

    first, second = frames("sway")[0], clutter(0)
    assert changes([first, frames("sway")[1], second]) == [(False, False), (True, True)]
    assert changes([first, *dissolve(first, second, 12), second])[-2:] == [(False, False), (True, True)]


def clutter(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (14, 18), np.uint8)
    return cv2.cvtColor(cv2.resize(coarse, (480, 360), interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR)


def test_a_face_that_vanishes_is_not_fitted_to_what_was_behind_it():
    assert not any(follow([frames("sway")[0]] * 2 + [clutter(seed)])[-1].faces for seed in range(60))


def test_a_doubtful_fit_alone_keeps_a_head_for_a_second_or_two(monkeypatch):
    image, follower = cv2.GaussianBlur(frames("sway")[0], (0, 0), 9), tracker.Tracker()
    assert follower.update(image, 0).faces
    monkeypatch.setattr(Verifier, "log_odds", lambda *_: -20.0)
    found = [follower.update(image, index / 30).faces for index in range(1, 100)]
    assert found[25][0].landmarks is not None and not found[-1]


def test_a_speaker_keeps_their_id_when_all_around_them_changes_and_the_light_too():
    image = frames("sway")[0]
    lit = cv2.convertScaleAbs(image, alpha=2)
    x, y, width, height = map(round, tracker.find_faces(image)[0].box)
    slide, inset = 255 - lit, np.s_[y - 10 : y + height + 10, x - 10 : x + width + 10]
    slide[inset] = lit[inset]
    assert ids(follow([image] * 5 + [slide] * 2)) == [[0]] * 7


@pytest.mark.parametrize(("clip", "jump"), [("sway", 60), ("occluder", -60), ("occluder", -70 - 30j), ("turn", 60)])
def test_a_face_that_jumps_by_half_its_width_is_not_fitted_by_its_half(clip, jump):
    image = frames(clip)[0]
    results = follow([image] * 3 + [moved(image, Similarity(1, jump))] * 2)
    assert ids(results) == [[0]] * 5
    assert abs(shapes(results[3:]) - jump - shapes(results)[2]).mean(1).max() < 2


def other_shot(image):
    """The occluder clip's first frame, with its face where the sway clip has its own."""
    to, origin = motion("sway")[0], motion("occluder")[0]
    return moved(frames("occluder")[0], to.after(origin.inverse()), image.shape[1::-1])


def in_sways_place(image):
    """Only that face, pasted in."""
    to, other = motion("sway")[0], other_shot(image)
    x, y = int(to.shift.real), int(to.shift.imag)
    image = image.copy()
    image[y - 90 : y + 90, x - 70 : x + 70] = other[y - 90 : y + 90, x - 70 : x + 70]
    return image


def ids(results):
    return [[face.id for face in result.faces] for result in results]


def test_a_face_that_is_swapped_in_an_unchanged_scene_gets_a_new_id_and_a_cold_start():
    image = frames("sway")[0]
    results = follow([image] * 10 + [in_sways_place(image)] * 10 + [image] * 10)
    assert ids(results) == [[0]] * 10 + [[1]] * 10 + [[0]] * 10
    assert [index for index, result in enumerate(results) if result.timings.cold_starts] == [0, 10, 20]


@pytest.mark.parametrize("shift", [0, 60, -60 - 20j, 50 + 40j])
def test_two_who_change_tiles_in_a_call_take_their_ids_along_and_leave_no_box(shift):
    first = frames("sway")[0]
    second = moved(in_sways_place(first), Similarity(1, shift))
    alike = Tuning(fit=FitTuning(continuous=-1))  # as two faces are whose crops correlate well
    results = follow([np.hstack([first, second])] * 10 + [np.hstack([second, first])] * 3, tuning=alike)
    orders = [[face.id for face in sorted(result.faces, key=lambda face: face.box)] for result in results]
    assert orders[10:] == [orders[0][::-1]] * 3 and len(orders[0]) == 2


@pytest.mark.parametrize(("plain_fit", "expected"), [(7, [1]), (99, [0])])
def test_at_a_splice_a_weak_descriptor_excuses_only_a_face_that_fits_poorly(plain_fit, expected):
    image, weak = frames("sway")[0], IdentityTuning(evidence=(-1.5, 14), clear=(8, 9))
    tuning = Tuning(track=TrackTuning(plain_fit=plain_fit), identity=weak)
    assert ids(follow([image] * 10 + [in_sways_place(image)], tuning=tuning))[-1] == expected


@pytest.mark.parametrize(("gain", "expected"), [(1, [1]), (0.05, [0])], ids=["a cut", "a lamp"])
def test_a_weak_descriptor_does_not_carry_an_id_over_a_cut_unless_it_was_dark(gain, expected):
    image, weak = frames("sway")[0], IdentityTuning(evidence=(-0.1, 0.1), clear=(8, 9))
    before, after = cv2.convertScaleAbs(image, alpha=gain), other_shot(image)
    assert ids(follow([before] * 5 + [after], tuning=Tuning(identity=weak)))[-2:] == [[0], expected]


@pytest.mark.parametrize(("remember", "expected"), [(None, [0, 1, 0, 1]), (60, [0, 1, 2, 3])])
def test_people_are_remembered_for_the_whole_run_or_as_long_as_asked(remember, expected):
    shots = [frames(name)[start : start + 3] for start in (0, 20) for name in ("sway", "occluder")]
    results = follow([image for shot in shots for image in shot], fps=0.02, remember=remember)
    assert ids(results[2::3]) == [[each] for each in expected]


@pytest.mark.parametrize("gain", [0, 0.03, 4, 255])
def test_a_dark_frame_a_flash_or_a_strobe_does_not_split_a_person(gain):
    images = [cv2.convertScaleAbs(each, alpha=gain if i % 2 else 1) for i, each in enumerate(frames("sway")[:30])]
    found = ids(follow(images))
    assert found[::2] == [[0]] * 15 and all(each in ([], [0]) for each in found)


def test_a_dark_frame_is_no_cut_but_does_not_hide_one():
    scene, first, second = Scene(TrackTuning()), frames("sway")[0], frames("sway")[0][::-1, ::-1]
    changes = [scene.advance(as_pixels(each)) for each in (first, first, 0 * first, first, 0 * first, second)]
    assert changes == [(True, True), (False, False), (True, False), (True, False), (True, False), (True, True)]


def test_descriptors_are_taken_seldom(monkeypatch):
    taken, describe = [], IdentityModel.describe
    tracker.Tracker().warm_up()
    monkeypatch.setattr(IdentityModel, "describe", lambda *arguments: taken.append(1) or describe(*arguments))
    follow(frames("sway"))
    assert 4 < len(taken) < 12


@pytest.mark.parametrize("smooth", [False, True])
def test_one_who_returns_blurred_is_joined_to_their_id_once_seen_well(smooth):
    results = [result for _, result in tracker.Tracker().follow(blurred_return(), smooth)]
    assert [pair for result in results for pair in result.joined] == [(1, 0)]
    assert ids(results[-1:]) == [[0]]
    assert ([1] in ids(results)) != smooth


def test_roll_is_followed_all_the_way_round():
    turns = np.exp(1j * np.radians(np.arange(0, 361, 4)))
    results = follow([moved(frames("sway")[0], Similarity(turn, (240 + 165j) * (1 - turn))) for turn in turns])
    assert {face.id for result in results for face in result.faces} == {0}
    points = (shapes(results) - (240 + 165j)) / turns[:, None]
    assert abs(points - points[0]).mean(1).max() < 1


@pytest.mark.parametrize(("height", "most"), [(40, 10), (150, 5)])
def test_a_new_face_is_found_soon_while_another_is_followed(height, most):
    scene = with_face(empty_scene(), 100, 20, 20)
    results = follow([scene] * 17 + [with_face(scene, height, 400, 230)] * most)
    assert [len(results[index].faces) for index in (16, -1)] == [1, 2]


@pytest.mark.parametrize(("height", "most"), [(40, 10), (150, 5)])
def test_a_face_is_found_soon_after_a_long_calm(height, most):
    results = follow([empty_scene()] * 60 + [with_face(empty_scene(), height, 400, 230)] * most)
    assert len(results[-1].faces) == 1


def test_an_empty_scene_stays_empty():
    assert not any(result.faces for result in follow([empty_scene()] * 30))


def test_max_faces_keeps_the_largest_and_min_face_drops_the_small():
    small = with_face(empty_scene(), 60, 20, 20)
    both = with_face(small, 160, 350, 200)
    assert [face.box[3] > 100 for face in tracker.find_faces(both)] == [True, False]
    for options in ({"max_faces": 1}, {"min_face": 100}):
        assert [face.box[3] > 100 for face in tracker.find_faces(both, **options)] == [True]
    results = follow([small] * 5 + [both] * 50, max_faces=1)
    assert [[face.box[3] > 100 for face in results[index].faces] for index in (4, -1)] == [[False], [True]]


@pytest.mark.parametrize(
    "options",
    [{"observer": "profile"}, {"observer": "profile", "update": "asm"}, {"update": "asm"}, {"warm_start": False}],
)
def test_the_other_variants_track_too(options):
    results, usual = follow(frames("sway")[:30], **options), shapes(follow(frames("sway")[:30]))
    assert 0 < abs(shapes(results) - usual).mean() < 8
    assert (sum(result.timings.warm_starts for result in results) == 0) == ("warm_start" in options)


@pytest.mark.parametrize(("x", "y"), [(5, 5), (570, 5), (290, 200), (5, 400), (570, 400)])
def test_a_face_that_fades_in_unnoticed_is_found_anywhere(x, y):
    scene, full = empty_scene(), with_face(empty_scene(), 45, x, y)
    fading = [cv2.addWeighted(full, share, scene, 1 - share, 0) for share in np.linspace(0, 1, 40)]
    assert len(follow(fading + [full] * 100)[-1].faces) == 1
