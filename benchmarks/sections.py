"""Measure one system on one section and print the figures as JSON: sections.py SYSTEM SECTION DATA.

Distances are in % of the outer-eye-corner distance. A system runs with its defaults, unless it is named as in
`facetrack:steadiness=0`. The peers need NumPy 1, so of facetrack only `tracker.measures` is imported for them.
"""

import ast
import json
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import (
    FPS,
    WARM_UP,
    Figures,
    box_of,
    clips,
    covers,
    frames,
    largest_shapes,
    noisy,
    photos,
    rows,
    sample_photos,
)
from hard import hard
from signals import signals
from solid import solid
from systems import SYSTEMS

from tracker import measures
from tracker.geometry import CIRCLE_90, Similarity, as_complex, as_xy


def landmarks(system: Any, data: Path) -> Figures:
    """Detector and fit together on labelled photos; a miss scores zero in the AUC."""
    figures, bars = {}, []
    for folder in sorted((data / "landmarks" / "test").iterdir()):
        errors = []
        for image, truth in photos(folder):
            label = [*truth.min(0), *np.ptp(truth, axis=0)]
            faces = [f for f in system.still(image) if f.landmarks is not None and covers(f, label)]
            if not faces:
                errors.append(np.inf)
                continue
            face = min(faces, key=lambda f: np.linalg.norm(f.landmarks - truth))
            distance = np.linalg.norm(face.landmarks - truth, axis=1)
            errors.append(measures.nme(face.landmarks[None], truth[None]))
            if face.sigma is not None:
                bars.append(np.array([distance, face.sigma]) / measures.eye_spans(truth))
        found = np.isfinite(errors)
        figures[f"{folder.name}.found"] = 100 * found.mean()
        figures[f"{folder.name}.nme"] = np.array(errors)[found].mean()
        figures[f"{folder.name}.auc10"] = 100 * np.clip(1 - np.array(errors) / 10, 0, 1).mean()
    if bars:
        distance, sigma = np.hstack(bars)
        figures["sigma.coverage_error"] = abs(100 * np.mean(distance < CIRCLE_90 * sigma) - 90)
        figures["sigma.rank_correlation"] = np.corrcoef(distance.argsort().argsort(), sigma.argsort().argsort())[0, 1]
    return figures


def detection(system: Any, data: Path) -> Figures:
    """Recall and false alarms on photos in the wild, and recall by yaw on unseen people."""
    folder, labels = data / "detection" / "test", defaultdict(list)
    for row in rows(folder / "labels.csv"):
        labels[row["file"]].append(row)
    hits, false_alarms = [], []
    for path in sorted((folder / "images").iterdir()):
        faces, truth = list(system.still(cv2.imread(str(path)))), labels[f"images/{path.name}"]
        for row in sorted(truth, key=lambda row: row["ignore"]):
            match = next((i for i, face in enumerate(faces) if covers(face, box_of(row))), None)
            if match is not None:
                del faces[match]
            if row["ignore"] == "0":
                hits.append(match is not None)
        false_alarms.append(len(faces))
    figures = {"wild.recall": 100 * np.mean(hits), "wild.false_per_100": 100 * np.mean(false_alarms)}

    folder, found, yaw_errors = data / "heads" / "pointing04", defaultdict(list), []
    for row in rows(folder / "labels.csv") if folder.exists() else []:
        if row["split"] == "test" and abs(int(row["pitch"])) <= 15:
            yaw = int(row["yaw"])
            faces = [f for f in system.still(cv2.imread(str(folder / row["file"]))) if covers(f, box_of(row))]
            found["frontal" if abs(yaw) <= 30 else "turned" if abs(yaw) <= 60 else "profile"].append(bool(faces))
            yaw_errors += [abs(face.yaw - yaw) for face in faces[:1] if face.yaw is not None]
    figures |= {f"{view}.recall": 100 * np.mean(values) for view, values in found.items()}
    return figures | ({"yaw.error_deg": np.mean(yaw_errors)} if yaw_errors else {})


