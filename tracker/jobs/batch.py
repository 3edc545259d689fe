"""Many inputs: which files they are, and what each one's results are called."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted

from tracker.errors import OutputError
from tracker.io.images import is_image
from tracker.jobs.offline import Job, Recipe
from tracker.jobs.recording import Outputs

VIDEO_SUFFIXES = {
    *(".264", ".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}


def _expand(source: Path) -> list[Path]:
    """A folder stands for its videos; one with none is a clip of frames."""
    files = [file for file in source.glob("*") if not file.name.startswith(".")] if source.is_dir() else []
    videos = [
        file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and not file.name.endswith(".overlay.mp4")
    ]
    return natsorted(videos, key=str) or [source]


def _spellings(source: Path) -> list[str]:
    """Names for an input's results, from the plainest to one that no other input has."""
    path = Path(os.path.abspath(source))
    stem, mark = path.name if path.is_dir() else path.stem, hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    return [stem, path.name, f"{path.parent.name}-{stem}", f"{stem}-{mark}"]


def _names(sources: Sequence[Path]) -> list[str]:
    options = [_spellings(source) for source in sources]
    while True:
        # Some file systems ignore case, and NAME.timings.csv is also the table of an input called NAME.timings.
        keys = [each[0].casefold().removesuffix(".timings") for each in options]
        uses = Counter(keys)
        clashing = [each for each, key in zip(options, keys) if uses[key] > 1 and len(each) > 1]
        if not clashing:
            return [each[0] for each in options]
        for each in clashing:
            del each[0]


def plan_jobs(sources: Sequence[Path], folder: Path, recipe: Recipe, overlay: bool, overwrite: bool) -> list[Job]:
    unique = {os.path.realpath(file): file for source in sources for file in _expand(source)}
    jobs = []
    for source, name in zip(unique.values(), _names(list(unique.values()))):
        outputs = Outputs.named(folder, name, (".png" if is_image(source) else ".mp4") if overlay else None)
        for path in outputs.paths:
            if os.path.realpath(path) in unique:
                raise OutputError(f"{path}: this input would be replaced by the results of {source}; choose another -o")
        jobs.append(Job(source, outputs, recipe, overwrite))
    return jobs
