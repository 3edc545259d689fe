"""The optimiser Muon (Jordan and others, 2024).

PyTorch's always works in bfloat16. On a processor without that type, it takes far longer than the net's own passes.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, ROUNDS = 0.95, 3
LINEAR, CUBIC, QUINTIC = 3.4445, -4.775, 2.0315  # a polynomial that draws singular values towards 1
STEP_SIZE = 0.2  # the RMS of AdamW's steps, so that one rate suits both


def quickest_type() -> torch.dtype:
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Roughly, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    rows = (matrix / matrix.norm().clamp(min=1e-7)).to(quickest_type())
    for _ in range(ROUNDS):
        gram = rows @ rows.T
        rows = rows.addmm(gram.addmm(gram, gram, beta=CUBIC, alpha=QUINTIC), rows, beta=LINEAR)
    return rows


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in (each for each in group["params"] if each.grad is not None):
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            direction = _orthogonalised(matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction, alpha=group["lr"] * STEP_SIZE * max(matrix.shape) ** 0.5)
