"""The models that anyone may use, and the terms that training records."""

import shutil

import numpy as np
import pytest
from helpers import facetrack, follow, frames, shapes, true_shapes

import tracker
from tracker.io.model_archives import WEIGHTS
from tracker.io.model_files import bundled, read_provenance
from tracker.io.model_schema import SCHEMAS
from tracker.training.terms import recorded_terms

MARKS = '[open]\n"sets" = "CC0"\n[restricted]\n"sets/bought" = "research only"\n'


def test_the_open_weights_track_and_are_not_the_default_ones():
    opened, usual = (shapes(follow(frames("sway")[:20], weights=weights)) for weights in ("open", "default"))
    assert abs(opened - true_shapes("sway")[:20])[:, 17:].mean() < 4
    assert not np.allclose(opened, usual)


def test_both_sets_give_the_same_expressions():
    opened, usual = (tracker.find_faces(frames("sway")[0], weights=each)[0].expression for each in ("open", "default"))
    assert list(opened) == list(usual)


def test_other_weights_are_refused():
    with pytest.raises(ValueError, match="'default' or 'open'"):
        tracker.Tracker(weights="free")


def test_results_of_one_set_do_not_pass_for_the_other(clip, tmp_path):
    assert facetrack("run", clip, "-o", tmp_path, "--weights", "open").exit_code == 0
    assert "other settings" in facetrack("run", clip, "-o", tmp_path).output


@pytest.mark.parametrize("kind", SCHEMAS)
def test_each_bundled_model_records_its_terms(kind):
    opened, usual = (read_provenance(bundled(kind, weights)) for weights in ("open", "default"))
    assert opened["open"] and opened["terms"] and usual["terms"]
    assert not any(name in str(opened["terms"]) for name in ("300-W", "WIDER", "YuNet", "not confirmed"))


def test_the_bundled_models_are_small():
    assert sum(bundled(kind, weights).stat().st_size for kind in SCHEMAS for weights in WEIGHTS) < 25e6


@pytest.mark.parametrize(
    ("source", "is_open"),
    [("sets/free/train", True), ("sets/bought/train", False), ("sets", False), ("sets/free/../../other", False)],
)
def test_a_source_is_open_only_if_all_of_it_is_marked_so(tmp_path, source, is_open):
    (tmp_path / "terms.toml").write_text(MARKS)
    assert recorded_terms([tmp_path / source], [], False)["open"] == is_open


@pytest.mark.parametrize("text", ["[open", 'open = "sets"', '[free]\nsets = "CC0"', "[open]\nsets = true"])
def test_bad_marks_are_named(tmp_path, text):
    (tmp_path / "terms.toml").write_text(text)
    with pytest.raises(tracker.DataError, match=r"terms\.toml"):
        recorded_terms([tmp_path / "sets"], [], False)


def test_open_training_refuses_unmarked_data_and_a_restricted_helper(tmp_path, labelled):
    source, model = shutil.copytree(labelled, tmp_path / "sets" / "free"), tmp_path / "model.npz"
    command = "train", "shape", source, "-o", model, "--observer", "profile", "--open"
    assert "sets/free is not marked open" in facetrack(*command).output
    (tmp_path / "terms.toml").write_text(MARKS)
    helped = facetrack(*command, "--head-model", bundled(type(tracker.Tracker().head_model)))
    assert "heads.npz is not marked open" in helped.output and not model.exists()
    assert facetrack(*command).exit_code == 0
    assert read_provenance(model)["open"] and read_provenance(model)["terms"]["sets"] == "CC0"
