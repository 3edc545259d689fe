"""The face as a solid: landmarks into profile, hidden points, and a pose that only the head moves."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import (
    FPS,
    WARM_UP,
    Figures,
    auc,
    clips,
    covers,
    extent,
    field,
    frames,
    labelled,
    largest_faces,
    largest_shapes,
    noisy,
    points_of,
)

from tracker.measures import eye_spans


def rotation(pitch: float, yaw: float, roll: float) -> np.ndarray:
    about = [cv2.Rodrigues(np.radians(angle) * axis)[0] for angle, axis in zip((pitch, yaw, roll), np.eye(3))]
    return about[0] @ about[1] @ about[2]


def rotations(faces: list[Any]) -> np.ndarray:
    posed = [face is not None and face.pitch is not None for face in faces]
    return np.array(
        [rotation(f.pitch, f.yaw, f.roll) if ok else np.full((3, 3), np.nan) for f, ok in zip(faces, posed)]
    )


def degrees_of(turns: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip((np.trace(turns, axis1=-2, axis2=-1) - 1) / 2, -1, 1)))


def between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.swapaxes(first, -1, -2) @ second


def nearest(faces: Any, truth: np.ndarray) -> Any:
    box, centre = extent(truth), truth.mean(0)[:2]
    faces = [face for face in faces if covers(face, box)]
    return min(faces, key=lambda f: np.linalg.norm(np.add(f.box[:2], np.divide(f.box[2:], 2)) - centre), default=None)


def in_the_wild(system: Any, data: Path) -> Figures:
    """AFLW2000. Errors are in % of the root of the face box's area, as the eye span vanishes in profile."""
    scores, turns, sight = defaultdict(list), [], []
    for image, row in labelled(data, "aflw"):
        truth, yaw = points_of(row, prefix="solid_", axes="xyz"), abs(float(row["yaw"]))
        face, view = nearest(system.still(image), truth), "front" if yaw < 30 else "turned" if yaw < 60 else "profile"
        unit = np.sqrt(np.prod(extent(truth)[2:])) / 100
        scores[f"{view}.fitted"].append(100 * (face is not None and face.landmarks is not None))
        if face is not None and face.pitch is not None:
            turns.append(between(rotation(*(float(row[k]) for k in ("pitch", "yaw", "roll"))), rotations([face])[0]))
        if face is None or face.landmarks is None:
            continue
        if row["seen0"]:
            seen = np.array([row[f"seen{i}"] == "2" for i in range(68)])
            scores[f"{view}.error"].append(np.linalg.norm(face.landmarks - points_of(row), axis=1)[seen].mean() / unit)
            sight.append([field([face], "visibility", 68)[0], seen])
        # Only shift and scale are fitted, so a wrong turn or depth counts. The jaw's conventions differ too much.
        ours, theirs = (p[17:] - p[17:].mean(0) for p in (field([face], "landmarks_3d", 68, 3)[0], truth))
        scores["solid.error"].append(
            np.linalg.norm(ours * (ours * theirs).sum() / (ours**2).sum() - theirs, axis=1).mean() / unit
        )
    figures = {name: np.mean(values) for name, values in scores.items()}
    if turns:  # systems differ in which attitude they call level, so one constant turn is taken out
        left, _, right = np.linalg.svd(np.sum(turns, 0))
        figures["pose.error_deg"] = degrees_of(between(left @ right, np.array(turns))).mean()
    if sight and np.isfinite(visibility := np.hstack(sight)[0]).all():
        figures["visibility.auc"] = auc(visibility[np.hstack(sight)[1] == 1], visibility[np.hstack(sight)[1] == 0])
    return figures


def difficult(system: Any, data: Path) -> Figures:
    """WFLW's faces that are covered, blurred, turned or grimacing; in % of the eye span."""
    errors = []
    for image, row in labelled(data, "wflw"):
        shape = field([nearest(system.still(image), truth := points_of(row))], "landmarks", 68, 2)[0]
        errors.append(100 * np.linalg.norm(shape - truth, axis=1).mean() / eye_spans(truth))
    return {"wflw.within_10": 100 * np.mean(np.array(errors) < 10)}


