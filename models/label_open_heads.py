"""Make a data folder for `train heads --open`, with MediaPipe as the only labeller: label_open_heads.py DATA

It reads DATA/meshes, from label_faces.py, and writes DATA/open. No open set has boxes on whole scenes, so portraits
are pasted into scenes instead. So are pieces of other scenes, lest a seam pass for a head.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np

# Each set's folder, and how often one of its heads is shown.
SETS = {
    "fairface": ("fairface/train", 0.3),
    "congress": ("congress", 0.6),
    "london": ("heads/london", 1),
    "pointing04": ("heads/pointing04", 1),
}
PARTS = [33, 133], [362, 263], [4], [13, 14]  # the mesh's vertices
TOP, CHIN, LEFT, RIGHT = 10, 152, 234, 454
EYES_TO_CHIN, FAR_EYE_HIDDEN = 0.6, 45  # of a head's height; degrees
TALLEST_HEAD, COLLAGES, COLLAGE_SIZE = 76, 900, (480, 360)
POINTS = [f"p{axis}{i}" for i in range(len(PARTS)) for axis in "xy"]
MEANING = "angle_trust = 0.5\neye = [0]\nother_eye = [1]\nnose = [2]\nmouth = [3]\n"


def write_table(path: Path, columns: list[str], rows: list[list]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *(["" if cell != cell else cell for cell in row] for row in rows)])


def head_on(mesh: np.ndarray) -> np.ndarray:
    """Yaw, pitch, the box and the parts."""
    across, down = mesh[RIGHT] - mesh[LEFT], mesh[CHIN] - mesh[TOP]
    yaw, pitch = np.degrees([np.arctan2(-across[2], across[0]), np.arctan2(-down[2], down[1])])
    parts = np.array([mesh[vertices, :2].mean(0) for vertices in PARTS])
    height = (mesh[CHIN, 1] - parts[:2, 1].mean()) / EYES_TO_CHIN
    if abs(yaw) > FAR_EYE_HIDDEN:
        parts[int(yaw < 0)] = np.nan
    return np.r_[yaw, pitch, mesh[:, 0].min(), mesh[CHIN, 1] - height, np.ptp(mesh[:, 0]), height, parts.ravel()]


def heads_in(folder: Path, meshes: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A head with no mesh, mostly a profile, lies in its photo or its set's own box as others of its yaw do."""
    with np.load(meshes) as file:
        meshed = dict(zip(file["files"], map(head_on, file["meshes"])))
    if (folder / "labels.csv").exists():
        rows = [row for row in csv.DictReader((folder / "labels.csv").open()) if row["split"] == "train"]
    else:
        rows = [{"file": path.name} for path in sorted(folder.glob("*.jpg"))]
    shares = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["file"] not in meshed):
        photo = cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE)
        own = np.array([float(row[key]) for key in "xywh"] if row.get("x") else (0, 0, *photo.shape[::-1]))
        corner, size, head = np.r_[own[:2], 0, 0], np.tile(own[2:], 2), meshed.get(row["file"])
        if head is not None and head[5] > 0:  # a few meshes are upside down
            shares[row.get("yaw")].append((head[2:6] - corner) / size)
        elif len(like := shares[row.get("yaw")][:500]):
            head = np.r_[np.nan, np.nan, corner + size * np.median(like, 0), np.full(len(POINTS), np.nan)]
        else:
            continue
        if abs(float(row.get("yaw", 0))) > FAR_EYE_HIDDEN:  # the mesh turns too little
            head[0] = 0.9 * float(row["yaw"])
        scale = min(TALLEST_HEAD / head[5], 1)
        yield (
            cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
            np.r_[head[:2], scale * head[2:]],
        )


