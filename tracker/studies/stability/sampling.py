"""Which face, and which frames of a clip, are studied."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.api import Tracker
from tracker.errors import DataError
from tracker.geometry import USUAL_ASPECT, Array, Head
from tracker.head_pose import box_centre, downwards, head_height
from tracker.io.clips import Frame, Span
from tracker.io.video import identify, open_source
from tracker.progress import Progress, Sized
from tracker.tracking.results import Face

FEWEST_FRAMES = 60
STRETCH = 100  # the fewest frames in a row, where a clip is sampled
MARGIN = 1.5  # head heights around the head's centre that are kept of each picture
MOST_BYTES = 1_500_000_000  # of pictures in memory at once, counting the replay


class Visit(NamedTuple):
    """The face on one frame."""

    position: int  # of the frame, among those that were read
    number: int
    time: float
    head: Head
    clearness: float  # high for a sure, frontal fit; minus infinity with no landmarks


class Sample(NamedTuple):
    face: int
    in_view: int  # frames, of which `visits` were chosen
    visits: list[Visit]
    pictures: list[Array]  # the same window of each frame
    corner: complex  # of that window


def _frames(path: Path, span: Span, progress: Progress) -> Iterator[tuple[int, Frame]]:
    with open_source(identify(path)._replace(separate=False), span=span) as clip:
        yield from enumerate(progress(Sized(clip, clip.expected), path.name))


def _visit(position: int, frame: Frame, face: Face) -> Visit:
    height, yaw, pitch = head_height(face), math.radians(face.yaw), math.radians(face.pitch)
    head = Head(box_centre(face), height, USUAL_ASPECT * height, cmath.phase(downwards(face) / 1j), yaw, pitch)
    clearness = -math.inf if face.landmarks is None else face.confidence - math.hypot(yaw, pitch) / 5
    return Visit(position, frame.info.number, frame.time, head, clearness)


def spread(count: int, most: int) -> Array:
    """At most `most` of `count` indices, in stretches of one length that lie evenly from the first to the last."""
    if count <= most:
        return np.arange(count)
    stretches = max(most // STRETCH, 1)
    length = most // stretches
    return (np.linspace(0, count - length, stretches, dtype=int)[:, None] + np.arange(length)).ravel()


def _window(visits: list[Visit], rows: int, columns: int) -> tuple[slice, slice]:
    centres, reach = np.array([each.head.centre for each in visits]), [MARGIN * each.head.height for each in visits]
    down, across = (
        slice(int(np.clip((axis - reach).min(), 0, size - 1)), int(np.clip((axis + reach).max() + 1, 1, size)))
        for axis, size in ((centres.imag, rows), (centres.real, columns))
    )
    return down, across


def sample_clip(path: Path, tracker: Tracker, face: int | None, span: Span, most: int, progress: Progress) -> Sample:
    """The whole span is tracked, and then read again for the frames that are chosen."""
    people = defaultdict[int, list[Visit]](list)
    for position, frame in _frames(path, span, progress):
        for each in tracker.update(frame.image, frame.time).faces:
            people[each.id].append(_visit(position, frame, each))

    def fitted(visits: list[Visit]) -> int:
        return sum(math.isfinite(each.clearness) for each in visits)

    key = max(people, key=lambda each: fitted(people[each]), default=0) if face is None else face
    if not fitted(visits := people[key]):
        raise DataError(
            f"{path}: no face was found" + (f" with the id {key}; `run` shows the ids" * (face is not None))
        )
    down, across = _window(visits, *frame.image.shape[:2])
    room = MOST_BYTES // (2 * frame.image[down, across].size)
    chosen = [visits[index] for index in spread(len(visits), min(most, max(room, FEWEST_FRAMES)))]
    if fitted(visits) < FEWEST_FRAMES or fitted(chosen) < FEWEST_FRAMES // 2:
        raise DataError(
            f"{path}: too short to judge; the face is fitted on {fitted(chosen)} frames, and {FEWEST_FRAMES} are needed"
        )
    if chosen[-1].time <= chosen[0].time:
        raise DataError(f"{path}: all its frames have the same timestamp")

    wanted, pictures = {each.position for each in chosen}, []
    for position, frame in _frames(path, span, progress):
        if position in wanted:
            pictures.append(frame.image[down, across].copy())
        if len(pictures) == len(chosen):
            return Sample(key, len(visits), chosen, pictures, complex(across.start, down.start))
    raise DataError(f"{path}: it changed while it was being read")
