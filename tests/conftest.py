import cv2
import numpy as np
import pytest
from helpers import frames, write_pts, write_video
from hypothesis import settings

import tracker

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
    """A folder of photos of both sample faces, model-labelled."""
    folder = tmp_path_factory.mktemp("labelled")
    for index, image in enumerate(frames("sway")[::4] + frames("occluder")[50:90:3]):
        cv2.imwrite(str(folder / f"{index}.jpg"), image)
        write_pts(folder / f"{index}.pts", tracker.find_faces(image)[0].landmarks)
    return folder
