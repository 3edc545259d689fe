"""`facetrack report`, on scripted tables with known answers, and the manual's page from end to end."""

import csv
import gzip
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from bs4 import BeautifulSoup
from helpers import DATA, SAMPLES, facetrack, frames, rows, write_video
from hypothesis import given
from hypothesis import strategies as st

from tracker.findings.page import clock
from tracker.findings.timeline import Timeline

EYE = np.array([0, 10 - 5j, 20 - 5j, 30, 20 + 5j, 10 + 5j])
NAMES = ["=1+1", "a, 'b' & c", "Ünï 日本", "{{ x }}", "007", "NA"]
NAMES += ['<img src=x onerror="document.title=1">', "two\nlines"] * (sys.platform != "win32")


def row(frame, face=0, closed=(0, 0), confidence=1.0, success=1, yaw=0.0, rate=25, first_release=False):
    cells = {"frame": frame, "face_id": face, "timestamp": (frame - 1) / rate, "confidence": confidence}
    cells |= {"success": success, "pose_Rx": 0, "pose_Ry": yaw if first_release else 0, "pose_Rz": 0, "box_h": 100}
    points = np.zeros(68, complex)
    points[36:48] = np.concatenate([EYE.real + 1j * EYE.imag * (1 - 0.8 * each) for each in closed])
    if success:
        cells |= {f"x_{i}": p.real for i, p in enumerate(points)} | {f"y_{i}": p.imag for i, p in enumerate(points)}
    if not first_release:
        cells |= {"sight_Rx": 0, "sight_Ry": yaw, "sight_Rz": 0, "eyeBlinkRight": closed[0], "eyeBlinkLeft": closed[1]}
    return cells


def write_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, max(table, key=len), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
    return path


def interview(first_release=False):
    """20 s. Id 0 turns at 10 degrees a second, and id 3 sits still for the second half."""
    table = []
    for frame in range(1, 501):
        shut = frame in (*range(51, 55), 151, 152, 154, *range(201, 226), 330)
        state = {
            "closed": (1, 1) if shut else (1, 0.2 * (not first_release)) if 101 <= frame <= 105 else (0, 0),
            "confidence": 0.4 if 326 <= frame <= 350 else 1.0,
            "success": int(not 301 <= frame <= 325),
        }
        if not 401 <= frame <= 450:
            table.append(row(frame, yaw=np.radians(0.4 * abs(frame - 250) - 50), first_release=first_release, **state))
        if frame > 250:
            table.append(row(frame, 3, first_release=first_release))
    return table


def report(folder, *options):
    done = facetrack("report", folder, *options)
    assert done.exit_code == 0, done.stderr
    return rows(folder / "people.csv"), rows(folder / "events.csv")


@pytest.mark.parametrize("first_release", [False, True])
def test_a_scripted_interview(tmp_path, first_release):
    write_table(tmp_path / "day1/a.csv", interview(first_release))
    (first, second), events = report(tmp_path)
    assert (first.pop("video"), first.pop("blinks_from")) == ("day1/a", "eyelids" if first_release else "expression")
    assert float(first.pop("head_motion_deg_s")) == pytest.approx(10, abs=0.15)
    assert {name: float(value) for name, value in first.items()} == pytest.approx(
        {"face_id": 0, "first_s": 0, "last_s": 20, "in_view_s": 18, "share_fitted": 17 / 18, "doubtful_s": 2}
        | {"gaps": 1, "gaps_s": 2, "eyes_measured_s": 16, "blinks": 2, "blinks_per_minute": 7.5}
        | {"mean_confidence": 1 - 0.6 / 18},
        abs=0.001,
    )
    still = [second[name] for name in ("face_id", "first_s", "gaps", "blinks", "head_motion_deg_s")]
    assert still == ["3", "10.000", "0", "0", "0.000"]
    assert [",".join(event.values()) for event in events] == [
        "day1/a,0,blink,2.000,2.160,0.160,51,54",
        "day1/a,0,blink,6.000,6.160,0.160,151,154",
        "day1/a,0,eyes_closed,8.000,9.000,1.000,201,225",
        "day1/a,0,absence,16.000,18.000,2.000,401,450",
    ]
    page = BeautifulSoup((tmp_path / "report.html").read_bytes(), "html.parser")
    (doubtful,) = page.select(".track .doubtful")
    assert (doubtful["x"], doubtful["width"], doubtful.text) == ("600.0", "100.0", "Doubtful, 0:12.0 to 0:14.0")
    assert (len(page.select(".track")), len(page.select(".track .blink"))) == (2, 2)
    assert ("facetrack 0.1" in page.text) == ("eyelids' points" in page.text) == first_release


