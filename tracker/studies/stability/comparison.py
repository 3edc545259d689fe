"""The side-by-side video: every variant's landmarks on the same close view of the face."""

from collections.abc import Mapping
from fractions import Fraction

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from tracker.compute.resample import crop
from tracker.geometry import Array, Similarity, as_complex, as_xy
from tracker.io.encoder import Encoder
from tracker.overlay import colour_of, draw_lines, write
from tracker.studies.stability.footage import Take

PANEL = 320
RATE, TIME_BASE = Fraction(30), Fraction(1, 1000)


def add_comparison(encoder: Encoder, take: Take, landmarks: Mapping[str, Array], links: Array, start: float) -> float:
    """Append a clip from `start` seconds on. Returns the time at which the next may begin."""
    known = [(index, head.centre, head.height) for index, head in enumerate(take.heads) if head]
    indices, centres, heights = map(np.array, zip(*known))
    # The view glides, so that it adds no shake of its own.
    centres, heights = (
        gaussian_filter1d(np.interp(range(len(take.frames)), indices, each), 10) for each in (centres, heights)
    )
    columns, times = 5 if len(landmarks) <= 5 else 3, start + take.times - take.times[0]
    for index, (pixels, time) in enumerate(zip(take.frames, times)):
        view = Similarity(complex(1.35 * heights[index] / PANEL), complex(centres[index]))
        face, tiles = cv2.cvtColor(cv2.convertScaleAbs(crop(pixels, view, PANEL), alpha=0.85), cv2.COLOR_GRAY2BGR), []
        for number, (name, points) in enumerate(landmarks.items()):
            tiles.append(face.copy())
            if np.isfinite(points[index]).all():
                draw_lines(
                    tiles[-1],
                    (as_xy(view.undo(as_complex(points[index]))) + (PANEL - 1) / 2)[links],
                    colour_of(number),
                    1,
                )
            write(tiles[-1], name, 6, 18, backed=True, scale=0.5)
        encoder.write(np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)]), time)
    return float(times[-1] + 1 / RATE)
