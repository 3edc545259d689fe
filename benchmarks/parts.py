"""What the constellation adds to one rigid template: python benchmarks/parts.py DATA

Each way of scoring the whole-head detector's peaks is given as many false hypotheses; the verifier is left out.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from tracker.compute.resample import as_pixels, size_of
from tracker.constellation.parts import respond
from tracker.constellation.scan import plan_tiles
from tracker.detection.model import HeadModel
from tracker.geometry import USUAL_ASPECT, Head
from tracker.io.annotations import read_labels
from tracker.io.images import read_grey
from tracker.io.model_files import load_model
from tracker.training.data.scenes import Label, Scene, labelled_box
from tracker.training.heads.crops import is_clutter

FALSE_PER_PHOTO = (0.3, 1, 3, 10)
COVERS = {"as they are": None, "lower half covered": (0, 1, 0.55, 1), "left half covered": (0, 0.5, 0, 1)}


def hypotheses(detector, pixels):
    """Each peak's head, its own score and its constellation's."""
    for tile in plan_tiles(detector.grid, *size_of(pixels), 36):
        found = respond(detector.net, tile.patch(pixels))
        scores = zip(found.found.gains[:, 0, 0], detector.explain(found).log_ratios)
        for centre, height, pair in zip(found.centres, found.heights, scores):
            yield Head(centre, height, USUAL_ASPECT * height).moved(tile.to_frame), pair


def covered(photo, heads, cover):
    """With a piece of the photo's far side over each head."""
    result, far = photo.copy(), np.roll(photo[::-1], photo.shape[1] // 3, 1)
    for x, y, w, h in (head.box for head in heads if cover):
        left, right, top, bottom = (
            max(round(each), 0) for each in np.multiply(cover, (w, w, h, h)) + np.array([x, x, y, y])
        )
        result[top:bottom, left:right] = far[top:bottom, left:right]
    return as_pixels(result)


def main(data):
    detector, false, true = load_model(HeadModel).detector, [], defaultdict(list)
    photos = read_labels(data / "detection" / "test" / "labels.csv", "test")
    for path, rows in photos.items():
        photo, labels = read_grey(path), [Label(labelled_box(row), ignored=row.cells["ignore"] == "1") for row in rows]
        heads = [label.head for label in labels if not label.ignored]
        for name, cover in COVERS.items():
            found = list(hypotheses(detector, covered(photo, heads, cover)))
            false += [pair for head, pair in found if not cover and is_clutter(Scene(photo, labels, True), head)]
            for truth in heads:
                near = (
                    pair
                    for head, pair in found
                    if abs(head.centre - truth.centre) < 0.3 * truth.height and 0.6 < head.height / truth.height < 1.6
                )
                true[name].append(np.max([(-99, -99), *near], 0))
    ranked = np.sort(false, 0)[::-1]
    print("% of faces proposed, by the template alone / by the constellation, at this many false hypotheses a photo")
    print(f"| faces | {' | '.join(map(str, FALSE_PER_PHOTO))} |")
    for name, scores in true.items():
        recalls = (
            100 * (scores > ranked[min(round(rate * len(photos)), len(ranked) - 1)]).mean(0) for rate in FALSE_PER_PHOTO
        )
        print(f"| {name} | " + " | ".join(f"{alone:.1f} / {together:.1f}" for alone, together in recalls) + " |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
