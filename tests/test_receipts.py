"""What counts as done."""

import json
import os
import shutil

import pytest
from helpers import facetrack, frames, rows, write_video

from tracker.jobs.batch import find_inputs, plan_jobs
from tracker.jobs.offline import run_job
from tracker.jobs.recipe import Recipe
from tracker.tracking.settings import Settings

# What 0.1.1 wrote for the inputs below.
FIRST_RECIPE = {
    "settings": {
        "max_faces": None,
        "min_face": None,
        "threshold": 0.5,
        "steadiness": 1.0,
        "observer": None,
        "update": "btsm",
        "warm_start": True,
        "show_parts": False,
        "camera": None,
    },
    "shape_model": None,
    "head_model": None,
    "smooth": False,
    "fps": None,
}
SMALL_PHOTO = "6dd13d39060d3c8054abb074bc377b9ef1bfa90fa91b79340b57941efe829859"
LARGE_PHOTO = "0bdb63da07d05da9b09805e5dec6b9c0aa13dd92ad751c8fa94fc3231f0211c1"
TWO_IMAGES = "11b31d17f1b9c01a049be9c660a6db32ca493ee5e1f2e749bc637aadbf237264"
VIDEO = "705290d66eb6c703fdd1e36525a4df8a981ca8c64e1b51b5f30247b89a6e163d"


def black(path, side=64):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"P5 %d %d 255\n" % (side, side) + bytes(side * side))
    return path


def change_one_byte(path, place):
    """Its size and its time of modification stay as they were."""
    state, data = path.stat(), bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))


def run(source, out, *extra):
    done = facetrack("run", source, "-o", out, "--no-video", *extra)
    if done.exit_code:
        assert "give --overwrite" in done.stderr
        return "refused"
    return "done" if "already done" in done.stdout else "tracked"


@pytest.mark.parametrize("place", [70_000, 700_001, -1])
@pytest.mark.parametrize("whole_folder", [False, True])
def test_any_changed_byte_is_noticed(tmp_path, place, whole_folder):
    files = [black(tmp_path / "in" / f"{number}.pgm", 1200) for number in (1, 2)]
    source = files[1].parent if whole_folder else files[1]
    assert [run(source, tmp_path), run(source, tmp_path)] == ["tracked", "done"]
    change_one_byte(files[1], place)
    assert [run(source, tmp_path), run(source, tmp_path, "--overwrite")] == ["refused", "tracked"]


def test_a_copy_is_done_but_a_renamed_photo_or_another_reading_is_not(tmp_path):
    for number in (1, 2):
        black(tmp_path / "in" / f"{number}.pgm")
    run(tmp_path / "in", tmp_path, "--photos")
    copy = shutil.copytree(tmp_path / "in", tmp_path / "copy" / "in", copy_function=shutil.copy)  # Wine lacks copy2
    assert [run(copy, tmp_path, "--photos"), run(copy, tmp_path)] == ["done", "refused"]
    (copy / "2.pgm").rename(copy / "3.pgm")
    assert run(copy, tmp_path, "--photos") == "refused"


@pytest.mark.parametrize("extra", [[], ["--overwrite"], ["--no-video", "--steadiness", "2"]])
def test_a_second_run_on_the_same_files_is_refused(tmp_path, clip, extra):
    out, others = tmp_path / "out", []
    (job,) = plan_jobs(find_inputs([clip], None, False)[0], out, Recipe(Settings()), overlay=True, overwrite=False)

    def meanwhile(items, _):
        for name in ("clip.mov", "clip.timings.mp4", "other.mp4"):
            others.append(facetrack("run", shutil.copy(clip, tmp_path / name), "-o", out, *extra))
        return items

    assert run_job(job, meanwhile).error is None
    assert [(done.exit_code, "another run" in done.stderr) for done in others] == [(1, True), (1, True), (0, False)]
    assert len(rows(out / "clip.csv")) == len(rows(out / "other.csv")) == 20


def test_an_input_that_changes_while_it_is_read_is_not_done(tmp_path):
    source = black(tmp_path / "a.pgm")
    (job,) = plan_jobs(find_inputs([source], None, False)[0], tmp_path, Recipe(Settings()), False, False)
    run_job(job, lambda items, _: change_one_byte(source, -1) or items)
    assert run(source, tmp_path) == "refused"


def test_a_playlist_is_never_done(tmp_path):
    write_video(tmp_path / "part.ts", frames("sway")[:5])
    (tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n#EXT-X-ENDLIST\n")
    assert [run(tmp_path / "list.m3u8", tmp_path) for _ in range(2)] == ["tracked", "refused"]


@pytest.mark.parametrize("content", ["", "[1]", "3", '{"recipe": 1}', '{"format": 2, "recipe": {}, "suffixes": 1}'])
def test_a_damaged_receipt_vouches_for_nothing(tmp_path, content):
    run(black(tmp_path / "a.pgm"), tmp_path)
    (tmp_path / ".facetrack" / "a.json").write_text(content)
    assert [run(tmp_path / "a.pgm", tmp_path, *extra) for extra in ([], ["--overwrite"])] == ["refused", "tracked"]


def first_results(out, fingerprint, age=-60):
    """Of an input called `a`, `age` seconds ago."""
    (out / ".facetrack").mkdir(parents=True)
    for name in ("a.csv", "a.timings.csv", "a.overlay.mp4"):
        (out / name).write_text("old")
    receipt = out / ".facetrack" / "a.json"
    content = {"recipe": FIRST_RECIPE | {"source": fingerprint}, "overlay": [".mp4"], "damage": None}
    receipt.write_text(json.dumps(content))
    os.utime(receipt, (receipt.stat().st_mtime - age,) * 2)
    return out


def test_a_first_receipt_of_a_video_still_counts(tmp_path):
    (video := tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W64 H64 F25:1 Cmono\n" + 2 * (b"FRAME\n" + bytes(64 * 64)))
    out = first_results(tmp_path / "out", VIDEO)
    assert [run(video, out), run(video, out, "--smooth")] == ["done", "refused"]
    assert (out / "a.csv").read_text() == "old"
    assert "from facetrack 0.1, whose pose_*" in facetrack("run", video, "-o", out, "--no-video").stderr
    assert run(video, out, "--overwrite") == "tracked" and not (out / "a.overlay.mp4").exists()
    assert facetrack("run", video, "-o", out, "--no-video").stderr == ""


@pytest.mark.parametrize(
    ("side", "fingerprint", "age", "outcome"),
    [(64, SMALL_PHOTO, 60, "done"), (1200, LARGE_PHOTO, -60, "done"), (1200, LARGE_PHOTO, 60, "refused")],
)
def test_samples_count_only_if_they_cover_the_input_or_it_is_untouched(tmp_path, side, fingerprint, age, outcome):
    assert run(black(tmp_path / "a.pgm", side), first_results(tmp_path / "out", fingerprint, age)) == outcome


@pytest.mark.parametrize(("names", "outcome"), [("12", "done"), ("xy", "refused")])
def test_a_first_receipt_counts_for_frames_but_not_for_photos_taken_as_frames(tmp_path, names, outcome):
    for name in names:
        black(tmp_path / "a" / f"{name}.pgm")
    assert run(tmp_path / "a", first_results(tmp_path / "out", TWO_IMAGES)) == outcome