def label_set(data: Path, name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Returns every eighth head instead of listing it, for the collages."""
    (source, weight), folder, rows, spare = SETS[name], data / "open" / "heads" / name, [], []
    (folder / "images").mkdir(parents=True)
    for index, (photo, head) in enumerate(heads_in(data / source, data / "meshes" / f"{name}.npz")):
        if index % 8 == 7 and name == "fairface":
            spare.append((photo, head[2:6]))
        else:
            cv2.imwrite(str(folder / "images" / f"{index}.jpg"), photo)
            rows.append([f"images/{index}.jpg", *head.round(1)])
    write_table(folder / "labels.csv", ["file", "yaw", "pitch", *"xywh", *POINTS], rows)
    (folder / "labels.toml").write_text(f"weight = {weight}\n{MEANING}")
    return spare


def faces_in(detector: object, scene: np.ndarray) -> Iterator[np.ndarray]:
    """Overlapping quarters are searched too, for the smallest faces."""
    size = np.array(scene.shape[1::-1])
    for corner, share in [((0, 0), 1), *(((x, y), 0.6) for x in (0, 0.4) for y in (0, 0.4))]:
        (left, top), (width, height) = (size * corner).astype(int), (size * share).astype(int)
        for face in detector.process(scene[top : top + height, left : left + width].copy()).detections or ():
            box = face.location_data.relative_bounding_box
            yield np.array([left + box.xmin * width, top + box.ymin * height, box.width * width, box.height * height])


def paste(collage: np.ndarray, piece: np.ndarray, left: int, top: int) -> None:
    place, fade = collage[top:, left:][: len(piece), : piece.shape[1]], len(piece) // 12
    share = cv2.blur(np.pad(np.ones(np.subtract(piece.shape, 2 * fade), np.float32), fade), (2 * fade + 1,) * 2)
    place[:] = cv2.blendLinear(piece, place, share, 1 - share)


def collage_of(scenes: list[np.ndarray], heads: list, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    def piece(size: tuple[int, int], least: float) -> np.ndarray:
        scene = scenes[rng.integers(len(scenes))]
        side = int(min(scene.shape) * rng.uniform(least, 0.99))
        top, left = (rng.integers(each - side) for each in scene.shape)
        return cv2.resize(scene[top : top + side, left : left + side], size, interpolation=cv2.INTER_AREA)

    cell, boxes = COLLAGE_SIZE[1] // 3, []
    collage = piece(COLLAGE_SIZE, 0.6)
    for index, place in enumerate(rng.permutation(12)[:10]):
        side = rng.integers(cell // 2, cell)
        left, top = np.array([place % 4, place // 4]) * cell + rng.integers(cell - side, size=2)
        if index < 3 and heads:
            photo, box = heads.pop()
            paste(collage, cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA), left, top)
            boxes.append(box * side / len(photo) + (left, top, 0, 0))
        else:
            paste(collage, piece((side, side), 0.1), left, top)
    return collage, boxes


def main(data: Path) -> None:
    spare, rng = [head for name in SETS for head in label_set(data, name)], np.random.default_rng(0)
    wild, empty, rows, scenes = data / "open/detection/train", data / "open/backgrounds/train", [], []
    for folder in (wild / "images", empty):
        folder.mkdir(parents=True)
    detector = mediapipe.solutions.face_detection.FaceDetection(0.55, model_selection=1)
    for path in sorted((data / "scenes").iterdir()):
        scene = cv2.imread(str(path))
        faces, grey = list(faces_in(detector, scene[..., ::-1])), cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
        cv2.imwrite(str((wild / "images" if faces else empty) / f"{path.stem}.jpg"), grey)
        rows += [[f"images/{path.stem}.jpg", *box.round(1), 1] for box in faces]
        scenes += [] if faces else [grey]
    spare = [spare[index] for index in rng.permutation(len(spare))]
    for index in range(COLLAGES):
        collage, boxes = collage_of(scenes, spare, rng)
        cv2.imwrite(str(wild / "images" / f"collage{index}.jpg"), collage)
        rows += [[f"images/collage{index}.jpg", *box.round(1), 0] for box in boxes]
    write_table(wild / "labels.csv", ["file", *"xywh", "ignore"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
