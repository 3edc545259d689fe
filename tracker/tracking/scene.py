"""Cuts and dissolves, told from thumbnails of the frames."""

from collections import deque

import cv2
import numpy as np

from tracker.compute.jit import helper, kernel, leaf
from tracker.compute.patches import correlation
from tracker.detection.thumbnails import THUMBNAIL, thumbnail
from tracker.geometry import Array
from tracker.tracking.tuning import TrackTuning

Bars = tuple[int, int]  # a thumbnail's rows at the top and at the bottom, and its columns at each side


@leaf
def _bar(lit: Array, length: int) -> int:
    """The lines in each of two black bars of one size. `lit` counts the cells of each line that are not black."""
    bar = 0
    while 2 * bar + 2 < len(lit) and lit[bar] == lit[-1 - bar] == 0:
        bar += 1
    return bar if 2 * lit[bar + 1] > length else 0  # unlike darkness, a bar ends in a line


@helper
def _bars(frame: Array, blank: float) -> Bars:
    rows, columns = np.zeros(THUMBNAIL[0]), np.zeros(THUMBNAIL[1])
    for row in range(len(rows)):
        for column in range(len(columns)):
            if frame[row, column, 0] > blank:
                rows[row] += 1
                columns[column] += 1
    return _bar(rows, len(columns)), _bar(columns, len(rows))


@kernel
def _inside(frame: Array, bars: Bars) -> Array:
    """Bars are the same in every shot, so with them any two would be alike."""
    out = np.empty((THUMBNAIL[0] - 2 * bars[0], THUMBNAIL[1] - 2 * bars[1], 1), np.float32)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column, 0] = frame[bars[0] + row, bars[1] + column, 0]
    return out


@kernel
def _likeness(first: Array, second: Array, bars: Bars) -> float:
    return correlation(_inside(first, bars), _inside(second, bars))


@kernel
def _likenesses(now: Array, before: Array, oldest: Array, blank: float) -> tuple[Bars, float, float]:
    """What every frame asks for: its bars, and within them its correlation with two others."""
    bars = _bars(now, blank)
    return bars, _likeness(before, now, bars), _likeness(oldest, now, bars)


class Scene:
    def __init__(self, tuning: TrackTuning) -> None:
        self.tuning = tuning
        self.now = self._last_visible = np.zeros((*THUMBNAIL, 1), np.float32)
        self.dissolved = False  # this frame's cut is the end of a dissolve
        self.was_dark = False  # this frame's change is from one that showed no scene
        self._shot = deque([self.now], tuning.dissolve_frames)
        self._bars = 0, 0  # of this frame

    def advance(self, pixels: Array) -> tuple[bool, bool]:
        """Whether this frame is unlike the last, and whether that is a cut. A dark frame or a flash is none."""
        tuning, before, self.now = self.tuning, self.now, thumbnail(pixels)
        self._shot.append(self.now)
        self._bars, to_last, to_oldest = _likenesses(self.now, before, self._shot[0], tuning.blank)
        is_alike = to_last >= tuning.cut
        self.was_dark = not (is_alike or self._is_visible(before))
        self.dissolved = is_alike and to_oldest < tuning.cut and self._has_dissolved(before, to_oldest)
        if is_alike:
            return self.dissolved, self.dissolved
        self._shot = deque([self.now], tuning.dissolve_frames)
        if not self.was_dark:
            self._last_visible = before
        return True, self._is_visible(self.now) and self._likeness(self._last_visible, self.now) < tuning.cut

    def _likeness(self, first: Array, second: Array) -> float:
        return _likeness(first, second, self._bars)

    def _is_visible(self, frame: Array) -> bool:
        return cv2.meanStdDev(_inside(frame, self._bars))[1].item() > self.tuning.blank

    def _has_dissolved(self, before: Array, likeness: float) -> bool:
        """Whether the picture has just become another, by way of their mixtures or of darkness. A pan does neither."""
        tuning, now, oldest = self.tuning, self.now, self._shot[0]
        if likeness < self._likeness(oldest, before) - tuning.dissolve_step:
            return False
        if not self._is_visible(now):
            return False
        shot, self._shot = list(self._shot), deque([now], tuning.dissolve_frames)
        start = max(i for i, each in enumerate(shot) if self._likeness(each, now) < tuning.cut)
        if not all(map(self._is_visible, shot[start:])):
            return self._is_visible(oldest)
        first, between = shot[start], shot[(start + len(shot) - 1) // 2]
        whole, part = (_inside(each - first, self._bars).ravel() for each in (now, between))
        share = part @ whole / (whole @ whole)
        missed = np.median(abs(part - share * whole))
        return bool(missed < tuning.mixture * min(share, 1 - share) * np.median(abs(whole)))
