"""Grey copies of a frame at halved sizes, which bound the cost of judging a large hypothesis."""

import cv2

from tracker.compute.resample import as_pixels
from tracker.geometry import Array, Head, Similarity

LEAST_HEIGHT = 100  # of a head in the copy that it is judged in, which is more than any net's crop gives it


class Pyramid:
    def __init__(self, pixels: Array) -> None:
        self._levels = [pixels if pixels.shape[2] == 1 else as_pixels(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY))]

    def level_for(self, head: Head) -> tuple[Array, Similarity]:
        """The smallest copy that shows a head well enough, and the map from it to the frame."""
        level, levels = max(int(head.height / LEAST_HEIGHT).bit_length() - 1, 0), self._levels
        while len(levels) <= level:
            levels.append(as_pixels(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
        step = 2**level
        return levels[level], Similarity(step, (step - 1) / 2 * (1 + 1j))
