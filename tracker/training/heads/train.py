"""Training of the default head model, from labelled photos."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tracker.compute.network import Network
from tracker.compute.resample import size_of
from tracker.constellation.detector import PartDetector
from tracker.constellation.scan import Proposal, plan_tiles, scan_tile, seed_at
from tracker.detection.model import Detection, HeadModel, suppress
from tracker.detection.verifier import HOPELESS, Verifier
from tracker.errors import DataError
from tracker.progress import Progress
from tracker.training.calibration import fit_logistic
from tracker.training.data.augment import Augmenter
from tracker.training.data.scenes import Scene, flipped, load_scenes, on_its_side
from tracker.training.heads.covers import spoilt
from tracker.training.heads.crops import Place, Places, is_clutter, is_hit
from tracker.training.heads.part_model import MIN_FACE, learn_detector
from tracker.training.heads.part_net import train_part_net
from tracker.training.heads.verifier_net import train_verifier_net
from tracker.training.nets import steps_taken

PART_STEPS, VERIFIER_STEPS, SAMPLES = 42_000, 52_000, 8_000
UNLABELLED_FACES = 0.01  # a share of the clutter: faces that the labellers missed, and statues


class TrainedHeads(NamedTuple):
    model: HeadModel
    scores: dict[str, float]  # on the photos that were held out


def hypotheses(detector: PartDetector, scene: Scene, min_face: float) -> Iterator[Proposal]:
    for tile in plan_tiles(detector.grid, *size_of(scene.pixels), min_face):
        yield from (detector.examine(scene.pixels, seed) for seed in scan_tile(detector, scene.pixels, tile))


def proposed_clutter(detector: PartDetector, scenes: Sequence[Scene], progress: Progress) -> list[Place]:
    clutter = []
    for scene in progress(scenes, "Finding clutter"):
        # Where there are people, the smallest faces are not labelled.
        found = hypotheses(detector, scene, 30 if scene.labels else 16)
        clutter += [Place(scene, head) for head, *_ in found if is_clutter(scene, head)]
    return clutter


def _evidence(detector: PartDetector, verifier: Verifier, scene: Scene) -> Iterator[tuple[float, float, bool]]:
    """For each head or piece of clutter that is verified: its score, its log ratio, and which it is."""
    labels, found = [label.head for label in scene.labels if not label.ignored], []
    for head, ratio, *_ in hypotheses(detector, scene, MIN_FACE):
        if ratio > detector.least_ratio:
            score, head = verifier.verify(scene.pixels, head)
            found.append(Detection(head, score))
    for seen in suppress([each for each in found if each.log_odds > HOPELESS]):
        if (hit := any(is_hit(each, seen.head) for each in labels)) or is_clutter(scene, seen.head):
            yield seen.log_odds, detector.examine(scene.pixels, seed_at(seen.head)).log_ratio, hit


def calibrate(detector: PartDetector, net: Network, held_out: Sequence[Scene], vary: Augmenter) -> TrainedHeads:
    """Fit the odds of a head to the verifier's score and the constellation's ratio. Some heads are covered for it."""
    heads = [(scene, label) for scene in held_out for label in scene.labels if not label.ignored]
    raw, covered = Verifier(net, np.zeros(3)), [spoilt(vary, *each, 1) for each in heads[::3]]
    plain, more = (
        np.reshape([row for scene in scenes for row in _evidence(detector, raw, scene)], (-1, 3))
        for scenes in (held_out, covered)
    )
    calibration = fit_logistic(np.r_[plain, more][:, :2], np.r_[plain, more][:, 2] > 0, UNLABELLED_FACES)
    scored, real = plain[:, :2] @ calibration[:2], plain[:, 2] > 0
    # The covered heads show what the parts are worth, but must not make heads seem commoner than they are.
    slope, intercept = fit_logistic(scored[:, None], real, UNLABELLED_FACES)
    calibration, reported = np.r_[slope * calibration[:2], intercept], slope * scored + intercept > 0
    scores = {
        "recall_percent": 100 * (reported & real).sum() / len(heads),
        "false_per_100_photos": 100 * (reported & ~real).sum() / len(held_out),
    }
    return TrainedHeads(HeadModel(detector, Verifier(net, calibration)), scores)


def split_scenes(data: Path, progress: Progress) -> tuple[list[Scene], list[Scene]]:
    """Those to train on and those to calibrate on, each with their mirror images."""
    training, held_out = list[Scene](), list[Scene]()
    for index, scene in enumerate(load_scenes(data, progress)):
        (held_out if scene.complete and index % 7 == 3 else training).append(scene)
    if not any(label for scene in held_out for label in scene.labels if not label.ignored):
        raise DataError(f"{data / 'detection' / 'train'}: too few labelled photos; a seventh must be held out")
    turned = [on_its_side(scene) for scene in training if scene.complete]
    return [*training, *map(flipped, training), *turned], [*held_out, *map(flipped, held_out)]


def train_heads(data: Path, checkpoints: Path, seed: int, effort: float, progress: Progress) -> TrainedHeads:
    """`effort` scales the number of steps."""
    (training, held_out), files = split_scenes(data, progress), [checkpoints / "parts.pt", checkpoints / "verifier.pt"]
    # A resumed run must not draw the same crops again.
    places = Places(training, np.random.default_rng([seed, *map(steps_taken, files)]))
    part_steps, verifier_steps = (max(round(effort * steps), 1) for steps in (PART_STEPS, VERIFIER_STEPS))
    torch.manual_seed(seed)
    parts = train_part_net(places, part_steps, progress, files[0])
    detector = learn_detector(parts, places, round(max(SAMPLES * min(effort, 1), 300)))
    clutter = proposed_clutter(detector, places.complete, progress)
    net = train_verifier_net(places, clutter, verifier_steps, progress, files[1])
    return calibrate(detector, net, held_out, places.vary)
