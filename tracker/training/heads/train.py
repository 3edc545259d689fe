"""Training of the default head model, from labelled photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from tracker.btsm.model import ShapeModel
from tracker.constellation.detector import PartDetector
from tracker.detection.verifier import Verifier
from tracker.errors import DataError
from tracker.progress import Progress
from tracker.training.data.scenes import Scene, flipped, load_scenes, on_its_side
from tracker.training.heads.crops import Place, Places, is_clutter
from tracker.training.heads.fitted import fitted_heads
from tracker.training.heads.odds import TrainedHeads, calibrate, seeds_of
from tracker.training.heads.part_model import learn_detector
from tracker.training.heads.part_net import train_part_net
from tracker.training.heads.reviewer_net import ReviewCrops, train_reviewer_net
from tracker.training.heads.sieve import train_sieve_net, with_sieve
from tracker.training.heads.verifier_net import train_verifier_net
from tracker.training.nets import steps_taken

SAMPLES, FITTED = 8_000, 36_000  # crops for the constellation's EM, and heads that are given landmarks
STEPS = {"parts": 42_000, "verifier": 52_000, "reviewer": 20_000, "sieve": 30_000}


def proposed_clutter(
    detector: PartDetector, scenes: Sequence[Scene], progress: Progress
) -> tuple[list[Place], list[Place]]:
    """As the scan places it, and as the constellation does."""
    seeded, examined = list[Place](), list[Place]()
    for scene in progress(scenes, "Finding clutter"):
        # Where there are people, the smallest faces are not labelled.
        for seed in seeds_of(detector, scene, 30 if scene.labels else 16):
            for clutter, head in ((seeded, seed.head), (examined, detector.examine(scene.pixels, seed).head)):
                if is_clutter(scene, head):
                    clutter.append(Place(scene, head))
    return seeded, examined


def split_scenes(data: Path, progress: Progress) -> tuple[list[Scene], list[Scene]]:
    """Those to train on and those to calibrate on, each with their mirror images."""
    training, held_out = list[Scene](), list[Scene]()
    for index, scene in enumerate(load_scenes(data, progress)):
        (held_out if scene.complete and index % 7 == 3 else training).append(scene)
    if not any(label for scene in held_out for label in scene.labels if not label.ignored):
        raise DataError(f"{data / 'detection' / 'train'}: too few labelled photos; a seventh must be held out")
    turned = [on_its_side(scene) for scene in training if scene.complete]
    return [*training, *map(flipped, training), *turned], [*held_out, *map(flipped, held_out)]


def train_heads(
    data: Path, shapes: ShapeModel, checkpoints: Path, seed: int, effort: float, progress: Progress
) -> TrainedHeads:
    """`effort` scales the number of steps. `shapes` is a bundled model, which the reviewer starts from."""
    (training, unseen), files = split_scenes(data, progress), {name: checkpoints / f"{name}.pt" for name in STEPS}
    # A resumed run must not draw the same crops again.
    places = Places(training, np.random.default_rng([seed, *map(steps_taken, files.values())]))
    plans = {name: (max(round(effort * steps), 1), progress, files[name]) for name, steps in STEPS.items()}
    torch.manual_seed(seed)
    parts = train_part_net(places, *plans["parts"])
    detector = learn_detector(parts, places, round(max(SAMPLES * min(effort, 1), 300)))
    false_seeds, clutter = proposed_clutter(detector, places.complete, progress)
    net = train_verifier_net(places, clutter, *plans["verifier"])
    heads = fitted_heads(places, shapes, round(max(FITTED * min(effort, 1), 50)), progress)
    crops = ReviewCrops(places, Verifier(net, np.zeros(3)), heads, progress(clutter, "Verifying clutter"))
    reviewer = train_reviewer_net(crops, shapes, *plans["reviewer"])
    sieve = train_sieve_net(places, false_seeds, *plans["sieve"])
    model, scores = calibrate(detector, net, reviewer, unseen, places.vary)
    return TrainedHeads(with_sieve(model, sieve, unseen, places.vary), scores)