def test_a_table_that_the_first_release_wrote(tmp_path):
    (tmp_path / "turn.csv").write_bytes(gzip.decompress((DATA / "format1/turn.csv.gz").read_bytes()))
    (person,), (blink,) = report(tmp_path)
    assert (person["in_view_s"], person["blinks_from"], blink["event"]) == ("3.000", "eyelids", "blink")
    assert 61 <= int(blink["first_frame"]) <= int(blink["last_frame"]) <= 70


@pytest.mark.parametrize("state", [{"rate": 5}, {"success": 0}, {"confidence": 0.5}])
def test_eyes_that_were_never_measured_have_no_rate(tmp_path, state):
    write_table(tmp_path / "a.csv", [row(1, 9)] + [row(frame, **state) for frame in range(1, 20)])
    person = report(tmp_path)[0][0]
    assert person["blinks"] == person["blinks_per_minute"] == person["blinks_from"] == ""


def test_an_eye_that_is_turned_away_has_no_say(tmp_path):
    seen = {f"visibility_{i}": int(i >= 42) for i in range(68)}
    write_table(tmp_path / "a.csv", [row(n, closed=(int(n == 5), int(n == 15))) | seen for n in range(1, 20)])
    assert [event["first_frame"] for event in report(tmp_path)[1]] == ["15"]


def test_a_pause_in_a_recording_is_not_time_in_view(tmp_path):
    write_table(tmp_path / "live.csv", [row(frame) for frame in (*range(1, 26), *range(501, 526))])
    (person,), _ = report(tmp_path)
    assert (person["in_view_s"], person["gaps"]) == ("2.000", "0")


@given(st.lists(st.booleans(), min_size=2))
def test_runs_are_those_of_a_regular_expression(mask):
    numbers, text = np.arange(len(mask)), "".join(str(int(each)) for each in mask)
    wanted = [[run.start(), run.end() - 1] for run in re.finditer("1+", text)]
    assert Timeline.of(numbers, numbers / 30).runs(np.array(mask)).tolist() == wanted


def test_times_are_rounded_before_they_are_split():
    assert [clock(59.99), clock(3725.2), clock(5, 0)] == ["1:00.0", "1:02:05.2", "0:05"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: f"Entrevue, caf\xe9\n\n{text}\n,,,\n".encode("cp1252"),
        lambda text: text.replace(",", ", ").upper().encode(),
        lambda text: "\n".join([text.splitlines()[0], *reversed(text.splitlines())]).encode(),
    ],
)
def test_a_table_that_was_saved_again_gives_the_same_report(tmp_path, saved):
    table = write_table(tmp_path / "a.csv", interview())
    clean = report(tmp_path)
    table.write_bytes(saved(table.read_text()))
    assert report(tmp_path, "--overwrite") == clean


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"confidence": "high"}, "line 4: column confidence holds text"),
        ({"frame": 2}, "line 4: a second row"),
        ({"frame": 2.5}, "line 4: a frame or an id is no whole number"),
        ({"timestamp": ""}, "line 4: column timestamp is empty"),
        ({"timestamp": 0}, "line 4: time runs backwards"),
        ({"timestamp": "inf"}, "line 4: a number is infinite"),
        ({"box_h": ""}, "line 4: the row is cut short"),
    ],
)
def test_a_bad_table_is_named_and_the_rest_go_on(tmp_path, fault, words):
    write_table(tmp_path / "bad.csv", [row(1), row(2), row(3) | fault])
    write_table(tmp_path / "good.csv", [row(1), row(2)])
    done = facetrack("report", tmp_path)
    assert done.exit_code == 1 and f"bad.csv, {words}" in done.stderr
    assert words in (tmp_path / "report.html").read_text("utf-8")
    assert [each["video"] for each in rows(tmp_path / "people.csv")] == ["good"]


