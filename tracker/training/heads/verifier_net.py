"""Training of the verifier's net, in rounds that each look for harder clutter."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.compute.network import Network
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.detection.verifier import CROP, HEAD_HEIGHT, OUTPUTS, Verifier, view_of
from tracker.geometry import USUAL_ASPECT, Array, Head, Similarity
from tracker.progress import Progress
from tracker.training.heads.covers import cover_head
from tracker.training.heads.crops import Place, Places, is_clutter, is_mining_due
from tracker.training.heads.prints import printed
from tracker.training.nets import Spec, Stack, as_maps, optimise

BATCH, HEADS, ROUNDS = 128, 56, 7
LAYERS = [
    *(
        Spec(16, 4, 2, normalised=False),
        Spec(32, 3, 2),
        Spec(48, 3, 1, 1),
        Spec(64, 3, 2, 1),
        Spec(64, 3, 1, 1),
        Spec(96, 3, 2, 1),
    ),
    *(Spec(128, 3), Spec(OUTPUTS, hidden=False)),
]
TURNED = 0.6  # radians of yaw; such heads are the hardest to know under a cover
NO_TARGET = [0.0] * (2 * OUTPUTS - 2)
CENTRED = Head(0j, HEAD_HEIGHT, USUAL_ASPECT * HEAD_HEIGHT)


def _film(places: Places, patch: Array, head: Head, covered: float) -> Array:
    if places.vary.chance(covered):
        if head is CENTRED:  # clutter: seldom masked, as a mask does speak for a head
            cover_head(places.vary, patch, head._replace(yaw=places.vary.rng.normal(0, 0.7)), masked=0.15)
        else:
            cover_head(places.vary, patch, head)
    return standardise(places.vary.film(patch, blur=2))


def _head(places: Places) -> tuple[Array, list[float]]:
    """A crop near a head, with the outputs wanted for it and then their weights."""
    (scene, label), vary = places.head(), places.vary
    error = vary.nudge(4, 0.18, 0.33) if vary.chance(0.5) else vary.nudge(1.5, 0.07, 0.1)
    view = view_of(label.head).after(error)
    seen = label.head.moved(view.inverse())
    centre, aspect = seen.centre / HEAD_HEIGHT, seen.width / seen.height / USUAL_ASPECT
    wanted = centre.real, centre.imag, math.log(seen.height / HEAD_HEIGHT), math.log(aspect), *seen[3:]
    covered = 0.55 if abs(seen.yaw) > TURNED else 0.36
    return _film(places, crop(scene.pixels, view, CROP), seen, covered), [*wanted, 2, 2, 1.5, 0.5, *label.trust]


def _clutter(places: Places, proposed: Sequence[Place], hard: Sequence[Place]) -> tuple[Array, list[float]]:
    kind = places.vary.between(0, 1)
    if kind > 0.93:
        scene, label = places.head()
        patch = printed(places.vary, crop(scene.pixels, view_of(label.head), CROP), HEAD_HEIGHT)
        moved = Similarity(1, (CROP - 1) / 2 * (1 + 1j)).after(places.vary.nudge(2, 0.12, 0.15))
        return _film(places, crop(as_pixels(cv2.convertScaleAbs(patch)), moved, CROP), CENTRED, 0.1), NO_TARGET
    if kind > 0.9:  # so that a hypothesis with the wrong roll loses to the right one
        scene, (head, *_) = places.head()
        head = head._replace(roll=head.roll + places.vary.between(1.4, math.tau - 1.4))
    elif kind < 0.08 or not proposed:
        scene, head = places.near_miss()
    else:
        scene, head = places.pick(hard if hard and kind < 0.65 else proposed)
    view = view_of(head).after(places.vary.nudge(1.2, 0.07, 0.12))
    return _film(places, crop(scene.pixels, view, CROP), CENTRED, 0.25), NO_TARGET


def _hardest(net: Network, candidates: Sequence[Place]) -> list[Place]:
    """The tenth of the clutter that scores highest once the verifier has moved it to its liking."""
    verifier, scored = Verifier(net, np.zeros(3)), []
    for scene, head in candidates:
        score, moved = verifier.refine(scene.pixels, head)
        if score > -3 and is_clutter(scene, moved):
            score, head = verifier.refine(scene.pixels, moved)[0], moved
        elif score > -3:  # it slid onto a real face
            continue
        scored.append((score, Place(scene, head)))
    return [place for _, place in sorted(scored, key=lambda pair: -pair[0])[: len(candidates) // 10]]


def train_verifier_net(
    places: Places, proposed: Sequence[Place], steps: int, progress: Progress, checkpoint: Path
) -> Network:
    """`proposed` is the clutter that the constellation lets through."""
    net, hard = Stack(1, LAYERS), list[Place]()
    is_head = (torch.arange(BATCH) < HEADS).float()

    def loss_at(step: int) -> Tensor:
        if is_mining_due(step, steps, ROUNDS, hard) and proposed:
            fresh = [places.pick(proposed) for _ in range(2 * steps)] + [places.near_miss() for _ in range(steps // 4)]
            hard[:] = _hardest(net.export(), [*hard, *fresh])
        samples = [_head(places) if i < HEADS else _clutter(places, proposed, hard) for i in range(BATCH)]
        patches, targets = (np.array(column, np.float32) for column in zip(*samples))
        out, (wanted, weights) = net(as_maps(patches)).flatten(1), torch.from_numpy(targets).chunk(2, 1)
        placing = (functional.smooth_l1_loss(out[:, 1:], wanted, reduction="none", beta=0.02) * weights).sum() / HEADS
        return 2 * functional.binary_cross_entropy_with_logits(out[:, 0], is_head) + placing

    optimise(net, loss_at, progress(range(steps), "Verifier"), steps, 0.1, checkpoint)
    return net.export()
