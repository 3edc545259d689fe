"""The subject's pose, gaze, expressions and trace, in a card at one side."""

import math
from statistics import fmean

from tracker.fitting.pose import angles_of
from tracker.jobs.demo import trace
from tracker.jobs.demo.canvas import ACCENT, MUTED, TRACK, Canvas
from tracker.jobs.subject import Subject
from tracker.overlay import GAZE
from tracker.tracking.results import Face

WIDTH, HEIGHT, PADDING, ROW = 156, 316, 8, 14
INNER, LABEL = WIDTH - 2 * PADDING, 66
HEAD_RANGE, GAZE_RANGE = 60, 45  # degrees to the end of a meter, and to the dial's rim
EXPRESSIONS = {
    "Left blink": ("eyeBlinkLeft",),
    "Right blink": ("eyeBlinkRight",),
    "Brows up": ("browInnerUp",),
    "Frown": ("browDownLeft", "browDownRight"),
    "Smile": ("mouthSmileLeft", "mouthSmileRight"),
    "Jaw open": ("jawOpen",),
    "Pucker": ("mouthPucker",),
}


def _degrees(angle: float) -> str:
    return f"{round(angle):+d}"


def _head(canvas: Canvas, x: float, y: float, subject: Subject, mirror: bool) -> None:
    face = subject.face
    title = "No face" if face is None else f"Head #{face.id}, {'from zero' if subject.is_zeroed else 'degrees'}"
    canvas.text(title, x, y, 12, most=INNER)
    pitch, yaw, roll = map(math.degrees, angles_of(subject.pose(face)[0])) if face else (0, 0, 0)
    rightwards = -1 if mirror else 1  # each meter moves as the picture does
    meters = ("Yaw", yaw, -rightwards), ("Pitch", pitch, 1), ("Roll", roll, rightwards)
    for row, (name, angle, sign) in enumerate(meters, 1):
        canvas.text(name, x, y + row * ROW, 10, MUTED)
        canvas.text(_degrees(angle) if face else "", x + LABEL - 6, y + row * ROW, 10, align=1)
        canvas.meter(x + LABEL, y + row * ROW - 6, INNER - LABEL, 0.5 + sign * angle / (2 * HEAD_RANGE), origin=0.5)


def _gaze(canvas: Canvas, x: float, y: float, face: Face | None, mirror: bool) -> None:
    radius, middle, level = 20, x + (LABEL + INNER) / 2, y + 12
    canvas.text("Gaze", x, y, 12)
    canvas.circle(middle, level, radius, TRACK)
    canvas.line([(middle - radius, level), (middle + radius, level)], TRACK)
    canvas.line([(middle, level - radius), (middle, level + radius)], TRACK)
    if face and face.gaze:
        for row, (name, angle) in enumerate(zip(("Yaw", "Pitch"), face.gaze), 1):
            canvas.text(name, x, y + row * ROW, 10, MUTED)
            canvas.text(_degrees(angle), x + LABEL - 6, y + row * ROW, 10, align=1)
        yaw, pitch = face.gaze
        reach = radius / max(GAZE_RANGE, math.hypot(yaw, pitch))
        canvas.circle(middle + reach * (yaw if mirror else -yaw), level + reach * pitch, 3.5, GAZE, filled=True)


def _expressions(canvas: Canvas, x: float, y: float, face: Face | None) -> None:
    amounts = (face and face.expression) or {}
    canvas.text("Expression" if amounts or not face else "Expression: not measured", x, y, 12, most=INNER)
    for row, (label, names) in enumerate(EXPRESSIONS.items(), 1):
        canvas.text(label, x, y + row * ROW, 10, MUTED, most=LABEL - 4)
        canvas.meter(x + LABEL, y + row * ROW - 6, INNER - LABEL, fmean(amounts.get(name, 0) for name in names))


def draw_panel(canvas: Canvas, subject: Subject, shake: trace.Trace, mirror: bool, on_left: bool) -> None:
    left, top = PADDING if on_left else canvas.width - WIDTH - PADDING, PADDING
    x = left + PADDING
    canvas.card(left, top, WIDTH, HEIGHT)
    _head(canvas, x, top + 17, subject, mirror)
    _gaze(canvas, x, top + 79, subject.face, mirror)
    _expressions(canvas, x, top + 127, subject.face)
    canvas.text(trace.TITLE, x, top + 245, 12, most=INNER)
    canvas.text(f"{shake.figure} {trace.UNIT}", x, top + 258, 10, MUTED, most=INNER)
    shake.draw(canvas, (x, top + 268, INNER, 38), trace.scale_for([shake]), ACCENT)
