"""The public functions: check the caller's input, load the models and hand over to the frame loop."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.compute.ahead import compile_ahead
from tracker.compute.resample import as_pixels
from tracker.detection.model import HeadModel
from tracker.fitting.choice import check_observer
from tracker.geometry import Array
from tracker.identity.model import IdentityModel
from tracker.io.images import LARGEST_SIDE, PHOTO_LIMIT, is_too_large_a_photo
from tracker.io.model_files import bundled, load_model
from tracker.tracking.lookahead import smoothed
from tracker.tracking.loop import FrameLoop
from tracker.tracking.results import Face, Result
from tracker.tracking.settings import Settings
from tracker.tracking.tuning import Tuning
lazy from tracker.io.clips import Span
lazy from tracker.io.video import identify, open_source

File = str | os.PathLike[str]
_WARM: set[tuple[object, ...]] = set()  # the kinds of tracker whose kernels are loaded
_bundled = lru_cache(bundled)


@lru_cache(maxsize=8)
def _cached(kind: Any, path: Path, version: object) -> Any:
    return load_model(kind, path)


def _model(kind: type, file: File | None, weights: str) -> Any:
    """Models are constant, so trackers share them for as long as the file stays the same."""
    usual = _bundled(kind, weights)
    if file is None:
        return _cached(kind, usual, None)
    path = Path(file)
    state = path.stat() if path.is_file() else None
    return _cached(kind, path, state and (state.st_ino, state.st_mtime_ns, state.st_size))


def _pixels(frame: Array, photo: bool = False) -> Array:
    if not isinstance(frame, np.ndarray):
        hint = " (a failed cv2.imread or VideoCapture.read gives None)" if frame is None else ""
        raise TypeError(f"a frame must be a NumPy array, not {type(frame).__name__}{hint}")
    if frame.dtype != np.uint8:
        raise TypeError(f"a frame must be uint8, from 0 to 255, not {frame.dtype}")
    if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(
            f"a frame must be (rows, columns) grey, or BGR or BGRA with the channels last, not {frame.shape}"
        )
    if not frame.size:
        raise ValueError(f"the frame is empty: its shape is {frame.shape}")
    if photo and is_too_large_a_photo(*frame.shape[1::-1]):
        raise ValueError(f"a photo of shape {frame.shape} is over the limit of {PHOTO_LIMIT}")
    if not photo and max(frame.shape) > LARGEST_SIDE:
        raise ValueError(f"a frame of shape {frame.shape} is over the limit of {LARGEST_SIDE} pixels a side")
    return as_pixels(frame)


class Tracker:
    """Follows faces through the frames of one video. Use one for each video and each thread.

    `options` are the other fields of `Settings`. `weights="open"` takes the bundled models that anyone may use.
    Each of the three `_model` arguments replaces one of them by a file from `facetrack train`.
    `tuning` is for experiments on the tracker itself, and may change in any release.
    """

    def __init__(
        self,
        max_faces: int | None = None,
        *,
        weights: str = "default",
        shape_model: File | None = None,
        head_model: File | None = None,
        identity_model: File | None = None,
        tuning: Tuning | None = None,
        **options: Any,
    ) -> None:
        settings = Settings(max_faces, **options)
        files = (HeadModel, head_model), (ShapeModel, shape_model), (IdentityModel, identity_model)
        heads, shapes, identities = (_model(kind, file, weights) for kind, file in files)
        check_observer(shapes, settings.observer)
        self._given, self._time = (heads, shapes, identities, settings, tuning or Tuning()), -math.inf

    @cached_property
    def _loop(self) -> FrameLoop:
        """Made at its first use, so that bad input is refused before anything is compiled."""
        compile_ahead()
        return FrameLoop(*self._given)

    @property
    def settings(self) -> Settings:
        return self._loop.settings

    @property
    def shape_model(self) -> ShapeModel:
        return self._loop.shapes

    @property
    def head_model(self) -> HeadModel:
        return self._loop.heads

    def configure(self, **options: Any) -> None:
        """Change settings between frames. Faces keep their ids."""
        self._loop.configure(replace(self.settings, **options))

    def warm_up(self) -> None:
        """Load or compile the kernels now, rather than on the first frame."""
        kinds = (
            type(self.head_model.detector),
            self.shape_model.learned is None,
            self.shape_model.solid is None,
            self.settings.observer,
            self.settings.update,
            not self.settings.steadiness,
        )
        if kinds not in _WARM:
            self._loop.warm_up()
            _WARM.add(kinds)

    def update(self, frame: Array, timestamp: float) -> Result:
        """Track one uint8 frame (BGR, BGRA or grey) taken at `timestamp` seconds. The frame is not kept or changed."""
        pixels, timestamp = _pixels(frame), float(timestamp)
        if not math.isfinite(timestamp):
            raise ValueError(f"the timestamp must be a number of seconds, not {timestamp}")
        if timestamp < self._time:
            raise ValueError(f"time runs backwards, from {self._time} to {timestamp} s; use a new Tracker after a seek")
        if self._time == -math.inf:
            self.warm_up()  # so that no later frame waits
        self._time = timestamp
        return self._loop.update(pixels, timestamp)

    def follow[Timed: tuple[Any, ...]](
        self, frames: Iterable[Timed], smooth: bool = False
    ) -> Iterator[tuple[Timed, Result]]:
        """Each (frame, timestamp, ...) tuple with its result. `smooth` reads ahead, to use later frames too."""
        pairs = ((each, self.update(each[0], each[1])) for each in frames)
        return smoothed(pairs, self._loop) if smooth else pairs

    def photo(self, image: Array) -> Result:
        """The faces in a photo that stands alone, largest first. This tracker's tracks are not touched."""
        loop, pixels = self._loop, _pixels(image, photo=True)
        return FrameLoop(loop.heads, loop.shapes, loop.identities, loop.settings, loop.tuning).photo(pixels)


def find_faces(image: Array, **options: Any) -> list[Face]:
    """The faces in a uint8 photo (BGR, BGRA or grey), largest first. `options` are those of `Tracker`."""
    return list(Tracker(**options).photo(image).faces)


def results_of[Timed: tuple[Any, ...]](
    tracker: Tracker, frames: Iterable[Timed], separate: bool, smooth: bool
) -> Iterator[tuple[Timed, Result]]:
    """`Tracker.follow`, unless the frames are separate photos."""
    return ((each, tracker.photo(each[0])) for each in frames) if separate else tracker.follow(frames, smooth)


def track(
    source: File,
    *,
    smooth: bool = False,
    fps: float | None = None,
    start: float = 0.0,
    end: float | None = None,
    **options: Any,
) -> Iterator[tuple[Array, Result]]:
    """Each upright BGR frame of a video, a photo, or a folder of frames or photos, with its result.

    `smooth` adds a backward pass. `fps` takes images of one size for frames at that rate.
    `start` and `end` are seconds, and choose a part of a video. `options` are those of `Tracker`.
    """
    tracker = Tracker(**options)
    with open_source(identify(Path(source), fps), fps, span=Span(start, end).checked()) as clip:
        for frame, result in results_of(tracker, clip, clip.separate, smooth):
            yield frame.image, result
