"""NAME.face/ and NAME.mouth/: an aligned clip of each person, or a picture of each face in photos."""

import re
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tracker.crops import crop
from tracker.io.images import write_image
from tracker.jobs.sinks.base import Entry, FileSink, Setup
lazy from tracker.io.encoder import Encoder, join_videos, open_encoder  # a photo needs no FFmpeg

QUALITY = 16  # finer than the overlay's, since programs will read these


class Stretch(NamedTuple):
    """Of frames in which one person is in view."""

    start: float
    encoder: "Encoder"  # noqa: UP037 (a field's type is read at once, which would import it)
    resources: ExitStack


class Crops(FileSink):
    """Each stretch is encoded apart and they are joined at the end, so only those in view have a file open."""

    def __init__(self, path: Path, setup: Setup, resources: ExitStack) -> None:
        super().__init__(path, setup, resources)
        assert setup.clip
        self._clip, self._region = setup.clip, self.suffix.removeprefix(".")
        self._open: dict[int, Stretch] = {}
        self._parts = defaultdict[int, list[tuple[float, Path]]](list)
        path.mkdir()
        resources.push(lambda failure, *_: None if failure else self._join())
        resources.callback(lambda: self._close(set(self._open)))

    def _begin(self, person: int, entry: Entry) -> Stretch:
        part, resources = self.path / f"{person}.{entry.info.number}.part", ExitStack()
        self._parts[person].append((entry.result.timestamp, part))
        encoder = resources.enter_context(open_encoder(part, self._clip.rate, self._clip.time_base, quality=QUALITY))
        return Stretch(entry.result.timestamp, encoder, resources)

    def _close(self, people: set[int]) -> None:
        with ExitStack() as closing:
            for person in people:
                closing.push(self._open.pop(person).resources)

    def _join(self) -> None:
        for person, parts in self._parts.items():
            join_videos(self.path / f"id{person}.mp4", sorted(parts, key=lambda part: part[0]))
            for _, part in parts:
                part.unlink()

    def write(self, entry: Entry) -> None:
        assert entry.image is not None
        if gone := self._open.keys() - {face.id for face in entry.result.faces}:
            # Two ids may turn out to be one person. The stretch of one must then not outlast that of the other.
            self._close(set(self._open) if self.setup.smooth else gone)
        for later, earlier in entry.result.joined if self.setup.smooth else ():
            self._parts[earlier] += self._parts.pop(later, [])
        for face in entry.result.faces:
            picture = crop(entry.image, face, self._region)
            if self._clip.separate:
                write_image(self.path / f"frame{entry.info.number}-id{face.id}.png", picture, ".png")
                continue
            if face.id not in self._open:
                self._open[face.id] = self._begin(face.id, entry)
            stretch = self._open[face.id]
            stretch.encoder.write(picture, entry.result.timestamp - stretch.start)

    @classmethod
    def remove(cls, path: Path) -> None:
        """Whatever else has been put in the folder stays."""
        for file in list(path.glob("*")):
            if re.fullmatch(r"id\d+\.mp4|frame\d+-id\d+\.png", file.name):
                file.unlink()
        with suppress(OSError):
            path.rmdir()


class FaceCrops(Crops):
    suffix = ".face"


class MouthCrops(Crops):
    suffix = ".mouth"
