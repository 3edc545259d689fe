"""The tuned numbers of tracking, and those of all stages as one object. What a user chooses is in `settings`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tracker.detection.tuning import SearchTuning
from tracker.fitting.tuning import FitTuning
from tracker.identity.tuning import IdentityTuning


@dataclass(frozen=True, slots=True)
class TrackTuning:
    # A fit's log odds. It is dropped later than it is taken up, so that landmarks do not flicker on and off.
    start_fit: float = -1.0
    keep_fit: float = -2.0
    sure_fit: float = 2.0  # it needs no verifier for a while
    clutter_fit: float = 3.0  # the clearest part of a fit on clutter seldom passes it
    sure_turn: float = 3.0  # its growth since the last frame is taken as it stands, and it may turn fast
    verifying_fit: float = 4.0  # it stands in for the verifier of a head model that has none
    better_fit: float = 2.0  # by which a cold start must beat it after a jump, as that forgets the person's shape
    hopeful_fit: float = 2.0  # taken off its confidence: it was calibrated on crops, which start better than detections
    plain_fit: float = 7.0  # real faces usually reach it; clutter, profiles and printed faces do not

    # A head's log odds.
    keep_head: float = -1.6
    plain_head: float = 3.6  # with a plain fit, it needs no verifier for as long as that lasts
    followed: float = 2.5  # added to the confidence of a head in video, which earlier frames bear out
    unseen: float = -0.8  # of one that is no longer recognised
    unseen_decay: float = 3.0  # a second
    unfitted: float = 1.0  # against a detection that no fit bears out
    repeated: float = 1.5  # against a stranger who appears within a shot: clutter has had a try on every frame
    fit_reach: float = 4.0  # the most that a fit can add: by how far its clearest log odds pass `clutter_fit`

    # Following. Distances are in head heights.
    check_frames: int = 30  # how often the verifier looks at a face whose fit is sure but not plain
    vouch_seconds: float = 1.0  # for which a fit keeps a head that the verifier rejects, unless a part of it is plain
    agree_distance: float = 0.3  # within which a fit's box and a detection are one head
    agree_growth: tuple[float, float] = (0.65, 1.5)  # and the ratio of their heights
    shrinkage: float = 0.8  # of a head's last sure height, below which a doubtful fit has slid onto a part of it
    search_reach: float = 0.9  # around a head that is not where it was expected
    watch_reach: float = 0.7  # around an absent head's last place
    lost_seconds: float = 0.5  # for which an unrecognised head is sought further off, as it may have moved fast
    lost_reach: float = 3.0
    watched: int = 2  # absent heads whose last place is searched on every frame
    back_frames: int = 24  # through which `smooth` follows a new head backwards
    coast_seconds: float = 0.8
    coast_match: float = 0.6  # the least correlation with its template
    least_height: float = 0.5  # of `min_face`
    most_height: float = 2.0  # of the frame's longer side
    cut: float = 0.45  # the correlation between two frames' thumbnails below which the scene has changed
    blank: float = 0.03  # a thumbnail's standard deviation, of full brightness, below which it shows no scene
    dissolve_frames: int = 64  # within which a dissolve must pass `cut`
    dissolve_step: float = 0.003  # the least by which a frame lowers that correlation while it goes on
    mixture: float = 0.5  # the most by which a frame within it misses a mixture, against its distance from an end

    # Motion.
    turn_rate: float = math.radians(150)  # a second, at which a pose that has no landmarks behind it may change
    turn_doubt: float = 3.0  # the log odds beyond `sure_turn` that allow a fit e times that rate
    turn_step: float = 1 / 30  # the least seconds that such a fit is given, as frames may be stamped as they are read
    shortest_step: float = 1e-3  # seconds; frames that arrive in a burst say nothing of speed
    longest_leap: float = 0.15  # seconds over which a velocity is extrapolated to the next frame
    largest_turn: float = 0.3  # of log size and roll together, that is extrapolated
    box_damping: float = 3.0  # divides the sum of a box's last two velocities
    # Where an absent head is expected: within (a + b seconds) head heights, and of log size.
    drift_seconds: float = 1.0  # for which it is taken to keep its velocity
    expected_distance: tuple[float, float] = (1.5, 2.0)
    expected_growth: tuple[float, float] = (0.7, 0.3)

    # Heads among others. An overlap is the share of the smaller box.
    absent_seconds: float = 5.0  # for which an absent head's last place is kept
    occluded_seconds: float = 0.5  # for which a head behind another is still reported
    alone: float = 0.25  # the overlap up to which its descriptor is its own
    crowded: float = 0.4  # from which it may be occluded, and its track led astray
    merged: float = 0.7  # from which two tracks are on one head


class Tuning(NamedTuple):
    search: SearchTuning = SearchTuning()
    fit: FitTuning = FitTuning()
    identity: IdentityTuning = IdentityTuning()
    track: TrackTuning = TrackTuning()
