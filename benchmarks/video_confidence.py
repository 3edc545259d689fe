"""How often a head that is reported in video is there: python benchmarks/video_confidence.py DATA

A track counts from when it has been on the labelled box until a second after it last was, in each clip and its mirror
image. Reports with landmarks are left out, as their confidence is also about those.
"""

import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import FPS, box_of, clips, covers, frames, rows

import tracker


def reports(path, mirror):
    truth = {int(row["frame"]): box_of(row) for row in rows(path.with_suffix(".boxes.csv"))}
    follow, last_on = tracker.Tracker(), defaultdict(lambda: -np.inf)
    for index, frame in enumerate(frames(path)):
        faces = follow.update(frame[:, ::-1] if mirror else frame, index / FPS).faces
        for face in faces if index in truth else ():
            x, y, w, h = truth[index]
            right = covers(face, [frame.shape[1] - x - w if mirror else x, y, w, h])
            last_on[face.id] = index if right else last_on[face.id]
            if face.landmarks is None and index - last_on[face.id] <= FPS:
                yield face.confidence, right


def main(data):
    found = [each for path in clips(data, "boxes") for mirror in (False, True) for each in reports(path, mirror)]
    confidence, right = np.transpose(found)
    for low, high in pairwise((0, 0.5, 0.7, 0.85, 0.95, 1)):
        if (band := (confidence > low) & (confidence <= high)).any():
            print(f"confidence {low} to {high}: {band.sum()} reports, {100 * right[band].mean():.1f} % on the head")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
