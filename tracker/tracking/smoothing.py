"""The backward pass for recorded video: each frame's evidence is revised by later frames, then EM runs again.

It reads a fixed number of frames ahead, so memory is bounded.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tracker.errors import FacetrackError
from tracker.fitting.fitter import Fit
from tracker.geometry import Array
from tracker.tracking.loop import FrameLoop
from tracker.tracking.results import Result

Item = TypeVar("Item")
AHEAD = 12  # frames
NEIGHBOURS = 4  # frames on either side, through which a parabola is fitted
SPREAD = 1.8  # of their weights, in frames
NOISE = 0.5  # the most that a point is moved towards that parabola, in its sigmas


class Moment(NamedTuple):
    payload: Any
    result: Result
    fits: dict[int, Fit]  # by id
    points: dict[int, Array]  # each fit's evidence, as revised so far


def _windows(items: Iterable[Item], before: int, after: int) -> Iterator[tuple[list[Item], Item, list[Item]]]:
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
    """Rauch-Tung-Striebel: what later frames had to correct was partly wrong already."""
    points = {}
    for face, evidence in now.points.items():
        shift = np.zeros_like(evidence)
        for later in reversed(_unbroken(future, face)):
            if memory := later.fits[face].memory:
                shift = memory.inherited * (shift + memory.corrections)
        points[face] = evidence + shift
    return now._replace(points=points)


def _calmed(past: list[Moment], now: Moment, future: list[Moment], face: int) -> Array:
    """Remove the flow's own noise, which no observation corrects. Moves are capped, so a blink keeps its size."""
    points, near = now.points[face], [now, *_unbroken(past, face), *_unbroken(future, face)]
    times = np.array([moment.result.timestamp - now.result.timestamp for moment in near])
    if len(set(times)) < 5:
        return points
    frames = times * (len(times) - 1) / np.ptp(times)
    powers = np.vander(frames, 3, increasing=True)
    weighted = powers.T * (np.exp(-0.5 * (frames / SPREAD) ** 2) + 1e-6)
    wobble = (
        np.linalg.solve(weighted @ powers, weighted)[0] @ np.array([moment.points[face] for moment in near]) - points
    )
    return points + wobble / np.hypot(1, abs(wobble) / (NOISE * now.fits[face].sigma))


def smoothed(pairs: Iterable[tuple[Item, Result]], loop: FrameLoop) -> Iterator[tuple[Item, Result]]:
    """`pairs` must come lazily from `loop`, whose fits are read after each."""

    def moments() -> Iterator[Moment]:
        for payload, result in pairs:
            fits = {track.id: track.fit for track in loop.identities.present if track.fit}
            yield Moment(payload, result, fits, {face: fit.evidence.points for face, fit in fits.items()})

    revised = (_revised(now, future) for _, now, future in _windows(moments(), 0, AHEAD))
    for past, now, future in _windows(revised, NEIGHBOURS, NEIGHBOURS):
        faces = (
            loop.refitted(face, now.fits[face.id], _calmed(past, now, future, face.id)) if face.id in now.fits else face
            for face in now.result.faces
        )
        yield now.payload, now.result._replace(faces=tuple(faces))
