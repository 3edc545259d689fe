"""A trained shape model: the prior, its observers and its learned ties to a head's box."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracker.btsm.em import Estimate
from tracker.btsm.learned import OWN_OUTPUTS, LearnedObserver
from tracker.btsm.lips import LIP_CROP, LIP_OUTPUTS
from tracker.btsm.prior import ShapePrior
from tracker.btsm.profiles import ProfileObserver
from tracker.btsm.regions import REGION_CROP, REGION_OUTPUTS, REGION_POINTS
from tracker.btsm.search import RANKS
from tracker.btsm.solid_model import SolidModel
from tracker.compute.jit import kernel
from tracker.geometry import Array, Head, extent
from tracker.markup import IBUG, Markup

BOX_MODES = RANKS[0]
FLAT_YAW = math.radians(40)  # up to which the flat model describes a face


def start_features(head: Head) -> tuple[float, float, float]:
    return 1.0, min(max(head.yaw, -0.8), 0.8), min(max(head.pitch, -0.5), 0.5)


@kernel
def _box(box_map: Array, b: Array) -> tuple[float, float, float, float]:
    x, y, height, width = box_map[0]
    for k in range(min(len(b), BOX_MODES)):
        row = box_map[1 + k]
        x, y, height, width = x + b[k] * row[0], y + b[k] * row[1], height + b[k] * row[2], width + b[k] * row[3]
    return x, y, height, width


@kernel
def _mean(values: Array) -> float:
    """On every frame, where NumPy's own takes several times as long."""
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@kernel
def _major_axis(shape: Array) -> float:
    """A size that a turn to profile does not shrink."""
    total, power, skew = 0j, 0.0, 0j
    for point in shape:
        total += point
    for point in shape:
        offset = point - total / len(shape)
        power, skew = power + offset.real**2 + offset.imag**2, skew + offset * offset
    return math.sqrt(power + abs(skew))


@dataclass(frozen=True, eq=False)
class ShapeModel:
    prior: ShapePrior
    learned: LearnedObserver | None  # None in a model trained for the published search alone
    profiles: ProfileObserver
    markup: Markup
    projection: Array  # (3, N): from a shape to its affine camera
    start_map: Array  # (3, N) complex: from `start_features` to a shape in head units
    box_map: Array  # (1 + BOX_MODES, 4): from (1, b) to the head's x, y, height and width in the tangent frame
    calibration: Array  # (2,): from (`log_mean_sigma`, 1) to the log odds of a right fit
    solid: SolidModel | None = None  # None in a model trained on flat labels alone

    def checked(self) -> ShapeModel:
        if len(self.markup.mirror) not in (0, len(self.prior.mean)):
            raise ValueError("only some points have a mirror twin")
        if self.solid:
            count, observers = len(self.prior.mean), (self.learned, self.solid.wide or self.learned)
            outputs = min(each.net.mixer.layout[-1, 4] if each else 0 for each in observers)
            whole = len(self.markup.mirror) and len(self.markup.eyes) == 2
            if not whole or outputs < (OWN_OUTPUTS + 1) * count + 2 * self.solid.measures:
                raise ValueError("the observer and the mark-up do not give what the 3D prior needs")
            if self.solid.lip_net:
                lips = self.markup.regions.get("mouth", np.empty(0, np.int64))
                side, outputs = self.solid.lip_net.output_shape(LIP_CROP, 1)
                paired = sorted(self.markup.mirror[lips]) == sorted(set(lips))
                if side != 1 or not paired or not 0 < LIP_OUTPUTS * len(lips) <= outputs:
                    raise ValueError("the lip net does not match the mouth's points")
            if self.solid.region_net:
                side, outputs = self.solid.region_net.output_shape(REGION_CROP, 1)
                if side != 1 or outputs < REGION_OUTPUTS * REGION_POINTS or count != len(IBUG.mirror):
                    raise ValueError("the region net does not match the points")
        return self

    @cached_property
    def extent(self) -> float:
        return extent(self.prior.mean)

    def start(self, head: Head) -> Estimate:
        """Where a search begins after a detection."""
        return Estimate.at(self.prior, head.frame.apply(start_features(head) @ self.start_map), RANKS[0])

    def head_around(self, estimate: Estimate) -> Head:
        x, y, height, width = _box(self.box_map, estimate.b)
        scale, roll = cmath.polar(estimate.pose.linear)
        least = 0.3 * self.extent
        return Head(estimate.pose.apply(complex(x, y)), scale * max(height, least), scale * max(width, least), roll)

    def head_at(self, shape: Array) -> Head:
        return self.head_around(Estimate.at(self.prior, shape, BOX_MODES))

    def aligned_head(self, shape: Array, rigid: Head) -> Head:
        """A box that follows the landmarks lines a face's features up better than a rigid one, short of profile."""
        return self.head_at(shape) if abs(rigid.yaw) < FLAT_YAW else rigid

    def relative_sigma(self, shape: Array, sigma: Array) -> Array:
        """Each point's sigma over what it usually is in a face of this size."""
        size = self.extent * _major_axis(shape) / _major_axis(self.prior.mean)
        return sigma / (size * (self.learned or self.profiles).errors)

    def log_mean_sigma(self, estimate: Estimate, sigma: Array) -> float:
        """The log of the mean sigma, as a share of the face's extent."""
        return math.log(_mean(sigma) / (self.extent * abs(estimate.pose.linear)))
