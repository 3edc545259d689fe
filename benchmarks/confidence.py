"""How often a fit is right at each confidence: python benchmarks/confidence.py DATA

Clean photos are nearly all fitted with a confidence near 1, so the test photos are shrunk, blurred and covered.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import tracker
from tracker.compute.resample import as_pixels, crop
from tracker.geometry import Similarity, as_xy, extent
from tracker.progress import silent
from tracker.studies.evaluation import evaluate_photos
from tracker.training.data.augment import Augmenter
from tracker.training.data.faces import load_faces

COPIES = 5


def main(data, folder):
    faces = load_faces(data / "landmarks" / "test", silent)
    vary = Augmenter(np.random.default_rng(0), [as_pixels(photo) for photo in faces.photos])
    for index, (photo, shape) in enumerate(list(zip(*faces)) * COPIES):
        size = round(vary.between(24, 70))
        view = Similarity(extent(shape) / size, shape.mean())
        patch = crop(as_pixels(photo), view, 2 * size)
        for _ in range(index % 3):
            vary.cover(patch, size)
        cv2.imwrite(str(folder / f"{index}.png"), cv2.convertScaleAbs(vary.film(patch, blur=4).clip(0)))
        points = "\n".join(f"{x} {y}" for x, y in as_xy(view.undo(shape)) + size + 0.5)
        (folder / f"{index}.pts").write_text(f"{{\n{points}\n}}\n")
    for band, fits, right in evaluate_photos(tracker.Tracker(), folder, silent).results["right_by_confidence"]:
        print(f"confidence {band}: {fits} fits, {right:.1f} % right")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
