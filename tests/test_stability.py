import json
import re
import shutil

import numpy as np
import pytest
from helpers import SAMPLES, facetrack, frames, points_of, rows, true_shapes, write_pts, write_video

from tracker import measures
from tracker.errors import DataError
from tracker.geometry import Head, Similarity, as_complex, as_xy
from tracker.io.ffmpeg import av
from tracker.io.landmark_tables import read_series
from tracker.markup import IBUG
from tracker.studies.stability.response import Grimace, response
from tracker.studies.stability.sampling import spread
from tracker.studies.stability.scores import Scores, Yardstick


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    facetrack("run", SAMPLES / "sway.mp4", "-o", folder, "--no-video")
    return folder / "sway.csv"


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_the_study_of_a_clip(tmp_path, table):
    video = shutil.copy(SAMPLES / "sway.mp4", tmp_path / "a&b's.mp4")
    done = facetrack("stability", video, "-o", tmp_path, "--frames", 70, "--truth", table)
    variants, page = results(tmp_path)["variants"], (tmp_path / "report.html").read_text("utf-8")
    assert list(variants) == ["asm-cold", "asm-warm", "btsm-cold", "btsm-warm", "default"]
    assert variants["default"]["flicker"] < min(0.2, variants["btsm-warm"]["flicker"])
    assert (
        variants["default"]["nme"] < 0.5
        and variants["default"]["held"] == 100
        and abs(variants["default"]["lag_ms"]) < 3
    )
    assert variants["btsm-cold"]["unconverged_percent"] < variants["asm-cold"]["unconverged_percent"]
    assert variants["default"]["grimace_gain"] > 50 and "<video controls" in page and "data:image/jpeg" in page
    curves = results(tmp_path)["stiffness"].values()
    assert len(curves) == 3 and all(curve[0][key] > curve[-1][key] for curve in curves for key in ("gain", "flicker"))
    assert "supported: The default tracker is steadier" in done.stdout
    assert "a&amp;b&#39;s.mp4" in page and "http" not in re.sub(r'base64,[^"]*', "", page)
    assert len(rows(tmp_path / "frames.csv")) == 5 * 70
    with av.open(tmp_path / "side_by_side.mp4") as comparison:
        assert len(list(comparison.decode())) == 70
    assert "--overwrite" in facetrack("stability", video, "-o", tmp_path).stderr


def test_clips_are_pooled_and_a_face_is_chosen(tmp_path):
    clips = SAMPLES / "crossing.mp4", write_video(tmp_path / "back.mp4", frames("crossing")[::-1])
    options = "--frames", 100, "--face", 1, "--learned", "--no-video", "--iterations", 5
    facetrack("stability", *clips, "-o", tmp_path, *options)
    found = results(tmp_path)
    assert [each["face"] for each in found["inputs"]] == [1, 1] and len(found["variants"]) == 9
    assert found["variants"]["asm-cold"]["iterations"] <= 15
    each = [clip["variants"]["learned-btsm-warm"]["flicker"] for clip in found["inputs"]]
    assert found["variants"]["learned-btsm-warm"]["flicker"] == pytest.approx(np.mean(each), abs=1e-4)


def test_no_face_and_too_short_are_explained(tmp_path, clip):
    blank = write_video(tmp_path / "blank.mp4", [np.zeros((90, 120, 3), np.uint8)] * 70)
    for path, words in ((blank, "blank.mp4: no face"), (clip, "clip.mp4: too short")):
        done = facetrack("stability", path, "-o", tmp_path / "out")
        assert done.exit_code == 1 and words in done.stderr and not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(("count", "most"), [(50, 600), (601, 600), (9000, 600), (300, 70), (1000, 250)])
def test_a_long_clip_is_sampled_from_end_to_end(count, most):
    chosen = spread(count, most)
    stretches = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    assert len(set(chosen)) == min(count, most) and min(map(len, stretches)) >= min(count, most, 100)
    assert chosen[0] == 0 and (chosen[-1] == count - 1 or most < 200)


def test_the_frames_that_are_studied_are_stated(tmp_path):
    video = write_video(tmp_path / "long.mp4", frames("sway") + frames("sway")[::-1] + frames("sway"))
    options = "--start", 2, "--end", 14, "--frames", 200, "--only", "default", "--no-video"
    assert "200 of the 300 frames from 2 s to 14 s" in facetrack("stability", video, "-o", tmp_path, *options).stdout
    found, table = results(tmp_path), rows(tmp_path / "frames.csv")
    assert found["inputs"][0]["stretches"] == [[51, 150], [251, 350]] and found["variants"]["default"]["held"] == 100
    assert [int(row["frame"]) for row in table] == [*range(51, 151), *range(251, 351)]
    assert [row["movement"] == "" for row in table[99:102]] == [False, True, False]  # no step across the gap
    assert [row["flicker"] == "" for row in table[114:117]] == [True, True, False]
    assert sum(band["frames"] for band in found["breakdown"]["turn"]) == 200


def test_the_conditions_are_options(tmp_path):
    def default(*options):
        common = "--end", 2, "--only", "default", "--no-video", "--overwrite"
        facetrack("stability", SAMPLES / "sway.mp4", "-o", tmp_path, *common, *options)
        return results(tmp_path)["variants"]["default"]

    usual, other, quiet = default(), default("--seed", 1), default("--noise", 0, "--sway", 40)
    assert usual["flicker"] != other["flicker"] and usual["movement"] == other["movement"]
    assert quiet["still_jitter"] < usual["still_jitter"] / 2 and quiet["sway_jitter"] == quiet["moving_jitter"]
    assert "no variant asm" in facetrack("stability", "a.mp4", "-o", tmp_path / "new", "--only", "asm").stderr


