"""What made each result, so that a batch can tell work that is done from another input's results."""

import glob
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tracker.errors import OutputError
from tracker.io.clips import Clip
from tracker.io.staging import discard, staged, writing
from tracker.io.video import Source
from tracker.jobs import first_receipts
from tracker.jobs.recipe import Recipe
from tracker.jobs.recording import RECEIPTS, Outputs, clash_key
from tracker.jobs.sinks import OPTIONAL, TABLES

FORMAT = 2


def fingerprint(source: Source) -> str:
    """Of every byte, and of the names within a folder, so it survives a move or a copy but no change."""
    digest = hashlib.sha256(repr([source.separate, *(file.as_posix() for file in source.files)]).encode())
    for path in source.paths:
        with suppress(OSError), path.open("rb") as stream:  # its reader reports a file that cannot be read
            digest.update(hashlib.file_digest(stream, "sha256").digest())
        digest.update(b"\0")
    return digest.hexdigest()


def _receipt_path(folder: Path, name: str) -> Path:
    return folder / RECEIPTS / f"{name}.json"


def stored_damage(table: Path) -> str | None:
    """What the run that wrote a table said of a damaged input."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        return json.loads(_receipt_path(table.parent, table.stem).read_bytes())["damage"]
    return None


class Receipt:
    def __init__(self, outputs: Outputs, source: Source, recipe: Recipe) -> None:
        """Make it before the source is read: if that changes meanwhile, the results will not count as done."""
        self.outputs, self.source, self.recipe = outputs, source, recipe
        self.described = recipe.describe(source, fingerprint)
        self.path = _receipt_path(outputs.folder, outputs.name)
        self.stored: dict[str, Any] = {}

    def _load(self) -> None:
        self.stored = {}
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = dict(json.loads(self.path.read_bytes()))
            suffixes = list(stored["suffixes"]) if "format" in stored else first_receipts.suffixes(stored)
            self.stored = stored | {"recipe": Recipe.completed(stored["recipe"]), "suffixes": suffixes}

    @property
    def damage(self) -> str | None:
        return self.stored.get("damage")

    def _doubt(self, clip: Clip) -> str | None:
        """Why the stored receipt does not vouch for this work, if it does not."""
        other = "results of another input or other settings"
        if not self.stored:
            return "no record of what made it"
        if clip.is_playlist:
            return "results of a playlist, whose parts may have changed"
        if "format" in self.stored:
            return None if self.stored["recipe"] == self.described else other
        if self.stored["recipe"] != self.recipe.describe(self.source, first_receipts.fingerprint):
            return other
        return first_receipts.doubt(self.path, self.source, self.recipe)

    def is_done(self, clip: Clip) -> bool:
        """Raises if doing the work would overwrite something other than its own interrupted results."""
        self._load()
        paths = self.outputs.paths
        if not (existing := [path for path in paths if os.path.lexists(path)]):
            return False
        doubt = self._doubt(clip)
        if doubt or (paths[0] in existing and existing != paths):
            raise OutputError(
                f"{self.source.path}: {existing[0]} exists, with {doubt or 'only some of its results'}; "
                "give --overwrite, or another folder with -o"
            )
        return existing == paths

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs off these outputs. The system lifts the lock if the process dies."""
        with writing(self.outputs.folder):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path.with_name(f"{clash_key(self.outputs.name)}.lock"))
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise OutputError(f"{self.source.path}: another run is writing {self.outputs.paths[0]}") from None
        try:
            yield
        finally:
            lock.release()

    def clear_leftovers(self) -> None:
        """Of a run that was killed. Call it under the lock."""
        for path in self.outputs._replace(sinks=(*TABLES, *OPTIONAL)).paths:
            for partial in path.parent.glob(f"{glob.escape(path.name)}.*.partial"):
                if partial.name.removeprefix(f"{path.name}.").removesuffix(".partial").isdecimal():
                    discard(partial)

    def sign(self, damage: str | None) -> None:
        """Call when the new files are whole. Old ones go first, so that the receipt never vouches for them."""
        self._load()
        earlier = [sink for sink in OPTIONAL if sink.suffix in self.stored.get("suffixes", ())]
        old = self.outputs._replace(sinks=(*self.outputs.sinks, *earlier))
        for sink, path in zip(old.sinks, old.paths):
            with writing(path):
                sink.remove(path)
        suffixes = [sink.suffix for sink in self.outputs.sinks]
        with staged(self.path) as partial:
            content = {"format": FORMAT, "recipe": self.described, "suffixes": suffixes, "damage": damage}
            partial.write_text(json.dumps(content), "ascii")
