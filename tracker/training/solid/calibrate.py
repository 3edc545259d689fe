"""What the 3D model learns last, with its nets and the head model at work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tracker.btsm.eyes import EYE_MM, PUPIL, SPREADS, read_eye
from tracker.btsm.learned import LearnedObserver, PointNet
from tracker.btsm.model import ShapeModel
from tracker.btsm.search import Crop
from tracker.btsm.solid import ANGLES
from tracker.btsm.solid_model import BLINK, EYE_EXPRESSIONS, LOOK, WIDE, SolidModel, head_features, view_features
from tracker.compute.network import Network
from tracker.compute.resample import as_pixels
from tracker.detection.model import HeadModel
from tracker.errors import DataError
from tracker.fitting.choice import choose_fitter
from tracker.fitting.pose import Camera
from tracker.fitting.tuning import FitTuning, SolidTuning
from tracker.geometry import CIRCLE_90, Array, Head, Similarity, as_complex
from tracker.training.calibration import ridge
from tracker.training.shape.crops import Labelled
from tracker.training.shape.train import detect_face
from tracker.training.solid import ibug
from tracker.training.solid.examples import FILLED_IN, Face
from tracker.training.solid.prior import turntable

Found = Sequence[tuple[Face, Head]]
# The correlation with the labels, and the value that one face in a hundred reaches, from which a name is reported.
LEAST_AGREEMENT, LEAST_RANGE = 0.5, 0.1
USUAL, NO_EYEBALLS = FitTuning(), FitTuning(solid=SolidTuning(pupil_residual_mm=math.inf))
EYEBALL_DEPTH_MM, PUPIL_RADIUS_MM = 8, 11  # in anatomy: behind the eye's corners, and from there to the pupil


def find(heads: HeadModel, faces: Sequence[Face]) -> Found:
    found = [(face, head) for face in faces if (head := detect_face(heads, face.photo, face.points[: ibug.POINTS]))]
    if faces and not found:
        raise DataError("the head model finds none of the faces")
    return found


def head_maps(found: Found) -> dict[str, Any]:
    """The maps of a `SolidModel` between a detected head and a fit."""
    features = np.array([head_features(head) for _, head in found])
    starts = np.array([head.frame.inverse().after(face.pose) for face, head in found])
    seen_from = np.array([view_features(*face.angles) for face, _ in found])
    heads = (head.moved(face.pose.inverse()) for face, head in found)
    boxes = np.array([(centre.real, centre.imag, height, width) for centre, height, width, *_ in heads])
    box_map = ridge(seen_from, boxes, 0.5)
    box_map[:, 2] = boxes[:, 2].mean(), 0, 0, 0  # the height gives the distance, which a turn must not change
    return {"start_map": ridge(features, starts, 0.5), "box_map": box_map}


def eye_gain(net: Network, batch: Labelled) -> float:
    """From the eye net's spreads to sigmas."""
    outputs = np.array([read_eye(tuple(net), 40 * patch[..., 0].copy(), False) for patch in batch.patches])
    errors = abs(as_complex(outputs[:, :SPREADS].reshape(-1, PUPIL + 1, 2)) / EYE_MM - batch.shapes)
    ratios = errors / np.exp(outputs[:, SPREADS : SPREADS + PUPIL + 1])
    return float(np.quantile(ratios[batch.weights > 0], 0.9) / CIRCLE_90)


def matched_observer(net: PointNet, narrow: LearnedObserver, batch: Labelled) -> LearnedObserver:
    """The wide net as an observer whose sigmas hold as many of these crops' points as the narrow one's do."""

    def reach(observer: LearnedObserver) -> float:
        seen = [observer.observe(Crop(patch, Similarity(1 + 0j, 0j)), batch.shapes[0], 0) for patch in batch.patches]
        ratios = np.array([abs(each.points - truth) / each.sigma for each, truth in zip(seen, batch.shapes)])
        return float(np.quantile(ratios[batch.weights > FILLED_IN], 0.9))

    return replace(narrow, net=net, sigma_gain=narrow.sigma_gain * reach(replace(narrow, net=net)) / reach(narrow))


def _fits(model: ShapeModel, found: Found, tuning: FitTuning = USUAL) -> list:
    fitter = choose_fitter(model, tuning=tuning)
    return [fitter.cold(as_pixels(face.photo), head, both_sides=True) for face, head in found]


