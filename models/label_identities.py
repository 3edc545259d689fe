"""Label FairFace's photos with dlib's face descriptor, for training: label_identities.py WEIGHTS FOLDER

WEIGHTS is dlib_face_recognition_resnet_model_v1.dat. The photos must be dlib's face chips with a padding of 0.25, as
FairFace's are. It writes FOLDER/descriptors.npz. The net runs in PyTorch, as dlib's wheels are slow.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tracker.training.muon import quickest_type

CHIP, MEAN_RGB, BATCH = 150, (122.782, 117.001, 104.298), 32
STAGES = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)]  # channels and residual blocks
KIND = quickest_type()


def parameters(stored: bytes) -> Iterator[Tensor]:
    """Each layer's flat tensor. It follows the layer's name, as a version, four sizes and the floats."""
    for name in re.finditer(rb"\x01(\x05con_\d|\x07affine_|\x04fc_\d)", stored):
        at, numbers = name.end(), []
        for _ in range(7 if b"fc_" in name[0] else 5):  # a dense layer first gives its outputs and inputs
            numbers.append(int.from_bytes(stored[at + 1 : at + 1 + stored[at]], "little"))
            at += 1 + stored[at]
        yield torch.tensor(np.frombuffer(stored, "<f4", np.prod(numbers[-4:]), at))


class Teacher:
    def __init__(self, stored: bytes) -> None:
        *tensors, dense = parameters(stored)
        self.dense, self.filters = dense.view(-1, 128), []
        for convolution, affine in zip(tensors[::2], tensors[1::2]):
            gain, shift = affine.view(2, -1)
            size, count = 3 if self.filters else 7, len(gain)
            weights = convolution[:-count].view(count, -1, size, size) * gain.view(-1, 1, 1, 1)
            bias = convolution[-count:] * gain + shift
            self.filters.append((weights.to(KIND, memory_format=torch.channels_last), bias.to(KIND)))

    def describe(self, chips: np.ndarray) -> np.ndarray:
        filters = iter(self.filters)
        maps = ((torch.from_numpy(chips) - torch.tensor(MEAN_RGB)) / 256).to(KIND).permute(0, 3, 1, 2)
        maps = functional.max_pool2d(functional.conv2d(maps, *next(filters), 2), 3, 2).relu_()
        for stage, (channels, blocks) in enumerate(STAGES):
            for block in range(blocks):
                halves = stage > 0 and block == 0
                change = functional.conv2d(maps, *next(filters), 1 + halves, 1 - halves).relu_()
                change = functional.conv2d(change, *next(filters), 1, 1)
                if halves:  # dlib adds maps of different sizes by padding them with zeros
                    maps = functional.pad(functional.avg_pool2d(maps, 2), (0, 0, 0, 0, 0, channels - maps.shape[1]))
                    change = functional.pad(change, (0, maps.shape[2] - change.shape[2]) * 2)
                maps = change.add_(maps).relu_()
        return (maps.float().mean((2, 3)) @ self.dense).numpy()


def chip(path: Path) -> np.ndarray:
    return cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), (CHIP, CHIP))


def main(weights: Path, folder: Path) -> None:
    teacher, paths = Teacher(weights.read_bytes()), sorted(folder.rglob("*.jpg"))
    batches = (np.array([chip(path) for path in paths[at : at + BATCH]]) for at in range(0, len(paths), BATCH))
    descriptors = np.concatenate([teacher.describe(chips) for chips in batches])
    files = [path.relative_to(folder).as_posix() for path in paths]
    np.savez(folder / "descriptors.npz", files=files, descriptors=descriptors)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