def jaw(system: Any, path: Path) -> np.ndarray:
    """Real open mouths under a face that is frozen from the nose up: the changes of distance (%) and of pose."""
    video, marks = list(frames(path, 540)), np.load(path.with_suffix(".peer.npz"))["landmarks"][:540].astype(float)
    gaps = np.linalg.norm(marks[:, 62] - marks[:, 66], axis=1) / eye_spans(marks)
    rest, corners = int(np.nanargmin(gaps[:WARM_UP])), [36, 39, 42, 45]
    lower = ((np.arange(len(video[0])) - marks[rest, 33, 1]) / (0.07 * eye_spans(marks[rest]))).clip(0, 1)[
        :, None, None
    ]
    changes = []
    for index in np.argsort(-gaps)[:30:5]:
        move = cv2.estimateAffinePartial2D(marks[index, corners], marks[rest, corners], ransacReprojThreshold=99)[0]
        mouth = cv2.warpAffine(video[index], move, video[0].shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        opened = (video[rest] * (1 - lower) + mouth * lower).astype(np.uint8)
        pair = largest_faces(system, [video[rest]] * 20 + [opened] * 10)[19::10]
        near = field(pair, "position", 3)[:, 2]
        changes.append([100 * abs(near[1] / near[0] - 1), degrees_of(between(*rotations(pair)))])
    return np.median(changes, 0)


def behind_a_cover(system: Any, path: Path) -> float:
    """After three seconds a card hides the face's left side. How far do the hidden points leave the open run's?"""
    video = list(frames(path, 150))
    plain, start = largest_shapes(system, video), len(video) * 3 // 5
    edges = plain[:, 39, 0]
    for frame, edge, span in zip(video[start:], edges[start:], eye_spans(plain[start:])):
        if np.isfinite(edge):
            frame[:, max(int(edge - 1.5 * span), 0) : int(edge)] = (90, 120, 160)
    errors = 100 * np.linalg.norm(largest_shapes(system, video) - plain, axis=-1) / eye_spans(plain)[:, None]
    hidden = (plain[..., 0] < edges[:, None] - 2)[start:]
    return float(np.nan_to_num(errors[start:][hidden], nan=20).clip(0, 20).mean())


def largest_step(system: Any, path: Path) -> float:
    """The largest turn of one id from a frame to the next, on a clip whose heads turn slowly through profile."""
    update, last, steps = system.video(None), {}, [np.nan]
    for index, frame in enumerate(frames(path)):
        now = {face.id: rotations([face])[0] for face in update(frame, index / FPS) if face.id is not None}
        steps += [degrees_of(between(last[id], now[id])) for id in now.keys() & last.keys()]
        last = now
    return float(np.nanmax(steps))


def solid(system: Any, data: Path) -> Figures:
    figures, flicker = in_the_wild(system, data) | difficult(system, data), []
    changes = np.mean([jaw(system, path) for path in clips(data, "expressive")], 0)
    figures |= {"jaw.distance_percent": changes[0], "jaw.turn_deg": changes[1]}
    figures["cover.error"] = np.mean([behind_a_cover(system, path) for path in clips(data, "steady")])
    for path in clips(data, "steady"):
        cv2.setRNGSeed(0)
        runs = (rotations(largest_faces(system, map(change, frames(path, 150)))) for change in (np.asarray, noisy))
        gaps = between(*runs)[WARM_UP:]
        flicker.append(np.sqrt(np.nanmean(degrees_of(between(gaps[:-1], gaps[1:])) ** 2)))
    figures["pose.flicker_deg"] = np.median(flicker)
    return figures | {
        "turn.largest_step_deg": max((largest_step(system, path) for path in clips(data, "turns")), default=np.nan)
    }
