"""Training of a shape model, for any mark-up."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import torch

from tracker.btsm.em import Estimate
from tracker.btsm.learned import FACE, LearnedObserver, PointNet
from tracker.btsm.model import BOX_MODES, ShapeModel, start_features
from tracker.btsm.prior import ShapePrior
from tracker.btsm.procrustes import procrustes_mean
from tracker.btsm.search import Crop
from tracker.compute.resample import as_pixels, size_of
from tracker.detection.model import HeadModel
from tracker.detection.search import HeadSearch
from tracker.detection.tuning import SearchTuning
from tracker.errors import DataError
from tracker.fitting.choice import choose_fitter
from tracker.fitting.pose import projector
from tracker.geometry import CIRCLE_90, Array, Head, Similarity, extent, overlap
from tracker.progress import Progress
from tracker.training.calibration import fit_logistic, ridge
from tracker.training.data.augment import Augmenter
from tracker.training.data.faces import Faces, load_faces
from tracker.training.data.markup import learn_markup, learn_solid
from tracker.training.shape.crops import FaceCrops
from tracker.training.shape.examples import PhotoExamples
from tracker.training.shape.profiles import learn_profiles
lazy from tracker.training.shape.point_net import TrainablePointNet, train_point_net

FEWEST_FACES = 20
MOST_STEPS, STEPS_PER_FACE = 40_000, 20
FREE_SHARE = 0.25  # of the variance of the lids and inner lips, that EM is given
RIGHT = 0.065  # the mean error, over the face's extent, of a right fit: a tenth of the span of the eyes


class TrainedShape(NamedTuple):
    model: ShapeModel
    scores: dict[str, float]  # on the faces that were held out


def examples_of(faces: Faces, seed: int) -> PhotoExamples:
    mean = procrustes_mean(faces.shapes)
    vary = Augmenter(np.random.default_rng(seed), [as_pixels(photo) for photo in faces.photos])
    return PhotoExamples(*faces, mean * FACE / extent(mean), learn_markup(faces.shapes), vary)


def crops_of(faces: Faces, seed: int) -> FaceCrops:
    examples = examples_of(faces, seed)
    return FaceCrops(examples.draw, examples.mean, examples.markup, examples.vary)


def detect_face(heads: HeadModel, photo: Array, shape: Array) -> Head | None:
    size, around = extent(shape), Head(shape.mean(), extent(shape), extent(shape))
    search = HeadSearch(heads, *size_of(photo), max(0.6 * size, 16), SearchTuning())
    return next((head for head, *_ in search.everywhere(as_pixels(photo), 0) if overlap(head, around) > 0.6), None)


def detect_faces(heads: HeadModel, faces: Faces) -> list[tuple[Array, Array, Head]]:
    """Each photo and shape with the head that the detector finds there, if it finds one."""
    return [
        (as_pixels(photo), shape, head) for photo, shape in zip(*faces) if (head := detect_face(heads, photo, shape))
    ]


def _head_maps(prior: ShapePrior, detected: list[tuple[Array, Array, Head]]) -> tuple[Array, Array]:
    """From a head to a starting shape, and from a fitted shape back to a head."""
    starts = np.array([head.frame.undo(shape) for _, shape, head in detected])
    start_map = ridge(np.array([start_features(head) for *_, head in detected]), starts, 0.5)
    features, boxes = np.zeros((len(detected), 1 + BOX_MODES)), []
    for row, (_, shape, head) in zip(features, detected):
        estimate = Estimate.at(prior, shape, BOX_MODES)
        row[:] = 1, *estimate.b
        centre, height, width, *_ = head.moved(estimate.pose.inverse())
        boxes.append((centre.real, centre.imag, height, width))
    return start_map, ridge(features, np.array(boxes), 0.05)


def fit_calibration(observer: LearnedObserver, crops: FaceCrops) -> Array:
    """How the odds of a right fit fall with its sigma, on spoilt crops of unseen faces and on crops of none."""
    batch, spreads, right = crops.batch(2000, faceless=100), [], []
    for patch, truth, weights in zip(batch.patches, batch.shapes, batch.weights):
        seen = observer.observe(Crop(patch, Similarity(1 + 0j, 0j)), truth, 0)
        spreads.append([np.log(seen.sigma.mean() / FACE)])
        right.append(weights.any() and np.average(abs(seen.points - truth), weights=weights) < RIGHT * FACE)
    return fit_logistic(np.array(spreads), np.array(right))


def _misses(model: ShapeModel, observer: str, detected: list[tuple[Array, Array, Head]]) -> tuple[Array, Array]:
    """Each point's error and reported sigma after a cold start, over the face's extent."""
    fitter = choose_fitter(model, observer)
    fits = [(fitter.cold(pixels, head), shape) for pixels, shape, head in detected]
    errors = np.array([abs(fit.landmarks - shape) / extent(shape) for fit, shape in fits])
    return errors, np.array([fit.sigma / extent(shape) for fit, shape in fits])


def complete_model(
    net: PointNet | None, training: Faces, held_out: Faces, heads: HeadModel, seed: int, progress: Progress
) -> TrainedShape:
    """Everything but the net. `training` comes with its mirror images."""
    examples = examples_of(training, seed)
    markup, blinks = examples.markup, examples.blinking_shapes(len(training.shapes) // 2)
    prior = ShapePrior.learn(np.concatenate([training.shapes, blinks]))
    detected, unseen = (
        detect_faces(heads, training.subset(np.s_[:: 1 + len(training.shapes) // 2000])),
        detect_faces(heads, held_out),
    )
    if len(detected) < FEWEST_FACES // 2 or not unseen:
        raise DataError(f"the head model finds only {len(detected) + len(unseen)} of the labelled faces")
    profiles = learn_profiles(prior, markup, *training, progress)
    projection = projector(*learn_solid(training.shapes))
    model = ShapeModel(prior, None, profiles, markup, projection, *_head_maps(prior, detected), np.zeros(2))

    errors, _ = _misses(model, "profile", unseen)
    model = replace(model, profiles=replace(profiles, errors=np.quantile(errors, 0.9, axis=0) / CIRCLE_90))
    scores: dict[str, float] = {"profile_error_percent": 100 * errors.mean()}
    if net is not None:
        # Lids and lips err together, so their gap is known far better than their sigmas say.
        shares = np.ones(len(prior.mean))
        shares[[*markup.lids.flat, *markup.features.get("inner_lips", ())]] = FREE_SHARE
        errors, sigma = _misses(
            replace(model, learned=LearnedObserver(net, model.extent, 1.0, profiles.errors, shares)), "learned", unseen
        )
        gain = float(np.quantile(errors / sigma, 0.9) / CIRCLE_90)
        learned = LearnedObserver(net, model.extent, gain, gain * np.median(sigma, 0), shares)
        model = replace(model, learned=learned, calibration=fit_calibration(learned, crops_of(held_out, seed)))
        scores["learned_error_percent"] = 100 * errors.mean()
    return TrainedShape(model, scores)


def split_faces(source: Path, progress: Progress) -> tuple[Faces, Faces]:
    """The faces to train on and those to calibrate on, each with their mirror images."""
    faces = load_faces(source, progress)
    count = len(faces.shapes)
    if count < FEWEST_FACES:
        raise DataError(f"{source}: {count} faces, but training needs at least {FEWEST_FACES}")
    every = 25 if count > 1000 else 8
    held, order = np.arange(count) % every == every // 2, learn_markup(faces.shapes).mirror
    return faces.subset(~held).with_mirror_images(order), faces.subset(held).with_mirror_images(order)


def train_shape(
    source: Path, heads: HeadModel, learned: bool, seed: int, effort: float, progress: Progress
) -> TrainedShape:
    """Without `learned`, only the published observer is trained, which needs no PyTorch."""
    training, held_out = split_faces(source, progress)
    net = None
    if learned:
        steps = max(round(effort * min(MOST_STEPS, STEPS_PER_FACE * len(training.shapes))), 1)
        torch.manual_seed(seed)
        trained = TrainablePointNet((crops := crops_of(training, seed)).mean)
        train_point_net(trained, crops, steps, progress)
        net = trained.export()
    return complete_model(net, training, held_out, heads, seed, progress)
