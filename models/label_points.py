"""Label faces by a large net that learns people's points: label_points.py RECIPE.toml FOLDER OUT.npz [MOST_PHOTOS]

It needs `transformers`, which downloads DINOv2. That net is too slow to track with, but it places the jaw and the brows
better than the bundled model, which finds each face and has a share in its points. It is kept as OUT.teacher.pt,
and is trained again only if that file is missing.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from tracker import Tracker
from tracker.btsm.solid import ANGLES, SolidPrior, mean_seen_from
from tracker.cli.terminal import progress
from tracker.compute.resample import as_pixels, crop
from tracker.fitting.choice import choose_fitter
from tracker.geometry import Head, Similarity, align, as_complex, as_xy, extent
from tracker.io.images import list_images, read_grey
from tracker.training.solid import ibug
from tracker.training.solid.examples import Examples, Mix
from tracker.training.solid.head_mesh import HeadMesh
from tracker.training.solid.sources import read_recipe
from tracker.training.solid.studio import Studio
from tracker.training.solid.train import prepare

SIDE, CELL, FACE = 154, 14, 114  # pixels of a crop, of one of the net's cells, and of the mean shape's extent
CELLS = SIDE // CELL
FROZEN, READ = 3, (3, 6, 9)  # the blocks that are not trained, and those whose features are read
STEPS, HEAD_STEPS, BATCH = 4600, 150, 8  # the head starts alone, so that it does not spoil the features
SHARES = np.repeat([0.8, 0.65, 0.65, 0.45, 0.5], [17, 10, 9, 12, 20])  # from jaw to lips; chosen on held-out faces
LEAST_FIT, MOST_DISTANCE = 3.5, 0.05  # of the bundled model's fit: its log odds, and extents from the teacher's
_AXIS = torch.arange(CELLS) - (CELLS - 1) / 2
CENTRES = torch.stack(torch.meshgrid(_AXIS, _AXIS, indexing="xy"), -1).view(-1, 1, 2)


class Found(NamedTuple):
    photo: Path
    points: np.ndarray
    angles: np.ndarray


class Teacher(nn.Module):
    """Every cell votes for the place of every point."""

    def __init__(self) -> None:
        super().__init__()
        dino = AutoModel.from_pretrained("facebook/dinov2-small")
        self.embed, self.blocks = dino.embeddings.requires_grad_(False), dino.encoder.layer[: READ[-1] + 1]
        self.blocks[:FROZEN].requires_grad_(False)
        self.mix, self.around = nn.Linear(len(READ) * 384, 256), nn.Conv2d(256, 256, 3, padding=1, groups=8)
        self.out = nn.Linear(256, 3 * ibug.POINTS)
        for values in self.out.parameters():
            nn.init.zeros_(values)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """In cells from the centre: the points, and for each cell the log of its say in them and its votes."""
        crops = (crops - crops.mean((1, 2), keepdim=True)) / (crops.std((1, 2), keepdim=True) + 2)
        tokens, features = self.embed(crops[:, None].expand(-1, 3, -1, -1)), []
        for depth, block in enumerate(self.blocks):
            tokens = block(tokens)
            if depth in READ:
                features.append(functional.layer_norm(tokens[:, 1:], tokens.shape[-1:]))
        cells = functional.gelu(self.mix(torch.cat(features, -1)))
        around = self.around(cells.unflatten(1, (CELLS, CELLS)).permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
        out = self.out(cells + functional.gelu(around)).unflatten(2, (ibug.POINTS, 3))
        says, votes = (3 * out[..., 0]).log_softmax(1), CENTRES + out[..., 1:]
        return (says.exp()[..., None] * votes).sum(1), says, votes


def view_of(prior: SolidPrior, pose: Similarity) -> Similarity:
    return pose.after(Similarity(extent(mean_seen_from(prior, 0.0, 0.0)) / FACE, 0))


def example(examples: Examples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    face, vary = examples.draw(), examples.vary
    view = view_of(examples.studio.prior, face.pose).after(vary.nudge(3.2, 0.05, 0.07))
    patch = crop(as_pixels(face.photo), view, SIDE)
    if vary.chance(0.2):
        vary.cover(patch, FACE)
    points, weights = view.undo(face.points[: ibug.POINTS]), face.weights[: ibug.POINTS]
    return vary.film(patch, blur=5) if vary.chance(0.6) else patch, as_xy(points) / CELL, weights


def length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-4).sqrt()


def train(net: Teacher, examples: Examples) -> None:
    torch.set_flush_denormal(True)
    groups = [{"params": nn.ModuleList([net.mix, net.around, net.out]).parameters(), "lr": 1.5e-3}]
    groups += [{"params": each.parameters(), "lr": 1e-4 * 0.85**i} for i, each in enumerate(net.blocks[FROZEN:][::-1])]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    rates = [lambda step: min((step + 1) / 20, 1 - step / STEPS)]
    rates += [lambda step: min(max(step - HEAD_STEPS, 0) / 100, 1 - step / STEPS)] * (len(groups) - 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rates)
    for step in progress(range(STEPS), "Teacher"):
        batch = zip(*(example(examples) for _ in range(BATCH)))
        crops, truth, weights = (torch.tensor(np.array(each), dtype=torch.float32) for each in batch)
        (points, says, votes), left = net(crops), 1 - step / STEPS
        # Training the cells near a point directly is much quicker than through their joint vote alone.
        near = (-2 * (CENTRES - truth[:, None]).square().sum(-1)).softmax(1)
        guide = near * (0.6 * left * length(votes - truth[:, None]) - (0.03 + 0.12 * left) * says)
        ((length(points - truth) + guide.sum(1)) * weights).mean().backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def hard_faces(photos: Sequence[Path], most: int) -> list[Found]:
    """The bundled model's fits of photos that one face fills. Doubtful and turned faces are likelier to be kept."""
    tracker, found, doubts = Tracker(), [], []
    fitter = choose_fitter(tracker.shape_model)
    for photo in progress(photos, "Fitting"):
        pixels = as_pixels(read_grey(photo))
        rows, columns, _ = pixels.shape
        seen = tracker.head_model.recheck(pixels, Head(complex(columns, rows) / 2, 0.83 * rows, 0.63 * rows))
        fit = fitter.cold(pixels, seen.head, both_sides=True)
        if seen.log_odds > 0 and fit.log_odds > LEAST_FIT:
            found.append(Found(photo, fit.landmarks.copy(), fit.solid.estimate.state[:ANGLES].copy()))
            doubts.append(fit.sigma.mean() / extent(fit.landmarks))
    azimuths, elevations = abs(np.array([each.angles for each in found])).T
    turned = 1 + 2 * ((azimuths > 0.5) & (azimuths < 1.2)) + 4 * elevations.clip(0, 0.6)
    odds = (doubts / np.median(doubts)).clip(0, 1.8) ** 3 * turned
    chosen = np.random.default_rng(0).choice(len(found), min(most, len(found)), replace=False, p=odds / odds.sum())
    return [found[i] for i in chosen]


