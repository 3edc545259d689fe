"""Text, cards and meters, measured in units that grow with the picture."""

import cv2
import numpy as np

from tracker.geometry import Array
from tracker.overlay import WHITE, Colour, draw_circle, draw_lines, shade

LAYOUT = 640, 400  # the units that every picture has room for
MUTED, TRACK, INK = (190, 182, 176), (88, 80, 76), (30, 24, 20)
ACCENT, ALERT = (255, 205, 90), (70, 70, 235)
FONT, FONT_PIXELS = cv2.FONT_HERSHEY_SIMPLEX, 28  # the size of its text at a scale of 1


class Canvas:
    def __init__(self, image: Array) -> None:
        rows, columns = image.shape[:2]
        self.image, self.unit = image, min(columns / LAYOUT[0], rows / LAYOUT[1])
        self.width, self.height = columns / self.unit, rows / self.unit

    def pixels(self, *units: float) -> list[int]:
        return [round(each * self.unit) for each in units]

    def _font(self, size: float) -> tuple[float, int]:
        """OpenCV's scale and thickness."""
        return size * self.unit / FONT_PIXELS, 1 + (size * self.unit > 24)

    def measure(self, text: str, size: float) -> float:
        return cv2.getTextSize(text, FONT, *self._font(size))[0][0] / self.unit

    def text(
        self, text: str, x: float, y: float, size: float, colour: Colour = WHITE, align: float = 0, most: float = 0
    ) -> None:
        """On the baseline y. An `align` of 0.5 centres it on x, and 1 ends it there. It shrinks to `most` wide."""
        if most and (width := self.measure(text, size)) > most:
            size *= most / width
        scale, thickness = self._font(size)
        place = self.pixels(x - (align and align * self.measure(text, size)), y)
        cv2.putText(self.image, text, place, FONT, scale, colour, thickness, cv2.LINE_AA)

    def card(self, x: float, y: float, width: float, height: float) -> None:
        shade(self.image, *self.pixels(x, y, x + width, y + height))

    def fill(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        cv2.rectangle(self.image, self.pixels(x, y), self.pixels(x + width, y + height), colour, -1)

    def line(self, points: Array | list[tuple[float, float]], colour: Colour, weight: float = 0) -> None:
        draw_lines(self.image, self.unit * np.array([points]), colour, max(int(weight * self.unit), 1))

    def circle(self, x: float, y: float, radius: float, colour: Colour, filled: bool = False) -> None:
        width = -1 if filled else max(int(self.unit), 1)
        draw_circle(self.image, self.unit * np.array([x, y]), self.unit * radius, colour, width)

    def meter(self, x: float, y: float, width: float, share: float, origin: float = 0) -> None:
        """A bar from `origin` to `share`, which are shares of its width."""
        self.fill(x, y, width, 4, TRACK)
        low, high = sorted((origin, min(max(share, 0), 1)))
        if high - low > 0.01:
            self.fill(x + low * width, y, (high - low) * width, 4, ACCENT)

    def badge(self, text: str, x: float, y: float, colour: Colour, ink: Colour = INK, align: float = 0) -> float:
        """Returns its width."""
        width = self.measure(text, 13) + 16
        self.fill(x - align * width, y, width, 22, colour)
        self.text(text, x - align * width + 8, y + 16, 13, ink)
        return width
