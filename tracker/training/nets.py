"""The PyTorch twin of `compute.network`, and the loop that trains it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.compute.network import Layer, Network
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.staging import staged
from tracker.training.muon import Muon, quickest_type

CHECKPOINT_STEPS = 1000
USUAL_WEIGHT = 0.12  # the size at which the optimiser's steps and its decay hold a normalised layer's weights


class Spec(NamedTuple):
    outputs: int
    size: int = 1
    stride: int = 1
    padding: int = 0
    hidden: bool = True  # rectified; otherwise linear
    normalised: bool = True  # if it is hidden; on a standardised picture that only costs time


class Convolution(nn.Module):
    def __init__(self, inputs: int, spec: Spec) -> None:
        super().__init__()
        self.spec, fan_in = spec, inputs * spec.size**2
        # A matrix, since that is what Muon optimises.
        self.weight = nn.Parameter(torch.randn(spec.outputs, fan_in) * (1 if spec.hidden else 0.1) / fan_in**0.5)
        self.norm = nn.BatchNorm2d(spec.outputs, momentum=0.03) if spec.hidden and spec.normalised else None
        self.bias = None if self.norm else nn.Parameter(torch.zeros(spec.outputs))

    def filters(self) -> Tensor:
        return self.weight.view(self.spec.outputs, self.spec.size, self.spec.size, -1)

    def forward(self, maps: Tensor) -> Tensor:
        # Twice as fast where the processor has it. Results stay in float32: positions need the digits.
        kind = quickest_type() if self.spec.hidden and self.training else torch.float32
        maps, bias = maps.to(kind), None if self.bias is None else self.bias.to(kind)
        if maps.shape[2:] == (self.spec.size,) * 2 and not self.spec.padding:  # five times as fast as a convolution
            maps = functional.linear(maps.permute(0, 2, 3, 1).flatten(1), self.weight.to(kind), bias)[..., None, None]
        else:
            filters = self.filters().permute(0, 3, 1, 2).to(kind)
            maps = functional.conv2d(maps, filters, bias, self.spec.stride, self.spec.padding)
        maps = maps if self.norm is None else self.norm(maps)
        return maps.relu_() if self.spec.hidden else maps

    @torch.no_grad()
    def take_over(self, narrow: Convolution, gap_start: int = 0, gap: int = 0) -> None:
        """Its first outputs become those of a narrower layer, whose inputs are its own without a gap and the last."""
        old, new = narrow.filters(), self.filters()
        inputs = torch.arange(old.shape[-1])
        new *= old.std() / new.std()
        new[: len(old)] = 0
        new[: len(old), ..., inputs + gap * (inputs >= gap_start)] = old
        for name, values in narrow.state_dict().items():
            if values.ndim == 1:
                self.state_dict()[name][: len(values)] = values

    @torch.no_grad()
    def start_as(self, block: Array, maps: Tensor) -> Tensor:
        """Compute what a packed layer does, with the statistics of these maps. Returns its result for them."""
        weights, bias = torch.tensor(block[:-1].T), torch.tensor(block[-1])
        if self.norm is None:
            self.weight.copy_(weights)
            self.bias.copy_(bias)  # type: ignore[union-attr]
            return self(maps).float()
        gain = weights.square().mean(1).sqrt().clamp(1e-9) / USUAL_WEIGHT
        self.weight.copy_(weights / gain[:, None])
        sums = functional.conv2d(maps, self.filters().permute(0, 3, 1, 2), None, self.spec.stride, self.spec.padding)
        variance, mean = torch.var_mean(sums, (0, 2, 3))
        scale, shift = gain * (variance + self.norm.eps).sqrt(), bias + gain * mean
        self.norm.load_state_dict(
            {"weight": scale, "bias": shift, "running_mean": mean, "running_var": variance}, False
        )
        return self(maps).float()

    @torch.no_grad()
    def export(self) -> Layer:
        weights, bias = self.filters().permute(1, 2, 3, 0), self.bias
        if self.norm is not None:
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            weights, bias = weights * gain, self.norm.bias - self.norm.running_mean * gain
        rounded = to_array(weights.half())  # digits that the kernels do not use would nearly double a file
        return Layer(rounded, to_array(bias), self.spec.stride, self.spec.padding, self.spec.hidden)


class Stack(nn.Sequential):
    def __init__(self, inputs: int, specs: Sequence[Spec]) -> None:
        widths = [inputs, *(spec.outputs for spec in specs)]
        super().__init__(*map(Convolution, widths, specs))

    def start_as(self, networks: Sequence[Network], maps: Tensor) -> None:
        """Its first layers, which are `specs_of` these, take their weights. `maps` is a sample of its input."""
        for layer, block in zip(self, (block for network in networks for block in network.blocks())):
            maps = layer.start_as(block, maps)

    def export(self) -> Network:
        return Network.pack([layer.export() for layer in self])


def specs_of(networks: Sequence[Network]) -> list[Spec]:
    """The layers of rectified networks in a row, of which the first takes a standardised picture."""
    rows = enumerate(row for network in networks for row in network.layout.tolist())
    return [
        Spec(outputs, size, stride, padding, normalised=i > 0) for i, (size, stride, padding, _, outputs, *_) in rows
    ]


def to_array(tensor: Tensor) -> Array:
    return tensor.detach().float().contiguous().numpy().copy()


def as_maps(patches: Array) -> Tensor:
    """(batch, rows, columns, channels) as PyTorch indexes it, with no copy."""
    return torch.from_numpy(patches).permute(0, 3, 1, 2)


def steps_taken(checkpoint: Path) -> int:
    return torch.load(checkpoint, weights_only=True)[0] if checkpoint.exists() else 0


def _descend(
    net: nn.Module,
    optimisers: Sequence[Any],
    loss_at: Callable[[int], Tensor],
    steps: Iterable[int],
    count: int,
    checkpoint: Path | None = None,
) -> None:
    """The rate rises quickly, then falls to zero. The steps that `checkpoint` already holds are skipped."""
    parts, done = [net, *optimisers], 0
    if checkpoint and checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        try:
            for part, state in zip(parts, states):
                part.load_state_dict(state)
        except RuntimeError as error:
            raise DataError(
                f"{checkpoint}: it is of another version's net; delete it to train that net afresh"
            ) from error
    torch.set_flush_denormal(True)
    for step in (step for step in steps if step >= done):
        loss_at(step).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * min((step + 1) / 100, 1 - step / count)
            optimiser.step()
            optimiser.zero_grad()
        if checkpoint and (count - 1 - step) % CHECKPOINT_STEPS == 0:
            with staged(checkpoint) as partial:
                torch.save([step + 1, *(part.state_dict() for part in parts)], partial)
    torch.set_flush_denormal(False)


def optimise(
    net: nn.Module,
    loss_at: Callable[[int], Tensor],
    steps: Iterable[int],
    count: int,
    decay: float,
    checkpoint: Path | None = None,
    rate: float = 1.0,
) -> None:
    """Take `count` steps: Muon on the inner filters and AdamW on the rest. A lower `rate` suits a trained net."""
    inner = [m.weight for m in net.modules() if isinstance(m, Convolution) and m.spec.hidden and m.weight.shape[1] > 16]
    rest = [p for p in net.parameters() if all(p is not weight for weight in inner)]
    optimisers = [
        Muon(inner, 3e-3 * rate, decay),
        torch.optim.AdamW(rest, 3e-3 * rate, weight_decay=0.01, fused=True),
    ]
    _descend(net, optimisers, loss_at, steps, count, checkpoint)
