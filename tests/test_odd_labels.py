"""Labels and tables that are well formed but senseless get a message or figures: no traceback, and no "nan"."""

import re
import shutil

import cv2
import numpy as np
import pytest
from helpers import facetrack, true_shapes, write_pts

from tracker.geometry import as_xy
from tracker.io.annotations import read_pts

ODD = {
    "one place": lambda shapes: 0 * shapes + (99 + 99j),
    "one line": lambda shapes: shapes.real + 150j,
    "eyes in one place": lambda shapes: np.where(np.isin(range(68), [36, 45]), shapes[:, [36]], shapes),
    "huge": lambda shapes: shapes * 1e300,
    "two far points": lambda shapes: shapes + np.r_[1e12, -1e12, np.zeros(66)],
    "tiny": lambda shapes: shapes * 1e-3,
    "frozen": lambda shapes: 0 * shapes + shapes[0],
    "five points": lambda shapes: shapes[:, [36, 45, 30, 48, 54]],
    "shuffled": lambda shapes: np.random.default_rng(0).permuted(shapes, axis=1),
}


def assert_explained(folder, *arguments):
    done = facetrack(*arguments)
    assert done.exit_code == 0 or done.stderr.strip().splitlines()[-1].startswith("Error: ")
    pages = [re.sub(r'base64,[^"]*', "", path.read_text("utf-8")) for path in folder.glob("out/report.html")]
    figures = " ".join([done.stdout, *pages]).replace(str(folder), "")
    assert not re.search(r"\b(nan|inf)\b", figures, re.IGNORECASE), figures
    return done


def write_table(path, shapes, numbers=range(1, 41)):
    header = ",".join(["frame", *(f"{axis}_{i}" for i in range(shapes.shape[1]) for axis in "xy")])
    np.savetxt(path, np.c_[numbers, as_xy(shapes).reshape(40, -1)], delimiter=",", header=header, comments="")
    return path


@pytest.mark.parametrize("kind", ODD)
def test_odd_points_in_a_table(tmp_path, kind):
    shapes = true_shapes("sway")[:40]
    odd, good = write_table(tmp_path / "odd.csv", ODD[kind](shapes)), write_table(tmp_path / "good.csv", shapes)
    for arguments in ([odd], [good, "--truth", odd]):
        assert_explained(tmp_path, "stability", "-o", tmp_path / "out", "--overwrite", "--landmarks", *arguments)


def test_frames_that_allow_no_measure(tmp_path):
    shapes, command = true_shapes("sway")[:40], ("stability", "-o", tmp_path / "out", "--landmarks")
    sparse = write_table(tmp_path / "sparse.csv", shapes, range(1, 81, 2))
    assert "three frames in a row" in assert_explained(tmp_path, *command, sparse).stderr
    good, later = write_table(tmp_path / "good.csv", shapes), write_table(tmp_path / "later.csv", shapes, range(50, 90))
    assert "none of the frames" in assert_explained(tmp_path, *command, good, "--truth", later).stderr
    other = write_table(tmp_path / "other.csv", shapes + 200)
    assert "--face" in assert_explained(tmp_path, *command, good, "--truth", other).stderr
    assert assert_explained(tmp_path, *command, good, "--truth", sparse).exit_code == 0


@pytest.mark.parametrize("kind", [*ODD, "blank photos"])
def test_odd_labels_of_photos(tmp_path, labelled, kind):
    photos = [labelled / f"{index}.jpg" for index in range(20, 40)]
    shapes = np.array([read_pts(photo.with_suffix(".pts")) for photo in photos])
    for photo, shape in zip(photos, ODD[kind](shapes) if kind in ODD else shapes):
        shutil.copy(photo, tmp_path) if kind in ODD else cv2.imwrite(
            str(tmp_path / photo.name), np.zeros((360, 480), "B")
        )
        write_pts(tmp_path / f"{photo.stem}.pts", as_xy(shape))
    assert_explained(tmp_path, "evaluate", tmp_path, "-o", tmp_path / "out")
    assert_explained(tmp_path, "train", "shape", tmp_path, "-o", tmp_path / "s.npz", "--observer", "profile")


@pytest.mark.parametrize("size", [(1, 1), (3, 300), (120, 90)])
def test_head_photos_with_nothing_in_them(tmp_path, size):
    for index in range(12):
        cv2.imwrite(str(tmp_path / f"{index}.png"), np.full(size, 20 * index, np.uint8))
    assert assert_explained(tmp_path, "train", "heads", tmp_path, "-o", tmp_path / "h.npz").exit_code == 1


@pytest.mark.parametrize("option", ["--effort", "--face-share"])
@pytest.mark.parametrize("value", ["nan", "inf"])
def test_options_that_are_no_numbers(tmp_path, labelled, option, value):
    assert facetrack("train", "heads", labelled, "-o", tmp_path / "h.npz", option, value).exit_code == 2
