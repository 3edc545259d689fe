"""What made each result, so that a batch can tell work that is done from another input's results."""

import glob
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracker.errors import OutputError, VideoError
from tracker.io.images import list_images
from tracker.io.staging import staged
from tracker.jobs.recording import Outputs

SAMPLES, SAMPLE_BYTES = 16, 1 << 16


def fingerprint(path: Path) -> str:
    """Of the size and of samples of the content, so it is quick and survives a move or a copy."""
    digest = hashlib.sha256()
    try:
        if path.is_fifo() or path.is_char_device():
            raise VideoError(f"{path}: a pipe or a device can be read only once; use `facetrack live`")
        files = list_images(path) if path.is_dir() else [path]
        for file in files:
            size = file.stat().st_size
            digest.update(str(size).encode())
            with file.open("rb") as stream:
                for offset in range(0, size, max(size * len(files) // SAMPLES, SAMPLE_BYTES)):
                    stream.seek(offset)
                    digest.update(stream.read(SAMPLE_BYTES))
    except OSError as error:
        raise VideoError(f"{error.filename or path}: {error.strerror}") from error
    return digest.hexdigest()


class Receipt:
    def __init__(self, outputs: Outputs, recipe: dict[str, Any]) -> None:
        """`recipe` holds everything that decides the landmarks."""
        self.outputs, self.recipe = outputs, json.loads(json.dumps(recipe))
        self.path = outputs.faces.parent / ".facetrack" / f"{outputs.faces.stem}.json"
        self.stored: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self.stored = dict(json.loads(self.path.read_bytes()))

    @property
    def damage(self) -> str | None:
        return self.stored.get("damage")

    def is_done(self, source: Path) -> bool:
        """Raises if doing the work would overwrite something other than its own interrupted results."""
        existing = [path for path in self.outputs.paths if path.exists()]
        ours = self.stored.get("recipe") == self.recipe
        if ours and len(existing) == len(self.outputs.paths):
            return True
        if existing and (self.outputs.faces in existing or not ours):
            why = "only some of its results" if ours else "results of another input or other settings"
            raise OutputError(
                f"{source}: {existing[0]} exists, with {why}; give --overwrite, or another folder with -o"
            )
        return False

    def clear_leftovers(self) -> None:
        for path in self.outputs.paths:
            for partial in path.parent.glob(f"{glob.escape(path.name)}.*.partial"):
                partial.unlink(missing_ok=True)

    def sign(self, damage: str | None) -> None:
        """Call when the new files are whole. Old ones go first, so that the receipt never vouches for them."""
        name, folder = self.outputs.faces.stem, self.outputs.faces.parent
        for path in {
            *self.outputs.paths,
            *(folder / f"{name}.overlay{suffix}" for suffix in self.stored.get("overlay", [])),
        }:
            path.unlink(missing_ok=True)
        overlay = [self.outputs.overlay.suffix] if self.outputs.overlay else []
        with staged(self.path) as partial:
            partial.write_text(json.dumps({"recipe": self.recipe, "overlay": overlay, "damage": damage}), "ascii")
