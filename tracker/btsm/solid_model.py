"""The part of a shape model that has three dimensions, eyes and expressions."""

import math
from dataclasses import dataclass

from tracker.btsm.eyes import EYE_CROP, EYE_OUTPUTS, LOOKS
from tracker.btsm.learned import LearnedObserver
from tracker.btsm.solid import ANGLES, SolidPrior, mode_rows
from tracker.compute.jit import helper, kernel
from tracker.compute.network import Network
from tracker.geometry import Array, Head, Similarity

# The first expressions are the eyes', in pairs with the eye on the image's left first: blink, wide, and the looks.
BLINK, WIDE, LOOK = 0, 2, 4
LOOK_DOWN, EYE_EXPRESSIONS = LOOK + 2 * (LOOKS - 1), LOOK + 2 * LOOKS
SMILES = "mouthSmileRight", "mouthSmileLeft"
ROOT_FLOOR = 0.01  # the nets give the root of an expression plus this, which tells faint ones apart


def twin_expression(name: str) -> str:
    return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")


def head_features(head: Head) -> tuple[float, float, float, float]:
    yaw = min(max(head.yaw, -1.6), 1.6)
    return 1.0, yaw, abs(yaw), min(max(head.pitch, -0.6), 0.6)


@kernel
def view_features(azimuth: float, elevation: float) -> tuple[float, float, float, float]:
    return 1.0, math.sin(azimuth), math.sin(elevation), 1 - math.cos(azimuth)


@kernel
def profile_share(azimuth: float) -> float:
    """Nearly 0 up to 45 degrees, and 1 in profile."""
    return math.sin(azimuth) ** 6


@helper
def head_around(box_map: Array, linear: complex, shift: complex, azimuth: float, elevation: float) -> tuple:
    """The fields of a `Head`."""
    x = y = height = width = 0.0
    for k, feature in enumerate(view_features(azimuth, elevation)):
        x, y = x + feature * box_map[k, 0], y + feature * box_map[k, 1]
        height, width = height + feature * box_map[k, 2], width + feature * box_map[k, 3]
    scale, roll = abs(linear), math.atan2(linear.imag, linear.real)
    return shift + linear * complex(x, y), scale * height, scale * width, roll, azimuth, elevation


@dataclass(frozen=True)
class SolidModel:
    prior: SolidPrior
    expressions: tuple[str, ...]  # ARKit's names
    reported: Array  # (E,) bool: those that can be measured
    motions: Array  # (K, E): the usual changes of expression, for flow
    facing: Array  # (N, 4): from (the camera's direction in the head's axes, 1) to the log odds that a point faces it
    eye_net: Network
    eye_gain: float  # from its spreads to sigmas
    profile_gain: float  # on the sigmas of a face in full profile, so that they hold there too
    eyeballs: Array  # (2, 3): each one's centre, from the middle of its eye's corners
    pupil_radius: float  # millimetres from there, as the eye net sees it
    start_map: Array  # (4, 2) complex: from `head_features` to the similarity of a crop, in head units
    box_map: Array  # (4, 4): from `view_features` to the head's x, y, height and width in the tangent frame
    wide: LearnedObserver | None = None  # a slower and surer net, for where the usual one is in doubt
    lip_net: Network | None = None
    region_net: Network | None = None  # for photos
    false_elevation: Array | None = None  # (2,): the radians by which a fit's is too large in front and in profile

    def checked(self) -> SolidModel:
        prior, count = self.prior, len(self.expressions)
        padded = mode_rows(prior.mean[None]).shape[1]
        if (
            not EYE_EXPRESSIONS <= count == len(prior.expression_mean) <= len(prior.modes)
            or prior.modes.shape[1] != padded
        ):
            raise ValueError("the 3D prior's modes do not match its points and expressions")
        if not {*SMILES, "eyeBlinkLeft", *map(twin_expression, self.expressions)} <= set(self.expressions):
            raise ValueError("an expression is missing")
        side, outputs = self.eye_net.output_shape(EYE_CROP, 1)
        if side != 1 or outputs < EYE_OUTPUTS:
            raise ValueError("the eye net has the wrong outputs")
        return self

    @property
    def measures(self) -> int:
        """How many the point net gives: the angles, and the expressions that are not the eyes'."""
        return ANGLES + len(self.expressions) - EYE_EXPRESSIONS

    @property
    def reported_names(self) -> dict[str, int]:
        """Each with its place among the expressions."""
        return {name: index for index, name in enumerate(self.expressions) if self.reported[index]}

    def start(self, head: Head) -> Similarity:
        return head.frame.after(Similarity(*(head_features(head) @ self.start_map).tolist()))
