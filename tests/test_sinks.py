"""A new output is one class, and no mishap of the system gives a traceback."""

import subprocess
import sys

import pytest
from helpers import facetrack, rows

from tracker.io.video import identify
from tracker.jobs.live_recorder import claim_name
from tracker.jobs.offline import Job, run_job
from tracker.jobs.recipe import Recipe
from tracker.jobs.recording import Outputs
from tracker.jobs.sinks import TABLES
from tracker.jobs.sinks.base import Table
from tracker.tracking.settings import Settings


class Counts(Table):
    suffix = ".counts.csv"

    def columns(self):
        return ["frame", "faces"]

    def rows(self, entry):
        return [f"{entry.info.number},{len(entry.result.faces)}"]


def test_a_new_sink_is_written_and_guarded_like_the_rest(tmp_path, clip):
    job = Job(identify(clip), Outputs(tmp_path, "a", (*TABLES, Counts)), Recipe(Settings()), overwrite=False)
    assert run_job(job).summary.frames == 20
    assert rows(tmp_path / "a.counts.csv") == [{"frame": str(number), "faces": "1"} for number in range(1, 21)]
    (tmp_path / "a.counts.csv").unlink()
    assert "only some of its results" in run_job(job).error


def test_recordings_of_one_second_get_their_own_names(tmp_path):
    assert len({claim_name(tmp_path, "live", ".incomplete.csv") for _ in range(5)}) == 5


@pytest.mark.parametrize("command", ["run", "live"])
def test_a_rate_that_is_no_number_is_refused(command, clip):
    assert facetrack(command, clip, "--fps", "nan").exit_code == 2


def test_an_output_under_a_file_is_one_line(clip):
    done = facetrack("run", clip, "-o", clip / "out")
    assert done.exit_code == 1 and "cannot write" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("library", ["libGL.so.1", "libgthread-2.0.so.0", "libxcb.so.1"])
def test_a_missing_system_library_names_its_package(tmp_path, library):
    (tmp_path / "cv2.py").write_text(f"raise ImportError('{library}: cannot open shared object file')")
    said = [
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True).stderr.splitlines()
        for arguments in (["-m", "tracker", "run", "a.mp4"], ["-c", "import tracker; tracker.Tracker"])
    ]
    assert len(said[0]) == 1 and all(library in lines[-1] and "apt install libgl1" in lines[-1] for lines in said)
