"""Training of the observer's net. `btsm.learned.locate` is its compiled twin."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tracker.btsm.learned import (
    CROP,
    FINE_STRIDE,
    FIRST_CELL,
    MIDDLE_STRIDE,
    OWN_OUTPUTS,
    WINDOW,
    PointNet,
    local_windows,
)
from tracker.compute.network import Network
from tracker.geometry import Array, as_complex, as_xy
from tracker.progress import Progress
from tracker.training.nets import Spec, Stack, as_maps, optimise, to_array
from tracker.training.shape.crops import FaceCrops
from tracker.training.shape.loss import Goals, Prediction, point_loss

BATCH, TWINS = 64, 12
MESSAGES = 5
GUESS_GAIN = 6  # pixels for a unit of output, so that the first steps are of a useful size
WEIGHT_DECAY = 0.05


class Widths(NamedTuple):
    """The channels of each stage's layers."""

    fine: int = 32
    middle: int = 48
    context: tuple[int, int, int, int] = 64, 96, 96, 192
    local: tuple[int, int] = 96, 64


NARROW, WIDE = Widths(), Widths(48, 80, (112, 128, 128, 256), (160, 96))


def _read(maps: Tensor, stride: int, points: Tensor) -> Tensor:
    """Bilinear samples (batch, N, channels) at (batch, N, 2) points. grid_sample is far slower."""
    batch, channels, side, _ = maps.shape
    at = ((points + (CROP - 1) / 2 - FIRST_CELL) / stride).clamp(0, side - 1.001)
    cell = at.long()
    right, down = (at - cell).unbind(-1)
    first = cell[..., 0] + side * cell[..., 1] + side * side * torch.arange(batch).view(-1, 1)
    corners = first.view(-1, 1) + torch.tensor([0, 1, side, side + 1])
    weights = torch.stack([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down], -1)
    rows = torch.arange(0, corners.numel() + 1, 4)
    shape = (len(corners), batch * side * side)
    with warnings.catch_warnings(action="ignore"):  # PyTorch calls this format a beta
        matrix = torch.sparse_csr_tensor(rows, corners.view(-1), weights.view(-1), shape, check_invariants=False)
    return (matrix @ maps.permute(0, 2, 3, 1).reshape(-1, channels).float()).view(batch, points.shape[1], -1)


class TrainablePointNet(nn.Module):
    def __init__(self, mean: Array, measures: int = 0, widths: Widths = NARROW) -> None:
        super().__init__()
        count, (fine, middle, (first, second, third, context), (local, hidden)) = len(mean), widths
        self.mean, self.widths = torch.tensor(as_xy(mean), dtype=torch.float32), widths
        self.fine = Stack(1, [Spec(16, 4, 2, normalised=False), Spec(fine, 3, 2)])
        self.middle = Stack(fine, [Spec(middle, 3, 2, 1), Spec(middle, 3, 1, 1)])
        self.context = Stack(
            middle, [Spec(first, 3, 2, 1), Spec(second, 3, 1, 1), Spec(third, 3, 2, 1), Spec(context, 3)]
        )
        self.guess = Stack(context, [Spec(2 * count, hidden=False)])
        self.local = Stack(WINDOW**2 + fine + middle, [Spec(local), Spec(hidden), Spec(hidden, hidden=False)])
        self.point_bias = nn.Parameter(torch.zeros(count, hidden))
        self.point_weights = nn.Parameter(torch.randn(count, OWN_OUTPUTS + MESSAGES, hidden) * 0.02)
        self.outputs = [OWN_OUTPUTS * count, count, measures, measures]
        self.mixer = Stack(context + count * MESSAGES, [Spec(context), Spec(sum(self.outputs), hidden=False)])

    @torch.no_grad()
    def widened(self, widths: Widths) -> TrainablePointNet:
        """A net that starts by computing what this one does."""
        wide = TrainablePointNet(as_complex(self.mean.numpy()), self.outputs[-1], widths)
        # Two stages read several inputs in a row, so the new channels of the first come in between.
        gaps = {
            "local": (WINDOW**2 + self.widths.fine, widths.fine - self.widths.fine),
            "mixer": (self.widths.context[-1], widths.context[-1] - self.widths.context[-1]),
        }
        for name, stack in self.named_children():
            for depth, (old, new) in enumerate(zip(stack, wide.get_submodule(name))):
                new.take_over(old, *gaps.get(name, ()) * (depth == 0))
        wide.point_weights.zero_()
        wide.point_weights[..., : self.widths.local[-1]] = self.point_weights
        wide.point_bias[:, : self.widths.local[-1]] = self.point_bias
        return wide

    def forward(self, patches: Tensor) -> Prediction:
        batch, fine = len(patches), self.fine(patches)
        middle = self.middle(fine)
        context = self.context(middle).float()
        guess = self.mean + GUESS_GAIN * self.guess(context).view(batch, -1, 2)
        at = guess.detach()
        if self.training:  # guesses are worse on unseen faces
            at = at + 0.3 * torch.randn_like(at) + 0.3 * torch.randn(batch, 1, 2)
        windows = torch.from_numpy(local_windows(patches[:, 0].contiguous().numpy(), as_complex(at.numpy())))
        samples = windows, _read(fine, FINE_STRIDE, at), _read(middle, MIDDLE_STRIDE, at)
        hidden = self.local(torch.cat(samples, -1)[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        own = torch.einsum("bnh,noh->bno", (hidden + self.point_bias).relu(), self.point_weights)
        messages = torch.cat([context.flatten(1), own[..., OWN_OUTPUTS:].flatten(1)], 1)
        shared, cover, measures, errors = self.mixer(messages[..., None, None]).flatten(1).split(self.outputs, 1)
        result = own[..., :OWN_OUTPUTS] + shared.unflatten(1, (-1, OWN_OUTPUTS))
        points, cover = at + result[..., :2], cover + own[..., OWN_OUTPUTS]
        return Prediction(guess, points, result[..., 2].clamp(-4, 4), cover, measures, errors.clamp(-6, 2))

    def export(self) -> PointNet:
        layer = self.guess[0].export()
        bias = GUESS_GAIN * layer.bias + to_array(self.mean).ravel()
        guess = Network.pack([layer._replace(weights=GUESS_GAIN * layer.weights, bias=bias)])
        trunk = self.fine.export(), self.middle.export(), self.context.export()
        per_point = to_array(self.point_bias), to_array(self.point_weights)
        return PointNet(*trunk, guess, self.local.export(), *per_point, self.mixer.export())


def train_point_net(
    net: TrainablePointNet,
    crops: FaceCrops,
    steps: int,
    progress: Progress,
    measure_weights: Array | None = None,
    checkpoint: Path | None = None,
) -> None:
    mean, markup = crops.mean, crops.markup
    lips = markup.features.get("inner_lips", np.empty(0, np.int64)).reshape(2, -1)
    gaps = np.c_[markup.lids, [lips[0], lips[1, ::-1]]]
    weights = np.zeros(0) if measure_weights is None else measure_weights
    goals = Goals(abs(mean[:, None] - mean).argsort(1)[:, 1:4].copy(), gaps, weights.astype(np.float32), TWINS)

    def loss_at(_: int) -> Tensor:
        batch = crops.batch(BATCH, twins=TWINS)
        return point_loss(net(as_maps(batch.patches)), batch, goals)

    optimise(net, loss_at, progress(range(steps), "Observer"), steps, WEIGHT_DECAY, checkpoint)
