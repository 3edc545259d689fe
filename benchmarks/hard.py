"""Heads that are masked, turned over or cut off."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import FPS, Figures, box_of, clips, covers, frames, labelled, noisy, photos

INNER = np.arange(68) >= 17


def fitted(faces: Any, truth: np.ndarray, points: np.ndarray) -> bool:
    """Whether some face has these points within 10 % of the eye span, on average."""
    errors = [np.linalg.norm(f.landmarks - truth, axis=1)[points].mean() for f in faces if f.landmarks is not None]
    return min(errors, default=np.inf) < 0.1 * np.linalg.norm(truth[36] - truth[45])


def spoilt(image: np.ndarray, points: np.ndarray, turn: int) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each case's picture, its true points, and those that are still in view."""
    cases, (x, y) = {}, np.maximum(points.min(0) + (0.5, 0.3) * np.ptp(points, axis=0), 0).astype(int)
    for name, angle in {"sideways": 90 * (-1) ** turn, "any_roll": 137.5 * turn}.items():
        move = cv2.getRotationMatrix2D(tuple(points.mean(0)), angle, 1)
        move[:, 2] += 180 - points.mean(0)
        cases[name] = (
            cv2.warpAffine(image, move, (360, 360), borderValue=(128,) * 3),
            points @ move[:, :2].T + move[:, 2],
            INNER,
        )
    cases["half_out"] = image[:, x:], points - (x, 0), INNER & (points[:, 0] >= x)
    cases["top_out"] = image[y:], points - (0, y), INNER & (points[:, 1] >= y)
    outline = points[[*range(1, 16), 28]]
    mask = (outline.mean(0) + 1.04 * (outline - outline.mean(0))).round().astype(np.int32)
    cases["dark_mask"] = cv2.fillPoly(image.copy(), [mask], (25,) * 3), points, np.isin(range(68), np.r_[17:27, 36:48])
    card = image.copy()
    card[:, :x] = cv2.resize(image[: len(image) // 6], card.shape[1::-1])[:, :x]
    cases["half_covered"] = card, points, INNER & (points[:, 0] >= x)
    return cases


def hard(system: Any, data: Path) -> Figures:
    """The % found. Each spoilt photo is shown as a second of video, after half a second of an empty scene."""
    scores = defaultdict(list)
    cv2.setRNGSeed(0)
    for turn, (photo, truth) in enumerate(list(photos(data / "landmarks/test/common"))[::7][:70]):
        for name, (image, points, in_view) in spoilt(photo, truth, turn).items():
            update = system.video(None)
            for index in range(FPS * 3 // 2):
                faces = update(noisy(image if index >= FPS // 2 else np.full_like(image, 128)), index / FPS)
            scores[f"{name}.fitted"].append(fitted(faces, points, in_view))
    for _, group in groupby(labelled(data, "masks"), key=lambda each: each[1]["file"]):
        images, labels = zip(*group)
        faces = system.still(images[0])
        scores["masks.recall"] += [any(covers(face, box_of(row)) for face in faces) for row in labels]
    for path in clips(data, "busy"):
        update = system.video(None)
        for index, frame in enumerate(frames(path)):
            faces = update(frame, index / FPS)
            if index % 3 == 0:
                sure = [face for face in system.still(frame) if getattr(face, "confidence", 0) > 0.9]
                scores["video_over_photo"] += [any(covers(face, list(each.box)) for face in faces) for each in sure]
    return {name: 100 * np.mean(found) for name, found in scores.items() if found}
