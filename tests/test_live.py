"""`facetrack live`, fed by an MJPEG server on this machine, with a real window where Xvfb is installed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from helpers import COMMAND, follow, frames, rows, write_video

from tracker.io.camera import Feed
from tracker.io.capture import redact
from tracker.io.ffmpeg import av

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and X11")


class Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for image in frames("sway") * 20:
                if self.server.stalled.is_set():
                    self.server.closing.wait(30)
                    return
                jpeg = cv2.imencode(".jpg", image)[1].tobytes()
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(1 / 30)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        server.stalled, server.closing = threading.Event(), threading.Event()
        server.url = f"http://me:secret@127.0.0.1:{server.server_port}/video?token=secret"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def display():
    if not all(map(shutil.which, ["Xvfb", "xdotool", "openbox", "wmctrl"])):
        pytest.skip("needs Xvfb, xdotool, openbox and wmctrl")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
        with subprocess.Popen(["openbox"], env=environment, stderr=subprocess.DEVNULL) as manager:
            yield environment
            manager.terminate()
        screen.terminate()


@contextmanager
def live(*arguments, **options):
    """Yields the process and a function that waits for some more lines of its JSON."""
    command = [*COMMAND, "live", "--jsonl", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process, lambda count: [json.loads(process.stdout.readline()) for _ in range(count)]
        finally:
            watchdog.cancel()
            process.kill()


def heed_hangups():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # a job under nohup inherits ignoring them


def survivors(folder):
    """The rows of both tables and the pictures' times, of a recording that must be named as incomplete."""
    faces, overlay, timings = sorted(folder.iterdir())
    assert all(".incomplete." in path.name for path in (faces, overlay, timings))
    assert all(None not in row.values() for row in rows(faces) + rows(timings))
    with av.open(overlay) as video:
        return rows(faces), rows(timings), [frame.time for frame in video.decode()]


def assert_whole_recording(folder):
    (timings,) = folder.glob("live-*.timings.csv")
    with av.open(timings.with_name(timings.name.replace("timings.csv", "overlay.mp4"))) as overlay:
        assert len(list(overlay.decode())) == sum(float(row["encode_ms"]) > 0 for row in rows(timings)) > 0
    assert float(rows(timings)[-1]["latency_ms"]) > 0 and not list(folder.glob("*incomplete*"))
    assert rows(timings.with_name(timings.name.replace(".timings", "")))[-1]["success"] == "1"


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "stall"])
def test_every_ending_leaves_whole_files_and_no_password(server, tmp_path, ending):
    with live(server.url, "--no-window", "--record", tmp_path, preexec_fn=heed_hangups) as (process, lines):
        assert np.shape(lines(15)[-1]["faces"][0]["landmarks"]) == (68, 2)
        server.stalled.set() if ending == "stall" else process.send_signal(getattr(signal, ending))
        said = "".join(process.communicate())
    assert (process.returncode, "stopped sending" in said) == ((1, True) if ending == "stall" else (0, False))
    assert_whole_recording(tmp_path)
    assert "secret" not in said and not any(b"secret" in path.read_bytes() + bytes(path) for path in tmp_path.iterdir())


def test_a_killed_recording_keeps_what_reached_it(server, tmp_path):
    with live(server.url, "--no-window", "--record", tmp_path) as (_, lines):
        while not any(len(rows(path)) > 75 for path in tmp_path.glob("*.timings.csv")):
            lines(5)
    faces, timings, times = survivors(tmp_path)
    drawn = [float(row["timestamp"]) for row in timings if float(row["encode_ms"])]
    assert len(faces) >= 75 and len(drawn) - 10 <= len(times) > 0


@pytest.mark.parametrize("limit", [40_000, 150_000])
def test_a_full_disk_keeps_the_recording_readable(server, tmp_path, limit):
    import resource

    follow(frames("sway")[:1])  # so that the kernels are on disk
    fill = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))  # noqa: E731
    with live(server.url, "--no-window", "--record", tmp_path, preexec_fn=fill) as (process, _):
        said = process.communicate()[1]
    assert process.returncode == 1 and "cannot write" in said and ".incomplete.*" in said and "Traceback" not in said
    assert len(survivors(tmp_path)[0]) > 0 and max(path.stat().st_size for path in tmp_path.iterdir()) > limit / 10


