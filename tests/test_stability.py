import json
import shutil

import numpy as np
import pytest
from helpers import SAMPLES, facetrack, frames, points_of, rows, write_pts, write_video

from tracker.errors import DataError
from tracker.io.ffmpeg import av
from tracker.io.landmark_tables import read_series
from tracker.studies.stability.claims import judge
from tracker.studies.stability.scores import Scores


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
    assert variants["btsm-warm"]["iterations"] < variants["btsm-cold"]["iterations"]
    assert "supported: The default tracker is steadier" in done.stdout
    assert "a&amp;b&#39;s.mp4" in page and "http" not in page.replace("base64", " ").split("<img")[0]
    assert len(rows(tmp_path / "frames.csv")) == 5 * 70
    with av.open(tmp_path / "side_by_side.mp4") as comparison:
        assert len(list(comparison.decode())) == 70
    assert "--overwrite" in facetrack("stability", video, "-o", tmp_path).stderr


def test_clips_are_pooled_and_a_face_is_chosen(tmp_path):
    clips = SAMPLES / "crossing.mp4", write_video(tmp_path / "back.mp4", frames("crossing")[::-1])
    facetrack("stability", *clips, "-o", tmp_path, "--frames", 100, "--face", 1, "--learned", "--no-video")
    found = results(tmp_path)
    assert [each["face"] for each in found["inputs"]] == [1, 1] and len(found["variants"]) == 9
    each = [clip["variants"]["learned-btsm-warm"]["flicker"] for clip in found["inputs"]]
    assert found["variants"]["learned-btsm-warm"]["flicker"] == pytest.approx(np.mean(each), abs=1e-4)


def test_no_face_and_too_short_are_explained(tmp_path, clip):
    blank = write_video(tmp_path / "blank.mp4", [np.zeros((90, 120, 3), np.uint8)] * 70)
    for path, words in ((blank, "blank.mp4: no face"), (clip, "clip.mp4: too short")):
        done = facetrack("stability", path, "-o", tmp_path / "out")
        assert done.exit_code == 1 and words in done.stderr and not list(tmp_path.glob("out/*"))


def test_a_lagging_variant_cannot_win(rng):
    def variant(flicker, lag):
        series = {"flicker": flicker * rng.random((90, 1)), "held": np.full((90, 1), 100.0)}
        return [Scores(np.zeros((90, 5, 2)), 30, series, {"lag_ms": lag})]

    verdicts = [
        judge({"default": variant(*each), "btsm-warm": variant(1, 0)})[0][0].verdict
        for each in ((0.1, 0), (0.1, 500), (9, 0))
    ]
    assert verdicts == ["supported", "undecided", "contradicted"]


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
