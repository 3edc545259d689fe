"""From the part detectors' net to a detector: what starts a hypothesis, and each view's constellation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.constellation.detector import CUES, LEAST_SCORE, PLACES, Look, PartDetector, look_at
from tracker.constellation.em import independent_presence, learn
from tracker.constellation.hypotheses import weigh
from tracker.constellation.model import Candidates, Constellation
from tracker.constellation.parts import PARTS, PartNet
from tracker.constellation.scan import seed_at
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.training.calibration import fit_logistic
from tracker.training.heads.covers import spoilt
from tracker.training.heads.crops import Place, Places, is_clutter, is_hit
from tracker.training.heads.part_net import seeds_in

AREA = 0.8  # in which candidates are sought, in square head heights
MIN_FACE = 36
# In an average training photo: the false hypotheses that each part may start, and those that go on to the verifier.
SEEDS, VERIFIED = (14, 2.5, 2.5, 2.5, 2.5), 18
VIEW_EDGES, VIEW_ROUNDS = (-0.7, 0.7), 3  # the labelled yaws by which heads are first sorted


def _false_seeds(net: PartNet, places: Places, count: int, rates: Sequence[float]) -> tuple[Array, list[Place]]:
    """The score from which each part starts so many false hypotheses a photo, and those."""
    found, least = list[tuple[int, float, Place]](), np.where(rates, LEAST_SCORE, np.inf)
    for scene in (places.pick(places.complete) for _ in range(count)):
        seeds = seeds_in(net, scene, least, MIN_FACE)
        found += [(part, score, Place(scene, head)) for part, score, head, _ in seeds if is_clutter(scene, head)]
    for part, rate in enumerate(rates):
        ranked = sorted((score for each, score, _ in found if each == part), reverse=True)
        least[part] = ranked[round(rate * count)] if len(ranked) > round(rate * count) else least[part]
    return least, [place for part, score, place in found if score > least[part]]


def _on_heads(net: PartNet, places: Places, least: Array, count: int) -> tuple[list[Look], Array]:
    """What is found around training heads, some covered, from one of their own seeds; and their labelled yaws."""
    looks, yaws = [], []
    for _ in range(count):
        scene = spoilt(places.vary, *places.head(), 0.5)
        truth = scene.labels[0].head
        seeds = [head for *_, head, _ in seeds_in(net, scene, least, 0.35 * truth.height) if is_hit(truth, head)]
        if seeds:
            looks.append(look_at(net, scene.pixels, places.pick(seeds)))
            yaws.append(truth.yaw)
    if not looks:
        raise DataError("the part detectors have learned to find no head; check the boxes, or give a larger --effort")
    return looks, np.array(yaws)


def _appearance(heads: Look, clutter: Look) -> Array:
    """For each part, the log ratio of a candidate's cues on heads and on clutter, by logistic regression."""
    lines = np.zeros((PARTS, CUES + 1))
    for part in range(PARTS):
        true, false = (each.cues[:, part][np.arange(PLACES) < each.counts[:, part, None]] for each in (heads, clutter))
        if min(len(true), len(false)) > CUES:
            lines[part] = fit_logistic(np.r_[true, false], np.arange(len(true) + len(false)) < len(true))
            lines[part, CUES] -= math.log(len(true) / len(false))
    return lines


def _learn_view(found: Candidates, clutter: Array) -> Constellation:
    """EM, which is not told which candidates are the true parts."""
    seen = found.counts > 0
    mean = (found.positions[..., 0] * seen).sum(0) / np.maximum(seen.sum(0), 1)
    even = independent_presence(np.full(PARTS, 0.5))
    model = learn(Constellation(mean, 0.1**2 * np.eye(2 * PARTS), even, clutter, AREA), found, least_variance=0.025**2)
    # The rates that count are those where there is no head. Unseen patterns of cover stay possible.
    return replace(model, clutter=clutter, presence=0.97 * model.presence + 0.03 * even)


def _learn_views(found: Candidates, views: Array, clutter: Array) -> tuple[tuple[Constellation, ...], Array]:
    """A mixture. After each round a head goes to the view that explains it best."""
    for _ in range(VIEW_ROUNDS):
        members = [views == view for view in np.unique(views)]
        models = tuple(_learn_view(Candidates._make(each[chosen] for each in found), clutter) for chosen in members)
        shares = np.mean(members, 1)
        views = np.argmax([weigh(model, found).log_ratio + math.log(p) for model, p in zip(models, shares)], 0)
    return models, shares


def learn_detector(net: PartNet, places: Places, samples: int, seeds: Sequence[float] = SEEDS) -> PartDetector:
    photos = samples // 12
    least, false = _false_seeds(net, places, photos, seeds)
    looks, yaws = _on_heads(net, places, least, samples)
    false += [places.anywhere() for _ in range(photos - len(false))]
    heads, clutter = (
        Look._make(map(np.array, zip(*each)))
        for each in (looks, [look_at(net, scene.pixels, head) for scene, head in false])
    )
    appearance = _appearance(heads, clutter)
    gains = np.einsum("spkc,pc->spk", heads.cues, appearance[:, :CUES], order="C") + appearance[:, CUES:]
    rates = (clutter.counts.sum(0) + 1) / (len(false) + 1)
    views = _learn_views(Candidates(heads.positions, heads.counts, gains), np.digitize(yaws, VIEW_EDGES), rates)
    detector = PartDetector(net, np.minimum(least, 1e3), *views, appearance, -math.inf)
    ratios = (detector.examine(scene.pixels, seed_at(head)).log_ratio for scene, head in false)
    return replace(detector, least_ratio=sorted(ratios)[-VERIFIED * photos :][0])