def test_a_reader_that_leaves_ends_the_recording_whole(server, tmp_path):
    with live(server.url, "--no-window", "--record", tmp_path) as (process, lines):
        lines(15)
        process.stdout.close()
        assert "Traceback" not in process.stderr.read()
    assert_whole_recording(tmp_path)


@pytest.mark.parametrize("cut", [False, True])
def test_a_file_on_a_server_is_played_once(tmp_path, cut):
    path = write_video(tmp_path / "clip.mkv", frames("sway")[:20])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // (1 + cut)])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        with live(f"http://127.0.0.1:{files.server_port}/clip.mkv", "--no-window") as (process, _):
            last = json.loads(process.communicate()[0].splitlines()[-1])["frame"]
        files.shutdown()
    assert (process.returncode, last == 20, last <= 20) == (cut, not cut, True)


def test_minimising_a_real_window_does_not_quit(server, display):
    with live(server.url, env=display) as (process, lines):
        lines(10)
        minimise = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "facetrack", "windowminimize", "--sync"]
        subprocess.run(minimise, env=display, check=True, timeout=60)
        assert len(lines(60)) == 60 and process.poll() is None


@pytest.mark.parametrize("closing", [["xdotool", "key", "q"], ["wmctrl", "-c", "facetrack"]])
def test_keys_in_a_real_window(server, display, tmp_path, closing):
    with live(server.url, env=display, cwd=tmp_path) as (process, lines):
        lines(10)
        subprocess.run(
            ["xdotool", "search", "--sync", "--onlyvisible", "--name", "facetrack", "windowactivate", "--sync"],
            env=display,
            check=True,
            timeout=60,
        )
        assert not list(tmp_path.iterdir())
        for key in "rpuwbs":
            subprocess.run(["xdotool", "key", key], env=display, check=True)
            lines(6)
        subprocess.run(closing, env=display, check=True)
        process.communicate()
    assert process.returncode == 0
    assert_whole_recording(tmp_path / "out")
    timings = rows(next(tmp_path.glob("out/*.timings.csv")))
    assert (timings[0]["warm_starts"], timings[-1]["warm_starts"], timings[-1]["cold_starts"]) == ("1", "0", "1")
    assert cv2.imread(str(next(tmp_path.glob("out/snapshot-*.png")))).shape == (480, 640, 3)


def test_a_real_window_fills_the_screen_and_comes_back(server, display):
    def size():
        search = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "facetrack", "windowactivate", "--sync"]
        subprocess.run(search, env=display, check=True, timeout=60)
        return subprocess.check_output(["xdotool", "getactivewindow", "getwindowgeometry"], env=display).split()[-1]

    screen = b"x".join(subprocess.check_output(["xdotool", "getdisplaygeometry"], env=display).split())
    with live(server.url, env=display) as (_, lines):
        lines(10)
        for is_full in (True, False):
            assert (size() == screen) != is_full
            subprocess.run(["xdotool", "key", "f"], env=display, check=True)
            while (size() == screen) != is_full:
                lines(3)


def test_no_display_no_camera_and_no_file_are_one_line_each(clip, tmp_path):
    headless = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"
    }
    cases = {
        "--no-window": [clip],
        "camera 97": ["97", "--no-window"],
        "No such file": [tmp_path / "none.mp4", "--no-window"],
    }
    for words, arguments in cases.items():
        done = subprocess.run([*COMMAND, "live", *arguments], env=headless, capture_output=True, text=True)
        (line,) = (each for each in done.stderr.splitlines() if not each.startswith("Compiling"))
        assert done.returncode == 1 and words in line


def test_a_slow_reader_gets_the_newest_frame(clip):
    feed = Feed(str(clip))
    first = feed.newest(30)
    feed._thread.join(60)
    assert first.frame.info.number == 20 or feed.newest(30).frame.info.number == 20
    feed.close()


@pytest.mark.parametrize(
    "url", ["rtsp://a:se@cr/et@host/x", "http://host/x?user=a&pwd=secret", "rtsp://host/user=a_password=secret_x"]
)
def test_passwords_are_redacted(url):
    assert "host" in redact(url) and "se" not in redact(url) and "et" not in redact(url)
