"""Drawing results on frames."""

import colorsys
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.fitting.pose import rotation
from tracker.geometry import CIRCLE_90, Array, as_complex
from tracker.head_pose import own_angles
from tracker.tracking.results import Face, Result, Timings

Colour = tuple[int, int, int]
BITS = 4  # of a pixel's fraction, in OpenCV's drawing calls
WHITE, DOUBT, HIDDEN, GAZE = (255, 255, 255), (40, 170, 255), (170, 170, 170), (255, 255, 120)
AXES = ((60, 60, 255), (60, 220, 60), (255, 140, 40))  # to the side, up, and out of the face
STAGES = {"detect": (255, 170, 70), "observe": (110, 220, 110), "EM": (220, 130, 255)}
DOUBTFUL = 1.9  # times a point's usual sigma
EVERY = slice(None)
SHOWN = 0.4  # the least expression that is named
LABELLED = 250  # under a face this many text scales tall


def colour_of(face_id: int) -> Colour:
    """Golden steps round the hue circle keep any few ids apart; the orange of doubt is left out."""
    red, green, blue = colorsys.hsv_to_rgb(0.16 + 0.78 * ((0.25 + 0.618 * face_id) % 1), 0.7, 255)
    return int(blue), int(green), int(red)


def _fixed(points: Array | list[float]) -> Array:
    return np.rint(np.multiply(points, 1 << BITS)).clip(-(2**24), 2**24).astype(np.int32)


def draw_lines(image: Array, segments: Array, colour: Colour, width: int) -> None:
    if len(segments):
        cv2.polylines(image, _fixed(segments), False, colour, width, cv2.LINE_AA, BITS)


def _dashes(image: Array, segments: Array, colour: Colour, width: int) -> None:
    draw_lines(image, 0.72 * segments + 0.28 * segments[:, ::-1], colour, width)


def draw_circle(image: Array, centre: Array, radius: float, colour: Colour, width: int) -> None:
    x, y, size = _fixed([*centre, radius]).tolist()
    cv2.circle(image, (x, y), size, colour, width, cv2.LINE_AA, BITS)


def _constellation(image: Array, places: Array, missing: Array) -> None:
    """Linked circles for the parts that were found, and a cross where each missing one should be."""
    radius, found = 8 * text_scale(image), places[~missing]
    draw_lines(image, np.array([(found[0], part) for part in found[1:]]), WHITE, 1)
    for part in found:
        draw_circle(image, part, radius, WHITE, 1)
    for stroke in (np.array([(-1, -1), (1, 1)]), np.array([(-1, 1), (1, -1)])):
        draw_lines(image, places[missing][:, None] + radius * stroke, DOUBT, 2)


def draw_contours(
    image: Array, points: Array, links: Array, colour: Colour, width: int, chosen: Array | slice = EVERY
) -> None:
    """The `chosen` links, and a dot for each point that has none."""
    draw_lines(image, points[links[chosen]], colour, width)
    for point in np.delete(points, links.ravel(), 0):
        draw_circle(image, point, width, colour, -1)


def text_scale(image: Array) -> float:
    return min(max(image.shape[1] / 1500, 0.3), 1.4)


def shade(image: Array, left: int, top: int, right: int, bottom: int) -> None:
    image[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] >>= 2


def write(
    image: Array, text: str, x: float, y: float, colour: Colour = WHITE, backed: bool = False, scale: float = 0
) -> int:
    """Text with its baseline at y. Returns the x at which it ends. `backed` text stays between the picture's sides."""
    scale, x, y = scale or text_scale(image), round(x), round(y)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    if backed:
        x = max(min(x, image.shape[1] - width - 2), 2)
        shade(image, x - 2, y - height - 2, x + width + 2, y + below + 1)
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
    return x + width


def draw_timing_strip(image: Array, timings: Timings, label: str) -> None:
    """The time of each stage, in figures and as a bar on which the frame's width is 5 ms."""
    rows, columns = image.shape[:2]
    height = round(42 * text_scale(image))
    shade(image, 0, rows - height, columns, rows)
    baseline, left = rows - 0.25 * height, 0.0
    x = write(image, f"{label}  {timings.total_ms:.2f} ms", 4, baseline)
    for (name, colour), spent in zip(STAGES.items(), timings):
        x = write(image, f"  {name} {spent:.2f}", x, baseline, colour)
        image[
            max(rows - height - 2, 0) : max(rows - height, 0), round(left) : round(left := left + columns * spent / 5)
        ] = colour


