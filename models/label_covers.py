"""Label which points of each face are covered, for training: label_covers.py FOLDER MESHES.npz OUT.npz [MOST_PHOTOS]

It needs `transformers`, which downloads DINOv2. A point counts as covered where that net's features are unlike this
point's in faces of the same pose and expression, and like something outside the face: hair, a hand or a hat.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoModel

from tracker.markup import IBUG
from tracker.training.muon import quickest_type
from tracker.training.solid import ibug

SIDE, CELL = 224, 14  # pixels of a crop, and of one of the net's cells
CELLS, MARGIN, BATCH = SIDE // CELL, 1.3, 8
INSET = 5  # pixels by which the jaw is read inside its outline
SHAPE_MODES = 10
# These were chosen by eye on training photos. Eyes, nose and mouth are seldom covered, and resemble a neighbour's.
ON_THE_EDGE = np.isin(range(ibug.POINTS), np.r_[ibug.JAW, IBUG.regions["brows"]])
OUTSIDE_WEIGHTS = np.where(ON_THE_EDGE, 0.7, 0)
LEAST_DEVIATIONS, SOFTNESS = np.where(ON_THE_EDGE, 1.8, 4.0), 0.5  # in spreads of the uncovered faces


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def framed(photo: Path, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flat = mesh[:, :2]
    scale, centre = SIDE / (MARGIN * np.ptp(flat, axis=0).max()), (flat.min(0) + flat.max(0)) / 2
    move = np.c_[scale * np.eye(2), SIDE / 2 - scale * centre]
    crop = cv2.warpAffine(cv2.imread(str(photo)), move, (SIDE, SIDE), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    return crop, scale * (flat - centre) + SIDE / 2


@torch.no_grad()
def describe(net: torch.nn.Module, crops: np.ndarray) -> np.ndarray:
    """(crops, CELLS, CELLS, channels)"""
    colours = torch.tensor((crops[..., ::-1] / 255 - 0.45) / 0.225, dtype=net.dtype).permute(0, 3, 1, 2)
    return net(colours).last_hidden_state[:, 1:].unflatten(1, (CELLS, CELLS)).half().numpy()


def at_points(cells: np.ndarray, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's features, and their greatest cosine with a cell outside the face."""
    points = mesh[ibug.MESH_VERTICES[: ibug.POINTS]]
    points[ibug.JAW] += INSET * unit(points[ibug.INNER].mean(0) - points[ibug.JAW])
    places = ((points[None] + 0.5) / CELL - 0.5).astype(np.float32)
    layers = (np.ascontiguousarray(each) for each in np.split(cells, 3, 2))  # OpenCV takes 128 channels at most
    features = unit(np.hstack([cv2.remap(each, places, None, cv2.INTER_LINEAR, None, 1)[0] for each in layers]))
    face = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), cv2.convexHull(mesh.astype(np.int32)), 255)
    outside = cv2.resize(face, (CELLS, CELLS), interpolation=cv2.INTER_AREA) == 0
    return features, (features @ unit(cells[outside]).T).max(1)


def probabilities(cells: np.ndarray, meshes: np.ndarray, expressions: np.ndarray) -> np.ndarray:
    """(faces, 68)"""
    mean = cells[:: 1 + len(cells) // 500].mean((0, 1, 2), dtype=np.float32)
    features, like_outside = map(np.array, zip(*(at_points(each - mean, mesh) for each, mesh in zip(cells, meshes))))
    shapes = (meshes - meshes.mean(0)).reshape(len(meshes), -1)
    modes = np.linalg.svd(shapes, full_matrices=False)[0][:, :SHAPE_MODES] * len(meshes) ** 0.5
    known = np.c_[np.ones(len(meshes)), modes, abs(modes[:, :3]), 3 * expressions].astype(np.float32)
    regression = np.linalg.solve(known.T @ known + 10 * np.eye(known.shape[1], dtype=np.float32), known.T)
    like_usual = np.stack([(each * unit(known @ (regression @ each))).sum(1) for each in features.swapaxes(0, 1)], 1)
    deviation = OUTSIDE_WEIGHTS * like_outside - like_usual
    low, middle = np.quantile(deviation, [0.16, 0.5], axis=0)
    return 1 / (1 + np.exp((LEAST_DEVIATIONS - (deviation - middle) / (middle - low)) / SOFTNESS))


def main(folder: Path, labels: Path, out: Path, most: int) -> None:
    net = AutoModel.from_pretrained("facebook/dinov2-small", dtype=quickest_type())
    with np.load(labels) as file:
        files, meshes, expressions = (file[name][:most] for name in ("files", "meshes", "expressions"))
    crops, meshes = map(np.array, zip(*(framed(folder / name, mesh) for name, mesh in zip(files, meshes))))
    cells = np.concatenate([describe(net, crops[first : first + BATCH]) for first in range(0, len(crops), BATCH)])
    np.savez(out, files=files, covered=probabilities(cells, meshes, expressions).astype(np.float32))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), int(sys.argv[4]) if sys.argv[4:] else sys.maxsize)