def replay(system: Any, source: list[np.ndarray], motions: list[Similarity], size: tuple[int, int]) -> np.ndarray:
    """Track frames under known motion and sensor noise; return landmarks with the motion undone."""
    cv2.setRNGSeed(0)

    def film(frame: np.ndarray, motion: Similarity) -> np.ndarray:
        return noisy(cv2.warpAffine(frame, motion.matrix, size, borderMode=cv2.BORDER_REPLICATE))

    shapes = as_complex(largest_shapes(system, map(film, source, motions)))
    return as_xy(np.array([motion.undo(shape) for shape, motion in zip(shapes, motions)]))


def stability(system: Any, data: Path) -> Figures:
    """Labelled photos filmed under known motion. Freezing wins `still` and loses the rest."""
    scores, centre = defaultdict(list), 240 + 200j
    for image, truth in sample_photos(data):
        scale, middle, span = 190 / np.ptp(truth, axis=0).max(), as_complex(truth).mean(), measures.eye_span(truth)
        for scene, pixels in measures.SWAYS.items():
            place = Similarity(scale, centre - scale * middle)
            motions = [measures.sway(index / FPS, pixels, centre).after(place) for index in range(WARM_UP + 45)]
            shapes = replay(system, [image] * len(motions), motions, (480, 400))[WARM_UP:]
            scores["photos.held"].append(measures.held(shapes))
            if np.isnan(shapes).any():
                continue
            scores[f"{scene}.jitter"].append(measures.jitter(shapes, span))
            scores["photos.nme"].append(measures.nme(shapes, truth))
            if scene == "sway":
                scores["sway.wander"].append(np.sqrt(np.mean(measures.distances(shapes, shapes.mean(0), span) ** 2)))
                velocity = np.gradient([motion.apply(middle) for motion in motions])[WARM_UP:] * FPS / scale
                scores["sway.lag_ms"].append(measures.lag_ms(shapes, as_xy(velocity)))
    figures = {name: float(np.median(values)) for name, values in scores.items()}
    return figures | {"photos.held": np.mean(scores["photos.held"])}


def footage(system: Any, data: Path) -> Figures:
    """Real clips without labels: replayed with noise and sway, played backwards, and blinks."""
    scores, inner = defaultdict(list), slice(WARM_UP, -WARM_UP)
    for path in clips(data, "steady"):
        video = list(frames(path, 150))
        size, plain = video[0].shape[1::-1], largest_shapes(system, video)
        motions = [measures.sway(i / FPS, measures.SWAYS["sway"], complex(*size) / 2) for i in range(len(video))]
        span, difference = measures.eye_span(plain), (replay(system, video, motions, size) - plain)[WARM_UP:]
        backwards = largest_shapes(system, video[::-1])[::-1]
        scores["clips.held"].append(measures.held(difference))
        scores["replay.flicker"].append(measures.jitter(difference, span))
        scores["reversal.gap"].append(measures.reversal_gap(plain[inner], backwards[inner], span))
    figures = {name: float(np.nanmedian(values)) for name, values in scores.items()}
    figures["clips.held"] = np.mean(scores["clips.held"])
    for path in clips(data, "blinks"):
        shapes, labels = largest_shapes(system, frames(path)), rows(path.with_suffix(".blinks.csv"))
        opening = np.linalg.norm(shapes[:, [37, 38, 43, 44]] - shapes[:, [41, 40, 47, 46]], axis=-1).mean(1)
        closed = opening[[row["fully_closed"] == "1" for row in labels]]
        figures["blink.closed_over_open"] = closed.mean() / np.nanmedian(opening)
    return figures


