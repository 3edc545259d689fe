"""PyAV, imported and opened safely."""

from pathlib import Path
from typing import Any

import cv2  # noqa: F401 - cv2.imshow hangs if PyAV's libraries are loaded first

# isort: split
import av

from tracker.io.images import LARGEST_SIDE

__all__ = ["av", "open_file"]

# PyAV 18 fails on a title that is not UTF-8 unless told otherwise. PyAV 19 never does, and has dropped the keyword.
LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


def open_file(path: Path) -> Any:
    """Open for reading. The name is never taken for a URL, and a playlist inside cannot reach the network."""
    options = {"protocol_whitelist": "file", "max_pixels": str((LARGEST_SIDE + 64) ** 2)}
    return av.open(f"file:{path}", options=options, **LENIENT)
