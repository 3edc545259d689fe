import cv2
import numpy as np
import pytest
from helpers import frames, true_shapes, write_pts, write_video
from hypothesis import settings

import tracker
from tracker.geometry import as_xy

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def model():
    return tracker.Tracker().shape_model


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", frames("sway")[:20])


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A folder of photos of both sample faces, with labels that owe nothing to the tracker."""
    folder = tmp_path_factory.mktemp("labelled")
    chosen = [("sway", i) for i in range(0, 120, 4)] + [("occluder", i) for i in range(50, 90, 3)]
    for index, (name, frame) in enumerate(chosen):
        cv2.imwrite(str(folder / f"{index}.jpg"), frames(name)[frame])
        write_pts(folder / f"{index}.pts", as_xy(true_shapes(name)[frame]))
    return folder
