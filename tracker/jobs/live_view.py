"""What the live window shows."""

from collections import deque

import cv2
import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.geometry import Array
from tracker.overlay import AXES, WHITE, Painter, draw_timing_strip, draw_trace, text_scale, write
from tracker.tracking.results import Result
from tracker.tracking.settings import Settings

NARROWEST = 640  # a smaller frame is enlarged, so that the text can be read
TRACE_FRAMES = 120


class LiveView:
    def __init__(self, model: ShapeModel, mirror: bool) -> None:
        self.painter, self.mirror = Painter(model), mirror
        self._times, self._shapes = deque[float](maxlen=30), deque[Array](maxlen=3)
        self._jitter, self._followed = deque([0.0] * TRACE_FRAMES, TRACE_FRAMES), -1

    def add(self, result: Result) -> None:
        """Jitter is the points' acceleration, in % of the face's height; steady motion leaves it at zero."""
        self._times.append(result.timestamp)
        face = next((face for face in result.faces if face.landmarks is not None), None)
        if face is None or face.id != self._followed:
            self._shapes.clear()
        if face is not None and face.landmarks is not None:
            self._followed = face.id
            self._shapes.append(face.landmarks)
            if len(self._shapes) == 3:
                change = self._shapes[0] - 2 * self._shapes[1] + self._shapes[2]
                self._jitter.append(100 * np.sqrt(2 * np.mean(change**2)) / face.box[3])

    def picture(
        self, image: Array, result: Result, settings: Settings, dropped: int, paused: bool, recording: bool
    ) -> Array:
        picture = cv2.flip(image, 1) if self.mirror else image.copy()
        self.painter.draw(picture, result, self.mirror)
        if (scale := NARROWEST / picture.shape[1]) > 1:
            picture = cv2.resize(picture, None, fx=scale, fy=scale)
        span = self._times[-1] - self._times[0]
        rate = (len(self._times) - 1) / span if span else 0
        draw_timing_strip(picture, result.timings, f"{rate:.0f} fps, {dropped} dropped")
        draw_trace(picture, self._jitter, f"jitter {np.median(list(self._jitter)[-15:]):.2f} %", top=2)
        lines = [
            "space  resume" if paused else "space  pause",
            f"p  parts: {'on' if settings.show_parts else 'off'}",
            f"u  uncertainty: {'on' if self.painter.uncertainty else 'off'}",
            f"w  start: {'warm' if settings.warm_start else 'cold'}",
            f"b  update: {settings.update.upper()}",
            f"o  observer: {settings.observer or ('learned' if self.painter.model.learned else 'profile')}",
            "s  snapshot",
            "r  RECORDING" if recording else "r  record",
            "q  quit",
            *(f"#{f.id} yaw {f.yaw:+.0f} pitch {f.pitch:+.0f} roll {f.roll:+.0f}" for f in result.faces[:3]),
        ]
        for row, line in enumerate(lines, 1):
            write(
                picture, line, 4, 38 * row * text_scale(picture), AXES[0] if "RECORDING" in line else WHITE, backed=True
            )
        return picture
