"""Where the learned observer's crop is aimed on the next frame, and when it is aimed again."""

from typing import NamedTuple

from tracker.btsm.learned import FACE, HeldObserver, blended, crop_face, observe_face
from tracker.btsm.search import Crop, Observation
from tracker.btsm.solid import pose_at
from tracker.compute.jit import helper, kernel
from tracker.compute.patches import correlation
from tracker.fitting.measures import rising
from tracker.fitting.temporal import Memory, rigid_motion
from tracker.geometry import Array, Similarity


class Aiming(NamedTuple):
    """It is held. A crop is aimed at a pose: the similarity to a face from the mean, in the flat model's units."""

    observer: HeldObserver
    wide: HeldObserver  # the same, if the model has no wide one
    mean: Array  # (3, N), in those units
    outline: Array  # as `SolidPrior`'s, in the same
    turns: bool  # the mean has depth, and is seen from the angles that the observer gives
    # As in `FitTuning`:
    aim: float
    jerk: float
    attempts: int
    least_growth: float
    most_growth: float
    continuous: float
    doubts: tuple[float, float]
    wide_share: float  # 0 with no wide observer


class Aim(NamedTuple):
    """A face's first crop on one frame."""

    crop: Crop
    pose: Similarity  # at which that was taken
    predicted: Similarity  # where the face was expected


class Look(NamedTuple):
    """The observer's last look at a face on one frame."""

    crop: Crop
    seen: Observation
    pose: Similarity  # of what it saw
    missed: float  # by how many crop pixels that was mispredicted
    abrupt: bool  # the crop is unlike the last frame's


@kernel
def miss(aimed: Similarity, found: Similarity, extent: float) -> float:
    """About how far a face's points lie, in a crop's pixels, from where the crop was aimed to have them."""
    offset = (found.shift - aimed.shift) / aimed.linear
    return FACE * (abs(offset) / extent + abs(found.linear / aimed.linear - 1) / 3)


@kernel
def pose_seen(aiming: Aiming, seen: Observation) -> Similarity:
    """Where a crop is best aimed."""
    azimuth = elevation = 0.0
    if aiming.turns:
        azimuth, elevation = seen.extras[len(seen.points)], seen.extras[len(seen.points) + 1]
    return pose_at(aiming.mean, aiming.outline, seen.points, azimuth, elevation)


@helper
def doubt_of(aiming: Aiming, sigma: Array) -> float:
    """From 0 to 1. It rises smoothly, as the two nets' answers differ by more than either jitters."""
    usual, (least, most), powers = aiming.observer.errors, aiming.doubts, 0.0
    for i in range(len(sigma)):
        powers += (sigma[i] / (FACE * usual[i])) ** 4 / len(sigma)
    return rising(powers**0.25, least, most)


@kernel
def aim_again(
    aiming: Aiming,
    pixels: Array,
    before: Memory,
    start: Similarity,
    angles: tuple[float, float],
    missed: float,
    motion: Similarity,
) -> Aim:
    """At a face that is expected to have moved by `motion`. The arguments before that are from the last frame."""
    extent = aiming.observer.extent
    pose = Similarity(motion.linear * start.linear, motion.linear * start.shift + motion.shift)
    crop = crop_face(pixels, pose, extent)
    if missed > aiming.aim:
        # The errors of the net and of flow depend a little on where the face lies in its crop.
        linear, shift = rigid_motion(before, crop.patch)
        within, view = pose_at(aiming.mean, aiming.outline, before.points, angles[0], angles[1]), crop[1]
        aimed = Similarity(
            view.linear * linear * within.linear, view.linear * (linear * within.shift + shift) + view.shift
        )
        if aiming.aim < miss(pose, aimed, extent) < 2 * aiming.jerk:
            return Aim(crop_face(pixels, aimed, extent), aimed, pose)
    return Aim(crop, pose, pose)


@kernel
def look_again(aiming: Aiming, pixels: Array, before: Memory, start: Similarity, aim: Aim) -> Look:
    """`before` and `start` are from the last frame."""
    (crop, pose, predicted), extent = aim, aiming.observer.extent
    attempts, share = 0, aiming.wide_share * doubt_of(aiming, before.sigma)
    while True:
        seen, attempts = observe_face(aiming.observer, crop), attempts + 1
        if share > 0:
            seen = blended(seen, observe_face(aiming.wide, crop), share)
        aimed, pose = pose, pose_seen(aiming, seen)
        lost = not aiming.least_growth < abs(pose.linear / start.linear) < aiming.most_growth
        if lost or attempts >= aiming.attempts or miss(aimed, pose, extent) < aiming.jerk:
            abrupt = correlation(crop.patch, before.patch) < aiming.continuous
            return Look(crop, seen, pose, miss(predicted, pose, extent), abrupt)
        crop = crop_face(pixels, pose, extent)
