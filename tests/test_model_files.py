import json
import zipfile

import numpy as np
import pytest
from helpers import DATA, follow, frames

import tracker
from tracker.btsm.model import ShapeModel
from tracker.detection.model import HeadModel
from tracker.io.model_archives import unpack_ahead
from tracker.io.model_files import bundled, load_model, save_model
from tracker.io.model_migrations import FORMAT
from tracker.markup import IBUG

OLD = DATA / "format1"
AS_RELEASED = json.loads((OLD / "faces.json").read_text())


def kind_of(name):
    return (ShapeModel, "shape_model") if name.startswith("shape") else (HeadModel, "head_model")


def last_face(name, path):
    (face,) = follow(frames("sway")[:30], **{kind_of(name)[1]: path})[-1].faces
    return face


def current_arrays(name, path):
    save_model(path, load_model(kind_of(name)[0], OLD / f"{name}.npz"), {})
    with np.load(path) as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", AS_RELEASED)
def test_a_format_1_model_tracks_as_it_did_and_survives_saving(tmp_path, name):
    face = last_face(name, OLD / f"{name}.npz")
    # The profile search moves in whole steps, so it magnifies rounding. Head models get today's shape model.
    assert abs(face.landmarks.ravel() - AS_RELEASED[name]).mean() < (
        1 if name.startswith(("shape_profile", "heads")) else 0.1
    )
    assert json.loads(str(current_arrays(name, tmp_path / "new.npz")["header"]))["format"] == FORMAT
    assert last_face(name, tmp_path / "new.npz") == face


def test_a_format_1_model_gains_its_markup():
    known, other = (load_model(ShapeModel, OLD / f"shape_{kind}.npz").markup for kind in ("learned", "profile"))
    np.testing.assert_array_equal(known.links, IBUG.links)
    np.testing.assert_array_equal(known.lids, [[37, 38, 43, 44], [41, 40, 47, 46]])
    assert list(known.regions) == ["jaw", "brows", "nose", "eyes", "mouth"]
    assert len(other.links) and not other.regions and not other.lids.size


@pytest.mark.parametrize("version", [2, 3])
def test_a_model_from_before_the_wide_observer_tracks_without_one(tmp_path, version):
    with np.load(bundled(ShapeModel)) as file:
        arrays = {name: file[name] for name in file if name != "header" and "/wide/" not in name}
    header = json.dumps({"format": version, "kind": "shape", "arrays": len(arrays)})
    np.savez(tmp_path / "old.npz", header=header, **arrays)
    old, new = last_face("shape", tmp_path / "old.npz"), last_face("shape", bundled(ShapeModel))
    assert 0 < abs(old.landmarks - new.landmarks).mean() < 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"header": json.dumps({"format": FORMAT + 1})}, "newer"),
        ({"header": json.dumps({"format": FORMAT, "kind": "heads"})}, "a heads model"),
        ({"header": json.dumps({"format": 0, "kind": "shape"})}, "damaged"),
        ({"header": "[]"}, "damaged"),
        ({"shape/learned/net/constants/crop": 96}, "trained with .*crop = 96"),
        ({"shape/calibration": [np.nan, 0]}, "calibration is not finite"),
        ({"shape/learned/sigma_gain": 0.0}, "sigma_gain is not positive"),
        ({"shape/markup/links": [[0, 68]]}, "links has an index out of range"),
        ({"shape/markup/links": np.array([print], object)}, "damaged"),
    ],
)
def test_a_wrong_model_is_refused_by_name(tmp_path, change, words):
    np.savez(tmp_path / "mine.npz", **(current_arrays("shape_learned", tmp_path / "mine.npz") | change))
    with pytest.raises(tracker.ModelError, match=f"mine.npz: .*{words}"):
        tracker.Tracker(shape_model=tmp_path / "mine.npz")


@pytest.mark.parametrize("name", AS_RELEASED)
def test_any_spoilt_array_is_refused_or_harmless(tmp_path, name, rng):
    arrays, refused = current_arrays(name, tmp_path / "whole.npz"), 0
    for trial, key in enumerate(list(arrays)[1:]):
        values = np.atleast_1d(arrays[key])
        spoilt = [values[:-1], values[..., :-1], values[None], values.astype("S1"), values[::-1], 0 * arrays[key]]
        np.savez(path := tmp_path / f"{trial}.npz", **(arrays | {key: spoilt[rng.integers(len(spoilt))]}))
        try:
            follow(frames("sway")[:2], **{kind_of(name)[1]: path})
        except tracker.ModelError:
            refused += 1
        path.unlink()
    assert refused > len(arrays) / 2


def test_the_loss_of_an_optional_part_is_noticed(tmp_path):
    with np.load(OLD / "heads_labelled.npz") as old:
        for arrays in (dict(old), current_arrays("heads_labelled", tmp_path / "mine.npz")):
            np.savez(tmp_path / "mine.npz", **{key: arrays[key] for key in arrays if "verifier" not in key})
            with pytest.raises(tracker.ModelError, match="damaged"):
                load_model(HeadModel, tmp_path / "mine.npz")


def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path, rng):
    path = tmp_path / "mine.npz"
    expected = current_arrays("heads_unlabelled", path)
    whole = path.read_bytes()
    for bit in rng.integers(8 * len(whole), size=400).tolist():
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        try:
            save_model(path, load_model(HeadModel, path), {})
        except tracker.ModelError:
            continue
        with np.load(path) as arrays:
            np.testing.assert_equal(dict(arrays), expected)


def test_cut_foreign_and_missing_files_are_refused(tmp_path):
    whole = bundled(HeadModel).read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("header.npy", "text")
    for content in (b"", b"text", whole[: len(whole) // 2], (tmp_path / "other.zip").read_bytes()):
        (tmp_path / "mine.npz").write_bytes(content)
        with pytest.raises(tracker.ModelError, match="damaged"):
            load_model(HeadModel, tmp_path / "mine.npz")
    with pytest.raises(tracker.ModelError, match="No such file"):
        tracker.Tracker(head_model=tmp_path / "missing.npz")


def test_unpacking_ahead_gives_the_same_model_or_the_same_error(tmp_path):
    path, damaged = tmp_path / "mine.npz", tmp_path / "damaged.npz"
    expected = current_arrays("heads_unlabelled", path)
    damaged.write_bytes(path.read_bytes()[:100])
    unpack_ahead([damaged, path])
    with pytest.raises(tracker.ModelError, match=r"damaged\.npz: damaged"):
        load_model(HeadModel, damaged)
    save_model(path, load_model(HeadModel, path), {})
    with np.load(path) as arrays:
        np.testing.assert_equal(dict(arrays), expected)