@torch.no_grad()
def corrected(net: Teacher, prior: SolidPrior, faces: Sequence[Found]) -> Iterator[Found]:
    for batch in progress(list(batched(faces, BATCH, strict=False)), "Labelling"):
        views = [view_of(prior, align(mean_seen_from(prior, *face.angles), face.points)) for face in batch]
        crops = np.array([crop(as_pixels(read_grey(face.photo)), view, SIDE) for face, view in zip(batch, views)])
        for face, view, points in zip(batch, views, CELL * as_complex(net(torch.tensor(crops))[0].numpy())):
            moves = view.linear * points + view.shift - face.points
            if abs(moves).mean() < MOST_DISTANCE * extent(face.points):
                yield face._replace(points=face.points + SHARES * moves)


def main(path: Path, folder: Path, out: Path, most: int) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    recipe, weights = read_recipe(path), out.with_suffix(".teacher.pt")
    mesh, scenes = HeadMesh.read(recipe.head), [read_grey(each) for each in list_images(recipe.scenes)]
    material = prepare([source for source in recipe.faces if source.points], mesh, scenes, progress)
    studio = Studio(mesh, material.prior, [as_pixels(scene) for scene in scenes], np.random.default_rng(0))
    torch.manual_seed(0)
    net = Teacher()
    if weights.exists():
        net.load_state_dict(torch.load(weights, weights_only=True))
    else:
        train(net, Examples(material.training, studio, Mix(0.2, 3)))
        torch.save(net.state_dict(), weights)
    photos, points, angles = zip(*corrected(net, material.prior, hard_faces(list_images(folder), most)))
    files = [photo.relative_to(folder).as_posix() for photo in photos]
    np.savez(out, files=files, points=np.array(points, np.complex64), angles=angles)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), int(sys.argv[4]) if sys.argv[4:] else sys.maxsize)
