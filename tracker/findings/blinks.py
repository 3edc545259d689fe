"""When a person's eyes were closed: from the expressions, or in a table without them from the eyelids' points."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tracker.findings.timeline import Timeline, bridged
from tracker.geometry import Array
from tracker.markup import IBUG

CLOSURES = ["eyeblinkright", "eyeblinkleft"]
XS, YS, VISIBILITIES = ([f"{name}_{i}" for i in IBUG.eyes.ravel()] for name in ("x", "y", "visibility"))
COLUMNS = (*CLOSURES, *XS, *YS, *VISIBILITIES)

CLOSED = 0.5  # the eyes' mean eyeBlink. Eyes that differ by as much are winking.
NARROWED = 0.7  # of the eye aspect ratio when open: about the usual 0.2 of 0.3, but of each person's own eyes
OPEN_SECONDS = 3.0  # the open eye is the median over this long
FLICKER_SECONDS = 0.07  # no eye opens and closes again within this
LONGEST_BLINK = 0.5  # seconds
LONGEST_FRAME = 0.11  # seconds. A blink could fall between slower frames.


class Blinks(NamedTuple):
    source: str  # "expression" or "eyelids"; empty if the eyes were never measured
    seconds: float  # for which they were
    blinks: Array  # runs of rows
    closures: Array  # those too long for a blink


def _aspect_ratios(rows: pd.DataFrame) -> Array:
    """(frames, 2): each eye's height over its width."""
    eyes = (rows[XS].to_numpy() + 1j * rows[YS].to_numpy()).reshape(-1, *IBUG.eyes.shape)
    with np.errstate(all="ignore"):
        return np.abs(eyes[..., [1, 2]] - eyes[..., [5, 4]]).mean(2) / np.abs(eyes[..., 0] - eyes[..., 3])


def _by_eyelids(rows: pd.DataFrame, timeline: Timeline, trusted: Array) -> tuple[Array, Array]:
    ratios = np.where(trusted[:, None], _aspect_ratios(rows), np.nan)
    over_time = pd.DataFrame(ratios, pd.to_timedelta(timeline.starts, "s"))
    usual = over_time.rolling(pd.Timedelta(seconds=OPEN_SECONDS), center=True).median().to_numpy()
    with np.errstate(all="ignore"):
        openness = ratios / usual
    return np.isfinite(openness).all(1), (openness.mean(1) < NARROWED) & (openness.max(1) < (1 + NARROWED) / 2)


def _by_expression(rows: pd.DataFrame) -> tuple[Array, Array]:
    """An eye that cannot be seen has no say."""
    visibility = rows.reindex(columns=VISIBILITIES, fill_value=1).to_numpy().reshape(-1, *IBUG.eyes.shape)
    right, left = np.where(visibility.mean(2) > 0.5, rows[CLOSURES], np.nan).T
    most, least = np.fmax(right, left), np.fmin(right, left)
    return np.isfinite(most), ((most + least) / 2 > CLOSED) & (most - least < CLOSED)


def find_blinks(rows: pd.DataFrame, timeline: Timeline, trusted: Array, is_ibug: bool) -> Blinks:
    """`rows` has one for each frame of `timeline`."""
    measured = closed = np.zeros(len(rows), bool)
    source = ""
    if rows.reindex(columns=CLOSURES).notna().any(axis=None):
        source, (measured, closed) = "expression", _by_expression(rows if is_ibug else rows[CLOSURES])
    elif is_ibug:
        source, (measured, closed) = "eyelids", _by_eyelids(rows, timeline, trusted)
    measured = measured & trusted & (timeline.lengths <= LONGEST_FRAME)
    runs = timeline.runs(measured & closed)
    runs = bridged(runs, timeline.times(runs), FLICKER_SECONDS)
    brief = np.diff(timeline.times(runs))[:, 0].round(4) <= LONGEST_BLINK
    return Blinks(source if measured.any() else "", float(timeline.lengths[measured].sum()), runs[brief], runs[~brief])
