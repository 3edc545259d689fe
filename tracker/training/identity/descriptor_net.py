"""Training of the descriptor's net, which learns a teacher's descriptors from worse pictures than the teacher saw.

Least squares shortens an output that is unsure, so its length says how well the face was seen.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.compute.network import Network
from tracker.geometry import Array
from tracker.identity.descriptor import CHANNELS, SIZE
from tracker.progress import Progress
from tracker.training.data.augment import Augmenter
from tracker.training.identity.crops import faceless_crop, varied_crop
from tracker.training.identity.photos import Portrait
from tracker.training.nets import Spec, Stack, as_maps, optimise

BATCH, HARSH, FACELESS, RIVALS = 192, 28, 2, 4096
LAYERS = [
    *(Spec(32, 4, 2, 1), Spec(64, 3, 2, 1), Spec(64, 3, 1, 1), Spec(96, 3, 2, 1), Spec(96, 3, 1, 1)),
    *(Spec(96, 3, 1, 1), Spec(128, 3, 2, 1), Spec(256, 3), Spec(SIZE, hidden=False)),
]
SHARPNESS, CONTRAST = 16.0, 0.15  # of the loss that tells a face from its rivals, and its weight


def _circumstances(portrait: Portrait) -> Array:
    """Powers of a head's pose, and of how its photo frames it.

    A teacher answers to a profile's framing, which a net would read from whether the ear is in the photo.
    """
    head, (rows, columns) = portrait.head, portrait.pixels.shape[:2]
    turn, nod = min(abs(head.yaw), math.pi / 2), min(max(head.pitch, -0.7), 0.7)
    back, low = np.sign(head.yaw) * (head.centre.real / columns - 0.5), head.centre.imag / rows - 0.5
    size = head.height / rows
    framing = np.outer((turn, turn**2), (back, low, size, back**2, back * size, size**2))
    return np.r_[turn ** np.arange(5), nod, nod**2, nod * turn, framing.ravel()]


def targets_of(descriptors: Array, portraits: Sequence[Portrait]) -> Array:
    """Unit vectors, less what circumstances explain. Whitening keeps age, sex and skin from drowning the rest."""
    known = np.array([_circumstances(each) for each in portraits])
    centred = descriptors - known @ np.linalg.lstsq(known, descriptors)[0]
    variances, axes = np.linalg.eigh(np.cov(centred.T))
    whitened = (centred @ axes / np.sqrt(variances + variances[-SIZE // 2]))[:, -SIZE:]
    return (whitened / np.linalg.norm(whitened, axis=1, keepdims=True)).astype(np.float32)


def train_descriptor_net(
    portraits: Sequence[Portrait], descriptors: Array, vary: Augmenter, steps: int, progress: Progress
) -> Network:
    torch.manual_seed(vary.rng.integers(2**31))
    net, targets = Stack(CHANNELS, LAYERS), torch.from_numpy(targets_of(descriptors, portraits))

    def loss_at(step: int) -> Tensor:
        drawn = vary.rng.choice(len(portraits), max(min(RIVALS, len(portraits)), BATCH), len(portraits) < BATCH)
        crops = [varied_crop(portraits[each], vary, i < HARSH) for i, each in enumerate(drawn[:BATCH])]
        crops += [faceless_crop(portraits[each], vary) for each in drawn[:FACELESS]]
        out, blank = net(as_maps(np.array(crops))).flatten(1).split(BATCH)
        error = ((out - targets[drawn[:BATCH]]).square().sum() + blank.square().sum()) / BATCH
        scores = SHARPNESS * functional.normalize(out) @ targets[drawn].T
        return error + CONTRAST * functional.cross_entropy(scores, torch.arange(BATCH))

    optimise(net, loss_at, progress(range(steps), "Descriptor"), steps, 0.1)
    return net.export()
