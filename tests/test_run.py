import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from itertools import groupby

import cv2
import numpy as np
import pytest
from helpers import COMMAND, SAMPLES, blurred_return, facetrack, frames, points_of, rows, write_video

import tracker
from tracker.cli.terminal import describe
from tracker.io.ffmpeg import av
from tracker.jobs.summary import Person, Summary

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")


def heed_signals():
    for number in (signal.SIGINT, signal.SIGHUP):  # a background job inherits ignoring them
        signal.signal(number, signal.SIG_DFL)


def visible(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_three_files(tmp_path):
    done = facetrack("run", SAMPLES / "crossing.mp4", "-o", tmp_path, "--show-parts")
    assert done.exit_code == 0 and "150 frames" in done.stdout and "99th" in done.stdout
    assert visible(tmp_path) == ["crossing.csv", "crossing.overlay.mp4", "crossing.timings.csv"]
    table, timings = rows(tmp_path / "crossing.csv"), rows(tmp_path / "crossing.timings.csv")
    assert ",".join(table[0]).startswith(
        "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz,x_0,"
    )
    assert {key: value for key, value in table[0].items() if value != ""} == {
        "frame": "1",
        "timestamp": "0.000000",
        "success": "0",
    }
    results = [result for _, result in tracker.track(SAMPLES / "crossing.mp4")]
    assert [int(row["faces"]) for row in timings] == [len(result.faces) for result in results]
    sixty = [row for row in table if row["frame"] == "60"]
    np.testing.assert_allclose(points_of(sixty), [face.landmarks for face in results[59].faces], atol=0.0051)
    face = results[59].faces[1]
    cells = [float(sixty[1][name]) for name in ("face_id", "sight_Rx", "sight_Ry", "sight_Rz", "box_h", "sigma_67")]
    assert cells == pytest.approx(
        [1, *np.radians([face.pitch, face.yaw, face.roll]), face.box[3], face.sigma[67]], abs=0.006
    )


def test_the_summary_is_by_person(tmp_path):
    said = facetrack("run", SAMPLES / "crossing.mp4", "-o", tmp_path, "--no-video").stdout
    assert "; 2 ids\n" in said
    for person in "01":
        own = [int(row["success"]) for row in rows(tmp_path / "crossing.csv") if row["face_id"] == person]
        assert f"  id {person}: in view on {len(own)} frames, landmarks on {sum(own)}\n" in said


def test_a_crowds_summary_names_those_seen_longest():
    crowd = Summary(frames=1, people={each: Person(each + 1, each) for each in range(11)})
    lines = describe("crowd", crowd).splitlines()
    assert lines[1].startswith("  id 3: in view on 4 frames") and lines[9:] == ["  and 3 more, seen less"]


def test_a_head_without_landmarks_keeps_its_id_and_box(tmp_path):
    blurring = [cv2.GaussianBlur(frames("sway")[0], (0, 0), sigma) for sigma in np.linspace(0.1, 22, 20)]
    facetrack("run", write_video(tmp_path / "blur.mp4", blurring), "-o", tmp_path, "--no-video")
    last = rows(tmp_path / "blur.csv")[-1]
    assert (last["face_id"], last["success"], last["x_0"], last["sigma_67"]) == ("0", "0", "", "")
    assert float(last["box_h"]) > 100 and None not in last


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {"sound": "aac"}), ("a.wmv", {"codec": "wmv2", "sound": "wmav2"})]
)
def test_the_overlay_keeps_timing_and_sound(tmp_path, name, options):
    ticks = [*range(10), *range(10, 40, 3)]
    facetrack("run", write_video(tmp_path / name, frames("sway")[:20], ticks=ticks, **options), "-o", tmp_path)
    with av.open(tmp_path / "a.overlay.mp4") as overlay:
        assert [stream.codec_context.name for stream in overlay.streams] == ["h264", "aac"]
        decoded = list(overlay.decode())
    pictures = [each for each in decoded if isinstance(each, av.VideoFrame)]
    np.testing.assert_allclose([each.time for each in pictures], np.array(ticks) / 25, atol=1e-3)
    assert sum(each.samples / each.rate for each in decoded if isinstance(each, av.AudioFrame)) == pytest.approx(
        0.8, abs=0.1
    )
    drawn = cv2.absdiff(pictures[0].to_ndarray(format="bgr24"), frames("sway")[0]).max(2) > 40
    assert drawn[100:250, 170:310].sum() > 300 and not drawn[20:300, :100].any()


