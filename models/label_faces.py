"""Label a folder of photos with MediaPipe's Face Landmarker, for training: label_faces.py TASK_FILE FOLDER OUT.npz

It needs `mediapipe`, and so an environment of its own. The largest face of each photo is kept.
"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def main(task: str, folder: Path, out: Path) -> None:
    vision = mediapipe.tasks.vision
    options = vision.FaceLandmarkerOptions(mediapipe.tasks.BaseOptions(task), output_face_blendshapes=True)
    landmarker = vision.FaceLandmarker.create_from_options(options)
    files, meshes, expressions, names = [], [], [], []
    for path in sorted(folder.rglob("*.jpg")):
        photo = cv2.imread(str(path))[..., ::-1]
        margin = len(photo) // 6  # its detector misses a face that fills the picture
        photo = cv2.copyMakeBorder(photo, *[margin] * 4, cv2.BORDER_REPLICATE)
        found = landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, photo))
        if found.face_landmarks:
            rows, columns, _ = photo.shape
            mesh = np.array([(point.x, point.y, point.z) for point in found.face_landmarks[0]], np.float32)
            files.append(path.relative_to(folder).as_posix())
            meshes.append(mesh * (columns, rows, columns) - (margin + 0.5, margin + 0.5, 0))
            expressions.append([each.score for each in found.face_blendshapes[0]])
            names = [each.category_name for each in found.face_blendshapes[0]]
    np.savez(out, files=files, meshes=np.float32(meshes), expressions=np.float32(expressions), names=names)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
