"""Errors that a user can put right. Each message names the file or source, and the cause."""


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
