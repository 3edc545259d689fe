"""Training of the part detectors' net. `constellation.parts.find_peaks` runs it."""

import cmath
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.compute.held import held
from tracker.compute.jit import helper, kernel
from tracker.compute.resample import crop, size_of
from tracker.constellation.detector import head_of
from tracker.constellation.parts import (
    FEATURE_ZOOM,
    FRAME_OUTPUTS,
    GRID,
    HEAD_HEIGHT,
    PARTS,
    PartNet,
    find_peaks,
    net_input,
)
from tracker.constellation.scan import CELL, plan_tiles
from tracker.geometry import USUAL_ASPECT, Array, Head, Similarity
from tracker.progress import Progress
from tracker.training.data.scenes import Scene
from tracker.training.heads.covers import cover_head
from tracker.training.heads.crops import Place, Places, is_clutter, is_mining_due
from tracker.training.nets import Spec, Stack, as_maps, optimise

CROP, CELLS, BATCH = 56, 4, 128
NEITHER = -1.0  # the class of a cell, beside 0 and 1, that is too near a part to be clutter
# A part is learned on heads within the first of these log ratios to its own size, and is clutter beyond the second.
RIGHT_SIZE, WRONG_SIZE = 0.27, 0.62
ROLLED, COVERED = 0.3, 0.3  # the shares of heads that are turned to any angle, and hidden in part
MINED_SCORE, MINING_ROUNDS = -2.3, 6
FRAME_WEIGHTS = 0.5, 0.5, 3, 3, 2, 1, 1


class TrainablePartNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Stack(1, [Spec(16, 4, 2, normalised=False), Spec(32, 3, 2), Spec(64, 3, 2), Spec(64, 3)])
        self.scores = Stack(64, [Spec(64), Spec(PARTS, hidden=False)])
        self.frames = Stack(64, [Spec(128), Spec(128), Spec(PARTS * FRAME_OUTPUTS, hidden=False)])

    def export(self) -> PartNet:
        return PartNet(self.trunk.export(), self.scores.export(), self.frames.export())


@helper
def _mark(targets: Array, point: complex, reach: float, centre: complex, linear: complex, trust: float) -> None:
    """Write one part into its (CELLS, CELLS, 2 + FRAME_OUTPUTS) targets: class, frame and the trust in its roll.

    `centre` and `linear` are its head's, in units of the height that the part is sought at. A negative trust only
    spares the cells within `reach`.
    """
    for row in range(CELLS):
        for column in range(CELLS):
            offset = point / CELL + (CELLS - 1) / 2 * (1 + 1j) - complex(column, row)
            distance, cell = max(abs(offset.real), abs(offset.imag)), targets[row, column]
            if trust >= 0 and distance < 0.62:
                cell[0], cell[1], cell[2], cell[3], cell[4] = 1, offset.real, offset.imag, centre.real, centre.imag
                cell[5], cell[8] = math.log(abs(linear)), trust
                cell[6], cell[7] = linear.real / abs(linear), linear.imag / abs(linear)
            elif distance < reach and cell[0] == 0:
                cell[0] = NEITHER


@kernel
def _targets(labels: Array, linear: complex, shift: complex, cover: Array) -> Array:
    """`labels` is from `_table`, and the view (linear, shift) the crop's."""
    targets = np.zeros((PARTS, CELLS, CELLS, 2 + FRAME_OUTPUTS), np.float32)
    for label in labels:
        centre, trust = (label[0] - shift) / linear, label[PARTS + 1].real
        for part in range(PARTS if abs(centre) < 2 * CROP else 0):
            height, point = HEAD_HEIGHT * (FEATURE_ZOOM if part else 1.0), (label[part] - shift) / linear
            frame = label[PARTS] / (linear * height)
            growth = abs(math.log(abs(frame)))
            if growth > WRONG_SIZE:
                continue
            if not abs(point) < 4 * CROP:  # unlabelled, or hidden by the turn
                _mark(targets[part], centre, 0.5 * abs(frame) * height / CELL, 0j, frame, -1.0)
                continue
            row, column = min(max(point.imag + CROP / 2, 0), CROP - 1), min(max(point.real + CROP / 2, 0), CROP - 1)
            sure = growth < RIGHT_SIZE and (part == 0 or cover[int(row), int(column)] < 0.5)
            _mark(targets[part], point, 1.3, (centre - point) / height, frame, trust if sure else -1.0)
    return targets


def _table(scene: Scene) -> Array:
    """A row for each head: its parts, its height and roll as one number, and the trust in that roll or -1."""
    rows = [
        (head.centre, *parts, head.frame.linear, -1 if ignored else trust[0])
        for head, parts, trust, ignored in scene.labels
    ]
    return np.array(rows, complex).reshape(-1, PARTS + 2)


