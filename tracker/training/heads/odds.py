"""The odds of a head, fitted on held-out photos to what the constellation and the nets say of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tracker.compute.network import Network
from tracker.compute.resample import size_of
from tracker.constellation.detector import PartDetector
from tracker.constellation.scan import Detector, Proposal, plan_tiles, scan_tile, seed_at
from tracker.detection.model import Detection, HeadModel, suppress
from tracker.detection.reviewer import Reviewer, review_score
from tracker.detection.verifier import HOPELESS, Verifier
from tracker.geometry import Array
from tracker.training.calibration import fit_logistic
from tracker.training.data.augment import Augmenter
from tracker.training.data.scenes import Scene
from tracker.training.heads.covers import spoilt
from tracker.training.heads.crops import is_clutter, is_hit
from tracker.training.heads.part_model import MIN_FACE

UNLABELLED_FACES = 0.01  # a share of the clutter: faces that the labellers missed, and statues
# Against the verifier and the constellation. There are too few doubtful heads to fit it: one photo of dolls decides.
REVIEW_SHARE = 0.75


class TrainedHeads(NamedTuple):
    model: HeadModel
    scores: dict[str, float]  # on the photos that were held out


def seeds_of(detector: Detector, scene: Scene, min_face: float) -> Iterator[Proposal]:
    for tile in plan_tiles(detector.grid, *size_of(scene.pixels), min_face):
        yield from scan_tile(detector, scene.pixels, tile)


def _evidence(detector: PartDetector, verifier: Verifier, reviewer: Network, scene: Scene) -> Iterator[tuple]:
    """For each head or piece of clutter that is verified: its score, its log ratio, its review, and which it is."""
    labels, found = [label.head for label in scene.labels if not label.ignored], []
    for seed in seeds_of(detector, scene, MIN_FACE):
        head, ratio, *_ = detector.examine(scene.pixels, seed)
        if ratio > detector.least_ratio:
            score, head = verifier.verify(scene.pixels, head)
            found.append(Detection(head, score))
    for head, score in suppress([each for each in found if each.log_odds > HOPELESS]):
        if (hit := any(is_hit(each, head) for each in labels)) or is_clutter(scene, head):
            ratio = detector.examine(scene.pixels, seed_at(head)).log_ratio
            yield score, ratio, review_score(reviewer, scene.pixels, head), hit


def _weights(rows: Array, columns: list[int]) -> Array:
    """For all three scores of `_evidence`, of which only these count."""
    weights = np.zeros(3)
    weights[columns] = fit_logistic(rows[:, columns], rows[:, -1] > 0, UNLABELLED_FACES)[:-1]
    return weights


def _to_log_odds(plain: Array, weights: Array) -> Array:
    """The covered heads show what each score is worth, but must not make heads seem commoner than they are."""
    slope, intercept = fit_logistic(plain[:, :3] @ weights[:, None], plain[:, -1] > 0, UNLABELLED_FACES)
    return np.r_[slope * weights, intercept]


def calibrate(
    detector: PartDetector, verifier: Network, reviewer: Network, held_out: Sequence[Scene], vary: Augmenter
) -> TrainedHeads:
    """Some heads are also covered for it."""
    heads = [(scene, label) for scene in held_out for label in scene.labels if not label.ignored]
    raw = Verifier(verifier, np.zeros(3))
    plain, covered = (
        np.reshape([row for scene in scenes for row in _evidence(detector, raw, reviewer, scene)], (-1, 4))
        for scenes in (held_out, [spoilt(vary, *each, 1) for each in heads[::3]])
    )
    verified, reviewed = (_weights(np.r_[plain, covered], columns) for columns in ([0, 1], [2]))
    first, last = (
        np.delete(_to_log_odds(plain, verified), 2),
        _to_log_odds(plain, verified + REVIEW_SHARE * (reviewed - verified)),
    )
    reported, real = plain[:, :3] @ last[:3] + last[3] > 0, plain[:, -1] > 0
    scores = {
        "recall_percent": 100 * (reported & real).sum() / len(heads),
        "false_per_100_photos": 100 * (reported & ~real).sum() / len(held_out),
    }
    return TrainedHeads(HeadModel(detector, Verifier(verifier, first), Reviewer(reviewer, last)), scores)
