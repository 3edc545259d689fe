"""Training of the sieve, on heads that are placed as roughly as the scan places them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.compute.network import Network
from tracker.compute.patches import standardise
from tracker.compute.resample import crop
from tracker.detection.model import HeadModel
from tracker.detection.sieve import CROP, HEAD_HEIGHT, Sieve, sieve_score
from tracker.geometry import Array, Similarity
from tracker.progress import Progress
from tracker.training.data.augment import Augmenter
from tracker.training.data.scenes import Scene
from tracker.training.heads.covers import cover_head, spoilt
from tracker.training.heads.crops import Place, Places, is_hit, is_mining_due
from tracker.training.heads.odds import seeds_of
from tracker.training.heads.part_model import MIN_FACE
from tracker.training.nets import Spec, Stack, as_maps, optimise

BATCH, HEADS, ROUNDS = 128, 60, 6
LOST = 0.003  # the share of the heads that are found without the sieve which it may cost
LAYERS = [
    *(Spec(16, 4, 2, normalised=False), Spec(32, 3, 2), Spec(48, 3), Spec(64, 3, 2)),
    *(Spec(96, 3), Spec(1, hidden=False)),
]


def _shown(places: Places, place: Place, error: Similarity, covered: float, masked: float) -> Array:
    vary, view = places.vary, place.head.view(HEAD_HEIGHT).after(error)
    patch = crop(place.scene.pixels, view, CROP)
    if vary.chance(covered):
        cover_head(vary, patch, place.head.moved(view.inverse()), masked)
    return standardise(vary.film(patch, blur=1.2) if vary.chance(0.5) else patch)


def _head(places: Places) -> Array:
    (scene, label), vary = places.head(), places.vary
    error = vary.nudge(3.3, 0.2, 0.4) if vary.chance(0.5) else vary.nudge(1.5, 0.1, 0.15)
    return _shown(places, Place(scene, label.head), error, covered=0.45, masked=0.5)


def _clutter(places: Places, seeds: Sequence[Place]) -> Array:
    place = places.pick(seeds) if seeds else places.near_miss()
    return _shown(places, place, places.vary.nudge(0.8, 0.06, 0.1), covered=0.1, masked=0.15)


def _harder_third(net: Network, seeds: Sequence[Place]) -> list[Place]:
    return sorted(seeds, key=lambda each: -sieve_score(net, each.scene.pixels, each.head))[: len(seeds) // 3]


def train_sieve_net(
    places: Places, false_seeds: Sequence[Place], steps: int, progress: Progress, checkpoint: Path
) -> Network:
    net, hard = Stack(1, LAYERS), list[Place]()
    is_head = (torch.arange(BATCH) < HEADS).float()

    def loss_at(step: int) -> Tensor:
        if is_mining_due(step, steps, ROUNDS, hard) and false_seeds:
            hard[:] = _harder_third(net.export(), [places.pick(false_seeds) for _ in range(6 * steps)])
        clutter = (_clutter(places, hard if hard and i % 2 else false_seeds) for i in range(BATCH - HEADS))
        patches = np.array([*(_head(places) for _ in range(HEADS)), *clutter])
        return functional.binary_cross_entropy_with_logits(net(as_maps(patches)).flatten(), is_head)

    optimise(net, loss_at, progress(range(steps), "Sieve"), steps, 0.05, checkpoint)
    return net.export()


def _best_promises(model: HeadModel, sieve: Sieve, scene: Scene) -> list[float]:
    """For each head that the model finds, the highest promise of the seeds that lead to it."""
    heads, best = [label.head for label in scene.labels if not label.ignored], dict[int, float]()
    for seed in seeds_of(model.detector, scene, MIN_FACE) if heads else ():
        found, log_odds = model.confirm(scene.pixels, seed)
        for index in (i for i, head in enumerate(heads) if log_odds > 0 and is_hit(head, found)):
            best[index] = max(best.get(index, -np.inf), sieve.promise(scene.pixels, seed))
    return list(best.values())


def with_sieve(model: HeadModel, net: Network, held_out: Sequence[Scene], vary: Augmenter) -> HeadModel:
    """Its threshold is set by what it loses, covered heads included. So a poorly trained one only saves less time."""
    heads = [(scene, label) for scene in held_out for label in scene.labels if not label.ignored]
    scenes, sieve = [*held_out, *(spoilt(vary, *each, 1) for each in 2 * heads)], Sieve(net, 0.0)
    if not (promises := [promise for scene in scenes for promise in _best_promises(model, sieve, scene)]):
        return model
    return replace(model, sieve=Sieve(net, float(np.quantile(promises, LOST))))