def _pupil_offsets(model: ShapeModel, found: Found) -> tuple[Array, Array]:
    """For each coordinate of each pupil that is seen: the (3,) axis that it measures in the head, mirrored for the
    second eye, and the pupil's offset along it from the middle of its eye's corners."""
    axes, offsets = [np.zeros((0, 3))], [np.zeros(0)]
    for fit in _fits(model, found, NO_EYEBALLS):
        estimate, view = fit.solid.estimate, turntable(*fit.solid.estimate.state[:ANGLES])[:2]
        seen = (fit.solid.eyes.pupils - fit.landmarks[ibug.EYES[:, [0, 3]]].mean(1)) / estimate.linear
        for side, offset, lids in zip((1, -1), seen, ibug.UPPER_LIDS):
            if fit.solid.visibility[lids].mean() > 0.8:
                axes, offsets = [*axes, view * (side, 1, 1)], [*offsets, np.array([offset.real, offset.imag])]
    return np.concatenate(axes), np.concatenate(offsets)


def _robust_fit(design: Array, wanted: Array, usual: Array) -> Array:
    """Some people look elsewhere. `usual` stands where there are too few."""
    design, wanted = np.r_[design, np.eye(len(usual)) / 10], np.r_[wanted, usual / 10]
    weights = np.ones(len(wanted))
    for _ in range(10):
        solution = np.linalg.lstsq(design * weights[:, None], wanted * weights)[0]
        weights = 1 / np.hypot(1, (design @ solution - wanted) / 0.5)
    return solution


def eyeballs(model: ShapeModel, at_lens: Found, ahead: Found) -> dict[str, Any]:
    """A pupil that looks into the lens covers its eyeball's centre, and one that looks ahead is a radius before it."""
    centre = _robust_fit(*_pupil_offsets(model, at_lens), np.array([0, 0, EYEBALL_DEPTH_MM]))
    axes, offsets = _pupil_offsets(model, ahead)
    (radius,) = _robust_fit(-axes[:, 2:], offsets - axes @ centre, np.array([PUPIL_RADIUS_MM]))
    return {"eyeballs": np.array([centre, centre * (-1, 1, 1)]), "pupil_radius": float(radius)}


def profile_gain(model: ShapeModel, profiles: Found) -> float:
    """From real faces alone: redrawn ones are easier."""
    ratios = [
        (abs(fit.landmarks - face.points[: ibug.POINTS]) / fit.sigma)[face.weights[: ibug.POINTS] > FILLED_IN]
        for fit, (face, _) in zip(_fits(model, profiles), profiles)
    ]
    return float(np.quantile(np.concatenate(ratios), 0.9) / CIRCLE_90) if ratios else 1.0


def calibrated(model: ShapeModel, solid: SolidModel, unseen: Found) -> tuple[ShapeModel, dict[str, float]]:
    """Report the expressions that agree with the labels of unseen faces, and score the model on those."""
    model = replace(model, solid=replace(solid, reported=np.ones(len(solid.expressions), bool)))
    fits, fitter, faces = _fits(model, unseen), choose_fitter(model), [face for face, _ in unseen]
    ours = np.array([details.amounts for fit in fits if (details := fitter.details(fit, Camera.guess(1, 1)))])
    theirs, frontal = np.array([face.expression for face in faces]), [abs(face.angles[0]) < 0.7 for face in faces]
    ours, theirs = (each[np.isfinite(theirs).all(1) & frontal] for each in (ours, theirs))
    ours, theirs = (np.r_[each, each[:, ibug.EXPRESSION_TWINS]] for each in (ours, theirs))
    with np.errstate(all="ignore"):
        agreement = np.nan_to_num([np.corrcoef(pair)[0, 1] for pair in zip(ours.T, theirs.T)])
    reported = (agreement > LEAST_AGREEMENT) & (np.quantile(ours, 0.99, axis=0) > LEAST_RANGE)
    reported[BLINK:WIDE] = True  # they are geometry, and the overlay needs them
    reported[LOOK:EYE_EXPRESSIONS] = True  # a program needs all four directions

    trusted = np.array([face.weights[: ibug.POINTS] == face.weights.max() for face in faces])
    errors = np.array([abs(fit.landmarks - face.points[: ibug.POINTS]) for fit, face in zip(fits, faces)])
    inside = errors < CIRCLE_90 * np.array([fit.sigma for fit in fits])
    errors /= np.array([[abs(face.pose.linear)] for face in faces])
    turns = [fit.solid.estimate.state[:ANGLES] - face.angles for fit, face in zip(fits, faces)]
    scores = {
        "error_mm": errors[trusted].mean(),
        "inside_90_percent_circle": 100 * inside[trusted].mean(),
        "turn_error_degrees": np.degrees(np.hypot(*np.transpose(turns))).mean(),
        "expression_agreement": agreement[reported].mean(),
    }
    return replace(model, solid=replace(solid, reported=reported)), scores
