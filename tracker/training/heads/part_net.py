"""Training of the part detectors' net. `constellation.parts.respond` runs it."""

import cmath
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.compute.jit import kernel
from tracker.compute.resample import crop, size_of
from tracker.constellation.parts import (
    FINE_CELL,
    GRID,
    HEAD_HEIGHT,
    PARTS,
    VIEW_YAWS,
    VIEWS,
    WINDOW,
    PartNet,
    net_input,
    respond,
)
from tracker.constellation.scan import CELL, Tile, plan_tiles
from tracker.geometry import USUAL_ASPECT, Array, Head, Similarity
from tracker.progress import Progress
from tracker.training.data.scenes import OUT_OF_SIGHT, Scene
from tracker.training.heads.crops import Place, Places, is_clutter
from tracker.training.nets import Spec, Stack, as_maps, optimise

CROP, BATCH = 56, 128
HEAD_CELLS = 4
# The classes of a cell, beside 0 and 1: too near a head to be clutter; and where an unlabelled part may be.
NEITHER, SOMEWHERE = -1.0, -2.0
USUAL_PARTS = np.array([-0.11 - 0.1j, 0.11 - 0.1j, 0.08j, 0.25j])  # in head units


class TrainablePartNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Stack(1, [Spec(16, 4, 2), Spec(32, 3, 2)])
        self.heads = Stack(32, [Spec(48, 3, 2), Spec(48, 3), Spec(48), Spec(4 + VIEWS, hidden=False)])
        self.parts = Stack(32, [Spec(32, 3, 1, 1), Spec(32, 3, 1, 1), Spec(3 * (PARTS - 1), hidden=False)])

    def export(self) -> PartNet:
        return PartNet(self.trunk.export(), self.heads.export(), self.parts.export())


@kernel
def _mark(targets: Array, stride: int, point: complex, kind: float, reach: float, extras: tuple[float, float]) -> None:
    """Write one head or part into (cells, cells, 5) targets: class, x, y, log height, view."""
    for row in range(len(targets)):
        for column in range(len(targets)):
            offset = point / stride + (len(targets) - 1) / 2 * (1 + 1j) - complex(column, row)
            distance, cell = max(abs(offset.real), abs(offset.imag)), targets[row, column]
            if kind == 1 and distance < 0.62:
                cell[0], cell[1], cell[2], cell[3], cell[4] = 1, offset.real, offset.imag, extras[0], extras[1]
            elif distance < reach and cell[0] in (0.0, NEITHER):
                cell[0] = NEITHER if kind == 1 else kind


def _targets(scene: Scene, view: Similarity, cover: Array | None) -> tuple[Array, Array]:
    heads = np.zeros((HEAD_CELLS, HEAD_CELLS, 5), np.float32)
    parts = np.zeros((PARTS - 1, WINDOW, WINDOW, 5), np.float32)
    for label in scene.labels:
        centre, growth = view.undo(label.head.centre), math.log(label.head.height / abs(view.linear) / HEAD_HEIGHT)
        if abs(centre) > CROP or abs(growth) > 0.75:
            continue
        sure = abs(growth) < 0.26 and not label.ignored
        nearest = float(abs(VIEW_YAWS - label.head.yaw).argmin()) if label.trust[1] else NEITHER
        _mark(heads, CELL, centre, 1.0 if sure else NEITHER, 1.4, (growth, nearest))
        usual = view.undo(label.head.frame.apply(USUAL_PARTS)).tolist()
        for targets, point, place in zip(parts, view.undo(label.parts).tolist(), usual):
            if not abs(point) < abs(OUT_OF_SIGHT) / 1000:  # unlabelled, or hidden by the turn
                shown = sure and cover is None and cmath.isnan(point) and abs(label.head.yaw) < 1 and abs(centre) < CELL
                _mark(targets, FINE_CELL, place, SOMEWHERE if shown else NEITHER, 2.2, (0.0, 0.0))
                continue
            row, column = (min(max(int(value + CROP / 2), 0), CROP - 1) for value in (point.imag, point.real))
            seen = cover is None or bool(cover[row, column] < 0.5)
            _mark(targets, FINE_CELL, point, 1.0 if sure and seen else NEITHER, 1.5, (0.0, 0.0))
    return heads, parts