def test_a_photo_gets_a_picture(tmp_path):
    cv2.imwrite(str(tmp_path / "me.jpg"), frames("sway")[0])
    assert facetrack("run", tmp_path / "me.jpg", "-o", tmp_path / "out").exit_code == 0
    assert cv2.imread(str(tmp_path / "out" / "me.overlay.png")).shape == (360, 480, 3)
    assert [row["success"] for row in rows(tmp_path / "out" / "me.csv")] == ["1"]


def test_a_missing_file_is_one_line(tmp_path):
    done = facetrack("run", tmp_path / "missing.mp4", "-o", tmp_path / "out")
    assert done.exit_code == 1 and done.stderr.startswith(f"Error: {tmp_path / 'missing.mp4'}: ")
    assert done.stderr.count("\n") == 1 and not (tmp_path / "out").exists()


@pytest.mark.parametrize("extra", [[], ["--smooth"], ["--jobs", "2"]])
def test_a_batch_goes_on_past_bad_and_cut_files(tmp_path, clip, extra):
    (tmp_path / "bad.mp4").write_text("hello")
    cut = write_video(tmp_path / "a_cut.mkv", frames("sway")[:20])
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 7 // 10])
    for _ in range(2):  # a cut file is still reported when it is skipped
        done = subprocess.run([*COMMAND, "run", tmp_path, "-o", tmp_path, *extra], capture_output=True, text=True)
        assert done.returncode == 1 and "bad.mp4: not a video" in done.stderr and "a_cut.mkv: cut short" in done.stderr
    assert len(rows(tmp_path / "clip.csv")) == 20 and 5 < len(rows(tmp_path / "a_cut.csv")) < 20
    assert (
        "already done" in done.stdout
        and not list(tmp_path.glob("bad*.csv"))
        and not list(tmp_path.glob("*overlay*.csv"))
    )


def test_results_are_replaced_only_on_request(tmp_path, clip):
    out, table = tmp_path / "out", tmp_path / "out" / "clip.csv"
    facetrack("run", clip, "-o", out)
    before = table.read_bytes()
    assert "--overwrite" in facetrack("run", clip, "-o", out, "--steadiness", 0).stderr
    write_video(clip, frames("sway")[:9])
    assert facetrack("run", clip, "-o", out).exit_code == 1 and table.read_bytes() == before
    assert facetrack("run", clip, "-o", out, "--overwrite", "--no-video").exit_code == 0
    assert len(rows(table)) == 9 and visible(out) == ["clip.csv", "clip.timings.csv"]


def test_a_users_own_file_and_an_input_are_never_replaced(tmp_path, clip):
    (tmp_path / "clip.csv").write_text("my notes")
    assert facetrack("run", clip, "-o", tmp_path).exit_code == 1
    assert (tmp_path / "clip.csv").read_text() == "my notes"
    other = shutil.copy(clip, tmp_path / "clip.overlay.mp4")
    assert "would be replaced" in facetrack("run", clip, other, "-o", tmp_path, "--overwrite").stderr


