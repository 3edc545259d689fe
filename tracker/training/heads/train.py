"""Training of the default head model, from labelled photos."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.compute.network import Network
from tracker.compute.resample import size_of
from tracker.constellation.parts import PartDetector
from tracker.constellation.scan import Proposal, plan_tiles, scan_tile
from tracker.detection.model import Detection, HeadModel, suppress
from tracker.detection.verifier import HOPELESS, Verifier
from tracker.errors import DataError
from tracker.geometry import overlap
from tracker.progress import Progress
from tracker.training.calibration import fit_logistic
from tracker.training.data.scenes import Scene, flipped, load_scenes, on_its_side
from tracker.training.heads.crops import Place, Places, is_clutter
from tracker.training.heads.part_model import learn_detector
from tracker.training.heads.part_net import train_part_net
from tracker.training.heads.verifier_net import train_verifier_net

PART_STEPS, VERIFIER_STEPS = 12_000, 32_000


class TrainedHeads(NamedTuple):
    model: HeadModel
    scores: dict[str, float]  # on the photos that were held out


def proposals(detector: PartDetector, scene: Scene, min_face: float) -> Iterator[Proposal]:
    for tile in plan_tiles(detector.grid, *size_of(scene.pixels), min_face):
        yield from scan_tile(detector, scene.pixels, tile)


def proposed_clutter(detector: PartDetector, scenes: Sequence[Scene], progress: Progress) -> list[Place]:
    clutter = []
    for scene in progress(scenes, "Finding clutter"):
        # Where there are people, the smallest faces are not labelled.
        found = proposals(detector, scene, 30 if scene.labels else 16)
        clutter += [Place(scene, head) for head, *_ in found if is_clutter(scene, head)]
    return clutter


def _calibrate(detector: PartDetector, net: Network, held_out: Sequence[Scene]) -> TrainedHeads:
    """Fit the odds of a head to the verifier's score and the constellation's ratio."""
    raw, evidence, truth, heads = Verifier(net, np.zeros(3)), [], [], 0
    for scene in held_out:
        labels = [label.head for label in scene.labels if not label.ignored]
        ratios = {}
        for head, ratio, _ in proposals(detector, scene, 36):
            score, head = raw.verify(scene.pixels, head)
            ratios[Detection(head, score)] = ratio
        heads += len(labels)
        for head, score in suppress([each for each in ratios if each.log_odds > HOPELESS]):
            hit = any(overlap(head, each) > 0.5 and 0.5 < head.height / each.height < 2 for each in labels)
            if hit or is_clutter(scene, head):
                evidence.append((score, ratios[Detection(head, score)]))
                truth.append(hit)
    calibration = fit_logistic(np.reshape(evidence, (-1, 2)), np.array(truth, bool))
    reported, real = np.reshape(evidence, (-1, 2)) @ calibration[:2] + calibration[2] > 0, np.array(truth, bool)
    scores = {
        "recall_percent": 100 * (reported & real).sum() / max(heads, 1),
        "false_per_100_photos": 100 * (reported & ~real).sum() / max(len(held_out), 1),
    }
    return TrainedHeads(HeadModel(detector, Verifier(net, calibration)), scores)


def train_heads(data: Path, seed: int, effort: float, progress: Progress) -> TrainedHeads:
    """`effort` scales the number of steps."""
    training, held_out = list[Scene](), list[Scene]()
    for index, scene in enumerate(load_scenes(data, progress)):
        (held_out if scene.complete and index % 7 == 3 else training).append(scene)
    if not any(label for scene in held_out for label in scene.labels if not label.ignored):
        raise DataError(f"{data / 'detection' / 'train'}: too few labelled photos; a seventh must be held out")
    training += [flipped(scene) for scene in training] + [on_its_side(scene) for scene in training if scene.complete]
    places = Places(training, np.random.default_rng(seed))

    steps = max(round(effort * PART_STEPS), 1)
    detector = learn_detector(train_part_net(places, steps, seed, progress), places, max(steps, 300))
    clutter = proposed_clutter(detector, places.complete, progress)
    net = train_verifier_net(places, clutter, max(round(effort * VERIFIER_STEPS), 1), seed, progress)
    return _calibrate(detector, net, held_out + [flipped(scene) for scene in held_out])
