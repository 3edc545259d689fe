"""A model's accuracy on labelled photos, detection included."""

from pathlib import Path

import numpy as np

from tracker import measures
from tracker.api import Tracker
from tracker.errors import DataError
from tracker.geometry import CIRCLE_90, Head, as_xy, extent, overlap
from tracker.io.annotations import read_annotations
from tracker.io.images import read_image
from tracker.progress import Progress
from tracker.studies.labels import check_points
from tracker.studies.report import Report, Section, cell, panels

FAILURE = 10.0  # the error, in % of the eye span, at which the curve ends


def evaluate_photos(tracker: Tracker, source: Path, progress: Progress) -> Report:
    labelled, points = read_annotations(source), len(tracker.shape_model.prior.mean)
    if len(labelled[0].shape) != points:
        raise DataError(f"{labelled[0].origin}: {len(labelled[0].shape)} points, but the model has {points}")
    for _, shape, origin in labelled:
        check_points(as_xy(shape), origin)
    errors, confidences, covered = np.full(len(labelled), np.inf), np.zeros(len(labelled)), []
    for index, (photo, shape, _) in enumerate(progress(labelled, "Evaluating")):
        around, truth = Head(shape.mean(), extent(shape), extent(shape)), as_xy(shape)
        for face in tracker.photo(read_image(photo)).faces:
            if face.landmarks is not None and face.sigma is not None and overlap(Head.from_box(face.box), around) > 0.5:
                errors[index], confidences[index] = measures.nme(face.landmarks[None], truth[None]), face.confidence
                covered.append(np.linalg.norm(face.landmarks - truth, axis=1) < CIRCLE_90 * face.sigma)
                break

    found = np.isfinite(errors)
    results = {
        "faces": len(errors),
        "found_percent": 100 * found.mean(),
        "nme": measures.mean(errors[found]),
        "auc10": 100 * (1 - errors / FAILURE).clip(0).mean(),
        "inside_90_circle_percent": 100 * measures.mean(np.array(covered)),
    }
    lead = (
        "{faces} faces: {found_percent} % found, mean error {nme} % of the eye span, AUC to 10 % {auc10}; "
        "{inside_90_circle_percent} % of points lie inside their 90 % circle."
    ).format_map({name: cell(value) for name, value in results.items()})
    lead = lead if found.any() else f"None of the {len(errors)} labelled faces was found."
    figure, (axes,) = panels()
    levels = np.linspace(0, FAILURE, 201)
    axes.plot(levels, 100 * (errors[:, None] <= levels).mean(0))
    axes.set(xlabel="mean error, % of the eye span", ylabel="% of faces", xlim=(0, FAILURE), ylim=(0, 101))
    axes.grid(alpha=0.3)
    bands = [
        (low, high, found & (low < confidences) & (confidences <= high))
        for low, high in ((0.95, 1), (0.85, 0.95), (0.5, 0.85), (0, 0.5))
    ]
    right = [
        (f"{low} to {high}", int(inside.sum()), 100 * measures.mean(errors[inside] < FAILURE))
        for low, high, inside in bands
    ]
    worst = [
        (labelled[i].origin, errors[i] if found[i] else "not found") for i in np.argsort(-errors, kind="stable")[:10]
    ]
    sections = [
        Section(
            "Error curve",
            "The share of faces with at most a given error. A face that is not found has no bound.",
            figure,
        ),
        Section(
            "Confidence",
            "A fit is right if its error is under 10 %.",
            table=[("confidence", "fits", "% right"), *right],
        ),
        Section("The worst faces", "Check their labels too.", table=[("label", "error"), *worst]),
    ]
    return Report(
        f"Accuracy on {source.name}", results | {"right_by_confidence": right}, lead=[lead], sections=sections
    )
