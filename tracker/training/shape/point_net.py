"""Training of the observer's net. `btsm.learned.locate` is its compiled twin."""

import warnings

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
from tracker.training.nets import Spec, Stack, as_maps, optimise, polish, to_array
from tracker.training.shape.crops import Batch, FaceCrops

BATCH, TWINS = 64, 16
CONTEXT, HIDDEN, MESSAGES = 128, 64, 5
GUESS_GAIN = 4  # pixels for a unit of output, so that the first steps are of a useful size
STEADINESS = 0.8  # the weight of agreement between twins
LOST = 12.0  # the error, in pixels, that is taught for a crop with no face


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
    def __init__(self, mean: Array) -> None:
        super().__init__()
        count = len(mean)
        self.mean = torch.tensor(as_xy(mean), dtype=torch.float32)
        self.fine = Stack(1, [Spec(16, 4, 2), Spec(32, 3, 2)])
        self.middle = Stack(32, [Spec(48, 3, 2, 1), Spec(48, 3, 1, 1)])
        self.context = Stack(48, [Spec(64, 3, 2, 1), Spec(64, 3, 1, 1), Spec(96, 3, 2, 1), Spec(CONTEXT, 3)])
        self.guess = Stack(CONTEXT, [Spec(2 * count, hidden=False)])
        self.local = Stack(WINDOW**2 + 32 + 48, [Spec(96), Spec(HIDDEN), Spec(HIDDEN, hidden=False)])
        self.point_bias = nn.Parameter(torch.zeros(count, HIDDEN))
        self.point_weights = nn.Parameter(torch.randn(count, OWN_OUTPUTS + MESSAGES, HIDDEN) * 0.02)
        self.mixer = Stack(CONTEXT + count * MESSAGES, [Spec(CONTEXT), Spec(OWN_OUTPUTS * count, hidden=False)])

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The first guess (batch, N, 2), the corrected points and log σ."""
        batch, fine = len(patches), self.fine(patches)
        middle = self.middle(fine)
        context = self.context(middle).float()
        guess = self.mean + GUESS_GAIN * self.guess(context).view(batch, -1, 2)
        at = guess.detach()
        if self.training:  # guesses are worse on unseen faces
            at = at + 0.4 * torch.randn_like(at) + 0.4 * torch.randn(batch, 1, 2)
        windows = torch.from_numpy(local_windows(patches[:, 0].contiguous().numpy(), as_complex(at.numpy())))
        samples = windows, _read(fine, FINE_STRIDE, at), _read(middle, MIDDLE_STRIDE, at)
        hidden = self.local(torch.cat(samples, -1)[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        own = torch.einsum("bnh,noh->bno", (hidden + self.point_bias).relu(), self.point_weights)
        messages = torch.cat([context.flatten(1), own[..., OWN_OUTPUTS:].flatten(1)], 1)
        result = own[..., :OWN_OUTPUTS] + self.mixer(messages[..., None, None]).view(batch, -1, OWN_OUTPUTS)
        return guess, at + result[..., :2], result[..., 2].clamp(-4, 4)

    def export(self) -> PointNet:
        layer = self.guess[0].export()
        bias = GUESS_GAIN * layer.bias + to_array(self.mean).ravel()
        guess = Network.pack([layer._replace(weights=GUESS_GAIN * layer.weights, bias=bias)])
        trunk = self.fine.export(), self.middle.export(), self.context.export()
        per_point = to_array(self.point_bias), to_array(self.point_weights)
        return PointNet(*trunk, guess, self.local.export(), *per_point, self.mixer.export())


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 0.01).sqrt()


def _loss(net: TrainablePointNet, batch: Batch, neighbours: Tensor, lids: Array | None) -> Tensor:
    guess, points, log_spread = net(as_maps(batch.patches))
    truth, faceless = torch.tensor(as_xy(batch.shapes), dtype=torch.float32), torch.from_numpy(batch.faceless)
    error = points - truth
    distance = _length(error)
    # Errors against a point's neighbours keep small gaps, such as the eyelids', true.
    detail = _length(
        error[:, :, None] - error.index_select(1, neighbours.view(-1)).unflatten(1, neighbours.shape)
    ).mean(-1)
    position = (distance + 0.5 * _length(guess - truth) + 0.5 * detail)[~faceless].mean()
    if lids is not None:
        position = position + _length(error[:, lids[0]] - error[:, lids[1]])[~faceless].mean()
    # Twins must err alike wherever both show the face. The label's own error cancels, and jitter is left.
    covered = torch.from_numpy(batch.covered)
    unsteady = (_length(error[:TWINS] - error[-TWINS:]) * (1 - covered[-TWINS:])).mean()
    # A face that has been seen many times is known even under a cover; an unseen one is not.
    expected = torch.where(faceless[:, None], LOST, distance.detach() * (1 + covered))
    return position + STEADINESS * unsteady + 0.3 * (expected * (-log_spread).exp() + log_spread).mean()


def train_point_net(crops: FaceCrops, steps: int, seed: int, progress: Progress) -> PointNet:
    torch.manual_seed(seed)
    net = TrainablePointNet(crops.mean)
    neighbours = torch.from_numpy(abs(crops.mean[:, None] - crops.mean).argsort(1)[:, 1:4].copy())

    def loss_at(_: int) -> Tensor:
        lids = crops.markup.lids if crops.winking and crops.can_blink else None
        return _loss(net, crops.batch(BATCH, twins=TWINS), neighbours, lids)

    optimise(net, loss_at, progress(range(steps), "Observer"), steps, 0.1)
    crops.winking = True
    polish(net, loss_at, progress(range(steps // 10), "Winks"), steps // 10, 4e-4)
    return net.export()
