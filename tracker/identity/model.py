"""A trained identity model: the descriptor's net, and what a match of descriptors is worth."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from tracker.compute.network import Network, forward
from tracker.geometry import Array, Head
from tracker.identity.descriptor import CHANNELS, CROP, SIZE, crop_head, net_input

FEATURES = 5
TINY = 1e-9  # keeps a descriptor of nothing from dividing by zero
NEAREST = 0.95  # keeps two copies of one picture from counting as endless evidence


class Match(NamedTuple):
    """A descriptor against each of some people."""

    score: Array  # the cosine with the nearest view, less if that view is worse than the person's best
    quality: Array  # how well the worse of the head and the person has been seen; a clear, frontal face has about 1
    views: Array  # how many there were to choose from

    def features(self) -> Array:
        """All vanish with the quality: a face that cannot be seen is no evidence."""
        score, quality, views = self
        z = np.arctanh(NEAREST * score)  # Fisher's transform, under which cosines are nearly Gaussian
        return (quality * np.array([z, z * quality, quality, np.log(views), np.ones_like(z)])).T


def from_both_sides(net: Network, maps: Array) -> Array:
    """The mean output for a crop and its mirror image, which depends less on pose and light than either."""
    return (forward(net, maps) + forward(net, cv2.flip(maps, 1)))[0, 0] / 2


def normalised(outputs: Array, whitening: Array, usual_length: float) -> Array:
    """Descriptors from the net's outputs. Whitening would magnify noise, so it changes only their direction."""
    turned = outputs @ whitening
    wanted, found = (np.linalg.norm(each, axis=-1, keepdims=True) for each in (outputs, turned))
    return turned * (wanted / (usual_length * found + TINY))


@dataclass(frozen=True)
class IdentityModel:
    net: Network
    whitening: Array  # (SIZE, SIZE): evens out how one person's descriptors vary
    usual_length: float  # of the net's output for a clear, frontal face
    # From a match's features to the log likelihood ratio of one person against two:
    followed: Array  # for a head that was seen a moment ago, and so has much the same pose
    returning: Array  # for one that may have turned any way since

    def __post_init__(self) -> None:
        if self.net.output_shape(CROP, CHANNELS) != (1, SIZE):
            raise ValueError("the descriptor's net does not fit its crop")

    def describe(self, pixels: Array, head: Head) -> Array:
        """Its direction says who this is, and its length how well the face is seen."""
        output = from_both_sides(self.net, net_input(*crop_head(pixels, head)))
        return normalised(output, self.whitening, self.usual_length)