class PartCrops:
    def __init__(self, places: Places, features: float = 0.4) -> None:
        """`features` is the share of heads that are shown at the size of their features."""
        self.places, self.features, self.hard = places, features, list[Place]()
        self._tables = {id(scene): _table(scene) for scene in places.scenes}
        self._clear = np.zeros((CROP, CROP), np.float32)

    def draw(self) -> tuple[Array, Array]:
        places, vary, height = self.places, self.places.vary, HEAD_HEIGHT
        kind, turn = vary.between(0, 1), vary.rng.normal(0, 0.12)
        if kind < 0.52:
            close = vary.chance(self.features)
            scene, (head, *_) = places.head(with_parts=close)
            height *= FEATURE_ZOOM if close else 1
            head, turn = head._replace(roll=0), vary.between(0, math.tau) if vary.chance(ROLLED) else 1.5 * turn
        elif self.hard and kind < 0.86:
            scene, head = places.pick(self.hard)
        else:
            scene, head = places.near_miss() if kind > 0.95 else places.anywhere()
        size, reach = cmath.exp(complex(vary.between(-0.24, 0.24), turn)) / height, 6 if height > HEAD_HEIGHT else 4
        shift = complex(vary.between(-reach, reach), vary.between(-reach, reach))
        view = head.frame.after(Similarity(size, 0)).after(Similarity(1, shift))
        patch, cover = crop(scene.pixels, view, CROP), self._clear
        if vary.chance(COVERED if kind < 0.52 else COVERED / 3):
            shown = min((label.head for label in scene.labels), key=lambda h: abs(h.centre - head.centre), default=head)
            cover = cover_head(vary, patch, (shown if kind < 0.52 else head).moved(view.inverse()))
        targets = _targets(self._tables[id(scene)], complex(view.linear), complex(view.shift), cover)
        return net_input(vary.film(patch, blur=1.2 * height / HEAD_HEIGHT)), targets


def part_loss(scores: Tensor, frames: Tensor, targets: Tensor) -> Tensor:
    """Focal loss on the scores, and L1 on each positive cell's frame. All are (batch, parts, cells, cells, ...)."""
    positive, counted = targets[..., 0] == 1, targets[..., 0] >= 0
    error = functional.binary_cross_entropy_with_logits(scores, positive.float(), reduction="none")
    wanted = targets[positive]
    misses = (frames[positive] - wanted[:, 1:-1]).abs() * torch.tensor(FRAME_WEIGHTS)
    placing = misses[:, :-2].sum() + (misses[:, -2:].sum(1) * (0.3 + 0.7 * wanted[:, -1])).sum()
    return (2 * (error * (1.05 - (-error).exp()) * counted).sum() + 0.5 * placing) / BATCH


def seeds_in(net: PartNet, scene: Scene, least: Array, min_face: float) -> Iterator[tuple[int, float, Head, Head]]:
    """Each peak's part and score, the head that it stands for, and a box around the peak at its level's size."""
    net = held(net)
    for tile in plan_tiles(GRID, *size_of(scene.pixels), min_face):
        frame, height = tile.to_frame, HEAD_HEIGHT * tile.step
        peaks = find_peaks(net, tile.patch(scene.pixels), least)
        for part, score, place, centre, linear in zip(*(field.tolist() for field in peaks)):
            around = Head(frame.apply(place), height, USUAL_ASPECT * height)
            yield part, score, head_of(linear, centre).moved(frame), around


def _mine(net: PartNet, places: Places, count: int, parts: int) -> list[Place]:
    hard, least = [], np.where(np.arange(PARTS) < parts, MINED_SCORE, np.inf)
    for scene in (places.pick(places.complete) for _ in range(count)):
        found = seeds_in(net, scene, least, 28)
        hard += [Place(scene, around) for *_, head, around in found if is_clutter(scene, head)]
    return hard


def train_part_net(
    places: Places, steps: int, progress: Progress, checkpoint: Path | None = None, whole_only: bool = False
) -> PartNet:
    """`whole_only` gives all of the net to whole heads, for comparison."""
    net, crops = TrainablePartNet(), PartCrops(places, 0) if whole_only else PartCrops(places)
    parts = 1 if whole_only else PARTS

    def loss_at(step: int) -> Tensor:
        if is_mining_due(step, steps, MINING_ROUNDS + 1, crops.hard):
            crops.hard = crops.hard[::3] + _mine(net.export(), places, min(steps // 6 + 1, 3000), parts)
        patches, targets = map(np.array, zip(*(crops.draw() for _ in range(BATCH))))
        trunk = net.trunk(as_maps(patches))
        frames = net.frames(trunk).unflatten(1, (PARTS, FRAME_OUTPUTS)).permute(0, 1, 3, 4, 2)
        return part_loss(net.scores(trunk)[:, :parts], frames[:, :parts], torch.from_numpy(targets)[:, :parts])

    optimise(net, loss_at, progress(range(steps), "Part detectors"), steps, 0.03, checkpoint)
    with torch.no_grad():
        net.scores[-1].bias[parts:] = -1e3  # untrained parts never respond
    return net.export()
