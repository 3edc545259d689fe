"""The tuned numbers of the search for heads. Those that a net was trained with stand beside that net."""

# ruff: noqa: RUF009

from dataclasses import dataclass
from typing import NamedTuple


class Rounds(NamedTuple):
    """The seconds between two scans of a tile."""

    still: float  # where nothing changes
    moving: float  # after a plain change
    fastest: float  # of all tiles, however much changes


@dataclass(frozen=True, slots=True)
class ScheduleTuning:
    eager: Rounds = Rounds(1.5, 0.08, 0.33)  # with no face in view
    usual: Rounds = Rounds(4.0, 0.25, 0.7)
    full: Rounds = Rounds(8.0, 0.8, 0.7)  # with all the faces that are wanted
    full_step: float = 0.09  # seconds between two turns of the schedule then, as it has few tiles to give
    long_step: float = 0.45  # seconds between frames, from which each is scanned whole
    shortest_step: float = 1 / 240  # seconds that a frame counts for, whatever its timestamp

    tile_cells: int = 16  # a tile's side: small enough for even frame times, large enough that margins cost little
    plain_change: float = 0.2  # of full brightness, since a tile's last scan
    changed_area: float = 0.12  # that a head coming into view changes so, in squares of its height
    # Head heights to each side, above and below, within which a known head or its body explains a change.
    own_reaches: tuple[tuple[float, float, float], ...] = (0.9, 1.1, 0.8), (1.7, -0.5, 4.5)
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
    beyond_edge: float = 0.15  # head heights by which a head's centre may lie outside the frame

    # A likely head that is not taken up, being a little too doubtful or too small, need not wait for its tile.
    likely: float = 2.0  # log odds over the least that are asked for; a hypothesis under that has failed
    again_seconds: float = 0.09
    again_count: int = 8

    # A hypothesis that failed is not verified again for a while, unless it grows stronger.
    rejected_seconds: float = 5.0
    rejected_count: int = 128
    rejected_distance: float = 0.2  # head heights, within which two hypotheses are one
    rejected_growth: float = 1.35  # and the ratio of their heights
    stronger: float = 1.5  # log ratio gained
    strong: float = 3.0  # log ratio that is always verified

    schedule: ScheduleTuning = ScheduleTuning()
