"""The table's columns and the JSON lines, against the API and against what OpenFace means by its names."""

import json
from functools import cache

import numpy as np
import pytest
from helpers import facetrack, frames, points_of, rows, write_video
from scipy.spatial.transform import Rotation

import tracker
from tracker.io.clips import FrameInfo
from tracker.io.landmark_tables import read_series
from tracker.jobs.sinks.base import Entry
from tracker.jobs.sinks.face_table import SIGHT_COLUMNS
from tracker.jobs.sinks.json_lines import JsonLines

GUESS = tuple(tracker.Camera.guess(640, 440))


def cells(row, pattern, keys):
    return np.array([float(row[pattern.format(key)]) for key in keys])


def solid_of(row):
    return np.transpose([cells(row, axis + "_{}", range(68)) for axis in "XYZ"])


@pytest.fixture(scope="module")
def tabled(tmp_path_factory):
    """Each row with its face, of a head that glances and turns, well right of and below the picture's centre."""
    folder = tmp_path_factory.mktemp("columns")
    padded = [np.pad(image, ((120, 0), (320, 0), (0, 0)), "edge") for image in frames("turn")[::2]]
    clip = write_video(folder / "turn.mp4", padded)

    @cache
    def run(**options):
        words = [word for name, value in options.items() for word in (f"--{name}", *np.ravel(value))]
        assert facetrack("run", clip, "-o", folder, "--no-video", "--overwrite", *words).exit_code == 0
        faces = [face for _, result in tracker.track(clip, **options) for face in result.faces]
        table = [row for row in rows(folder / "turn.csv") if row["face_id"]]
        assert len(table) == len(faces) > 50 and all(None not in row and None not in row.values() for row in table)
        return list(zip(table, faces))

    return run


def fitted(pairs):
    return [(row, face) for row, face in pairs if face.landmarks is not None]


def test_the_columns_of_the_3d_model_are_the_apis(tabled):
    for row, face in fitted(tabled(camera=GUESS)):
        np.testing.assert_allclose(solid_of(row), face.landmarks_3d, atol=0.051)
        np.testing.assert_allclose(cells(row, "visibility_{}", range(68)), face.visibility, atol=0.0051)
        np.testing.assert_allclose([cells(row, f"pupil_{eye}_{{}}", "xy") for eye in "01"], face.pupils, atol=0.0051)
        np.testing.assert_allclose(cells(row, "{}", face.expression), list(face.expression.values()), atol=0.00051)
    row = fitted(tabled())[0][0]
    assert 0 < float(row["X_36"]) < float(row["X_45"]) and float(row["Y_27"]) < float(row["Y_8"])
    assert 0 < float(row["Z_30"]) < float(row["Z_0"]) and float(row["pupil_0_x"]) < float(row["pupil_1_x"])


def test_gaze_is_a_unit_vector_in_the_cameras_axes(tabled):
    offsets, gazes = [], []
    for row, face in fitted(tabled()):
        x, y, z = line = cells(row, "gaze_0_{}", "xyz")
        angles = cells(row, "gaze_angle_{}", "xy")
        assert list(line) == list(cells(row, "gaze_1_{}", "xyz")) and np.linalg.norm(line) == pytest.approx(1, abs=1e-3)
        np.testing.assert_allclose(angles, np.arctan2([x, y], -z), atol=2e-3)
        if np.hypot(*face.gaze) < 25:
            to_the_lens = np.arctan2(np.negative(face.position[:2]), face.position[2])
            offsets.append(np.degrees(angles - to_the_lens))
            gazes.append(face.gaze)
    # A positive yaw looks to the image's left, where x is negative. A positive pitch looks down, as y does.
    np.testing.assert_allclose(offsets, np.multiply(gazes, [-1, 1]), atol=4)
    assert np.abs(gazes).max() > 10


def test_new_columns_follow_those_of_the_first_release(tabled):
    names = list(tabled()[0][0])
    assert names.index("sigma_67") == 218 and names[219:226] == [*SIGHT_COLUMNS, "X_0"]