def test_inputs_with_one_name_do_not_collide(tmp_path):
    names = ["a/clip.mp4", "b/clip.mp4", "b/clip.mkv", "b/clip.timings.mp4"]
    for count, name in enumerate(names, 2):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_video(tmp_path / name, frames("sway")[:count])
    assert facetrack("run", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "out", "--no-video").exit_code == 0
    assert sorted(len(rows(path)) for path in (tmp_path / "out").glob("*.csv")) == [2, 2, 3, 3, 4, 4, 5, 5]


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"])
def test_after_a_kill_nothing_looks_finished_and_the_batch_resumes(tmp_path, clip, name):
    arguments = ["run", clip, write_video(tmp_path / "long.mp4", frames("sway") * 5), "-o", tmp_path / "out"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, preexec_fn=heed_signals) as process:
        wait_for(lambda: list(tmp_path.glob("out/long.overlay*.partial")))
        process.send_signal(getattr(signal, name))
    assert process.returncode != 0
    assert all(name == "SIGKILL" and path.suffix == ".partial" for path in tmp_path.glob("out/long*"))
    done = facetrack(*arguments)
    assert done.exit_code == 0 and "clip.mp4: already done" in done.stdout
    assert len(rows(tmp_path / "out" / "long.csv")) == 600 and not list(tmp_path.glob("out/*.partial"))


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_workers_stop_with_their_batch_and_leave_nothing(tmp_path, name):
    first = write_video(tmp_path / "a.mp4", frames("sway") * 10)
    clips = [first, *(shutil.copy(first, tmp_path / f"{other}.mp4") for other in "bcd")]
    command = [*COMMAND, "run", *clips, "-o", tmp_path / "out", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_signals) as process:
        wait_for(lambda: len(list(tmp_path.glob("out/*.overlay*.partial"))) == 2)
        process.send_signal(getattr(signal, name))
        _, errors = process.communicate(timeout=60)  # the pipe stays open for as long as any worker lives
    assert process.returncode != 0 and "Traceback" not in errors
    assert visible(tmp_path / "out") == []


@posix
@pytest.mark.parametrize("extra", [[], ["--no-video"]])
def test_a_full_disk_leaves_nothing_that_looks_finished(tmp_path, extra):
    import resource

    tracker.Tracker().warm_up()
    done = subprocess.run(
        [*COMMAND, "run", SAMPLES / "sway.mp4", "-o", tmp_path, *extra],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "cannot write" in done.stderr and "Traceback" not in done.stderr
    assert visible(tmp_path) == []


def test_memory_does_not_grow_with_length(tmp_path):
    small, peaks = [cv2.resize(image, (120, 90)) for image in frames("sway")], []
    for repeats in (1, 1, 12):
        path = write_video(tmp_path / "clip.mp4", small * repeats)
        tracemalloc.start()
        facetrack("run", path, "-o", tmp_path, "--overwrite", "--smooth", "--min-face", 30)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 700_000


@posix
def test_a_cluster_finishes_although_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    import os

    clips = [write_video(tmp_path / f"{name}.mp4", frames("sway") * 3) for name in "abc"]
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = [*COMMAND, "run", *clips, "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: list(tmp_path.glob("out/*.partial")))
            os.kill(int(next(tmp_path.glob("out/*.partial")).suffixes[-2][1:]), signal.SIGKILL)
    assert process.returncode == 0 and len(visible(tmp_path / "out")) == 9
    assert all(len(rows(tmp_path / "out" / f"{name}.csv")) == 360 for name in "abc")


def test_smooth_joins_ids_throughout_the_table(tmp_path):
    clip = write_video(tmp_path / "return.mp4", [image for image, _ in blurred_return(blurred=40)])
    tables = {}
    for name, options in {"plain": [], "smooth": ["--smooth"], "forgetful": ["--smooth", "--remember", 1]}.items():
        result = facetrack("run", clip, "-o", tmp_path / name, "--no-video", *options)
        tables[name] = rows(tmp_path / name / "return.csv")
        assert ("2 ids" if name == "forgetful" else "1 id") in result.output
    ids = {name: [key for key, _ in groupby(row["face_id"] for row in table)] for name, table in tables.items()}
    assert ids == {"plain": ["0", "", "1", "0"], "smooth": ["0", "", "0"], "forgetful": ["0", "", "1"]}
    # The ids are joined in row 245, which the backward pass carries 16 rows back.
    assert [row | {"face_id": ""} for row in tables["smooth"][:229]] == [
        row | {"face_id": ""} for row in tables["forgetful"][:229]
    ]
    assert len(tables["smooth"]) == len(tables["plain"])


def test_a_cold_start_fits_every_frame_afresh(tmp_path, clip):
    assert facetrack("run", clip, "-o", tmp_path, "--no-video", "--cold-start").exit_code == 0
    first, *later = ((int(row["cold_starts"]), int(row["warm_starts"])) for row in rows(tmp_path / "clip.timings.csv"))
    assert first[0] and not first[1] and set(later) == {(1, 0)}  # the first frame's whole scan may try clutter too
