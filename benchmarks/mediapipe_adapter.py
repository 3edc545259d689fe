"""MediaPipe's Face Landmarker as an adapter for the stability study. From the top of a clone:

    PEER_WEIGHTS=FOLDER facetrack stability VIDEO --tracker benchmarks.mediapipe_adapter:landmarker

FOLDER holds face_landmarker.task. docs/stability.md says how to install MediaPipe beside facetrack.
"""

from collections.abc import Callable
from typing import Any

import cv2
import mediapipe as mp
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.systems import MESH_TO_68, WEIGHTS

IRISES = [468, 473]
FLIP = np.diag([1, -1, -1])  # from its axes, with y up and z towards the camera


def landmarker() -> Callable[[np.ndarray, float], list[dict[str, Any]]]:
    """A fresh tracker. It follows one face, since only then does MediaPipe smooth its landmarks."""
    vision = mp.tasks.vision
    options = vision.FaceLandmarkerOptions(
        mp.tasks.BaseOptions(str(WEIGHTS / "face_landmarker.task")),
        running_mode=vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    task, clock = vision.FaceLandmarker.create_from_options(options), -1

    def update(frame: np.ndarray, seconds: float) -> list[dict[str, Any]]:
        nonlocal clock
        clock = max(round(1000 * seconds), clock + 1)  # it refuses a repeated time
        found = task.detect_for_video(mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)), clock)
        faces = []
        for mesh, shapes, pose in zip(
            found.face_landmarks, found.face_blendshapes, found.facial_transformation_matrixes
        ):
            points = np.array([(point.x, point.y) for point in mesh]) * frame.shape[1::-1] - 0.5
            angles = Rotation.from_matrix(FLIP @ pose[:3, :3] @ FLIP).as_euler("XYZ", degrees=True)
            expression = {shape.category_name: shape.score for shape in shapes}
            face = {"landmarks": points[MESH_TO_68], "pupils": points[IRISES], "expression": expression}
            faces.append(face | dict(zip(("pitch", "yaw", "roll"), angles)))
        return faces

    return update
