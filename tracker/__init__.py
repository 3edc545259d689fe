"""Fast, steady face tracking with honest error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracker.errors import DataError, FacetrackError, ModelError, OutputError, TruncatedVideoError, VideoError
from tracker.errors import missing_library as _missing_library

if TYPE_CHECKING:
    from tracker.api import Tracker, find_faces, track
    from tracker.crops import REGIONS, crop
    from tracker.fitting.pose import Camera
    from tracker.tracking.results import Face, Result, Timings
    from tracker.tracking.settings import Settings

__all__ = [
    "REGIONS",
    "Camera",
    "DataError",
    "Face",
    "FacetrackError",
    "ModelError",
    "OutputError",
    "Result",
    "Settings",
    "Timings",
    "Tracker",
    "TruncatedVideoError",
    "VideoError",
    "crop",
    "find_faces",
    "track",
]
_HOMES = ("tracking.results", "tracking.settings", "crops", "api")


def __getattr__(name: str) -> Any:
    """Import on first use: numba takes most of a second, which `facetrack --help` should not wait for."""
    for home in _HOMES if name in __all__ else ():
        try:
            module = import_module(f"tracker.{home}")
        except ImportError as error:
            if advice := _missing_library(error):
                raise ImportError(advice) from None
            raise
        if hasattr(module, name):
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module 'tracker' has no attribute {name!r}")
