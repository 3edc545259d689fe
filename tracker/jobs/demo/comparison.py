"""ASM, the published BTSM and the default, side by side on the same frames."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from tracker.geometry import Array, Head, overlap
from tracker.head_pose import box_centre
from tracker.jobs.demo import trace
from tracker.jobs.demo.canvas import ACCENT, INK, MUTED, Canvas
from tracker.jobs.recipe import Recipe
from tracker.jobs.sinks.base import Entry
from tracker.overlay import Colour, Placing, draw_contours
from tracker.tracking.results import Face

GLIDE = 0.12  # of the way to the subject on each frame, so that the view adds no shake of its own
MOST_BEHIND = 0.1  # heights of the face, so that a quick move stays in the view
VIEW_HEIGHTS = 1.15  # of the face, in the view's shorter side
SAME_HEAD = 0.3  # the least overlap with the subject
MARGIN = 8


class Variant(NamedTuple):
    name: str
    about: str
    observer: str | None
    update: str
    colour: Colour


VARIANTS = (
    Variant("ASM", "the classic update", "profile", "asm", (120, 120, 255)),
    Variant("BTSM as published", "Zhou, Gu and Zhang, 2003", "profile", "btsm", (90, 215, 255)),
    Variant("facetrack", "the default settings", None, "btsm", ACCENT),
)


class Column:
    def __init__(self, variant: Variant, recipe: Recipe) -> None:
        settings = replace(recipe.settings, observer=variant.observer, update=variant.update, show_parts=False)
        self.variant, self.tracker, self.trace = variant, replace(recipe, settings=settings).tracker(), trace.Trace()
        self.face: Face | None = None

    def fit(self, image: Array, time: float, subject: Face | None) -> None:
        def share(face: Face) -> float:
            return overlap(Head.from_box(face.box), Head.from_box(subject.box)) if subject else 0

        nearest = max(self.tracker.update(image, time).faces, key=share, default=None)
        self.face = nearest if nearest and share(nearest) > SAME_HEAD else None


class Comparison:
    """Each variant has a tracker of its own, so the results that are reported and recorded do not change."""

    def __init__(self, recipe: Recipe) -> None:
        self.columns = [Column(variant, recipe) for variant in VARIANTS]
        self._view: Array | None = None  # x, y and the face's height

    def fit(self, entry: Entry, subject: Face | None) -> None:
        assert entry.image is not None
        for column in self.columns:
            column.fit(entry.image, entry.result.timestamp, subject)
            column.trace.add(entry.info.number, column.face)
        if subject:
            aim = np.array([(centre := box_centre(subject)).real, centre.imag, subject.box[3]])
            behind = 0 if self._view is None else (1 - GLIDE) * (self._view - aim)
            self._view = aim + np.clip(behind, -MOST_BEHIND * aim[2], MOST_BEHIND * aim[2])

    def _close_up(self, image: Array, size: list[int], mirror: bool) -> tuple[Array, Placing]:
        (rows, columns), (width, height) = image.shape[:2], size
        x, y, tall = (columns / 2, rows / 2, rows) if self._view is None else self._view
        zoom = min(width, height) / (VIEW_HEIGHTS * tall)
        across = -zoom if mirror else zoom
        shift = width / 2 - across * x, height / 2 - zoom * y
        view = cv2.warpAffine(image, np.array([[across, 0, shift[0]], [0, zoom, shift[1]]]), (width, height))
        return cv2.convertScaleAbs(view, alpha=0.75), Placing(zoom, shift, mirror)

    def draw(self, canvas: Canvas, image: Array, mirror: bool, bottom: float) -> None:
        """Over the whole canvas, keeping above `bottom`."""
        canvas.fill(0, 0, canvas.width, canvas.height, INK)
        width, plot = (canvas.width - MARGIN) / len(self.columns) - MARGIN, 0.18 * bottom
        under = bottom - plot - 58  # the close-ups
        close_up, placing = self._close_up(image, canvas.pixels(width, under - 48), mirror)
        top = trace.scale_for(column.trace for column in self.columns)
        for place, column in enumerate(self.columns):
            x, (name, about, *_, colour), tile = MARGIN + place * (width + MARGIN), column.variant, close_up.copy()
            if column.face and column.face.landmarks is not None:
                points, links = placing.points(column.face.landmarks), column.tracker.shape_model.markup.links
                draw_contours(tile, points, links, colour, max(round(1.2 * canvas.unit), 1))
            left, upper = canvas.pixels(x, 48)
            canvas.image[upper : upper + tile.shape[0], left : left + tile.shape[1]] = tile
            canvas.text(name, x, 24, 17, colour, most=width)
            canvas.text(about, x, 40, 11, MUTED, most=width)
            canvas.text(column.trace.figure, x + width / 2, under + 26, 24, colour, align=0.5)
            column.trace.draw(canvas, (x, under + 36, width, plot), top, colour)
        caption = f"{trace.TITLE}, in {trace.UNIT}. Lower is steadier."
        canvas.text(caption, canvas.width / 2, bottom - 6, 11, MUTED, align=0.5)
