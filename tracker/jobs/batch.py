"""Many inputs: which files they are, and what each one's results are called."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tracker.errors import OutputError
from tracker.io.folders import Search
from tracker.io.video import Source, identify
from tracker.jobs.offline import Job
from tracker.jobs.recipe import Recipe
from tracker.jobs.recording import Outputs, clash_key, is_result
from tracker.jobs.sinks import OPTIONAL, sinks_for


class Input(NamedTuple):
    source: Source
    within: Path = Path()  # the subfolder of the output that mirrors its own

    @property
    def identity(self) -> tuple[str, tuple[Path, ...]]:
        return os.path.realpath(self.source.path), self.source.files


def find_inputs(paths: Sequence[Path], fps: float | None, photos: bool) -> tuple[list[Input], list[Path]]:
    """Each input once, and what the folders hold besides. With `photos`, those named from one folder are one input."""
    inputs, left_out, loose = list[Input](), list[Path](), dict[Path, dict[Path, None]]()
    for path in paths:
        if os.path.isdir(path):
            search = Search(path, fps, photos, is_result)
            inputs += (Input(source, source.path.relative_to(path).parent) for source in search.sources)
            left_out += search.left_out
        elif (source := identify(path, fps, photos)).several or not photos:
            inputs.append(Input(source))
        else:
            loose.setdefault(path.parent, {})[Path(path.name)] = None
    inputs += (Input(Source(folder, tuple(files), images=True, separate=True)) for folder, files in loose.items())
    return list({each.identity: each for each in inputs}.values()), left_out


def _spellings(source: Source) -> list[str]:
    """Names for an input's results, from the plainest to one that no other input has."""
    path = Path(os.path.abspath(source.path))
    stem = path.name if os.path.isdir(path) else path.stem
    mark = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    if source.files and source.separate:  # its folder may be a clip of frames as well
        mark = hashlib.sha256(b"\0".join(map(os.fsencode, [path, *source.files]))).hexdigest()[:8]
        return [stem, f"{stem}-photos", f"{path.parent.name}-{stem}-photos", f"{stem}-{mark}"]
    return [stem, path.name, f"{path.parent.name}-{stem}", f"{stem}-{mark}"]


def _names(inputs: Sequence[Input]) -> list[str]:
    options = [_spellings(each.source) for each in inputs]
    while True:
        keys = [clash_key(f"{each.within}/{names[0]}") for each, names in zip(inputs, options)]
        uses = Counter(keys)
        clashing = [names for names, key in zip(options, keys) if uses[key] > 1 and len(names) > 1]
        if not clashing:
            return [names[0] for names in options]
        for names in clashing:
            del names[0]


def _protect_inputs(jobs: Sequence[Job]) -> None:
    """A job replaces its own files, and may remove earlier crops or an overlay of another kind."""
    read = {os.path.realpath(path) for job in jobs for path in {job.source.path, *job.source.paths}}
    folders = {os.path.dirname(path) for path in read}
    read |= {str(parent) for folder in map(Path, folders) for parent in (folder, *folder.parents)}
    for job in jobs:
        for path in job.outputs._replace(sinks=job.outputs.sinks + OPTIONAL * job.overwrite).paths:
            if os.path.realpath(path) in read:
                raise OutputError(
                    f"{path}: this input would be replaced by the results of {job.source.path}; choose another -o"
                )


def plan_jobs(
    inputs: Sequence[Input], folder: Path, recipe: Recipe, overlay: bool, overwrite: bool, crops: Sequence[str] = ()
) -> list[Job]:
    jobs = [
        Job(each.source, Outputs(folder / each.within, name, sinks_for(each.source, overlay, crops)), recipe, overwrite)
        for each, name in zip(inputs, _names(inputs))
    ]
    _protect_inputs(jobs)
    return jobs