class Placing(NamedTuple):
    """From the frame's pixels to those of the picture that is drawn on."""

    zoom: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)
    mirror: bool = False

    @classmethod
    def filling(cls, picture: Array, zoom: float, mirror: bool) -> Placing:
        """Of a frame that was enlarged, and perhaps flipped, to give the picture."""
        edge = (zoom - 1) / 2
        return cls(zoom, (picture.shape[1] - 1 - edge if mirror else edge, edge), mirror)

    def vectors(self, vectors: Array) -> Array:
        return vectors * (-self.zoom if self.mirror else self.zoom, self.zoom)

    def points(self, points: Array) -> Array:
        return self.vectors(points) + self.shift


UNMOVED = Placing()


@dataclass
class Painter:
    model: ShapeModel
    uncertainty: bool = False  # draw every point's 90 % circle, not only the doubtful ones'
    labelled: bool = True  # name each face's strongest expressions

    def _landmarks(self, image: Array, face: Face, placing: Placing, width: int, observer: str | None) -> None:
        points, sigma = face.landmarks, face.sigma
        assert points is not None and sigma is not None
        # The profile search's sigma is a constant, which says nothing of any one point.
        doubtful = (self.model.relative_sigma(as_complex(points), sigma) > DOUBTFUL) & (observer != "profile")
        hidden = np.zeros_like(doubtful) if face.visibility is None else face.visibility < 0.5
        points, links, colour = placing.points(points), self.model.markup.links, colour_of(face.id)
        unseen, doubtful = hidden[links].any(1), doubtful & ~hidden
        unsure = doubtful[links].any(1) & ~unseen
        _dashes(image, points[links[unseen]], HIDDEN, 1)
        _dashes(image, points[links[unsure]], DOUBT, width)
        draw_contours(image, points, links, colour, width, np.flatnonzero(~unsure & ~unseen))
        for index in np.flatnonzero(doubtful | self.uncertainty):
            radius = CIRCLE_90 * placing.zoom * sigma[index] if self.uncertainty else 0.8 * width
            draw_circle(image, points[index], radius, DOUBT if doubtful[index] else colour, 1)

    def _eyes(self, image: Array, face: Face, placing: Placing, width: int) -> None:
        """Each pupil that can be seen, with its line of sight."""
        if face.pupils is None or face.gaze is None or face.visibility is None or face.expression is None:
            return
        yaw, pitch = map(math.radians, face.gaze)
        line = placing.vectors(-0.3 * face.box[3] * rotation(pitch, yaw, 0)[:2, 2])
        for pupil, eye, side in zip(placing.points(face.pupils), self.model.markup.eyes, ("Right", "Left")):
            if face.visibility[eye].mean() > 0.5 > face.expression[f"eyeBlink{side}"]:
                draw_lines(image, np.array([[pupil, pupil + line]]), GAZE, width)
                draw_circle(image, pupil, 0.008 * placing.zoom * face.box[3] + 0.5, GAZE, -1)

    def _expression(self, image: Array, face: Face, x: float, y: float) -> None:
        """The strongest few, without the looks, which the gaze shows."""
        named = (face.expression or {}).items()
        strong = sorted((-amount, name) for name, amount in named if amount > SHOWN and not name.startswith("eyeLook"))
        for row, (amount, name) in enumerate(strong[:3], 1):
            write(image, f"{name} {-amount:.1f}", x, y + 36 * row * text_scale(image), backed=True)

    def _face(self, image: Array, face: Face, placing: Placing, observer: str | None) -> None:
        x, y, w, h = face.box
        corners, tall = placing.points(np.array([(x, y), (x + w, y), (x + w, y + h), (x, y + h)])), placing.zoom * h
        (left, top), width, colour = corners.min(0), 1 + int(tall / 280), colour_of(face.id)
        if face.landmarks is None:
            draw_lines(image, corners[None, [0, 1, 2, 3, 0]], colour, width)
        else:
            self._landmarks(image, face, placing, width, observer)
            self._eyes(image, face, placing, width)
            if self.labelled and tall > LABELLED * text_scale(image):
                self._expression(image, face, left, top + 1.05 * tall)
        origin, axes = corners[:2].mean(0), rotation(*own_angles(face))[:2].T * [[1], [-1], [-1]]
        for axis, axis_colour in zip(placing.vectors(0.2 * h * axes), AXES):
            draw_lines(image, np.array([[origin, origin + axis]]), axis_colour, width)
        write(image, f"#{face.id}", left, max(top - 4, 30 * text_scale(image)), colour, backed=True)

    def draw(self, image: Array, result: Result, observer: str | None, placing: Placing = UNMOVED) -> None:
        """Draw on `image` itself. `observer` is the setting that gave the result."""
        for face in result.faces:
            self._face(image, face, placing, observer)
        for parts, expected in zip(result.parts, result.expected_parts):
            _constellation(image, placing.points(np.where(np.isnan(parts), expected, parts)), np.isnan(parts[:, 0]))
