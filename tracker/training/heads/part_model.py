"""From the part detectors' responses to a detector: each view's constellation, and the map from parts to head."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.compute.resample import crop, size_of
from tracker.constellation.em import independent_presence, learn
from tracker.constellation.model import Candidates, Constellation, patterns
from tracker.constellation.parts import (
    HEAD_HEIGHT,
    PARTS,
    PLACES,
    REACH,
    VIEW_YAWS,
    VIEWS,
    PartDetector,
    PartNet,
    Responses,
    respond,
)
from tracker.constellation.scan import plan_tiles
from tracker.errors import DataError
from tracker.geometry import USUAL_ASPECT, Array, Head, Similarity
from tracker.training.calibration import fit_logistic
from tracker.training.heads.crops import Places, is_clutter

AREA = math.pi * REACH**2
CROP = 64
VERIFIED = 10  # false hypotheses that go on to the verifier, in an average training photo


def _select(responses: Responses, rows: Array | list[int]) -> Responses:
    return Responses._make(
        [*(field[rows] for field in responses[:3]), Candidates._make(each[rows] for each in responses.found)]
    )


def _joined(many: Sequence[Responses]) -> Responses:
    *plain, found = zip(*many)
    return Responses._make([*map(np.concatenate, plain), Candidates._make(map(np.concatenate, zip(*found)))])


def _on_heads(net: PartNet, places: Places, count: int) -> tuple[Responses, list[Head]]:
    """The responses to training heads, some covered, and each head in its patch's pixels."""
    found, heads, vary = [], [], places.vary
    for _ in range(count):
        scene, label = places.head()
        linear = cmath.rect(
            label.head.height / HEAD_HEIGHT * math.exp(vary.between(-0.18, 0.18)), vary.rng.normal(0, 0.15)
        )
        view = Similarity(linear, label.head.centre).after(vary.nudge(3, 0, 0))
        patch = crop(scene.pixels, view, CROP)
        if vary.chance(0.2):
            vary.cover(patch, HEAD_HEIGHT * 0.85)
        responses = respond(net, patch)
        head = label.head.moved(Similarity(1, (CROP - 1) / 2 * (1 + 1j)).after(view.inverse()))
        distances = abs(responses.centres - head.centre)
        if len(distances) and distances.min() < 0.3 * head.height:
            found.append(_select(responses, [int(distances.argmin())]))
            heads.append(head)
    if not found:
        raise DataError("the part detectors have learned to find no head; check the boxes, or give a larger --effort")
    return _joined(found), heads


def _on_clutter(net: PartNet, places: Places, count: int) -> Responses:
    """The responses around false peaks of the whole-head detector: what the parts have to tell from heads."""
    found = []
    for scene in (places.pick(places.complete) for _ in range(count)):
        for tile in plan_tiles(PartDetector.grid, *size_of(scene.pixels), min_face=32):
            responses = respond(net, tile.patch(scene.pixels))
            heads = (
                Head(c, h, USUAL_ASPECT * h).moved(tile.to_frame) for c, h in zip(responses.centres, responses.heights)
            )
            found.append(_select(responses, np.flatnonzero([is_clutter(scene, head) for head in heads])))
    if not found:
        raise DataError("the photos are too small to search for heads")
    return _joined(found)


def _appearance(heads: Candidates, clutter: Candidates) -> Array:
    """The log ratio of two equally wide Gaussians on each part's score."""
    lines = [(0.0, 0.0)]  # the whole head's score is weighed apart
    for part in range(1, PARTS):
        true, false = (c.gains[:, part][np.arange(PLACES) < c.counts[:, part, None]] for c in (heads, clutter))
        if min(len(true), len(false)) < 2:
            lines.append((0, 0))
            continue
        slope = (true.mean() - false.mean()) / ((true.var() + false.var()) / 2)
        lines.append((slope, -slope * (true.mean() + false.mean()) / 2))
    return np.array(lines).T[..., None].copy()


def _learn_view(found: Candidates, clutter: Array) -> Constellation:
    """EM, which is not told which candidates are the true parts. The whole head is always detected."""
    seen = found.counts > 0
    mean = (found.positions[..., 0] * seen).sum(0) / np.maximum(seen.sum(0), 1)
    even = independent_presence(np.array([1.0] + [0.5] * (PARTS - 1)))
    model = Constellation(mean, 0.1**2 * np.eye(2 * PARTS), even, clutter, AREA)
    if len(seen):
        model = learn(model, found, least_variance=0.02**2)
    # The rates that count are those where there is no head. Unseen patterns of cover stay possible.
    return replace(model, clutter=clutter, presence=(0.97 * model.presence + 0.03 * even) * patterns(PARTS)[:, 0])


def learn_detector(net: PartNet, places: Places, samples: int) -> PartDetector:
    responses, heads = _on_heads(net, places, samples)
    false = _on_clutter(net, places, samples // 30)
    clutter = false.found
    appearance = _appearance(responses.found, clutter)
    rates = (clutter.counts.sum(0) + 1) / (len(clutter.counts) + 1)
    scored = responses._replace(
        found=responses.found._replace(gains=appearance[0] * responses.found.gains + appearance[1])
    )
    likeliest = responses.view_odds.argmax(1)
    views = tuple(_learn_view(_select(scored, likeliest == view).found, rates) for view in range(len(VIEW_YAWS)))
    detector = PartDetector(net, views, appearance, np.zeros((VIEWS, 2 * PARTS, 4)), np.array([0.0, 1, 0]), -math.inf)
    both = _joined([responses, false])
    evidence = np.c_[both.found.gains[:, 0, 0], detector.explain(both)[0]]
    detector = replace(detector, weights=fit_logistic(evidence, np.arange(len(evidence)) < len(heads)))

    _, chosen, _, all_offsets = detector.explain(responses)
    centres, heights, _, rolls = np.array(heads).T[:4]
    shifts = (centres - responses.centres) / responses.heights
    wanted = np.c_[shifts.real, shifts.imag, np.log(heights.real / responses.heights), rolls.real]
    placement = []
    for view in range(VIEWS):
        offsets = all_offsets[chosen == view].view(float)
        placement.append(
            np.linalg.solve(offsets.T @ offsets + 0.05 * np.eye(2 * PARTS), offsets.T @ wanted[chosen == view])
        )
    ranked = np.sort(detector.explain(false)[0])[-VERIFIED * (samples // 30) :]
    return replace(detector, placement=np.array(placement), least_ratio=float(ranked[0]) if len(ranked) else 0.0)
