"""The subject's pose and expression, for avatar and head-tracking programs. docs/live.md gives their conventions."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg
from scipy.spatial.transform import Rotation

from tracker.head_pose import gaze_vector
from tracker.io.udp import Destination
from tracker.jobs.sinks.base import Entry
from tracker.jobs.subject import Subject
from tracker.tracking.results import Face

BUNDLE = 18  # messages, which then fit one Ethernet frame
Message = tuple[str, list[Any]]


class Sender:
    def __init__(self, destination: Destination, subject: Subject) -> None:
        self.destination, self.subject = destination, subject

    def write(self, entry: Entry) -> None:
        raise NotImplementedError


class Opentrack(Sender):
    """Its input "UDP over network", with the signs of its own camera tracker. It holds the last pose."""

    def write(self, entry: Entry) -> None:
        if self.subject.face:
            turn, (x, y, z) = self.subject.pose(self.subject.face)
            yaw, pitch, roll = Rotation.from_matrix(turn).as_euler("YXZ", degrees=True)
            self.destination.send(struct.pack("<6d", x / 10, -y / 10, z / 10, yaw, -pitch, roll))


def vrm_presets(expression: Mapping[str, float]) -> dict[str, float]:
    """The shapes that every VRM avatar has. The vowels share out the mouth, as the jaw and lips suggest."""
    names = "eyeBlinkLeft", "eyeBlinkRight", "jawOpen", "mouthPucker", "mouthSmileLeft", "mouthSmileRight"
    left, right, jaw, pucker, *smiles = (expression.get(name, 0.0) for name in names)
    wide, plain = (1 - pucker) * sum(smiles) / 2, (1 - pucker) * (1 - sum(smiles) / 2)
    vowels = {"A": jaw * plain, "I": (1 - jaw) * wide, "U": (1 - jaw) * pucker, "E": jaw * wide, "O": jaw * pucker}
    return {"Blink_L": left, "Blink_R": right, **vowels}


def _bone(name: str, turn: Rotation) -> Message:
    """Unity's axes are the camera's, each reversed, which leaves a rotation as it is."""
    return "/VMC/Ext/Bone/Pos", [name, 0.0, 0.0, 0.0, *turn.as_quat(canonical=True).tolist()]


class Vmc(Sender):
    """The Virtual Motion Capture protocol, over OSC."""

    def __init__(self, destination: Destination, subject: Subject) -> None:
        super().__init__(destination, subject)
        self._expression: Mapping[str, float] = {}
        gaze_vector((0.0, 0.0), (0.0, 0.0, 1.0))  # loads its kernel, so that the first frame does not wait

    def _bones(self, face: Face) -> Iterator[Message]:
        yield _bone("Head", Rotation.from_matrix(self.subject.pose(face)[0]))
        if face.gaze:
            x, y, z = self.subject.in_camera(face)[0].T @ np.array(gaze_vector(face.gaze, face.position))
            eyes = Rotation.from_euler("YX", [np.arctan2(-x, -z), np.arctan2(y, np.hypot(x, z))])
            yield from (_bone(name, eyes) for name in ("LeftEye", "RightEye"))

    def _messages(self, time: float) -> Iterator[Message]:
        face = self.subject.face
        yield from (("/VMC/Ext/OK", [1]), ("/VMC/Ext/T", [time]))
        if face:
            yield from self._bones(face)
        # An avatar would otherwise be left in the middle of a blink.
        self._expression = (face and face.expression) or dict.fromkeys(self._expression, 0.0)
        for name, amount in {**vrm_presets(self._expression), **self._expression}.items():
            yield "/VMC/Ext/Blend/Val", [name, float(amount)]
        yield "/VMC/Ext/Blend/Apply", []

    def write(self, entry: Entry) -> None:
        messages = list(self._messages(entry.result.timestamp))
        for first in range(0, len(messages), BUNDLE):
            bundle = OscBundleBuilder(IMMEDIATELY)
            for message in messages[first : first + BUNDLE]:
                bundle.add_content(build_msg(*message))
            self.destination.send(bundle.build().dgram)