def _sample(places: Places, hard: Sequence[Place]) -> tuple[Array, Array, Array]:
    vary, kind = places.vary, places.vary.between(0, 1)
    if kind < 0.5:
        scene, (head, *_) = places.head()
        head = head._replace(roll=head.roll / 2)
    else:
        scene, head = (
            places.near_miss() if kind < 0.56 else places.pick(hard) if hard and kind < 0.85 else places.anywhere()
        )
    size = Similarity(math.exp(vary.between(-0.24, 0.24)) / HEAD_HEIGHT, complex(*vary.rng.uniform(-0.17, 0.17, 2)))
    view = head.frame.after(size).after(vary.nudge(0, 0, 0.33 if vary.chance(0.3) else 0.1))
    patch = crop(scene.pixels, view, CROP)
    cover = vary.cover(patch, HEAD_HEIGHT * 0.85) if vary.chance(0.2) else None
    return net_input(vary.film(patch, blur=1.2)), *_targets(scene, view, cover)


def _cell_loss(out: Tensor, targets: Tensor, regressed: int) -> Tensor:
    """Focal loss on the scores and L1 on the offsets, for each positive cell."""
    positive, counted = targets[..., 0] == 1, targets[..., 0] >= 0
    error = functional.binary_cross_entropy_with_logits(out[..., 0], positive.float(), reduction="none")
    offsets = (out[positive][:, 1 : 1 + regressed] - targets[positive][:, 1 : 1 + regressed]).abs().sum()
    return ((error * (1.05 - (-error).exp()) * counted).sum() + offsets) / (positive.sum() + 10)


def head_peaks(net: PartNet, scene: Scene, tiles: Sequence[Tile]) -> list[tuple[float, Head]]:
    """The whole-head detector alone: each peak's score and box."""
    peaks = []
    for tile in tiles:
        found = respond(net, tile.patch(scene.pixels))
        for centre, height, score in zip(found.centres.tolist(), found.heights.tolist(), found.found.gains[:, 0, 0]):
            peaks.append((score, Head(centre, height, USUAL_ASPECT * height).moved(tile.to_frame)))
    return peaks


def _mine(net: PartNet, places: Places, count: int) -> list[Place]:
    hard = []
    for scene in (places.pick(places.complete) for _ in range(count)):
        tiles = plan_tiles(GRID, *size_of(scene.pixels), min_face=28)
        hard += [Place(scene, head) for _, head in head_peaks(net, scene, tiles) if is_clutter(scene, head)]
    return hard


def train_part_net(places: Places, steps: int, seed: int, progress: Progress) -> PartNet:
    torch.manual_seed(seed)
    net, hard = TrainablePartNet(), list[Place]()

    def loss_at(step: int) -> Tensor:
        if step in (steps // 5, steps // 2, 3 * steps // 4):
            hard[:] = hard[::4] + _mine(net.export(), places, steps // 6)
        patches, heads, parts = map(np.array, zip(*(_sample(places, hard) for _ in range(BATCH))))
        trunk, head_targets = net.trunk(as_maps(patches)), torch.from_numpy(heads)
        head_maps = net.heads(trunk).permute(0, 2, 3, 1)
        part_maps = net.parts(trunk[..., 2:-2, 2:-2]).unflatten(1, (PARTS - 1, 3)).permute(0, 1, 3, 4, 2)
        viewed = (head_targets[..., 0] == 1) & (head_targets[..., 4] != NEITHER)
        views = functional.cross_entropy(head_maps[viewed][:, 4:], head_targets[viewed][:, 4].long(), reduction="sum")
        somewhere = torch.from_numpy(parts[..., 0] == SOMEWHERE).flatten(2)
        strongest = part_maps[..., 0].flatten(2).masked_fill(~somewhere, -30).amax(2)[somewhere.any(2)]
        small = _cell_loss(part_maps, torch.from_numpy(parts), 2) + functional.softplus(-strongest).sum() / (4 * BATCH)
        return _cell_loss(head_maps, head_targets, 3) + small + 0.3 * views / BATCH

    optimise(net, loss_at, progress(range(steps), "Part detectors"), steps, 0.03)
    return net.export()
