"""From one video's table to each person's figures and events. docs/report.md defines them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from tracker.errors import DataError
from tracker.findings import blinks
from tracker.findings.timeline import Timeline
from tracker.geometry import Array
from tracker.io.result_tables import ResultTable
from tracker.markup import IBUG

TRUSTED = 0.5  # the confidence above which landmarks are more likely right than wrong
MOTION_SECONDS = 0.2  # the head's turn is taken over this long, so that the frame rate and jitter matter little


class Figures(NamedTuple):
    """The columns of people.csv, after the video's name. NaN could not be measured."""

    face_id: int
    first_s: float
    last_s: float
    in_view_s: float
    share_fitted: float
    doubtful_s: float
    gaps: int
    gaps_s: float
    eyes_measured_s: float
    blinks: int | None
    blinks_per_minute: float
    blinks_from: str
    head_motion_deg_s: float
    mean_confidence: float


class Person(NamedTuple):
    figures: Figures
    timeline: Timeline  # from the first frame with this id to the last
    in_view: Array  # runs of its rows
    doubtful: Array
    events: dict[str, Array]  # runs, by kind
    yaw: Array  # degrees on each frame; NaN where it is not trusted


def _head_motion(angles: Array, timeline: Timeline, trusted: Array) -> float:
    """Mean degrees a second, within stretches that are trusted throughout."""
    runs, first = timeline.runs(trusted), np.flatnonzero(trusted)
    second = np.searchsorted(timeline.starts, timeline.starts[first] + 0.99 * MOTION_SECONDS)
    within = second <= runs[np.searchsorted(runs[:, 1], first), 1]
    first, second = first[within], second[within]
    if not len(first):
        return math.nan
    turns = Rotation.from_euler("XYZ", angles[first]).inv() * Rotation.from_euler("XYZ", angles[second])
    return math.degrees(turns.magnitude().sum() / (timeline.starts[second] - timeline.starts[first]).sum())


def _person(own: pd.DataFrame, video: Timeline, angle_names: list[str], is_ibug: bool) -> Person:
    first, last = np.searchsorted(video.numbers, own["frame"].iloc[[0, -1]])
    timeline = video.part(slice(first, last + 1))
    rows = own.set_index("frame").reindex(timeline.numbers)
    angles, lengths = rows[angle_names].to_numpy(), timeline.lengths
    seen, fitted = rows["face_id"].notna().to_numpy(), (rows["success"] == 1).to_numpy()
    trusted = fitted & (rows["confidence"] > TRUSTED).to_numpy() & np.isfinite(angles).all(1)
    eyes, absences = blinks.find_blinks(rows, timeline, trusted, is_ibug), timeline.runs(~seen)
    figures = Figures(
        face_id=int(own["face_id"].iloc[0]),
        first_s=timeline.starts[0],
        last_s=timeline.ends[-1],
        in_view_s=lengths[seen].sum(),
        share_fitted=fitted.sum() / seen.sum(),
        doubtful_s=lengths[seen & ~trusted].sum(),
        gaps=len(absences),
        gaps_s=lengths[~seen].sum(),
        eyes_measured_s=eyes.seconds,
        blinks=len(eyes.blinks) if eyes.seconds else None,
        blinks_per_minute=60 * len(eyes.blinks) / eyes.seconds if eyes.seconds else math.nan,
        blinks_from=eyes.source,
        head_motion_deg_s=_head_motion(angles, timeline, trusted),
        mean_confidence=own["confidence"].mean(),
    )
    events = {"blink": eyes.blinks, "eyes_closed": eyes.closures, "absence": absences}
    yaw = np.where(trusted, np.degrees(angles[:, 1]), np.nan)
    return Person(figures, timeline, timeline.runs(seen), timeline.runs(seen & ~trusted), events, yaw)


def read_people(table: ResultTable) -> tuple[Timeline, list[Person]] | None:
    """None for a table of photos, or of a single frame."""
    if "file" in table.names:
        return None
    # Angles against the line of sight are what the tables of every release have.
    angle_names = [f"{'pose' if table.is_from_first_release else 'sight'}_r{axis}" for axis in "xyz"]
    count = len(IBUG.mirror)
    is_ibug = f"x_{count - 1}" in table.names and f"x_{count}" not in table.names
    if missing := {*angle_names, *(blinks.XS + blinks.YS) * is_ibug} - set(table.names):
        raise DataError(f"{table.path}: it has no column {min(missing)}")
    rows = table.read([*angle_names, *blinks.COLUMNS])
    frames = rows.drop_duplicates("frame")
    if frames["timestamp"].nunique() < 2:
        return None
    video = Timeline.of(frames["frame"].to_numpy(), frames["timestamp"].to_numpy())
    return video, [_person(own, video, angle_names, is_ibug) for _, own in rows.groupby("face_id")]
