"""Cuts and dissolves, told from thumbnails of the frames."""

from collections import deque

import numpy as np

from tracker.compute.patches import correlation
from tracker.detection.thumbnails import THUMBNAIL, thumbnail
from tracker.geometry import Array
from tracker.tracking.tuning import TrackTuning


def _between_bars(lit: Array) -> slice:
    """The rows that lie between two black bars of one size. Unlike darkness, a bar ends in a line."""
    rows = lit.any(1)
    bar = min(rows.argmax(), rows[::-1].argmax())
    return slice(bar, -bar) if bar and 2 * np.count_nonzero(lit[bar + 1]) > lit.shape[1] else slice(None)


class Scene:
    def __init__(self, tuning: TrackTuning) -> None:
        self.tuning = tuning
        self.now = self._last_visible = np.zeros((*THUMBNAIL, 1), np.float32)
        self.dissolved = False  # this frame's cut is the end of a dissolve
        self._shot = deque([self.now], tuning.dissolve_frames)
        self._picture: tuple[slice, slice] | None = None  # within this frame's bars, if it may have any

    def advance(self, pixels: Array) -> tuple[bool, bool]:
        """Whether this frame is unlike the last, and whether that is a cut. A dark frame or a flash is none."""
        tuning, before, self.now, self._picture = self.tuning, self.now, thumbnail(pixels), None
        if self.now[0, 0, 0] < tuning.blank:
            lit = self.now[..., 0] > tuning.blank
            self._picture = _between_bars(lit), _between_bars(lit.T)
        is_alike = self._likeness(before, self.now) >= tuning.cut
        if not is_alike:
            self._shot.clear()
        self._shot.append(self.now)
        self.dissolved = is_alike and self._has_dissolved(before)
        if is_alike:
            return self.dissolved, self.dissolved
        if self._is_visible(before):
            self._last_visible = before
        return True, self._is_visible(self.now) and self._likeness(self._last_visible, self.now) < tuning.cut

    def _inside(self, frame: Array) -> Array:
        """Bars are the same in every shot, so with them any two would be alike."""
        return frame[self._picture].copy() if self._picture else frame

    def _likeness(self, first: Array, second: Array) -> float:
        return correlation(self._inside(first), self._inside(second))

    def _is_visible(self, frame: Array) -> bool:
        return bool(self._inside(frame).std() > self.tuning.blank)

    def _has_dissolved(self, before: Array) -> bool:
        """Whether the picture has just become another, by way of their mixtures or of darkness. A pan does neither."""
        tuning, now, oldest = self.tuning, self.now, self._shot[0]
        likeness = self._likeness(oldest, now)
        if likeness >= tuning.cut or likeness < self._likeness(oldest, before) - tuning.dissolve_step:
            return False
        if not self._is_visible(now):
            return False
        shot, self._shot = list(self._shot), deque([now], tuning.dissolve_frames)
        start = max(i for i, each in enumerate(shot) if self._likeness(each, now) < tuning.cut)
        if not all(map(self._is_visible, shot[start:])):
            return self._is_visible(oldest)
        first, between = shot[start], shot[(start + len(shot) - 1) // 2]
        whole, part = (self._inside(each - first).ravel() for each in (now, between))
        share = part @ whole / (whole @ whole)
        missed = np.median(abs(part - share * whole))
        return bool(missed < tuning.mixture * min(share, 1 - share) * np.median(abs(whole)))
