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
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from helpers import COMMAND, follow, frames, rows

from tracker.io.camera import Feed, redact
from tracker.io.ffmpeg import av
from tracker.jobs.live_view import LiveView
from tracker.tracking.settings import Settings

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


def assert_whole_recording(folder):
    (timings,) = folder.glob("live-*.timings.csv")
    with av.open(timings.with_name(timings.name.replace("timings.csv", "overlay.mp4"))) as overlay:
        assert len(list(overlay.decode())) == len(rows(timings)) > 5
    assert float(rows(timings)[-1]["latency_ms"]) > 0 and not list(folder.glob("*.partial"))
    assert rows(timings.with_name(timings.name.replace(".timings", "")))[-1]["success"] == "1"


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "stall"])
def test_every_ending_leaves_whole_files_and_no_password(server, tmp_path, ending):
    with live(server.url, "--no-window", "--record", tmp_path) as (process, lines):
        assert np.shape(lines(15)[-1]["faces"][0]["landmarks"]) == (68, 2)
        server.stalled.set() if ending == "stall" else process.send_signal(getattr(signal, ending))
        said = "".join(process.communicate())
    assert process.returncode == 0 and ("stopped sending" in said) == (ending == "stall")
    assert_whole_recording(tmp_path)
    assert "secret" not in said and not any(b"secret" in path.read_bytes() + bytes(path) for path in tmp_path.iterdir())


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
    time.sleep(0.4)
    assert feed.newest(30).number > first.number + 1
    feed.close()


def test_the_mirror_flips_the_picture_and_the_drawing_alike(model):
    image = frames("crossing")[40]
    (result,), pictures = follow([image], max_faces=1), []
    for mirror in (False, True):
        view = LiveView(model, mirror)
        view.add(result)
        pictures.append(view.picture(image, result, Settings(), 0, False, False)[230:330])
    assert cv2.absdiff(pictures[0], pictures[1][:, ::-1]).mean() < 0.3 < cv2.absdiff(*pictures).mean()


@pytest.mark.parametrize(
    "url", ["rtsp://a:se@cr/et@host/x", "http://host/x?user=a&pwd=secret", "rtsp://host/user=a_password=secret_x"]
)
def test_passwords_are_redacted(url):
    assert "host" in redact(url) and "se" not in redact(url) and "et" not in redact(url)
