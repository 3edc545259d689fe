"""The descriptor's crop, its calibration and a small real training."""

import shutil

import cv2
import numpy as np
import pytest
from helpers import facetrack, follow, frames, motion, moved

from tracker.compute.resample import as_pixels
from tracker.geometry import Head, Similarity
from tracker.identity.model import IdentityModel
from tracker.io.model_files import load_model
from tracker.training.identity.evidence import fit_evidence
from tracker.training.identity.photos import Portrait


def head_in(name, index):
    place = motion(name)[index]
    return Head(0j, 1, 0.75).moved(place)


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_a_descriptor_outlasts_roll_size_and_a_poor_box_and_is_short_with_no_face():
    describe, image, head = load_model(IdentityModel).describe, frames("sway")[0], head_in("sway", 0)
    usual = describe(as_pixels(image), head)
    turn = Similarity(0.6j, head.centre * (1 - 0.6j))
    assert cosine(usual, describe(as_pixels(moved(image, turn)), head.moved(turn))) > 0.97
    assert cosine(usual, describe(as_pixels(image), head._replace(centre=head.centre + 5, height=156))) > 0.85
    assert cosine(usual, describe(as_pixels(frames("occluder")[0]), head_in("occluder", 0))) < 0.5
    np.testing.assert_allclose(describe(as_pixels(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)), head), usual, atol=1e-3)
    assert np.linalg.norm(describe(as_pixels(0 * image), head)) < np.linalg.norm(usual) / 3


def test_the_evidence_is_a_log_likelihood_ratio_whatever_the_sizes_of_the_classes(rng):
    genuine, impostors = (np.c_[rng.normal(mean, 1, n), np.ones(n)] for mean, n in ((2, 2000), (0, 40000)))
    assert fit_evidence(genuine, impostors) == pytest.approx([2, -2], abs=0.15)


def test_the_targets_keep_the_person_and_drop_what_a_teacher_owes_to_a_profiles_framing(rng):
    pytest.importorskip("torch")
    from tracker.training.identity.descriptor_net import targets_of

    count, photo = 2000, np.zeros((100, 100, 1), np.uint8)
    yaws, backs, people = rng.uniform(-1.5, 1.5, count), rng.uniform(0, 30, count), rng.normal(size=(count, 64))
    portraits = [
        Portrait(photo, Head(50 + np.sign(yaw) * back + 50j, 90, 70, 0, yaw)) for yaw, back in zip(yaws, backs)
    ]
    framing = abs(yaws) * (backs - 15)
    targets = targets_of(people + np.outer(framing, rng.normal(size=64)), portraits)

    def explained(values):
        return 1 - np.linalg.lstsq(targets, values)[1][0] / np.sum(values**2)

    assert explained(framing) < 0.01 and explained(people[:, 0]) > 0.9


@pytest.fixture
def inputs(tmp_path, labelled, rng):
    shutil.copytree(labelled, tmp_path, dirs_exist_ok=True)
    files = [f"{index}.jpg" for index in range(40)]
    np.savez(tmp_path / "teacher.npz", files=files * 2, descriptors=rng.normal(size=(80, 64)))
    rows = [f"{file},{index // 30},train" for index, file in enumerate(files)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,subject,split", *rows[26:34]]))
    return tmp_path / "teacher.npz", tmp_path / "labels.csv"


def test_a_trained_model_is_written_and_used(tmp_path, inputs):
    pytest.importorskip("torch")
    result = facetrack("train", "identity", *inputs, "-o", tmp_path / "identity.npz", "--effort", 3e-4)
    assert result.exit_code == 0 and "returning" in result.output
    results = follow(frames("sway")[:3], identity_model=tmp_path / "identity.npz")
    assert [len(each.faces) for each in results] == [1, 1, 1]


@pytest.mark.parametrize(
    ("spoilt", "content", "cause"),
    [
        (0, "text", "not an archive"),
        (1, "file,split\n0.jpg,train", "subject"),
        (1, "file,subject\n0.jpg,a", "2 people"),
    ],
)
def test_bad_training_files_are_named(tmp_path, inputs, spoilt, content, cause):
    pytest.importorskip("torch")
    inputs[spoilt].write_text(content)
    result = facetrack("train", "identity", *inputs, "-o", tmp_path / "identity.npz")
    assert result.exit_code == 1 and cause in result.output and inputs[spoilt].name in result.output
