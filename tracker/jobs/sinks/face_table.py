"""NAME.csv: a row for each face, in OpenFace's columns. docs/outputs.md describes it."""

import math
from contextlib import ExitStack
from functools import cached_property
from itertools import groupby
from pathlib import Path

from tracker.jobs.sinks.base import Entry, Setup, Table
from tracker.tracking.results import Face

POSE_COLUMNS = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")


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
        return [*start, *x, *y, "box_x", "box_y", "box_w", "box_h", *sigma]

    def _cells(self, face: Face) -> str:
        pose = *face.position, *map(math.radians, (face.pitch, face.yaw, face.roll))
        start = f",{face.confidence:.3f},{face.landmarks is not None:d}" + (3 * ",%.1f" + 3 * ",%.4f") % pose
        box = 4 * ",%.2f" % face.box
        if face.landmarks is None or face.sigma is None:
            return f"{start}{',' * 2 * self._points}{box}{',' * self._points}"
        each = self._points * ",%.2f"
        return f"{start}{2 * each % tuple(face.landmarks.T.ravel().tolist())}{box}{each % tuple(face.sigma.tolist())}"

    def rows(self, entry: Entry) -> list[str]:
        if self.setup.smooth:
            self._earlier.update(entry.result.joined)
        number, time = entry.info.number, entry.result.timestamp
        rows = [f"{number},{face.id},{time:.6f}{self._cells(face)}" for face in entry.result.faces]
        return rows or [f"{number},,{time:.6f}{self._no_face}"]
