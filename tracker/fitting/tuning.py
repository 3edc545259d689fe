"""The tuned numbers of fitting. docs/method.md has the models that they belong to."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class TemporalTuning(NamedTuple):
    """The temporal prior. A named tuple, so that a kernel can take it."""

    # The variance that a point gains between frames, in units of one observation's noise:
    drift: float = 0.25  # in a second, whatever happens
    misfit: float = 0.15  # for the squared motion that flow fails to explain at the point
    common_misfit: float = 0.4  # and over the whole face
    trend: float = 0.15  # for a lasting distance between predictions and observations at the point; noise does not last
    common_trend: float = 6.0  # and over the whole face
    jump: float = 0.5  # for a sudden large distance, as in a blink
    trend_rate: float = 0.4  # the newest frame's share in that lasting distance
    trend_power: float = 0.67
    # A crop of a large face averages many pixels, so its observation is less noisy and is followed more closely.
    usual_scale: float = 2.0  # frame pixels to a crop pixel, at which the gains hold as they stand
    largest_scale: float = 3.5
    scale_power: float = 1.4

    flow_trust: float = 0.18  # in the flow's pixels, which are far from independent
    flex: float = 0.06  # a frame's usual change of shape, in the prior's standard deviations


@dataclass(frozen=True, slots=True)
class SmoothingTuning:
    """The backward pass."""

    ahead: int = 12  # frames that revise a frame
    neighbours: int = 4  # frames on either side, through which a parabola is fitted
    spread: float = 1.8  # of their weights, in frames
    reach: float = 0.5  # the most that a point is moved towards that parabola, in its sigmas


@dataclass(frozen=True, slots=True)
class FitTuning:
    # Landmarks are dropped later than they are taken up, so that they do not flicker on and off.
    start_yaw: float = math.radians(62)
    keep_yaw: float = math.radians(68)
    hopeless: float = -7.0  # log odds, after a cold start's second level, from which the third does not recover

    aim: float = 0.35  # the miss, in crop pixels, from which a face is cropped again before it is observed
    jerk: float = 3.0  # and from which it is observed again
    attempts: int = 3  # the most observations on one frame
    least_growth: float = 0.6  # of a face's size in one frame; outside these bounds the observer has lost it
    most_growth: float = 1.6
    continuous: float = 0.6  # the correlation between a face's crops below which its picture has changed abruptly

    clear_sigma: float = 1.5  # times a point's usual sigma, from which it may be occluded
    frontal: float = math.radians(20)  # of yaw and pitch together

    flow_modes: int = 16
    temporal: TemporalTuning = TemporalTuning()  # noqa: RUF009
    smoothing: SmoothingTuning = SmoothingTuning()
