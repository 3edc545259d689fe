"""Every variant's landmarks on the same close view of the face: single pictures, and the side-by-side video."""

from collections.abc import Mapping
from fractions import Fraction

import cv2
import numpy as np
from matplotlib.colors import to_rgb
from scipy.ndimage import gaussian_filter1d

from tracker.geometry import Array, Similarity, as_complex, as_xy
from tracker.io.encoder import Encoder
from tracker.markup import Markup, usual_markup
from tracker.overlay import draw_contours, write
from tracker.studies.stability.footage import Take

PANEL = 320
RATE, TIME_BASE = Fraction(30), Fraction(1, 1000)


def grid_of(count: int, most_columns: int = 6) -> tuple[int, int]:
    """Columns and rows."""
    rows = -(-count // most_columns)
    return -(-count // rows), rows


class Comparison:
    def __init__(self, take: Take, landmarks: Mapping[str, Array], colours: Mapping[str, str], markup: Markup) -> None:
        self.take, self.landmarks, self.colours, self.markup = take, landmarks, colours, markup
        # From the take's frames to a panel. The view glides, so that it adds no shake of its own.
        self.views, rows = dict[int, Similarity](), np.flatnonzero(take.shown)
        for stretch in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            places = gaussian_filter1d([take.heads[row][:2] for row in stretch], 10, axis=0)
            for row, (centre, height) in zip(stretch.tolist(), places):
                scale = PANEL / (1.35 * height.real)
                self.views[row] = Similarity(scale, (PANEL - 1) / 2 * (1 + 1j) - scale * centre)

    def _face(self, row: int) -> Array:
        face = cv2.warpAffine(self.take.frames[row], self.views[row].matrix, (PANEL, PANEL))
        return cv2.cvtColor(cv2.convertScaleAbs(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY), alpha=0.7), cv2.COLOR_GRAY2BGR)

    def panel(self, name: str, row: int, face: Array | None = None) -> Array:
        panel, points = self._face(row) if face is None else face.copy(), self.landmarks[name][row]
        red, green, blue = (round(255 * each) for each in to_rgb(self.colours[name]))
        if np.isfinite(points).all():
            links = (self.markup if len(points) == len(self.markup.mirror) else usual_markup(len(points))).links
            placed = self.views[row].after(self.take.motions[row]).apply(as_complex(points))
            draw_contours(panel, as_xy(placed), links, (blue, green, red), 2 if len(links) else 1)
        return panel

    def side_by_side(self, row: int) -> Array:
        face, (columns, rows) = self._face(row), grid_of(len(self.landmarks), 5)
        panels = [self.panel(name, row, face) for name in self.landmarks]
        for panel, name in zip(panels, self.landmarks):
            write(panel, name, 8, 22, backed=True, scale=0.6)
        panels += [0 * face] * (columns * rows - len(panels))
        return cv2.vconcat([cv2.hconcat(panels[first : first + columns]) for first in range(0, len(panels), columns)])

    def add_to(self, encoder: Encoder, start: float) -> float:
        """Append the take from `start` seconds on. Returns the time at which the next may begin."""
        steps = np.where(self.take.shown[:-1], np.diff(self.take.times), float(1 / RATE))
        times = start + np.r_[0, steps.cumsum()]
        for row in self.views:
            encoder.write(self.side_by_side(row), times[row])
        return float(times[-1] + 1 / RATE)
