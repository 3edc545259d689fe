"""--vmc and --opentrack, sent to sockets that the tests open on 127.0.0.1."""

import json
import shutil
import socket
import struct
import subprocess
import time
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import facetrack
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

import tracker
from tracker.io.clips import FrameInfo
from tracker.io.udp import Destination
from tracker.jobs.sinks.base import Entry
from tracker.jobs.sinks.senders import Opentrack, Vmc
from tracker.jobs.subject import Subject

AHEAD = tracker.Face(0, (0, 0, 75, 100), 1.0, None, None, 0.0, 0.0, 0.0, (0.0, 0.0, 500.0), gaze=(0.0, 0.0))
# In Unity, for an avatar at rest.
RIGHT, UP, FORWARD = np.eye(3)


@pytest.fixture
def receiver():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listening:
        listening.bind(("127.0.0.1", 0))
        listening.settimeout(60)
        yield listening


def address(listening):
    return f"127.0.0.1:{listening.getsockname()[1]}"


class Wired:
    """A sender whose datagrams are returned."""

    def __init__(self, kind):
        self.subject, self.sent = Subject(), []
        self.sender = kind(SimpleNamespace(send=self.sent.append), self.subject)

    def __call__(self, *faces):
        self.sent.clear()
        for sink in (self.subject, self.sender):
            sink.write(Entry(FrameInfo(1, 0), None, tracker.Result(faces, None, 1.5), tracker.Settings()))
        return self.sent


def messages(datagrams):
    return [(each.message.address, *each.message.params) for data in datagrams for each in OscPacket(data).messages]


def bones(datagrams):
    return {each[1]: Rotation.from_quat(each[5:]) for each in messages(datagrams) if each[0] == "/VMC/Ext/Bone/Pos"}


def blends(datagrams):
    return {each[1]: each[2] for each in messages(datagrams) if each[0] == "/VMC/Ext/Blend/Val"}


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({"yaw": 20}, (0, 0, 50, 20, 0, 0)),
        ({"pitch": 20}, (0, 0, 50, 0, -20, 0)),
        ({"roll": 20}, (0, 0, 50, 0, 0, 20)),
        ({"position": (500.0, 0.0, 500.0)}, (50, 0, 50, 45, 0, 0)),
        ({"position": (0.0, 500.0, 500.0)}, (0, -50, 50, 0, 45, 0)),
    ],
)
def test_opentracks_units_and_signs(change, wanted):
    (datagram,) = Wired(Opentrack)(AHEAD._replace(id=1, box=(0, 0, 30, 40), yaw=70), AHEAD._replace(**change))
    assert struct.unpack("<6d", datagram) == pytest.approx(wanted, abs=1e-6)


def test_after_zeroing_a_shake_of_the_head_is_yaw_alone_and_no_face_sends_nothing():
    send, seen_from_above = Wired(Opentrack), AHEAD._replace(pitch=30)
    send(seen_from_above)
    send.subject.zero()
    assert struct.unpack("<6d", *send(seen_from_above._replace(yaw=25))) == pytest.approx((0, 0, 0, 25, 0, 0), abs=1e-6)
    assert send() == []


@pytest.mark.parametrize(
    ("change", "bone", "axis", "towards"),
    [
        ({"yaw": 30}, "Head", FORWARD, RIGHT),  # the image's left is the person's right
        ({"pitch": 30}, "Head", FORWARD, -UP),
        ({"roll": 30}, "Head", UP, -RIGHT),
        ({"gaze": (30.0, 0.0)}, "LeftEye", FORWARD, RIGHT),
        ({"gaze": (0.0, 30.0)}, "RightEye", FORWARD, -UP),
        ({"yaw": 30}, "LeftEye", FORWARD, -RIGHT),  # the eyes stay on the lens
    ],
)
def test_an_avatar_moves_as_the_person_does(change, bone, axis, towards):
    turn = bones(Wired(Vmc)(AHEAD._replace(**change)))[bone]
    np.testing.assert_allclose(turn.apply(axis), axis * np.sqrt(0.75) + towards / 2, atol=1e-5)