def entry_delay(system: Any, data: Path, size: int) -> float:
    """Median number of frames until a face that appears in an empty scene is reported (at most 30)."""
    scene = [cv2.resize(frame, (640, 480)) for frame in frames(clips(data, "empty")[0], 60)]
    delays = []
    for trial, (image, truth) in enumerate(sample_photos(data)[:7]):
        scale, (x, y) = size / np.ptp(truth, axis=0).max(), (30 + 50 * trial, 170 - 25 * trial)
        patch = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[:300, :300]
        label = [*(scale * truth.min(0) + (x, y)), *(scale * np.ptp(truth, axis=0))]
        update, enters = system.video(None), 15 + 2 * trial
        for index, frame in enumerate(scene[: enters + 31]):
            frame = frame.copy()
            if index >= enters:
                frame[y : y + patch.shape[0], x : x + patch.shape[1]] = patch
            if any(covers(face, label) for face in update(frame, index / FPS)) and index >= enters:
                break
        delays.append(index - enters)
    return float(np.median(delays))


def follow_box(system: Any, path: Path, seed: int | None = None) -> tuple[float, int | None]:
    """The % of a clip's labelled boxes that are held, and how often the id in them changes.

    With a seed the clip is resized and lit differently, starts later, and may be mirrored or played backwards.
    """
    truth = {int(row["frame"]): np.array(box_of(row)) for row in rows(path.with_suffix(".boxes.csv"))}
    video, scale, mirror = list(enumerate(frames(path))), 1.0, False
    if seed is not None:
        rng = np.random.default_rng([seed, 1])
        scale, mirror = rng.uniform(0.9, 1.25), seed % 2
        light = np.uint8(255 * np.linspace(0, 1, 256) ** rng.uniform(0.85, 1.2))
        video = video[rng.integers(8) :][:: -1 if seed % 4 > 1 else 1]
        video = [(index, cv2.resize(cv2.LUT(frame, light), None, fx=scale, fy=scale)) for index, frame in video]
    update, ids = system.video(None), []
    for step, (index, frame) in enumerate(video):
        faces = update(cv2.flip(frame, 1) if mirror else frame, step / FPS)
        if index in truth:
            x, y, w, h = scale * truth[index]
            ids += [face.id for face in faces if covers(face, [frame.shape[1] - x - w if mirror else x, y, w, h])][:1]
    held = 100 * len(ids) / sum(index in truth for index, _ in video)
    return held, sum(a != b for a, b in pairwise(ids)) if ids and ids[0] is not None else None


def altered(system: Any, data: Path) -> Figures:
    """The hard clips in 16 altered copies. One changed decision alters all that follow, so one run says little."""
    runs = np.array([[follow_box(system, path, seed) for path in clips(data, "boxes")] for seed in range(16)], float)
    held, switches = runs[..., 0].mean(1), np.nansum(runs[..., 1], 1)
    figures = {"altered.held.mean": held.mean(), "altered.held.least": held.min()}
    with_ids = not np.isnan(runs[..., 1]).all()
    return figures | (
        {"altered.switches.mean": switches.mean(), "altered.switches.most": switches.max()} if with_ids else {}
    )


def tracking(system: Any, data: Path) -> Figures:
    """Hard clips with labelled boxes, clips with no face, and a known number of people."""
    figures, held, switches, ghosts = {}, [], [], []
    for path in clips(data, "boxes"):
        share, changes = follow_box(system, path)
        held.append(share)
        switches += [] if changes is None else [changes]
        figures[f"held.{path.stem}"] = held[-1]
    for path in clips(data, "empty"):
        update = system.video(None)
        ghosts += [len(update(frame, index / FPS)) > 0 for index, frame in enumerate(frames(path, 400))]
    for path in clips(data, "three"):
        update = system.video(None)
        seen = [[face.id for face in update(frame, i / FPS)] for i, frame in enumerate(frames(path))]
        figures["three.faces_per_frame"] = np.mean([len(ids) for ids in seen])
        if people := {id for ids in seen for id in ids} - {None}:
            figures["three.ids"] = len(people)
    figures |= {"held.mean": np.mean(held), "empty.ghost_frames": 100 * np.mean(ghosts)}
    figures |= {f"entry.frames_{size}px": entry_delay(system, data, size) for size in (50, 150)}
    return figures | ({"id_switches": sum(switches)} if switches else {})


