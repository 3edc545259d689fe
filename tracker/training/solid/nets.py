"""Training of the 3D model's close-up nets, which `btsm.eyes.read_eye` and `btsm.lips.read_lips` run."""

from pathlib import Path

import numpy as np
from torch import Tensor, nn

from tracker.btsm.eyes import COVER, EYE_OUTPUTS, FIRST_LOOK, LOOKS, OUTPUT_PIXELS, SPREADS
from tracker.btsm.lips import LIP_OUTPUTS, LIP_PIXELS
from tracker.markup import IBUG
from tracker.progress import Progress
from tracker.training.nets import Spec, Stack, as_maps, optimise
from tracker.training.shape.crops import Crops
from tracker.training.shape.loss import Goals, Prediction, point_loss
from tracker.training.shape.point_net import WEIGHT_DECAY
from tracker.training.solid import ibug
from tracker.training.solid.grimaces import LOWER, UPPER

BATCH = 128
EYE_MAPS = Spec(16, 4, 2, normalised=False), Spec(32, 3, 2, 1), Spec(48, 3, 1, 1), Spec(64, 3, 2, 1)
CLOSE_UP_MAPS = *EYE_MAPS, Spec(64, 3, 1, 1), Spec(96, 3, 2, 1)  # for a larger crop
EYE_GOALS = Goals(
    neighbours=np.array([[1, 5], [2, 5], [1, 4], [2, 4], [2, 5], [1, 4], [0, 3]]),
    gaps=np.array([[1, 2], [5, 4]]),
    measure_weights=np.full(LOOKS, 0.6, np.float32),
    twins=24,
)
LIP_GOALS = Goals(
    neighbours=np.array([np.setdiff1d(IBUG.links[(IBUG.links == i).any(1)], i) for i in ibug.LIPS]) - ibug.LIPS[0],
    gaps=np.array([UPPER, LOWER]),
    measure_weights=np.empty(0, np.float32),
    twins=16,
)
_MAIN = ("mouthSmile", "jawOpen", "mouthPucker", "mouthLeft", "mouthRight", "browInnerUp")
MEASURE_WEIGHTS = np.array([4, 4, *(0.5 if name.startswith(_MAIN) else 0.15 for name in ibug.FACE_EXPRESSIONS)])


class TrainableEyeNet(nn.Module):
    goals, name = EYE_GOALS, "Eyes"

    def __init__(self) -> None:
        super().__init__()
        self.net = Stack(1, [*EYE_MAPS, Spec(128, 4), Spec(128), Spec(EYE_OUTPUTS, hidden=False)])

    def forward(self, patches: Tensor) -> Prediction:
        out = self.net(patches).flatten(1)
        points, spreads = OUTPUT_PIXELS * out[:, :SPREADS].unflatten(1, (-1, 2)), out[:, SPREADS:COVER].clamp(-4, 4)
        looks, errors = out[:, FIRST_LOOK:].chunk(2, 1)
        return Prediction(points, points, spreads, out[:, [COVER]].expand_as(spreads), looks, errors.clamp(-6, 2))


class TrainableLipNet(nn.Module):
    goals, name = LIP_GOALS, "Lips"

    def __init__(self) -> None:
        super().__init__()
        self.net = Stack(1, [*CLOSE_UP_MAPS, Spec(160, 3), Spec(128), Spec(LIP_OUTPUTS * len(ibug.LIPS), hidden=False)])

    def forward(self, patches: Tensor) -> Prediction:
        places, rest = self.net(patches).flatten(1).chunk(2, 1)
        points, (spreads, cover) = LIP_PIXELS * places.unflatten(1, (-1, 2)), rest.chunk(2, 1)
        return Prediction(points, points, spreads.clamp(-4, 4), cover, rest[:, :0], rest[:, :0])


def train_close_up(
    net: TrainableEyeNet | TrainableLipNet, crops: Crops, steps: int, checkpoint: Path, progress: Progress
) -> None:
    def loss_at(_: int) -> Tensor:
        batch = crops.batch(BATCH, twins=net.goals.twins)
        return point_loss(net(as_maps(batch.patches)), batch, net.goals)

    optimise(net, loss_at, progress(range(steps), net.name), steps, WEIGHT_DECAY, checkpoint)
