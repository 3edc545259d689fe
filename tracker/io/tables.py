"""The result files: faces in OpenFace's columns, timings, and JSON lines. docs/outputs.md describes them."""

import json
import math
from typing import NamedTuple, TextIO

from tracker.tracking.results import Face, Result

POSE_COLUMNS = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")


class FaceTable:
    def __init__(self, file: TextIO, points: int) -> None:
        x, y, sigma = ([f"{name}_{i}" for i in range(points)] for name in ("x", "y", "sigma"))
        columns = ["frame", "face_id", "timestamp", "confidence", "success", *POSE_COLUMNS]
        columns += [*x, *y, "box_x", "box_y", "box_w", "box_h", *sigma]
        file.write(",".join(columns) + "\n")
        self.file, self.points, self.no_face = file, points, ",,0" + "," * (len(columns) - 5) + "\n"

    def _cells(self, face: Face) -> str:
        pose = *face.position, *map(math.radians, (face.pitch, face.yaw, face.roll))
        start = f",{face.confidence:.3f},{face.landmarks is not None:d}" + (3 * ",%.1f" + 3 * ",%.4f") % pose
        box = 4 * ",%.2f" % face.box
        if face.landmarks is None or face.sigma is None:
            return f"{start}{',' * 2 * self.points}{box}{',' * self.points}\n"
        each = self.points * ",%.2f"
        return f"{start}{2 * each % tuple(face.landmarks.T.ravel().tolist())}{box}{each % tuple(face.sigma.tolist())}\n"

    def write(self, number: int, result: Result) -> None:
        for face in result.faces:
            self.file.write(f"{number},{face.id},{result.timestamp:.6f}{self._cells(face)}")
        if not result.faces:
            self.file.write(f"{number},,{result.timestamp:.6f}{self.no_face}")


class TimingRow(NamedTuple):
    frame: int
    timestamp: float
    decode_ms: float
    detection_ms: float
    observation_ms: float
    em_ms: float
    drawing_ms: float
    encode_ms: float
    total_ms: float
    faces: int
    em_iterations: int
    cold_starts: int
    warm_starts: int

    @classmethod
    def of(cls, number: int, result: Result, decode_ms: float, drawing_ms: float, encode_ms: float) -> "TimingRow":
        *stages, tracking_ms, iterations, cold, warm = result.timings
        total = decode_ms + tracking_ms + drawing_ms + encode_ms
        times = decode_ms, stages[0], stages[1], stages[2], drawing_ms, encode_ms, total
        return cls(number, result.timestamp, *times, len(result.faces), iterations, cold, warm)


class TimingTable:
    def __init__(self, file: TextIO, live: bool) -> None:
        file.write(",".join(TimingRow._fields + ("latency_ms", "dropped") * live) + "\n")
        self.file, self.form = file, "%d,%.6f" + 7 * ",%.3f" + 4 * ",%d" + ",%.3f,%d" * live + "\n"

    def write(self, row: TimingRow, *live: float) -> None:
        self.file.write(self.form % (*row, *live))


def json_line(number: int, result: Result, latency_ms: float, dropped: int) -> str:
    faces = [
        face._asdict()
        | {
            name: None if values is None else values.round(2).tolist()
            for name, values in (("landmarks", face.landmarks), ("sigma", face.sigma))
        }
        for face in result.faces
    ]
    return json.dumps(
        {"frame": number, "timestamp": result.timestamp, "latency_ms": latency_ms, "dropped": dropped, "faces": faces}
    )
