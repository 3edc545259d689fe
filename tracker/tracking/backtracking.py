"""Following a head that has just been found back through earlier frames, to where it came into view."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tracker.compute.resample import as_pixels
from tracker.detection.model import is_among
from tracker.geometry import Array, Head
from tracker.tracking.continuity import continued
from tracker.tracking.loop import FrameLoop
from tracker.tracking.results import Face
from tracker.tracking.track import COASTING, Track


class Earlier(NamedTuple):
    image: Array
    time: float
    faces: list[Face]


def _has_room(faces: list[Face], track: Track, max_faces: int | None) -> bool:
    return len(faces) != max_faces and all(face.id != track.id for face in faces)


def followed_back(loop: FrameLoop, found: Track, image: Array, frames: Iterable[Earlier]) -> Iterator[Face]:
    """Its face on each of `frames`, which run backwards from `image` within one shot, for as long as it is seen."""
    tuning, track = loop.tuning.track, Track(found.id, found.latest, found.watch, -found.motion.time)
    for earlier, time, faces in frames:
        # A source that decodes every frame into one buffer has kept none of them.
        if np.may_share_memory(earlier, image) or not _has_room(faces, track, loop.settings.max_faces):
            return
        outcome = loop.follower.follow(as_pixels(earlier), track, -time)
        if not outcome or outcome.state is COASTING or outcome.abrupt or not loop.is_in_view(outcome.head):
            return
        if is_among(outcome.head, [Head.from_box(face.box) for face in faces]):
            return
        outcome = continued(track.latest, outcome, loop.fitter, -time - track.motion.time, tuning)
        track.advance(outcome, -time, tuning)
        yield loop.builder.face(track.id, outcome.head, outcome.log_odds + tuning.followed, outcome.fit, outcome.angles)