def identity(system: Any, data: Path) -> Figures:
    """The London Set's test people, who sit in one place before one backdrop, cut together into short videos."""
    folder, people = data / "heads" / "london", defaultdict[str, dict[tuple[str, int], np.ndarray]](dict)
    for row in rows(folder / "labels.csv"):
        if row["split"] == "test":
            people[row["subject"]][row["expression"], int(row["yaw"])] = cv2.imread(str(folder / row["file"]))

    def ids(shots: list[np.ndarray], fps: float) -> list[int]:
        """At the end of each shot of five frames."""
        update = system.video(1)
        seen = [update(shots[index // 5], index / fps) for index in range(5 * len(shots))]
        return [faces[0].id if faces else -1 - shot for shot, faces in enumerate(seen[4::5])]

    front, same = ("neutral", 0), defaultdict(list)
    if ids([next(iter(people.values()))[front]], FPS) == [None]:  # this system gives no ids
        return {}
    for one, other in pairwise(people.values()):
        same["swap.inherited"].append(len(set(ids([one[front], other[front]], FPS))) == 1)
        for name, view in {"smiling": ("smiling", 0), "turned": ("neutral", 45)}.items():
            first, _, last = ids([one[front], other[front], one[view]], 0.5)
            same[f"return.{name}"].append(first == last)
    queue = ids([each[front] for each in people.values()], 5)
    return {name: 100 * np.mean(each) for name, each in same.items()} | {"queue.ids": len(set(queue))}


def speed(system: Any, data: Path) -> Figures:
    """Process CPU time (all threads) per decoded BGR frame, detection included."""
    one, figures = list(frames(clips(data, "one")[0], 300)), {}
    wide = [cv2.copyMakeBorder(cv2.resize(f, (1440, 1080)), 0, 0, 240, 240, cv2.BORDER_CONSTANT) for f in one[:150]]
    cases = {"one_face": (one, 1), "any_faces": (one, None), "one_face_1080p": (wide, 1)}
    for path in clips(data, "three"):
        cases["three_faces"] = (list(frames(path, 300)), None)
    cases["empty"] = ([cv2.resize(f, (640, 480)) for f in frames(clips(data, "empty")[0], 150)], None)
    for name, (video, max_faces) in cases.items():
        rehearsal = system.video(max_faces)  # compilation and caches are not frame costs
        for index, frame in enumerate(video[:WARM_UP]):
            rehearsal(frame, index / FPS)
        update, spent, seen = system.video(max_faces), [], []
        for index, frame in enumerate(video):
            start = time.process_time()
            seen.append(sum(face.landmarks is not None for face in update(frame, index / FPS)))
            spent.append(1000 * (time.process_time() - start))
        if np.mean(seen) >= {"empty": 0, "three_faces": 2.4}.get(name, 0.95):  # losing a face is no speed-up
            figures[f"{name}.ms"] = np.mean(spent)
            if name == "any_faces":
                figures["any_faces.p99_ms"] = np.percentile(spent[1:], 99)
    return figures


SECTIONS = {
    f.__name__: f
    for f in (landmarks, detection, stability, footage, tracking, altered, identity, solid, signals, hard, speed)
}

if __name__ == "__main__":
    name, section, folder = sys.argv[1:]
    cv2.setNumThreads(1)
    name, *choices = name.split(":")
    options = {key: ast.literal_eval(text) for key, text in (choice.split("=") for choice in choices)}
    result = SECTIONS[section](SYSTEMS[name](**options), Path(folder))
    print(json.dumps({key: round(float(value), 3) for key, value in result.items() if np.isfinite(value)}))
