"""The bias of the elevation: how it is measured, and what it changes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import frames
from scipy.spatial.transform import Rotation

import tracker
from tracker.btsm.solid_model import profile_share
from tracker.io.model_files import save_model
from tracker.training.solid.prior import turntable
from tracker.training.solid.turntable import Sitting, false_elevation, sittings_in


def sittings(mean, rng, camera, bias, azimuths):
    """The sitters nod a little, and their points lie higher or lower than the mean's."""
    nod, shape = rng.normal(0, 0.04), mean + [[0], [0.03], [0]] * mean[2]
    for azimuth in np.radians(azimuths).repeat(12):
        turn = turntable(azimuth, camera) @ turntable(0, nod)
        (x, y, _), scale = turn @ shape, rng.uniform(0.5, 2)
        points = scale * (x + 1j * y + rng.normal(0, 0.3, (68, 2)) @ [1, 1j]) + complex(*rng.uniform(0, 300, 2))
        roll, elevation, azimuth = Rotation.from_matrix(turn).as_euler("ZXY")
        elevation += np.interp(profile_share(azimuth), [0, 1], bias)
        yield Sitting(azimuth, elevation, scale * np.exp(1j * roll), points, shape[0] * np.sin(azimuth) > -10)


@pytest.mark.parametrize("seed", range(5))
def test_a_bias_is_told_from_the_cameras_height_and_the_sitters_nod(model, seed):
    rng, mean = np.random.default_rng(seed), model.solid.prior.mean
    camera, *bias = rng.uniform(-0.1, 0.1, 3)
    found = false_elevation(list(sittings(mean, rng, camera, bias, [-85, -45, 0, 45, 85])), mean)
    assert found == pytest.approx(bias, abs=0.006)


@pytest.mark.parametrize("azimuths", [[], [-45, 0, 45], [-85, 85]])
def test_no_bias_is_claimed_without_both_fronts_and_profiles(model, azimuths):
    mean = model.solid.prior.mean
    assert not false_elevation(list(sittings(mean, np.random.default_rng(0), 0.1, [0.1, 0.1], azimuths)), mean).any()


def test_photos_without_points_give_sittings(model, tmp_path):
    for frame in (5, 146):
        cv2.imwrite(str(tmp_path / f"{frame}.png"), frames("turn")[frame])
    cv2.imwrite(str(tmp_path / "empty.png"), np.zeros((200, 200), np.uint8))
    front, profile = sittings_in(tmp_path, model, tracker.Tracker().head_model)
    assert abs(front.azimuth) < 0.3 < 1.2 < abs(profile.azimuth)
    assert front.seen.sum() > 55 > 45 > profile.seen.sum()


@pytest.mark.parametrize(("frame", "bias"), [(5, [0.1, 0]), (146, [0, 0.1])])
def test_the_bias_turns_the_angles_and_the_3d_points_alike(model, tmp_path, frame, bias):
    faces = []
    for name, each in (("none.npz", None), ("some.npz", np.array(bias))):
        save_model(tmp_path / name, replace(model, solid=replace(model.solid, false_elevation=each)), {})
        faces += tracker.find_faces(frames("turn")[frame], shape_model=tmp_path / name)
    before, after = (Rotation.from_euler("XYZ", [f.pitch, f.yaw, f.roll], degrees=True) for f in faces)
    plain, turned = (face.landmarks_3d - face.landmarks_3d.mean(0) for face in faces)
    assert (after * before.inv()).as_rotvec() == pytest.approx([-0.1, 0, 0], abs=0.025)
    assert (after * before.inv()).apply(plain) == pytest.approx(turned, abs=1e-6)
    assert (faces[0].landmarks == faces[1].landmarks).all()
