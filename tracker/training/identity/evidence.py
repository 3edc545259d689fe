"""What a match of descriptors is worth, measured on people whom the net has not seen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from tracker.compute.network import Network
from tracker.geometry import Array
from tracker.identity.descriptor import SIZE
from tracker.identity.gallery import Gallery
from tracker.identity.model import from_both_sides
from tracker.identity.tuning import IdentityTuning
from tracker.training.data.augment import Augmenter
from tracker.training.identity.crops import plain_crop, varied_crop
from tracker.training.identity.photos import Portrait

USUAL_YAW = math.radians(40)  # the spread of poses in video
WIDEST_TURN, SHRINKAGE = math.radians(50), 0.15  # of the photos, and of the covariance, that `normalisation` uses
ANY_TURN = 0.003  # the weight of a pose however far from the one that is expected
LOOKS = (1, 1, 2, 4, 8, 16)  # that a gallery has had of a person
# Each photo is described four times: twice plainly, once in another light, and once harshly.
KEPT_COPIES = (0, 0, 0, 0, 0, 0, 0, 0, 2, 3)


class Change(NamedTuple):
    """What may have happened to a head since the gallery saw it."""

    turn: float  # the spread of its change of pose
    copies: tuple[int, ...]  # that it is drawn from
    same_photo: bool


FOLLOWED = Change(math.radians(10), (1, 1, 1, 1, 1, 1, 1, 1, 2, 3), True)
RETURNING = Change(math.radians(25), (1, 1, 1, 1, 1, 1, 2, 2, 2, 3), False)


class Sitter(NamedTuple):
    descriptors: Array  # (photos, 4, SIZE)
    poses: Array  # (photos,): yaw + i pitch


def describe_sitter(net: Network, portraits: Sequence[Portrait], vary: Augmenter) -> Sitter:
    def copies(each: Portrait) -> list[Array]:
        return [plain_crop(each, vary), plain_crop(each, vary), *(varied_crop(each, vary, h) for h in (False, True))]

    descriptors = np.array([[from_both_sides(net, crop) for crop in copies(each)] for each in portraits])
    return Sitter(descriptors, np.array([complex(each.head.yaw, each.head.pitch) for each in portraits]))


def normalisation(sitters: Sequence[Sitter]) -> tuple[Array, float]:
    """The model's `whitening` and `usual_length`."""
    faces = [each.descriptors[abs(each.poses) < WIDEST_TURN, :3].reshape(-1, SIZE) for each in sitters]
    within = np.cov(np.concatenate([each - each.mean(0) for each in faces if len(each)]).T)
    variances, axes = np.linalg.eigh(within)
    matrix = axes / np.sqrt(variances + SHRINKAGE * variances.mean())
    frontal = np.array([each.descriptors[abs(each.poses).argmin(), 0] for each in sitters])
    return matrix.astype(np.float32), float(np.median(np.linalg.norm(frontal, axis=1)))


def _near(sitter: Sitter, pose: complex, spread: float, rng: np.random.Generator, avoid: int | None = None) -> int:
    shares = np.exp(-0.5 * (abs(sitter.poses - pose) / spread) ** 2) + ANY_TURN
    if avoid is not None and len(shares) > 1:
        shares[avoid] = 0
    return int(np.searchsorted(shares.cumsum(), rng.random() * shares.sum()))


def trials(sitters: Sequence[Sitter], change: Change, rounds: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The features of matches with the right person and with wrong ones, all of whom were seen in like poses."""
    genuine, impostors = [], []
    for _ in range(rounds):
        gallery, probes = Gallery(IdentityTuning()), []
        pose = sitters[0].poses[_near(sitters[0], 0, USUAL_YAW, rng)]
        for sitter in sitters:
            first = _near(sitter, pose, FOLLOWED.turn, rng)
            probe = _near(sitter, pose, change.turn, rng, None if change.same_photo else first)
            person = gallery.enrol(sitter.descriptors[first, rng.choice(KEPT_COPIES)])
            for _ in range(rng.choice(LOOKS) - 1):
                gallery.add(
                    person, sitter.descriptors[_near(sitter, 0, USUAL_YAW, rng, probe), rng.choice(KEPT_COPIES)]
                )
            probes.append(sitter.descriptors[probe, rng.choice(change.copies)])
        features, own = np.array([gallery.match(each).features() for each in probes]), np.eye(len(probes), dtype=bool)
        genuine.append(features[own])
        impostors.append(features[~own])
    return np.concatenate(genuine), np.concatenate(impostors)


def fit_evidence(genuine: Array, impostors: Array) -> Array:
    """The weights that give a log likelihood ratio: a logistic regression whose intercept is the classes' log odds."""
    prior = math.log(len(genuine) / len(impostors))

    def loss(weights: Array) -> float:
        misses, false_matches = -prior - genuine @ weights, prior + impostors @ weights
        return float(np.logaddexp(0, np.r_[misses, false_matches]).sum() + 0.01 * weights @ weights)

    return minimize(loss, np.zeros(genuine.shape[1])).x
