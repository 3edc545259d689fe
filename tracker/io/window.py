"""A window on the screen."""

import os
import subprocess
import sys
from time import perf_counter

import cv2

from tracker.errors import OutputError
from tracker.geometry import Array
from tracker.io.framing import fit_into, size_of

TITLE = "facetrack"
MAC_INTERVAL = 0.025  # seconds between pictures. Each costs macOS 10 ms, in which a fast camera's frames would drop.


def require_display() -> None:
    """OpenCV aborts the process if it cannot open a window, so another process tries first."""
    trial = subprocess.run(
        [sys.executable, "-c", "import cv2; cv2.namedWindow('trial')"], capture_output=True, check=False
    )
    if trial.returncode:
        cause = "no display to open a window on;"
        if sys.platform == "linux" and os.environ.get("DISPLAY"):
            cause = "no window opens on this display; install the packages libsm6 and libxext6, or"
        raise OutputError(f"{cause} use --no-window, with --record DIR or --jsonl")


class Window:
    def __init__(self) -> None:
        self._open = self._seen = self._full_screen = False
        self._due = 0.0

    def is_due(self) -> bool:
        return sys.platform != "darwin" or perf_counter() >= self._due

    def show(self, image: Array) -> None:
        if not self._open:
            cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
            cv2.resizeWindow(TITLE, *size_of(image))
        elif sys.platform == "win32" or self._full_screen:  # where the window stretches its picture
            *_, width, height = cv2.getWindowImageRect(TITLE)
            image = fit_into(image, (width, height)) if min(width, height) > 0 else image
        cv2.imshow(TITLE, image)
        self._open, self._due = True, perf_counter() + MAC_INTERVAL

    def toggle_full_screen(self) -> None:
        self._full_screen ^= True
        mode = cv2.WINDOW_FULLSCREEN if self._full_screen else cv2.WINDOW_NORMAL
        cv2.setWindowProperty(TITLE, cv2.WND_PROP_FULLSCREEN, mode)
        # Keeping the ratio itself, the window would put white bars beside the picture.
        ratio = cv2.WINDOW_FREERATIO if self._full_screen else cv2.WINDOW_KEEPRATIO
        cv2.setWindowProperty(TITLE, cv2.WND_PROP_ASPECT_RATIO, ratio)

    @property
    def screen(self) -> tuple[int, int] | None:
        """The room for a picture, while the window fills the screen."""
        return cv2.getWindowImageRect(TITLE)[2:] if self._full_screen and not self._was_closed() else None

    def _was_closed(self) -> bool:
        if sys.platform == "darwin":  # its close button does nothing, and a minimised window counts as not visible
            return False
        try:
            visible = cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
        except cv2.error:
            return True
        # Some back ends never call a window visible.
        self._seen |= visible
        return self._seen and not visible

    def key(self) -> str:
        """The key that was pressed, if any. Escape and closing the window count as q."""
        if not self._open:
            return ""
        code = cv2.waitKey(1)
        return "q" if self._was_closed() or code == 27 else chr(code & 0xFF).lower() if code > 0 else ""

    def close(self) -> None:
        cv2.destroyAllWindows()
