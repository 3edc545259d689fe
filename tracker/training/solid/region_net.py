"""Training of the net that `btsm.regions.read_regions` runs."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from tracker.btsm.regions import REGION_CROP, REGION_OUTPUTS, REGION_PIXELS, REGION_POINTS, REGIONS
from tracker.compute.network import Network
from tracker.compute.patches import standardise
from tracker.compute.resample import as_pixels, crop
from tracker.geometry import Array, as_xy
from tracker.progress import Progress
from tracker.training.nets import Spec, Stack, as_maps, optimise
from tracker.training.shape.loss import length, spread_loss
from tracker.training.shape.point_net import WEIGHT_DECAY
from tracker.training.solid.examples import Examples
from tracker.training.solid.nets import CLOSE_UP_MAPS

FACES = 42  # in a batch, with a crop of each region
STRETCH = 0.04  # its standard deviation; few faces have people's labels, and would be learned by heart


def stretched(photo: Array, points: Array, amount: complex) -> tuple[Array, Array]:
    """Each place moves by `amount` times the conjugate of its offset from the first point."""
    shift = -amount * points[0].conjugate()
    matrix = np.array([[1 + amount.real, amount.imag, shift.real], [amount.imag, 1 - amount.real, shift.imag]])
    photo = cv2.warpAffine(photo, matrix, photo.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return photo, points + amount * points.conj() + shift


def _crops(examples: Examples) -> Iterator[tuple[Array, Array, Array]]:
    """One face's patches, each with the net's points and their weights, which are 0 for the other regions."""
    vary, face = examples.vary, examples.draw()
    photo, shape = face.photo, face.points
    if vary.chance(0.6):
        photo, shape = stretched(photo, shape, vary.nudge(STRETCH, 0, 0).shift)
    for region in REGIONS:
        error = vary.nudge(2.5, 0.1, 0.12) if vary.chance(0.2) else vary.nudge(1.5, 0.05, 0.06)
        view = region.view(shape[region.points], face.pose.linear).after(error)
        patch = crop(as_pixels(photo), view, REGION_CROP)
        if vary.chance(0.15):
            vary.cover(patch, 1.2 * REGION_CROP)
        points, weights = np.zeros(REGION_POINTS, complex), np.zeros(REGION_POINTS)
        points[region.outputs], weights[region.outputs] = view.undo(shape[region.points]), face.weights[region.points]
        yield standardise(vary.film(patch, blur=2)), as_xy(points), weights


def region_batch(examples: Examples) -> list[Array]:
    return [np.array(each, np.float32) for each in zip(*(crop for _ in range(FACES) for crop in _crops(examples)))]


def train_region_net(examples: Examples, steps: int, checkpoint: Path, progress: Progress) -> Network:
    net = Stack(1, [*CLOSE_UP_MAPS, Spec(192, 3), Spec(128), Spec(REGION_OUTPUTS * REGION_POINTS, hidden=False)])

    def loss_at(_: int) -> Tensor:
        patches, points, weights = region_batch(examples)
        out, counted = net(as_maps(patches)).view(len(patches), -1, REGION_OUTPUTS), torch.from_numpy(weights)
        distance = length(REGION_PIXELS * out[..., :2] - torch.from_numpy(points))
        spreads = spread_loss(distance.detach(), out[..., 2].clamp(-4, 4), counted)
        return (distance * counted).mean() + 0.3 * spreads

    optimise(net, loss_at, progress(range(steps), "Regions"), steps, WEIGHT_DECAY, checkpoint)
    return net.export()
