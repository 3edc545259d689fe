"""A window on the screen."""

import subprocess
import sys

import cv2

from tracker.errors import OutputError
from tracker.geometry import Array

TITLE = "facetrack"


def require_display() -> None:
    """OpenCV aborts the process if it cannot open a window, so another process tries first."""
    trial = subprocess.run(
        [sys.executable, "-c", "import cv2; cv2.namedWindow('trial')"], capture_output=True, check=False
    )
    if trial.returncode:
        raise OutputError("no display to open a window on; use --no-window, with --record DIR or --jsonl")


class Window:
    def __init__(self) -> None:
        self._open = self._seen = False

    def show(self, image: Array) -> None:
        if not self._open:
            cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
            cv2.resizeWindow(TITLE, *image.shape[1::-1])
        cv2.imshow(TITLE, image)
        self._open = True

    def key(self) -> str:
        """The key that was pressed, if any. Escape and closing the window count as q."""
        if not self._open:
            return ""
        code = cv2.waitKey(1)
        try:
            visible = cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
        except cv2.error:
            return "q"
        # Some back ends never call a window visible.
        closed, self._seen = self._seen and not visible, visible
        return "q" if closed or code == 27 else chr(code & 0xFF).lower() if code > 0 else ""

    def close(self) -> None:
        cv2.destroyAllWindows()
