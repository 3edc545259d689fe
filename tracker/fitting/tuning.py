"""The tuned numbers of fitting. docs/method.md has the models that they belong to, and what they were tuned on."""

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
    common_trend: float = 3.5  # and over the whole face
    jump: float = 0.5  # for a sudden large distance, as in a blink
    trend_rate: float = 0.4  # the newest frame's share in that lasting distance
    trend_power: float = 0.67
    # A crop of a large face averages many pixels, so its observation is less noisy and is followed more closely.
    usual_scale: float = 2.0  # frame pixels to a crop pixel, at which the gains hold as they stand
    largest_scale: float = 3.5
    scale_power: float = 1.4

    # The same for what is measured directly: angles, expressions and pupils.
    measure_trend: float = 1.0
    measure_power: float = 1.0
    measure_jump: float = 1.5

    flow_trust: float = 0.18  # in the flow's pixels, which are far from independent
    flex: float = 0.06  # a frame's usual change of shape, in the prior's standard deviations
    # The variance of one of flow's modes, in units of that:
    idle_mode: float = 0.4
    active_mode: float = 1.5  # and this times its recent mean square
    busiest_mode: float = 9.0
    activity_rate: float = 0.5  # the newest frame's share in that mean


class SolidTuning(NamedTuple):
    """The fit in three dimensions. A named tuple, so that a kernel can take it."""

    noise: float = 0.1  # of a point's variance, that EM is given
    cover_doubt: float = 40.0  # times more, for a covered point of a known face; more makes clear points lag
    cover_seconds: float = 0.06  # over which the probability of a cover is averaged
    angle_weight: float = 2.0  # of the directly measured angles
    angle_floor: float = 0.01  # radians, added to their sigma
    expression_floor: float = 0.05
    look_weight: float = 8.0  # of the eye net's looks, which the lids' points say little of; chosen on held-out faces
    gaze_share: float = 0.4  # of the pupils' gaze in those looks; likewise
    cover_sigma: float = 2.0  # the log odds of a cover, for the log of a sigma that stands out from its face's
    lid_doubt: float = 0.05  # the point net's weight in the lids' shape, against the eye net's
    pupil_residual_mm: float = 2.0  # of a pupil from where the gaze puts it; chosen on held-out faces with glare
    eyeball_depth_mm: float = 3.0  # its error, for one person; chosen on turned sitters
    lip_weight: float = 2.0  # of the lip net's spread against the point net's sigma; chosen on held-out faces
    calm_lips: float = 1.05  # their sigmas against the usual ones, up to which a followed face needs no lip net
    doubtful_lips: float = 1.2  # and from which that counts in full

    # Between the point net's turns, flow carries its last observation along.
    observer_seconds: float = 0.06  # with 0, every frame is observed
    shortest_frame: float = 1 / 60  # seconds that a frame counts as, as frames may be stamped as they are read
    carried_misfit: float = 0.08  # flow's at the mean point, summed since that observation, from which it is too old
    still_eye_mm: float = 0.35  # an eye that has changed less is not read again then; the net's own noise is as large

    # The false turn that a grimace gives a head, in radians.
    lean: float = 0.035  # its usual step, for a change of the expressions by 1
    most_lean: float = 0.05  # for expressions of size 1
    settle_seconds: float = 0.15
    lean_seconds: float = 3.0  # over which it is forgotten
    flow_error: float = 0.005  # of the turn that flow measures from one frame to the next
    flow_share: float = 1.5  # and for each radian of that turn; chosen on the rendered clip

    # Learning a person.
    look_seconds: float = 0.25  # of video, that count as one independent look
    memory_seconds: float = 6.0
    grimace: float = 6.0  # times the squared expressions, by which a look counts less

    # The gap between an eye's lids.
    narrow_mm: float = 5.3  # an open eye of a stranger may be this narrow
    wide_mm: float = 11.0  # and this wide
    opening_looks: float = 1.0  # after which the person's own gap counts half
    open_share: float = 0.92  # of that gap, below which a blink begins
    shut_share: float = 0.28  # and is whole, as lashes leave a blurred eye looking a little open
    widest_share: float = 1.5
    # A falling lid is blurred, so its gap reads too wide. These were chosen by eye on clips that do not score blinks.
    fall_gain: float = 5.0  # times the squared share by which the gap lies below its recent mean
    most_blur: float = 0.2  # of the open gap: about the lashes' depth
    fall_seconds: float = 0.15  # over which that mean is taken; a squint is slower
    narrowing: float = 0.22  # of the gap, by a full smile or a look fully down
    lid_error: float = 0.04  # of the blink and the wideness that the gap gives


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

    aim: float = 0.3  # the miss, in crop pixels, from which a face is cropped again before it is observed
    jerk: float = 3.0  # and from which it is observed again
    attempts: int = 3  # the most observations on one frame
    least_growth: float = 0.6  # of a face's size in one frame; outside these bounds the observer has lost it
    most_growth: float = 1.6
    continuous: float = 0.6  # the correlation between a face's crops below which its picture has changed abruptly

    cold_attempts: int = 4  # the most observations from a detection, in three dimensions
    settled: float = 1.5  # the miss, in crop pixels, that ends them

    wide_share: float = 0.8  # the wide net's weight against the narrow one, on a cold start and on a doubtful face
    doubts: tuple[float, float] = (1.3, 1.55)  # sigmas against the usual ones, over which that weight sets in
    region_weight: float = 1.4  # of the region net's spread against the point net's sigma; chosen on held-out faces
    photo_noise: tuple[float, float] = (0.4, 6.0)  # times `noise` in a photo, for a clear and a covered point; likewise

    # Of the scans' spread. The points' errors are shared, so with all of it one view would invent a depth.
    identity_spread: float = 0.45  # chosen on how well one view of a sitter foretells the others

    flow_modes: int = 16
    turn_spreads: tuple[float, float] = (0.5, 0.5)  # radians of azimuth and elevation, as two of flow's modes
    solid_flex: float = 0.03  # `flex` for those modes
    solid: SolidTuning = SolidTuning()  # noqa: RUF009
    temporal: TemporalTuning = TemporalTuning()  # noqa: RUF009
    smoothing: SmoothingTuning = SmoothingTuning()