def test_expressions_have_both_kinds_of_name_and_relax_when_the_face_goes():
    send, expression = (
        Wired(Vmc),
        {"eyeBlinkLeft": 1.0, "jawOpen": 0.5, **{f"mouthLowerDownRight{i}": 0 for i in range(40)}},
    )
    datagrams = send(AHEAD._replace(expression=expression))
    assert {name: amount for name, amount in blends(datagrams).items() if amount} == (
        {"Blink_L": 1, "A": 0.5, "eyeBlinkLeft": 1, "jawOpen": 0.5}
    )
    assert max(map(len, datagrams)) <= 1472 and messages(datagrams)[-1] == ("/VMC/Ext/Blend/Apply",)
    assert blends(send()) == dict.fromkeys([*expression, "Blink_L", "Blink_R", *"AIUEO"], 0) and not bones(send())


def test_live_sends_opentrack_each_frames_pose(clip, receiver):
    done = facetrack("live", clip, "--no-window", "--jsonl", "--opentrack", address(receiver))
    faces = [face for line in done.stdout.splitlines() for face in json.loads(line)["faces"]]
    assert done.exit_code == 0 and faces
    for face in faces:
        place = struct.unpack("<6d", receiver.recv(99))[:3]
        np.testing.assert_allclose(place, np.mean(face["landmarks_3d"], 0) * [0.1, -0.1, 0.1], atol=0.01)


@pytest.mark.skipif(not shutil.which("oscdump"), reason="needs liblo's oscdump")
def test_liblo_reads_what_live_sends(clip, receiver):
    """Each datagram is passed on once the last has been read, since UDP would drop them if oscdump fell behind."""
    assert facetrack("live", clip, "--no-window", "--vmc", address(receiver), "--max-faces", 1).exit_code == 0
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        target = free.getsockname()
    with subprocess.Popen(["oscdump", "-L", str(target[1])], stdout=subprocess.PIPE, text=True) as dump:
        try:
            lines = []
            while not lines or lines[-1][0] != "/VMC/Ext/Blend/Apply":
                datagram = receiver.recv(2000)
                send_once_listening(datagram, target)
                lines += [dump.stdout.readline().split()[1:] for _ in messages([datagram])]
        finally:
            dump.kill()
    assert lines[0] == ["/VMC/Ext/OK", "i", "1"] and lines[1][:2] == ["/VMC/Ext/T", "f"]
    assert [line[:3] for line in lines[2:5]] == [
        ["/VMC/Ext/Bone/Pos", "sfffffff", f'"{bone}"'] for bone in ("Head", "LeftEye", "RightEye")
    ]
    assert np.linalg.norm(np.float64(lines[2][6:])) == pytest.approx(1, abs=1e-4)
    assert all(line[:2] == ["/VMC/Ext/Blend/Val", "sf"] and 0 <= float(line[3]) <= 1 for line in lines[5:-1])
    assert {'"Blink_L"', '"O"', '"jawOpen"', '"eyeBlinkLeft"'} <= {line[2] for line in lines[5:-1]}


def send_once_listening(datagram, target):
    for _ in range(600):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(ConnectionRefusedError):
            probe.connect(target)
            probe.settimeout(0.1)
            probe.send(datagram)
            with suppress(TimeoutError):
                probe.recv(1)  # raises if the port is closed
            return
        time.sleep(0.1)
    pytest.fail("oscdump does not listen")


def test_no_socket_is_opened_unless_asked(clip, monkeypatch):
    monkeypatch.setattr(socket.socket, "__init__", lambda *_, **__: pytest.fail("a socket was opened"))
    assert facetrack("live", clip, "--no-window", "--jsonl").exit_code == 0


@pytest.mark.parametrize("text", ["4242", "localhost", ":4242", "localhost:0", "localhost:70000", "udp://localhost:1"])
def test_an_address_needs_a_host_and_a_port(clip, text):
    done = facetrack("live", clip, "--no-window", "--vmc", text)
    assert done.exit_code == 2 and "HOST:PORT" in done.stderr


def test_an_unknown_host_is_one_line(clip, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    done = facetrack("live", clip, "--no-window", "--opentrack", "studio:4242")
    assert done.exit_code == 1 and "studio:4242: no such host" in done.stderr


def test_a_failure_to_send_is_said_once_and_stops_nothing(receiver):
    said = []
    destination = Destination(*receiver.getsockname(), said.append)
    for datagram in (bytes(70_000), bytes(70_000), b"fits"):
        destination.send(datagram)
    destination.close()
    assert len(said) == 1 and "cannot send" in said[0] and receiver.recv(9) == b"fits"
