"""Cuts and dissolves, told from thumbnails of the frames."""

from collections import deque

import numpy as np

from tracker.compute.patches import correlation
from tracker.detection.thumbnails import THUMBNAIL, thumbnail
from tracker.geometry import Array
from tracker.tracking.tuning import TrackTuning


class Scene:
    def __init__(self, tuning: TrackTuning) -> None:
        self.tuning = tuning
        self.now = self._last_visible = np.zeros((*THUMBNAIL, 1), np.float32)
        self.dissolved = False  # this frame's cut is the end of a dissolve
        self._shot = deque([self.now], tuning.dissolve_frames)

    def advance(self, pixels: Array) -> tuple[bool, bool]:
        """Whether this frame is unlike the last, and whether that is a cut. A dark frame or a flash is none."""
        tuning, before, self.now = self.tuning, self.now, thumbnail(pixels)
        is_alike = correlation(before, self.now) >= tuning.cut
        if not is_alike:
            self._shot.clear()
        self._shot.append(self.now)
        self.dissolved = is_alike and self._has_dissolved(before)
        if is_alike:
            return self.dissolved, self.dissolved
        if before.std() > tuning.blank:
            self._last_visible = before
        return True, bool(self.now.std() > tuning.blank and correlation(self._last_visible, self.now) < tuning.cut)

    def _has_dissolved(self, before: Array) -> bool:
        """Whether the picture has just become another, by way of their mixtures or of darkness. A pan does neither."""
        tuning, now, oldest = self.tuning, self.now, self._shot[0]
        likeness = correlation(oldest, now)
        if likeness >= tuning.cut or likeness < correlation(oldest, before) - tuning.dissolve_step:
            return False
        if now.std() < tuning.blank:
            return False
        shot, self._shot = list(self._shot), deque([now], tuning.dissolve_frames)
        start = max(i for i, each in enumerate(shot) if correlation(each, now) < tuning.cut)
        first, between = shot[start], shot[(start + len(shot) - 1) // 2]
        if min(each.std() for each in shot[start:]) < tuning.blank:
            return bool(oldest.std() > tuning.blank)
        whole, part = (now - first).ravel(), (between - first).ravel()
        share = part @ whole / (whole @ whole)
        missed = np.median(abs(part - share * whole))
        return bool(missed < tuning.mixture * min(share, 1 - share) * np.median(abs(whole)))
