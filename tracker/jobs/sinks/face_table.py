"""NAME.csv: a row for each face, in OpenFace's columns. docs/outputs.md describes it."""

import math
from contextlib import ExitStack
from functools import cached_property
from itertools import groupby
from pathlib import Path

from tracker.fitting.pose import points_in_camera_axes
from tracker.head_pose import camera_angles, centroid, gaze_vector, sight_angles
from tracker.jobs.sinks.base import Entry, Setup, Table
from tracker.tracking.results import Face

POSE_COLUMNS = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")
SIGHT_COLUMNS = ("head_Tx", "head_Ty", "head_Tz", "sight_Rx", "sight_Ry", "sight_Rz")
POSE_FORM = 3 * ",%.1f" + 3 * ",%.4f"
PUPIL_COLUMNS = tuple(f"pupil_{eye}_{axis}" for eye in "01" for axis in "xy")
GAZE_COLUMNS = (*(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"), "gaze_angle_x", "gaze_angle_y")


class FaceTable(Table):
    suffix = ".csv"

    def __init__(self, path: Path, setup: Setup, resources: ExitStack) -> None:
        self._earlier: dict[int, int] = {}  # the id that each joined one became
        resources.push(lambda failure, *_: self._rejoin() if self._earlier and not failure else None)  # once closed
        super().__init__(path, setup, resources)

    def _rejoin(self) -> None:
        """Give joined people their earlier ids from the start. Those are no longer, so the file is written in place."""
        with self.path.open("rb") as old, self.path.open("r+b") as new:
            new.write(next(old))
            for _, rows in groupby((line.split(b",", 4) for line in old), key=lambda cells: cells[0]):
                kept = {}
                for cells in sorted(rows, key=lambda cells: cells[3]):  # of one person's two rows, the likelier stays
                    person = int(cells[1] or -1)
                    while person in self._earlier:
                        person = self._earlier[person]
                    kept[person] = b",".join([cells[0], cells[1] and b"%d" % person, *cells[2:]])
                new.writelines(kept[person] for person in sorted(kept))
            new.truncate()

    @cached_property
    def _points(self) -> int:
        return len(self.setup.model.prior.mean)

    @cached_property
    def _no_face(self) -> str:
        return ",,0" + "," * (len(self.columns()) - 5)

    def columns(self) -> list[str]:
        x, y, sigma = ([f"{name}_{i}" for i in range(self._points)] for name in ("x", "y", "sigma"))
        start = ["frame", "face_id", "timestamp", "confidence", "success", *POSE_COLUMNS]
        return [*start, *x, *y, "box_x", "box_y", "box_w", "box_h", *sigma, *SIGHT_COLUMNS, *self._solid_columns]

    @cached_property
    def _solid_columns(self) -> list[str]:
        if not (solid := self.setup.model.solid):
            return []
        points = [f"{name}_{i}" for name in ("X", "Y", "Z", "visibility") for i in range(self._points)]
        return [*points, *PUPIL_COLUMNS, *GAZE_COLUMNS, *solid.reported_names]

    def _solid_cells(self, face: Face, calibrated: bool) -> str:
        solid, visibility, pupils, gaze, expression = face[-5:]
        if solid is None or visibility is None or pupils is None or gaze is None or expression is None:
            return "," * len(self._solid_columns)
        solid = solid if calibrated else points_in_camera_axes(solid, face.position)
        x, y, z = line = gaze_vector(gaze, face.position)
        gaze_cells = 8 * ",%.4f" % (*line, *line, math.atan2(x, -z), math.atan2(y, -z))
        return (
            3 * self._points * ",%.1f" % tuple(solid.T.ravel().tolist())
            + (self._points + 4) * ",%.2f" % (*visibility.tolist(), *pupils.ravel().tolist())
            + gaze_cells
            + len(expression) * ",%.3f" % tuple(expression.values())
        )

    def _point_cells(self, face: Face) -> str:
        box = 4 * ",%.2f" % face.box
        if face.landmarks is None or face.sigma is None:
            return f"{',' * 2 * self._points}{box}{',' * self._points}"
        each = self._points * ",%.2f"
        return f"{2 * each % tuple(face.landmarks.T.ravel().tolist())}{box}{each % tuple(face.sigma.tolist())}"

    def _cells(self, face: Face, calibrated: bool) -> str:
        return (
            f",{face.confidence:.3f},{face.landmarks is not None:d}"
            + POSE_FORM % (*centroid(face), *camera_angles(face, calibrated))
            + self._point_cells(face)
            + POSE_FORM % (*face.position, *sight_angles(face, calibrated))
            + self._solid_cells(face, calibrated)
        )

    def rows(self, entry: Entry) -> list[str]:
        if self.setup.smooth:
            self._earlier.update(entry.result.joined)
        number, time = entry.info.number, entry.result.timestamp
        calibrated = entry.settings.camera is not None
        rows = [f"{number},{face.id},{time:.6f}{self._cells(face, calibrated)}" for face in entry.result.faces]
        return rows or [f"{number},,{time:.6f}{self._no_face}"]
