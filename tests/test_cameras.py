"""Cameras and windows of each system, as fakes that behave as OpenCV's source says the real ones do."""

import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import facetrack, frames, rows

from tracker.errors import VideoError
from tracker.io import camera, capture, window
from tracker.io.camera import Feed

IMAGE = frames("sway")[0]
EMPTY = [(False, None), (True, None), (True, np.empty((0, 0, 3), np.uint8))]


@pytest.fixture
def system(monkeypatch):
    def pretend(platform):
        for module in (capture, window):
            monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))

    pretend("linux")
    return pretend


@pytest.fixture
def driver(monkeypatch, system):
    """Each opening takes the next script: None fails, and a list gives its reads and then nothing. Time is made up."""
    state = SimpleNamespace(scripts=[], opened=[], requests=[], now=0.0, read_seconds=0.5)

    class Device:
        def __init__(self, *arguments):
            state.opened.append((threading.current_thread(), arguments))
            self.reads = state.scripts.pop(0) if state.scripts else None

        def isOpened(self):
            return self.reads is not None

        def read(self):
            state.now += state.read_seconds
            answer = self.reads.pop(0) if self.reads else EMPTY[0]
            return answer() if callable(answer) else answer

        def get(self, key):
            return {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}.get(key, 0)

        def set(self, key, value):
            state.requests.append(key)

        def release(self):
            self.reads = None

    def sleep(seconds):
        state.now += 1

    clock = SimpleNamespace(perf_counter=lambda: state.now, thread_time=lambda: 0, sleep=sleep)
    monkeypatch.setattr(cv2, "VideoCapture", Device)
    monkeypatch.setattr(capture, "time", clock)
    monkeypatch.setattr(capture, "PAUSE", 0)
    return state


def pictures(count):
    return [(True, IMAGE.copy()) for _ in range(count)]


def open_camera(size=None, fps=None, say=lambda _: None):
    return capture.Camera("0", threading.Event(), size, fps, say)


def until_it_dies(source):
    found = []
    with pytest.raises(VideoError, match="stopped sending"):
        found.extend(source.frames())
    return found


def test_a_mac_waits_for_permission_on_the_main_thread(driver, system):
    system("darwin")
    driver.scripts, said = [None] * 20 + [pictures(2)], []
    source = open_camera(say=said.append)
    assert {thread for thread, _ in driver.opened} == {threading.main_thread()}
    assert len(said) == 1 and "Allow it" in said[0] and len(until_it_dies(source)) == 2 and not driver.requests


@pytest.mark.parametrize(("platform", "attempts"), [("darwin", 61), ("linux", 1), ("win32", 1)])
def test_no_camera_is_an_error_in_the_end(driver, system, platform, attempts):
    system(platform)
    with pytest.raises(VideoError, match="camera 0: no picture"):
        open_camera()
    assert len(driver.opened) == attempts


@pytest.mark.parametrize(("size", "requests"), [(None, 0), ((640, 480), 0), ((640, 360), 2)])
def test_windows_says_that_it_opens_and_asks_for_nothing_in_vain(driver, system, size, requests):
    system("win32")
    driver.scripts, said = [pictures(1)], []
    open_camera(size, say=lambda line: said.append((line, len(driver.opened))))
    assert said == [("Opening camera 0...", 0)] and len(driver.requests) == requests


def test_windows_slow_transforms_are_off_before_opencv_loads():
    script = """
import os, sys
from tracker.cli import main
def hook(event, arguments):
    if event == "import" and arguments[0] == "cv2":
        print(os.environ.get("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"), flush=True)
        os._exit(0)
sys.addaudithook(hook)
main(["live"])
"""
    environment = {name: value for name, value in os.environ.items() if "MSMF" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).strip() == "0"


def test_a_camera_needs_no_second_copy_of_ffmpeg():
    """On a Mac, loading it beside OpenCV's prints warnings."""
    script = "import sys, tracker.jobs.live, tracker.jobs.recipe; print('av' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_empty_reads_are_waited_out_without_opening_again(driver):
    driver.scripts = [EMPTY * 4 + pictures(1) + EMPTY + pictures(1)]
    found = until_it_dies(open_camera())
    assert [(frame.info.number, frame.time) for frame in found] == [(1, 0), (2, 2)]


def test_a_camera_whose_reads_take_ten_seconds_comes_back(driver):
    driver.scripts, driver.read_seconds = [[], pictures(1), None, pictures(1)], 10
    assert len(until_it_dies(open_camera())) == 2


