"""PyAV, imported and opened safely."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2  # noqa: F401 - cv2.imshow hangs if PyAV's libraries are loaded first

# isort: split
import av

from tracker.io.images import LARGEST_SIDE

__all__ = ["av", "demuxer_complains", "open_file"]

_LOG = threading.Lock()  # FFmpeg has one log for the whole process


def open_file(path: Path) -> Any:
    """Open for reading. The name is never taken for a URL, and a playlist inside cannot reach the network."""
    options = {"protocol_whitelist": "file", "max_pixels": str((LARGEST_SIDE + 64) ** 2)}
    return av.open(f"file:{path}", options=options)


def demuxer_complains(path: Path, name: str) -> bool:
    """Whether the demuxer `name` meets damage, which some step over and tell only the log of.

    This is a pass of its own, without decoding: a decoder's threads can deadlock while Python listens to the log.
    """
    log = av.logging
    with _LOG, log.Capture() as lines:
        level, skipping = log.get_level(), log.get_skip_repeated()
        log.set_level(log.INFO)
        log.set_skip_repeated(False)
        try:
            with suppress(av.FFmpegError), open_file(path) as container:
                for _ in container.demux():
                    pass
        finally:
            log.set_level(level)
            log.set_skip_repeated(skipping)
    # ASF's demuxer mentions a lost packet only in passing.
    return any(who == name and (rank <= log.ERROR or "incomplete packet" in text) for rank, who, text in lines)
