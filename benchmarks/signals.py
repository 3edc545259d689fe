"""What the eyes and the mouth do: pupils, blinks, smiles and other expressions."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import (
    WARM_UP,
    Figures,
    auc,
    clips,
    field,
    frames,
    labelled,
    largest,
    largest_faces,
    noisy,
    points_of,
    rms,
    rows,
)

from tracker.measures import eye_spans

BLINK, SMILE = ("eyeBlinkLeft", "eyeBlinkRight"), ("mouthSmileLeft", "mouthSmileRight")
ACTIONS = (
    *BLINK, *SMILE, "jawOpen", "mouthPucker", "mouthLeft", "mouthRight", "browInnerUp", "browDownLeft",
    "eyeLookOutLeft", "eyeLookInLeft", "eyeLookUpLeft", "eyeLookDownLeft",
)  # fmt: skip


def values(faces: list[Any], names: tuple[str, ...]) -> np.ndarray:
    """(faces, names); NaN where there is none."""
    given = [getattr(face, "expression", None) for face in faces]
    return np.array([[each[name] if each else np.nan for name in names] for each in given], float)


def portraits(system: Any, data: Path, name: str) -> list[Any]:
    """These sets are tight crops, so they get a margin."""
    padded = (
        cv2.copyMakeBorder(image, *[len(image) // 4] * 4, cv2.BORDER_REPLICATE) for image, _ in labelled(data, name)
    )
    return [largest(system.still(image)) for image in padded]


def pupils(system: Any, data: Path) -> Figures:
    """BioID: the worse pupil's error, in % of the distance between the two. A miss counts as a failure."""
    errors = []
    for image, row in labelled(data, "bioid"):
        ours, truth = field([largest(system.still(image))], "pupils", 2, 2)[0], points_of(row, 2)
        errors.append(100 * np.linalg.norm(ours - truth, axis=1).max() / np.linalg.norm(truth[0] - truth[1]))
    return {"pupils.within_5": 100 * np.mean(np.array(errors) < 5), "pupils.error": np.nanmedian(errors)}


def blinks(system: Any, data: Path) -> Figures:
    """ZJU: a blink is a run of frames with the eyes' mean closure over 0.5, and matches one labelled blink."""
    folder, labels, hits, reported = data / "scored" / "zju", defaultdict(list), 0, 0
    for row in rows(folder / "labels.csv"):
        labels[row["file"]].append((int(row["first"]), int(row["last"])))
    for name, truth in labels.items():
        closed = values(largest_faces(system, frames(folder / name)), BLINK).mean(1) > 0.5
        runs = np.flatnonzero(np.diff(np.r_[0, closed, 0])).reshape(-1, 2)
        hits += sum(any(start <= last and first < stop for start, stop in runs) for first, last in truth)
        reported += len(runs)
    return {"blinks.f1": 200 * min(hits, reported) / (reported + sum(map(len, labels.values())))}


def in_photos(system: Any, data: Path) -> Figures:
    """CEW's closed eyes against GENKI's faces, nearly all open and half of them smiling. A miss scores 0.5."""
    shut, others = portraits(system, data, "cew"), portraits(system, data, "genki")
    if np.isnan(values(others, SMILE)).all():
        return {}
    smiling = np.array([row["smile"] == "1" for row in rows(data / "scored/genki/labels.csv")])
    closed, opened, smile = (
        np.nan_to_num(values(*each).mean(1), nan=0.5) for each in ((shut, BLINK), (others, BLINK), (others, SMILE))
    )
    return {
        "closed.correct": 50 * (np.mean(closed > 0.5) + np.mean(opened < 0.5)),
        "smile.auc": auc(smile[smiling], smile[~smiling]),
    }


def in_grimaces(system: Any, data: Path) -> Figures:
    """Against Face Landmarker's stored output, which is model-labelled but looks right on these clips."""
    gaps, agreements = [], []
    for path in clips(data, "expressive"):
        faces, peer = largest_faces(system, frames(path)), np.load(path.with_suffix(".peer.npz"))
        theirs = peer["landmarks"].astype(float)
        offsets = 100 * (field(faces, "landmarks", 68, 2) - theirs)[:, 48:] / eye_spans(theirs)[:, None, None]
        offsets = np.linalg.norm(offsets - np.nanmedian(offsets, 0), axis=-1).mean(1)  # a constant is a convention
        gaps.append(np.percentile(np.nan_to_num(offsets, nan=20), 98))
        for ours, name in zip(values(faces, ACTIONS).T, ACTIONS):
            if np.nanmax(peer[name]) - np.nanmin(peer[name]) > 0.5 and (both := np.isfinite(ours + peer[name])).any():
                agreements.append(np.nan_to_num(np.corrcoef(ours[both], peer[name][both])[0, 1]))
    return {"lips.worst_gap": np.mean(gaps), "expression.agreement": np.mean(agreements or np.nan)}


def flicker(system: Any, data: Path) -> Figures:
    """The RMS step of the difference that sensor noise makes: pupils in % of the eye span, expressions in % of 1."""
    scores = defaultdict(list)
    for path in clips(data, "steady"):
        cv2.setRNGSeed(0)
        plain, again = (
            largest_faces(system, map(change, frames(path, 150)))[WARM_UP:] for change in (np.asarray, noisy)
        )
        unit = np.nanmedian(eye_spans(field(plain, "landmarks", 68, 2))) / 100
        scores["pupils.flicker"].append(
            rms(np.diff(field(plain, "pupils", 2, 2) - field(again, "pupils", 2, 2), axis=0)) / unit
        )
        scores["expression.flicker"].append(
            100 * rms(np.diff(values(plain, ACTIONS) - values(again, ACTIONS), axis=0)[..., None])
        )
    return {name: np.median(each) for name, each in scores.items()}


def signals(system: Any, data: Path) -> Figures:
    return {k: v for part in (pupils, blinks, in_photos, in_grimaces, flicker) for k, v in part(system, data).items()}
