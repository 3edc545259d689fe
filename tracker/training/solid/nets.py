"""Training of the 3D model's two nets. `btsm.eyes.read_eyes` runs the eye net."""

from pathlib import Path

import numpy as np
from torch import Tensor, nn

from tracker.btsm.eyes import COVER, EYE_OUTPUTS, FIRST_LOOK, LOOKS, OUTPUT_PIXELS, SPREADS
from tracker.progress import Progress
from tracker.training.nets import Spec, Stack, as_maps, optimise
from tracker.training.shape.loss import Goals, Prediction, point_loss
from tracker.training.shape.point_net import WEIGHT_DECAY
from tracker.training.solid import ibug
from tracker.training.solid.eye_crops import EyeCrops

EYE_BATCH = 128
EYE_GOALS = Goals(
    neighbours=np.array([[1, 5], [2, 5], [1, 4], [2, 4], [2, 5], [1, 4], [0, 3]]),
    gaps=np.array([[1, 2], [5, 4]]),
    measure_weights=np.full(LOOKS, 0.6, np.float32),
    twins=24,
)
_MAIN = ("mouthSmile", "jawOpen", "mouthPucker", "mouthLeft", "mouthRight", "browInnerUp")
MEASURE_WEIGHTS = np.array([4, 4, *(0.5 if name.startswith(_MAIN) else 0.15 for name in ibug.FACE_EXPRESSIONS)])


class TrainableEyeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        maps = [Spec(16, 4, 2, normalised=False), Spec(32, 3, 2, 1), Spec(48, 3, 1, 1), Spec(64, 3, 2, 1)]
        self.net = Stack(1, [*maps, Spec(128, 4), Spec(128), Spec(EYE_OUTPUTS, hidden=False)])

    def forward(self, patches: Tensor) -> Prediction:
        out = self.net(patches).flatten(1)
        points, spreads = OUTPUT_PIXELS * out[:, :SPREADS].unflatten(1, (-1, 2)), out[:, SPREADS:COVER].clamp(-4, 4)
        looks, errors = out[:, FIRST_LOOK:].chunk(2, 1)
        return Prediction(points, points, spreads, out[:, [COVER]].expand_as(spreads), looks, errors.clamp(-6, 2))


def train_eye_net(net: TrainableEyeNet, crops: EyeCrops, steps: int, checkpoint: Path, progress: Progress) -> None:
    def loss_at(_: int) -> Tensor:
        batch = crops.batch(EYE_BATCH, twins=EYE_GOALS.twins)
        return point_loss(net(as_maps(batch.patches)), batch, EYE_GOALS)

    optimise(net, loss_at, progress(range(steps), "Eyes"), steps, WEIGHT_DECAY, checkpoint)
