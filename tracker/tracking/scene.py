"""Cuts, told from thumbnails of the frames."""

import numpy as np

from tracker.compute.patches import correlation
from tracker.detection.thumbnails import THUMBNAIL, thumbnail
from tracker.geometry import Array
from tracker.tracking.tuning import TrackTuning


class Scene:
    def __init__(self, tuning: TrackTuning) -> None:
        self.tuning = tuning
        self.now = self._last_visible = np.zeros((*THUMBNAIL, 1), np.float32)

    def advance(self, pixels: Array) -> tuple[bool, bool]:
        """Whether this frame is unlike the last, and whether that is a cut. A dark frame or a flash is none."""
        tuning, before, self.now = self.tuning, self.now, thumbnail(pixels)
        if correlation(before, self.now) >= tuning.cut:
            return False, False
        if before.std() > tuning.blank:
            self._last_visible = before
        return True, bool(self.now.std() > tuning.blank and correlation(self._last_visible, self.now) < tuning.cut)
