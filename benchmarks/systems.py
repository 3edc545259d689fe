"""facetrack and its peers behind one interface: `video()` for a clip, `still()` for a photo."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

WEIGHTS = Path(os.environ.get("PEER_WEIGHTS", "peers"))
DLIB_68 = os.environ.get("DLIB_68", "/usr/share/dlib/shape_predictor_68_face_landmarks.dat")

# The mesh vertex nearest to each iBUG point on 300-W training faces; no official table exists.
MESH_TO_68 = [
    127, 234, 177, 215, 172, 136, 149, 148, 152, 377, 378, 365, 397, 435, 401, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 195, 4, 240, 97, 2, 326, 460,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,
]  # fmt: skip


class Face(NamedTuple):
    """The fields of facetrack's `Face` that are scored. Peers fill in what they have."""

    box: Any
    landmarks: Any = None
    id: int | None = None
    sigma: Any = None
    yaw: float | None = None
    pitch: float | None = None


Update = Callable[[np.ndarray, float], Any]


class Facetrack:
    """`options` are those of `Tracker`, `smooth`, and the fields of `TemporalTuning` and `SolidTuning`."""

    def __init__(self, smooth: bool = False, **options: Any) -> None:
        import tracker
        from tracker.fitting.tuning import FitTuning, SolidTuning, TemporalTuning
        from tracker.tracking.tuning import Tuning

        temporal, solid = (
            kind(**{name: float(options.pop(name)) for name in kind._fields if name in options})
            for kind in (TemporalTuning, SolidTuning)
        )
        options["tuning"] = Tuning(fit=FitTuning(temporal=temporal, solid=solid))
        self.still, self.make = partial(tracker.find_faces, **options), partial(tracker.Tracker, **options)
        self.smooth = smooth

    def video(self, max_faces: int | None) -> Update:
        state = self.make(max_faces)
        return lambda frame, time: state.update(frame, time).faces


def one_face_throughout(system: Any, frames: Iterable[tuple[np.ndarray, float]]) -> Iterator[Any]:
    """The faces on each (frame, time)."""
    if isinstance(system, Facetrack):
        return (result.faces for _, result in system.make(1).follow(frames, system.smooth))
    return starmap(system.video(1), frames)


def from_mesh(mesh: Any, frame: np.ndarray) -> Face:
    points = np.array([(mesh[i].x, mesh[i].y) for i in MESH_TO_68]) * frame.shape[1::-1] - 0.5
    return Face((*points.min(0), *np.ptp(points, axis=0)), points)


class FaceMesh:
    """MediaPipe Face Mesh with refined eyes and lips: the fastest peer that tracks blinks."""

    def __init__(self) -> None:
        import mediapipe

        self.make = mediapipe.solutions.face_mesh.FaceMesh
        self.photo_mesh = None

    def run(self, mesh: Any, frame: np.ndarray) -> list[Face]:
        found = mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        return [from_mesh(face.landmark, frame) for face in found or []]

    def still(self, image: np.ndarray) -> list[Face]:
        self.photo_mesh = self.photo_mesh or self.make(True, 20, refine_landmarks=True)
        return self.run(self.photo_mesh, image)

    def video(self, max_faces: int | None) -> Update:
        mesh = self.make(False, max_faces or 4, refine_landmarks=True)
        return lambda frame, time: self.run(mesh, frame)


class FaceLandmarker:
    """MediaPipe's current API. It smooths over time when it follows one face."""

    def __init__(self) -> None:
        import mediapipe

        self.mp = mediapipe
        self.photo_task = None

    def make(self, mode: str, faces: int) -> Any:
        vision = self.mp.tasks.vision
        options = vision.FaceLandmarkerOptions(
            self.mp.tasks.BaseOptions(str(WEIGHTS / "face_landmarker.task")),
            running_mode=vision.RunningMode[mode],
            num_faces=faces,
        )
        return vision.FaceLandmarker.create_from_options(options)

    def run(self, detect: Any, frame: np.ndarray, *time_ms: int) -> list[Face]:
        image = self.mp.Image(self.mp.ImageFormat.SRGB, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
        return [from_mesh(mesh, frame) for mesh in detect(image, *time_ms).face_landmarks]

    def still(self, image: np.ndarray) -> list[Face]:
        self.photo_task = self.photo_task or self.make("IMAGE", 20)
        return self.run(self.photo_task.detect, image)

    def video(self, max_faces: int | None) -> Update:
        task = self.make("VIDEO", max_faces or 4)
        return lambda frame, time: self.run(task.detect_for_video, frame, round(1000 * time))


class Dlib:
    """HOG detector and regression trees on every frame; upsampled once unless one face is asked for.

    Its predictor was probably trained on the 300-W test photos, so its NME is not comparable.
    """

    def __init__(self) -> None:
        import dlib

        self.detect = dlib.get_frontal_face_detector()
        self.predict = dlib.shape_predictor(DLIB_68)

    def still(self, image: np.ndarray, upsample: int = 1) -> list[Face]:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return [
            Face(
                (box.left(), box.top(), box.width(), box.height()),
                np.array([(p.x, p.y) for p in self.predict(grey, box).parts()], float),
            )
            for box in self.detect(grey, upsample)
        ]

    def video(self, max_faces: int | None) -> Update:
        return lambda frame, time: self.still(frame, 0 if max_faces == 1 else 1)


class YuNet:
    """OpenCV's neural face detector on every frame, at most 640 px wide. Boxes only."""

    def __init__(self) -> None:
        self.net = cv2.FaceDetectorYN.create(str(WEIGHTS / "yunet.onnx"), "", (320, 320), 0.7)

    def still(self, image: np.ndarray) -> list[Face]:
        scale = min(1.0, 640 / max(image.shape))
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self.net.setInputSize(image.shape[1::-1])
        rows = self.net.detect(image)[1]
        return [] if rows is None else [Face(row[:4] / scale) for row in rows]

    def video(self, max_faces: int | None) -> Update:
        return lambda frame, time: self.still(frame)


SYSTEMS = {
    "facetrack": Facetrack,
    "facemesh": FaceMesh,
    "landmarker": FaceLandmarker,
    "dlib": Dlib,
    "yunet": YuNet,
}
