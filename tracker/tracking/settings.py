"""What a user can choose."""

import math
from dataclasses import dataclass
from numbers import Integral

from tracker.fitting.pose import Camera

SMALLEST_FACE = 16
USUAL_MIN_FACE = 36


@dataclass(frozen=True)
class Settings:
    max_faces: int | None = None  # the largest are kept; None keeps all
    min_face: float | None = None  # pixels from forehead to chin; None is 36, or less in frames under 640x480
    threshold: float = 0.5  # the probability from which a detection is a head
    steadiness: float = 1.0  # 0 turns the temporal prior off
    observer: str | None = None  # "learned", or "profile" as published; None is the best that the model has
    update: str = "btsm"  # or "asm"
    warm_start: bool = True
    show_parts: bool = False
    camera: Camera | None = None
    remember: float | None = None  # seconds after which an absent person is forgotten; None is never

    def __post_init__(self) -> None:
        faces, camera = self.max_faces, self.camera
        rules = {
            "max_faces": (faces is None or (isinstance(faces, Integral) and faces >= 1), "a whole number from 1 up"),
            "min_face": (self.min_face is None or self.min_face >= SMALLEST_FACE, f"{SMALLEST_FACE} pixels or more"),
            "threshold": (0 < self.threshold < 1, "between 0 and 1"),
            "steadiness": (0 <= self.steadiness <= 10, "from 0 to 10"),
            "remember": (self.remember is None or self.remember >= 0, "0 seconds or more"),
            "observer": (self.observer in (None, "learned", "profile"), "'learned' or 'profile'"),
            "update": (self.update in ("btsm", "asm"), "'btsm' or 'asm'"),
            "camera": (
                camera is None or (len(camera) == 4 and min(camera[:2]) > 0 and math.isfinite(sum(camera))),
                "(fx, fy, cx, cy) with positive focal lengths",
            ),
        }
        for name, (holds, wanted) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}")

    def smallest(self, width: int, height: int) -> float:
        """A small frame is searched for smaller faces, for the same work."""
        return self.min_face or max(SMALLEST_FACE, USUAL_MIN_FACE * min(1, math.sqrt(width * height / (640 * 480))))

    @property
    def log_odds(self) -> float:
        return math.log(self.threshold / (1 - self.threshold))
