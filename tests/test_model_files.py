import json

import numpy as np
import pytest
from helpers import frames

import tracker
from tracker.btsm.model import ShapeModel
from tracker.detection.model import HeadModel
from tracker.io.model_files import FORMAT, bundled, load_model, save_model


def test_saved_models_give_the_same_faces(tmp_path):
    for kind in (ShapeModel, HeadModel):
        save_model(tmp_path / kind.__name__, load_model(kind), {})
    again = tracker.find_faces(
        frames("sway")[0], shape_model=tmp_path / "ShapeModel", head_model=tmp_path / "HeadModel"
    )
    np.testing.assert_array_equal(again[0].landmarks, tracker.find_faces(frames("sway")[0])[0].landmarks)
    assert sum(bundled(kind).stat().st_size for kind in (ShapeModel, HeadModel)) < 15e6


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"header": np.array(json.dumps({"format": FORMAT + 1}))}, "newer"),
        ({"header": np.array(json.dumps({"format": FORMAT, "kind": "heads"}))}, "a heads model"),
        ({"model/prior/modes": np.zeros((3, 3))}, "damaged"),
        ({"model/learned/net/fine/weights": np.zeros(7, np.float32)}, "damaged"),
        ({"model/rightness": np.array([np.nan, 0])}, "damaged"),
        ({"model/links": np.array([print], object)}, "damaged"),
    ],
)
def test_a_wrong_model_is_refused_by_name(tmp_path, change, words):
    with np.load(bundled(ShapeModel)) as arrays:
        np.savez(tmp_path / "mine.npz", **(dict(arrays) | change))
    with pytest.raises(tracker.ModelError, match=f"mine.npz: .*{words}"):
        tracker.Tracker(shape_model=tmp_path / "mine.npz")


def test_cut_flipped_and_missing_files_are_refused(tmp_path):
    whole = bundled(HeadModel).read_bytes()
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:90_000] + bytes(50) + whole[90_050:]):
        (tmp_path / "mine.npz").write_bytes(content)
        with pytest.raises(tracker.ModelError, match="damaged"):
            load_model(HeadModel, tmp_path / "mine.npz")
    with pytest.raises(tracker.ModelError, match="No such file"):
        tracker.Tracker(head_model=tmp_path / "missing.npz")