def test_the_pose_is_against_the_optical_axis_with_or_without_a_camera(tabled):
    for (row, face), (known_row, known) in zip(tabled(), tabled(camera=GUESS)):
        for each in (row, known_row):
            angles = np.degrees([cells(each, "pose_R{}", "xyz"), cells(each, "sight_R{}", "xyz")])
            wanted = [(known.pitch, known.yaw, known.roll), (face.pitch, face.yaw, face.roll)]
            np.testing.assert_allclose(angles, wanted, atol=0.01)
            np.testing.assert_allclose(cells(each, "head_T{}", "xyz"), face.position, atol=0.051)


def test_3d_points_are_turned_as_the_angles_say_with_or_without_a_camera(tabled):
    def own(face):
        turn = Rotation.from_euler("XYZ", [face.pitch, face.yaw, face.roll], degrees=True)
        return turn.inv().apply(face.landmarks_3d - face.landmarks_3d.mean(0))

    for (row, face), (_, known) in zip(fitted(tabled()), fitted(tabled(camera=GUESS))):
        np.testing.assert_allclose(own(face), own(known), atol=1e-6)
        np.testing.assert_allclose(solid_of(row), known.landmarks_3d, atol=0.051)
        projected = known.landmarks_3d[:, :2] / known.landmarks_3d[:, 2:] * GUESS[:2] + GUESS[2:]
        assert np.linalg.norm(projected - known.landmarks, axis=1)[17:].mean() < 0.06 * known.box[3]


def test_a_head_that_faces_the_lens_from_the_side_is_turned_towards_it(tabled):
    row, face = tabled()[0]
    nose = Rotation.from_euler("XYZ", cells(row, "pose_R{}", "xyz")).apply([0, 0, -1])
    assert nose @ face.position / np.linalg.norm(face.position) < -np.cos(np.radians(10))
    assert float(row["pose_Ry"]) > 0.2 > abs(float(row["sight_Ry"]))


@pytest.mark.parametrize("options", [{}, {"update": "asm"}])
def test_the_position_is_the_centroid_of_the_points(tabled, options):
    fx, fy, cx, cy = GUESS
    for row, face in fitted(tabled(**options))[:40]:
        x, y, z = place = cells(row, "pose_T{}", "xyz")
        np.testing.assert_allclose([cx + fx * x / z, cy + fy * y / z], face.landmarks.mean(0), atol=4)
        if not options:
            np.testing.assert_allclose(place, face.landmarks_3d.mean(0), atol=0.051)


def test_landmarks_are_read_alike_from_old_and_new_tables(tabled, tmp_path):
    table = [row for row, _ in tabled()]
    for count in (219, None):
        lines = [table[0].keys(), *(row.values() for row in table)]
        (tmp_path / "a.csv").write_text("\n".join(",".join(list(line)[:count]) for line in lines))
        np.testing.assert_array_equal(read_series(tmp_path / "a.csv").landmarks, points_of(table))


def test_a_flat_fit_leaves_the_3d_columns_empty(tabled):
    for row, _ in tabled(update="asm"):
        assert row["X_0"] == row["visibility_67"] == row["pupil_0_x"] == row["gaze_angle_y"] == row["jawOpen"] == ""


@pytest.mark.parametrize("update", ["btsm", "asm"])
def test_a_json_line_has_every_field_of_a_face(update):
    result, lines = tracker.Tracker(update=update).update(frames("turn")[0], 0), []
    JsonLines(lines.append).write(Entry(FrameInfo(1, 0), None, result, tracker.Settings()))
    (written,), (face,) = json.loads(lines[0])["faces"], result.faces
    assert list(written) == list(face._fields) and (face.gaze is None) == (update == "asm")
    for name, value in face._asdict().items():
        if value is None:
            assert written[name] is None
        elif name == "expression":
            assert written[name] == pytest.approx(dict(value), abs=0.00051)
        else:
            np.testing.assert_allclose(written[name], value, atol=0.0051)
