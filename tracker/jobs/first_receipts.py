"""Receipts of releases up to 0.1.1, which have no format number and hold only samples of their input."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracker.io.images import read_header
from tracker.io.video import Source
from tracker.jobs.recipe import Recipe
lazy from tracker.io.decoder import open_video

SAMPLES, SAMPLE_BYTES = 16, 1 << 16


def _offsets(size: int, files: int) -> range:
    return range(0, size, max(size * files // SAMPLES, SAMPLE_BYTES))


def fingerprint(source: Source) -> str:
    digest, paths = hashlib.sha256(), source.paths
    for path in paths:
        with suppress(OSError), path.open("rb") as stream:
            size = path.stat().st_size
            digest.update(str(size).encode())
            for offset in _offsets(size, len(paths)):
                stream.seek(offset)
                digest.update(stream.read(SAMPLE_BYTES))
    return digest.hexdigest()


def suffixes(stored: dict[str, Any]) -> list[str]:
    return [f".overlay{suffix}" for suffix in stored["overlay"]]


def _is_unchanged(source: Source, since_ns: int) -> bool:
    """Whether each file was sampled whole, or has not been touched since."""
    return all(
        state.st_size <= SAMPLE_BYTES * len(_offsets(state.st_size, len(source.files) or 1))
        or max(state.st_mtime_ns, state.st_ctime_ns) <= since_ns
        for state in map(Path.stat, source.paths)
    )


def _was_misread(source: Source) -> bool:
    """Those releases took one page of a file, any folder for frames and the first stream, and got mirrors wrong."""
    if source.images:
        if source.several and (source.separate or not source.files):
            return True
        return any(header and header.orientation.mirrors for header in map(read_header, source.paths))
    with open_video(source.path) as video:
        next(iter(video))
        return video.orientation.mirrors or video.stream.index != video.container.streams.video[0].index


def doubt(receipt: Path, source: Source, recipe: Recipe) -> str | None:
    """Why results whose samples and settings match may still not be this run's."""
    inputs = [source, *(Source(model) for model in recipe.models.values() if model)]
    if not all(_is_unchanged(each, receipt.stat().st_mtime_ns) for each in inputs):
        return "results from facetrack 0.1 of an input that may have changed since"
    return "results from facetrack 0.1, which misread inputs like this one" if _was_misread(source) else None
