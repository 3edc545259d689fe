"""Errors that a user can put right. Each message names the file or source, and the cause."""

import re


class FacetrackError(Exception):
    """The base of every error that the command line shows as one line."""


class VideoError(FacetrackError):
    """A video, photo or camera cannot be read."""


class TruncatedVideoError(VideoError):
    """A file is cut short or damaged. It is raised after the frames that survive."""


class ModelError(FacetrackError):
    """A model file is missing, damaged, of the wrong kind or from a newer release."""


class DataError(FacetrackError):
    """Labels or landmarks are malformed, or too few for the job."""


class OutputError(FacetrackError):
    """A result cannot be written or shown."""


def missing_library(error: ImportError) -> str | None:
    """One line on what to install, if an import failed for want of a system library that OpenCV's wheel needs."""
    if match := re.match(r"(lib(GL|glib|gthread|xcb|X)[\w.+-]*): cannot open shared object", str(error)):
        return (
            f"OpenCV needs the system's {match[1]}: `apt install libgl1 libglib2.0-0 libxcb1` on Debian or Ubuntu, "
            "`dnf install mesa-libGL glib2 libxcb` on Fedora"
        )
    if str(error).startswith("DLL load failed while importing cv2"):
        return "OpenCV needs Microsoft's Visual C++ Redistributable and, on Windows N or Server, the Media Feature Pack"
    return None