def test_brows_in_the_hair_are_not_held():
    truth = as_xy(true_shapes("sway")[:40])
    fits = truth.copy()
    fits[:10, IBUG.regions["brows"], 1] -= 0.25 * measures.eye_span(truth)
    fits[10:14] = np.nan
    for known, best in ((truth, fits), (None, truth)):
        figures = Scores.of_landmarks(fits, Yardstick(30, 1, known, best)).figures()
        assert figures["held"] == 65 and figures["distance"] < 2


@pytest.mark.parametrize(("gain", "delay"), [(1, 0), (0.6, 0.05), (0.3, 0.11)])
def test_gain_and_lag_are_measured_whatever_the_pose(model, rng, gain, delay):
    def face(amounts):
        return 200 * np.array([model.prior.shape(np.array([0, 0.05 * amount])) for amount in amounts])

    times, poses = np.arange(90) / 30, np.exp(rng.normal(0, 0.1, (90, 1)) + 1j * rng.normal(0, 0.2, (90, 1)))
    truth, found = face(np.sin(4 * np.pi * times)), poses * face(gain * np.sin(4 * np.pi * (times - delay))) + 50
    assert response(as_xy(found), as_xy(truth), 30) == pytest.approx((100 * gain, 1000 * delay), abs=1.5)
    assert np.isnan(response(as_xy(found), as_xy(poses * face(0 * times)), 30)).all()


def test_the_grimace_moves_pixels_as_its_truth_says():
    grimace, rest = Grimace(Head(60 + 50j, 200, 150, 0.3), np.arange(15) / 30), 85 + 105j
    grid, cut, place = np.arange(150) + 1j * np.arange(150)[:, None], Similarity(1, -9 - 4j), Similarity(0.9, 5)
    dot = np.exp(-(abs(grid - cut.apply(rest)) ** 2) / 4).astype(np.float32)
    centres = [(grid * each).sum() / each.sum() for each in grimace.pictures(dot, cut, place, (150, 150))]
    truth = as_complex(grimace.truth(as_xy(np.array([[rest]]))))[:, 0]
    assert np.ptp(truth.imag) > 3 and abs(place.after(cut).apply(truth) - centres).max() < 0.1


def test_another_trackers_table_is_scored(tmp_path, table):
    assert facetrack("stability", "--landmarks", table, "-o", tmp_path).exit_code == 0
    points = points_of(rows(table))
    expected = (
        100
        * np.sqrt((np.diff(points, 2, axis=0) ** 2).sum(-1).mean())
        / np.median(np.linalg.norm(points[:, 36] - points[:, 45], axis=1))
    )
    assert results(tmp_path)["variants"]["sway"]["acceleration"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ", "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
        lambda text: "My export\n\n" + text.replace(",", "\t") + "\t\t\n",
        lambda text: "\n".join('"' + line.replace(",", '","') + '"' for line in text.splitlines()),
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    ],
)
def test_tables_as_people_save_them(tmp_path, table, resave):
    (tmp_path / "saved.csv").write_bytes(resave(table.read_text()).encode())
    series = read_series(tmp_path / "saved.csv")
    np.testing.assert_array_equal(series.landmarks, points_of(rows(table)))
    assert series.fps == pytest.approx(30)


def test_a_bad_table_is_reported_by_line(tmp_path, table):
    lines = table.read_text().splitlines()
    x = rows(table)[1]["x_3"]
    for line, words in (
        (lines[2].replace(x, "oops"), "line 3, column x_3"),
        (lines[1], "line 3: a second row"),
        (lines[2][:300], "line 3: .* is empty"),
    ):
        (tmp_path / "bad.csv").write_text("\n".join([*lines[:2], line]))
        with pytest.raises(DataError, match=words):
            read_series(tmp_path / "bad.csv")


def test_truth_from_a_folder_of_pts_files(tmp_path, rng):
    points = rng.uniform(0, 99, (2, 68, 2))
    for frame, shape in zip((1, 3), points):
        write_pts(tmp_path / f"{frame:06}.pts", shape)
    truth = read_series(tmp_path).frames(1, 4)
    np.testing.assert_allclose(truth[::2], points, atol=1e-3)
    assert np.isnan(truth[1::2]).all()


@pytest.mark.parametrize("face", [0, 1])
def test_the_truth_follows_the_chosen_face(tmp_path, face):
    facetrack("run", SAMPLES / "crossing.mp4", "-o", tmp_path, "--no-video")
    table = tmp_path / "crossing.csv"
    for frame, row in ((row["frame"], row) for row in rows(table) if row["face_id"] == str(face) and row["x_0"]):
        (tmp_path / "alone").mkdir(exist_ok=True)
        write_pts(tmp_path / "alone" / f"{frame}.pts", points_of([row])[0])
    for truth in (table, tmp_path / "alone"):
        facetrack("stability", "--landmarks", table, "--truth", truth, "--face", face, "-o", tmp_path, "--overwrite")
        assert results(tmp_path)["variants"]["crossing"]["nme"] < 0.01