def test_photos_and_other_files_are_left_out(tmp_path):
    write_table(tmp_path / "album.csv", [{"file": "a.jpg"} | row(1), {"file": "b.jpg"} | row(2)])
    write_table(tmp_path / "photo.csv", [row(1)])
    (tmp_path / "notes.csv").write_text("name,age\n")
    (tmp_path / "empty.csv").touch()
    done = facetrack("report", tmp_path)
    assert done.exit_code == 1 and "no video's table" in done.stderr and not (tmp_path / "people.csv").exists()
    assert all(f"{name}.csv" in done.stderr for name in ("album", "photo", "notes", "empty"))


def test_a_video_without_a_face_and_a_cut_one_are_on_the_page(tmp_path):
    write_video(tmp_path / "blank.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3)
    assert facetrack("run", tmp_path / "blank.mp4", "-o", tmp_path, "--no-video").exit_code == 0
    assert report(tmp_path) == ([], [])
    cut = write_video(tmp_path / "cut.mkv", frames("sway")[:20])
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 7 // 10])
    facetrack("run", cut, "-o", tmp_path, "--no-video")
    report(tmp_path, "--overwrite")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "No face was found" in page and "cut.mkv: cut short" in page


def test_nothing_is_replaced_unasked_and_a_videos_table_never(tmp_path):
    write_table(tmp_path / "a.csv", [row(1), row(2)])
    report(tmp_path)
    assert "--overwrite" in facetrack("report", tmp_path).stderr
    before = write_table(tmp_path / "people.csv", [row(1), row(2)]).read_bytes()
    assert "holds the results of a video" in facetrack("report", tmp_path, "--overwrite").stderr
    assert facetrack("report", tmp_path, "-o", tmp_path / "report").exit_code == 0
    assert [each["video"] for each in rows(tmp_path / "report/people.csv")] == ["a", "people"]
    assert (tmp_path / "people.csv").read_bytes() == before


@pytest.fixture
def awkward(tmp_path):
    for name in NAMES:
        write_table(tmp_path / f"out/{name}.csv", [row(1), row(2)])
    return tmp_path / "out", report(tmp_path / "out")[0]


def assert_names_stay_text(html):
    page = BeautifulSoup(html, "html.parser")
    assert {each.text for each in page.select("h2")} == set(NAMES) and page.title.text == "out: facetrack report"
    assert not page.select("img, script, link, [src]") and all(a["href"][0] == "#" for a in page.select("a"))


def test_awkward_names_stay_text(awkward):
    folder, people = awkward
    assert {person["video"] for person in people} == {"./=1+1", *NAMES[1:]}
    assert_names_stay_text((folder / "report.html").read_bytes())


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("chromium"), reason="needs Chromium")
def test_awkward_names_stay_text_in_a_browser(awkward, tmp_path):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = ["chromium", "--headless", "--no-sandbox", *offline, f"--user-data-dir={tmp_path / 'profile'}"]
    page = (awkward[0] / "report.html").as_uri()
    assert_names_stay_text(subprocess.run([*browser, "--dump-dom", page], capture_output=True, timeout=300).stdout)


def test_the_manuals_way_from_interviews_to_blink_rates(tmp_path, monkeypatch):
    manual = (SAMPLES.parent / "docs/report.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "interviews/day2").mkdir(parents=True)
    shutil.copy(SAMPLES / "turn.mp4", "interviews/007.mp4")
    shutil.copy(SAMPLES / "crossing.mp4", "interviews/day2/bo.mp4")
    for command in re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].splitlines():
        assert facetrack(*shlex.split(command, comments=True)[1:]).exit_code == 0
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names := {})
    rates = names["rates"]
    # The first clip has one blink, at 2.1 s, and then a wink. The second is of photos.
    assert rates["blinks"].to_dict() == {"007": 1, "day2/bo": 0}
    assert rates.loc["007", "blinks_per_minute"] == pytest.approx(60 / 7, rel=0.25)
    assert all(f"`{column}`" in manual for column in (*rows("out/people.csv")[0], *rows("out/events.csv")[0]))
