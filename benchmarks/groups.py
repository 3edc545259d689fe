"""How evenly faces are served, by FairFace's groups: python benchmarks/groups.py fairface_label_val.csv PHOTOS

PHOTOS is the folder that the table's `file` column counts from.
"""

import cmath
import csv
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import tracker
from tracker.geometry import Similarity, as_complex

SIDE = 200
AGES = {"0-2": "0-9", "3-9": "0-9", "03-Sep": "0-9", "10-19": "10-19", "Oct-19": "10-19"}  # as a spreadsheet left them
AGES |= {"20-29": "20-39", "30-39": "20-39", "40-49": "40-59", "50-59": "40-59"}


def look(finder, photo, turn, scale, rng):
    """The face in a turned, scaled and noisy copy with a margin, and its points in the photo's own pixels."""
    linear = cmath.rect(scale * SIDE / len(photo), turn)
    move = Similarity(linear, SIDE / 2 * (1 + 1j) - linear * len(photo) / 2 * (1 + 1j))
    copy = cv2.warpAffine(photo, move.matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    faces = finder.photo(cv2.convertScaleAbs(copy + rng.normal(0, 2, copy.shape))).faces
    if not faces or faces[0].landmarks is None:
        return None
    return faces[0], move.undo(as_complex(faces[0].landmarks)), faces[0].box[3] / abs(linear)


def main(table, folder):
    finder, rng, groups = tracker.Tracker(max_faces=1, min_face=60), np.random.default_rng(0), defaultdict(list)
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row in (row for row in rows if (folder / row["file"]).exists()):
        photo = cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE)
        first, second = look(finder, photo, 0, 0.7, rng), look(finder, photo, 0.15, 0.6, rng)
        gap = 100 * abs(first[1] - second[1]).mean() / first[2] if first and second else np.nan
        shut = min(first[0].expression[f"eyeBlink{side}"] for side in ("Left", "Right")) > 0.5 if first else np.nan
        for key in (0, "All"), (1, AGES.get(row["age"], "60 or more")), (2, row["gender"]), (3, row["race"]):
            groups[key].append((100 * bool(first), gap, 100 * shut))
    print("| Group | Photos | Fitted, % | Self-consistency | Both eyes read as closed, % |\n|---|---|---|---|---|")
    for (_, name), values in sorted(groups.items()):
        fitted, gaps, shut = np.transpose(values)
        print(f"| {name} | {len(values)} | {fitted.mean():.1f} | {np.nanmedian(gaps):.2f} | {np.nanmean(shut):.1f} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
