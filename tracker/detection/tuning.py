"""The tuned numbers of the search for heads. Those that a net was trained with stand beside that net."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ScheduleTuning:
    # The frames that a round of the scan takes:
    eager_round: int = 11  # with motion and no face in view
    usual_round: int = 30
    full_round: int = 110  # with all the faces that are wanted
    calm_frames: int = 22  # without motion, after which an empty scene gets the usual round

    tile_cells: int = 16  # a tile's side: small enough for even frame times, large enough that margins cost little
    plain_change: float = 0.2  # of full brightness, between two frames
    motion: float = 0.1  # the squared share of a plain change from which a scene is not calm
    change_frames: float = 25.0  # a plain change counts as this many frames of waiting
    head_reach: complex = 0.7 + 0.8j  # head heights, across and down, within which a known head explains a change
    # Heads that are large for the frame are the cheapest to look for, and the most missed.
    usual_height: float = 0.11  # of the root of the frame's area: tiles for such heads are scanned once a round
    least_rate: float = 0.3  # scans a round
    most_rate: float = 2.0


@dataclass(frozen=True, slots=True)
class SearchTuning:
    promising: float = -2.0  # the log ratio below which a hypothesis is not verified in video, which has more chances
    certain: float = 3.0  # log odds from which a head's other hypotheses need no verifying
    same_size: float = 1.8  # unless they are this many times as tall
    larger: float = 1.2  # times as tall as a head, to take its place among `max_faces`
    least_height: float = 0.9  # of `min_face`

    # A hypothesis that failed is not verified again for a while, unless it grows stronger.
    rejected_margin: float = 2.0  # log odds under the threshold
    rejected_frames: int = 60
    rejected_count: int = 64
    rejected_distance: float = 0.15  # head heights, within which two hypotheses are one
    rejected_growth: float = 1.25  # and the ratio of their heights
    stronger: float = 1.5  # log ratio gained
    strong: float = 3.0  # log ratio that is always verified

    schedule: ScheduleTuning = ScheduleTuning()