def test_a_camera_that_opens_but_stays_dark(driver):
    driver.scripts = [[], [], []]
    with pytest.raises(VideoError, match="no picture"):
        next(open_camera().frames())


def test_a_stream_is_decoded_by_one_thread(driver):
    driver.scripts = [pictures(1)]
    capture.Stream("rtsp://127.0.0.1/video", threading.Event())
    settings = driver.opened[0][1][2]
    assert dict(zip(settings[::2], settings[1::2]))[cv2.CAP_PROP_N_THREADS] == 1


def test_a_driver_that_hangs_ends_the_feed(driver, monkeypatch):
    monkeypatch.setattr(camera, "time", capture.time)
    entered, released = threading.Event(), threading.Event()
    driver.scripts = [[lambda: (entered.set(), released.wait(60), EMPTY[0])[-1]]]
    feed = Feed("0")
    assert entered.wait(60) and not feed.finished
    driver.now += 21
    assert feed.finished and "stopped sending" in str(feed.failure)
    released.set()
    feed.close()


def fail():
    raise cv2.error("unplugged")


@pytest.mark.parametrize("ending", [[], [fail]])
def test_an_unplugged_camera_gives_status_1_and_a_whole_recording(driver, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(camera, "time", capture.time)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    driver.scripts = [pictures(3) + ending]
    done = facetrack("live", "--no-window", "--record", tmp_path)
    assert done.exit_code == 1 and "Error: camera 0: " in done.stderr
    (timings,) = tmp_path.glob("*[0-9].timings.csv")
    assert rows(timings)[-1]["frame"] == "3" and len(list(tmp_path.iterdir())) == 3


@pytest.fixture
def screen(monkeypatch):
    state = SimpleNamespace(visible=1, size=(480, 360), shown=[])
    for name in ("namedWindow", "resizeWindow"):
        monkeypatch.setattr(cv2, name, lambda *_: None)
    monkeypatch.setattr(cv2, "imshow", lambda _, image: state.shown.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda _: -1)
    monkeypatch.setattr(cv2, "getWindowProperty", lambda *_: state.visible)
    monkeypatch.setattr(cv2, "getWindowImageRect", lambda _: (0, 0, *state.size))
    return state


@pytest.mark.parametrize(("platform", "key"), [("darwin", ""), ("win32", "q"), ("linux", "q")])
def test_an_invisible_window_is_closed_except_on_a_mac_where_it_is_minimised(screen, system, platform, key):
    system(platform)
    view = window.Window()
    view.show(IMAGE)
    assert view.key() == ""
    screen.visible = 0
    assert view.key() == key


def test_a_mac_is_not_shown_every_frame_of_a_fast_camera(screen, system, monkeypatch):
    system("darwin")
    view = window.Window()
    for frame in range(12):
        monkeypatch.setattr(window, "perf_counter", lambda frame=frame: frame / 60)
        if view.is_due():
            view.show(IMAGE)
    assert len(screen.shown) == 6


def test_the_picture_keeps_its_shape_on_windows(screen, system):
    system("win32")
    view = window.Window()
    for screen.size in ((480, 360), (900, 360), (0, 0)):
        view.show(IMAGE)
    wide, minimised = screen.shown[1:]
    np.testing.assert_array_equal(wide, np.pad(IMAGE, ((0, 0), (210, 210), (0, 0))))
    assert minimised is IMAGE


@pytest.mark.parametrize(
    ("system", "backend"), [("linux", cv2.CAP_V4L2), ("win32", cv2.CAP_MSMF), ("darwin", cv2.CAP_AVFOUNDATION)]
)
def test_cameras_are_named_by_the_backend_that_opens_them(monkeypatch, system, backend):
    cameras = {backend: [SimpleNamespace(index=2, name="Desk"), SimpleNamespace(index=0, name="Caméra")]}
    monkeypatch.setattr("tracker.io.capture.enumerate_cameras", cameras.get)
    monkeypatch.setattr("tracker.io.capture.sys", SimpleNamespace(platform=system))
    done = facetrack("live", "--list")
    assert (done.exit_code, done.stdout) == (0, "0  Caméra\n2  Desk\n")


def test_a_list_without_cameras_says_so(monkeypatch):
    monkeypatch.setattr("tracker.io.capture.enumerate_cameras", lambda _: [])
    done = facetrack("live", "--list")
    assert (done.exit_code, done.stdout, done.stderr) == (0, "", "No camera was found.\n")
