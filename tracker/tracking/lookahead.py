"""The backward pass over a stream of results. It reads a fixed number of frames ahead, so memory is bounded."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from tracker.errors import FacetrackError
from tracker.fitting.fitter import Fit
from tracker.fitting.pose import Angles
from tracker.fitting.smoothing import denoised_points, revised_points
from tracker.geometry import Array
from tracker.tracking.backtracking import Earlier, followed_back
from tracker.tracking.faces import FaceBuilder
from tracker.tracking.loop import FrameLoop
from tracker.tracking.results import Face, Result


class Moment(NamedTuple):
    payload: Any
    result: Result
    faces: list[Face]  # the result's, and those that were followed back to it
    builder: FaceBuilder  # as it was on that frame
    fits: dict[int, Fit]  # by id
    points: dict[int, Array]  # each fit's evidence, once it is revised
    angles: dict[int, Angles | None]  # as `Outcome.angles`


def _windows[Item](items: Iterable[Item], before: int, after: int) -> Iterator[tuple[list[Item], Item, list[Item]]]:
    """Each item with its neighbours, nearest first. If the source fails, those that were read still come out."""
    past, future, failure = deque[Item](maxlen=before), deque[Item](), None

    def advance() -> tuple[list[Item], Item, list[Item]]:
        window = list(past), future.popleft(), list(future)
        past.appendleft(window[1])
        return window

    try:
        for item in items:
            future.append(item)
            if len(future) > after:
                yield advance()
    except FacetrackError as error:
        failure = error
    while future:
        yield advance()
    if failure:
        raise failure


def _unbroken(moments: list[Moment], face: int) -> list[Moment]:
    return list(takewhile(lambda moment: face in moment.fits, moments))


def _revised(now: Moment, future: list[Moment]) -> Moment:
    points = {
        face: revised_points(fit, [later.fits[face] for later in _unbroken(future, face)])
        for face, fit in now.fits.items()
    }
    return now._replace(points=points)


def _rejoined(faces: Iterable[Face], joins: Iterable[tuple[int, int]]) -> tuple[Face, ...]:
    """Where a person's old track was still coasting beside their new one, the likelier face stays."""
    for later, earlier in joins:
        faces = [face._replace(id=earlier) if face.id == later else face for face in faces]
    by_id = {face.id: face for face in sorted(faces, key=lambda face: (face.id, face.confidence))}
    return tuple(by_id.values())


def smoothed[Timed: tuple[Any, ...]](
    pairs: Iterable[tuple[Timed, Result]], loop: FrameLoop
) -> Iterator[tuple[Timed, Result]]:
    """`pairs` must come lazily from `loop`, whose fits are read after each. A `Timed` starts with frame and time."""
    back = loop.tuning.track.back_frames
    tuning, joins = loop.tuning.fit.smoothing, list[tuple[int, int]]()  # those of the frames read ahead

    def moments() -> Iterator[Moment]:
        recent, known = deque[Earlier](maxlen=back), set[int]()
        for payload, result in pairs:
            present, faces = loop.roster.present, list(result.faces)
            if loop.changed:
                recent.clear()
            for track in (each for each in present if each.id not in known and not result.joined):
                for frame, face in zip(recent, followed_back(loop, track, payload[0], recent)):
                    frame.faces.append(face)
            recent.appendleft(Earlier(payload[0], result.timestamp, faces))
            known = {track.id for track in present}
            fits = {track.id: track.latest.fit for track in present if track.latest.fit}
            joins.extend(result.joined)
            yield Moment(payload, result, faces, loop.builder, fits, {}, {t.id: t.latest.angles for t in present})

    def refitted(face: Face, past: list[Moment], now: Moment, future: list[Moment]) -> Face:
        fit, near = now.fits[face.id], [now, *_unbroken(past, face.id), *_unbroken(future, face.id)]
        times = np.array([moment.result.timestamp - now.result.timestamp for moment in near])
        points = np.array([moment.points[face.id] for moment in near])
        return now.builder.refitted(face, fit, denoised_points(fit, points, times, tuning), now.angles[face.id])

    held = _windows(moments(), 0, max(tuning.ahead, back))
    revised = (_revised(now, future[: tuning.ahead]) for _, now, future in held)
    for past, now, future in _windows(revised, tuning.neighbours, tuning.neighbours):
        faces = (refitted(face, past, now, future) if face.id in now.fits else face for face in now.faces)
        yield now.payload, now.result._replace(faces=_rejoined(faces, joins))
        del joins[: len(now.result.joined)]
