import numpy as np
import pytest
from helpers import frames, moved
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import tracker
from tracker.fitting.pose import Camera, in_camera_axes, pose_angles, projector, rotation
from tracker.geometry import Similarity

angles = st.tuples(st.floats(-1, 1), st.floats(-1.3, 1.3), st.floats(-3, 3))


@given(angles)
def test_angles_are_those_of_rx_ry_rz(truth):
    solid = np.random.default_rng(0).normal(size=(20, 3))
    solid -= solid.mean(0)
    matrix = Rotation.from_euler("XYZ", truth).as_matrix()
    np.testing.assert_allclose(rotation(*truth), matrix, atol=1e-9)
    shape = 40 * (solid @ matrix.T) @ [1, 1j, 0] + (300 + 100j)
    np.testing.assert_allclose(pose_angles(projector(solid, np.ones(20)), shape), truth, atol=1e-6)


@pytest.mark.parametrize(("shift", "axis"), [(1j, 0), (-1, 1)], ids=["nose down is +pitch", "nose left is +yaw"])
def test_the_signs_of_pitch_and_yaw(model, shift, axis):
    shape = model.prior.mean.copy()
    shape[27:36] += 0.03 * shift
    assert pose_angles(model.projection, shape)[axis] > 0.1


def test_clockwise_is_positive_roll_and_a_mirror_flips_yaw():
    image = frames("sway")[0]
    turn = Similarity(np.exp(0.35j), (240 + 165j) * (1 - np.exp(0.35j)))
    plain, turned, mirrored = (tracker.find_faces(each)[0] for each in (image, moved(image, turn), image[:, ::-1]))
    assert turned.roll - plain.roll == pytest.approx(20, abs=1.5)
    assert (mirrored.yaw, mirrored.pitch, mirrored.roll) == pytest.approx(
        (-plain.yaw, plain.pitch, -plain.roll), abs=1.5
    )


def test_position_is_right_down_and_away_from_the_camera():
    assert Camera.guess(640, 480) == (500, 500, 320, 240)
    assert Camera.guess(640, 480).locate(420 + 290j, 185) == pytest.approx((100, 50, 500))


def test_with_intrinsics_angles_are_against_the_optical_axis():
    """A head on the right and below that looks into the lens is turned to the left and up."""
    assert in_camera_axes((0, 0, 0), (500, 0, 500)) == pytest.approx((0, np.pi / 4, 0))
    assert in_camera_axes((0, 0, 0), (0, 500, 500)) == pytest.approx((-np.pi / 4, 0, 0))
    plain, shifted = (tracker.find_faces(frames("sway")[0], camera=each)[0] for each in (None, (500, 500, -260, 165)))
    assert shifted.yaw - plain.yaw == pytest.approx(45, abs=3)
