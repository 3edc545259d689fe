"""The results drawn on the input: a video, a picture, or a folder of pictures."""

from contextlib import ExitStack, suppress
from pathlib import Path
from time import perf_counter

from tracker.geometry import Array
from tracker.io.images import write_image
from tracker.jobs.sinks.base import Entry, FileSink, Setup
from tracker.overlay import Painter, draw_timing_strip
lazy from tracker.io.encoder import open_encoder, open_live_encoder  # a camera or a photo needs no FFmpeg


class Overlay(FileSink):
    def __init__(self, path: Path, setup: Setup, resources: ExitStack) -> None:
        super().__init__(path, setup, resources)
        self._painter = Painter(setup.model)

    def encode(self, image: Array, entry: Entry) -> None:
        raise NotImplementedError

    def write(self, entry: Entry) -> None:
        if entry.image is None:
            return
        began = perf_counter()
        self._painter.draw(entry.image, entry.result, entry.settings.observer)
        draw_timing_strip(entry.image, entry.result.timings, f"frame {entry.info.number}")
        drawn = perf_counter()
        self.encode(entry.image, entry)
        entry.drawing_ms, entry.encode_ms = 1000 * (drawn - began), 1000 * (perf_counter() - drawn)


class OverlayVideo(Overlay):
    suffix = ".overlay.mp4"

    def __init__(self, path: Path, setup: Setup, resources: ExitStack) -> None:
        super().__init__(path, setup, resources)
        self._write = (
            resources.enter_context(open_encoder(path, clip.rate, clip.time_base, clip, offset=setup.first_time)).write
            if (clip := setup.clip)
            else resources.enter_context(open_live_encoder(path))
        )

    def encode(self, image: Array, entry: Entry) -> None:
        self._write(image, entry.result.timestamp - self.setup.first_time)


class OverlayPicture(Overlay):
    suffix = ".overlay.png"

    def encode(self, image: Array, entry: Entry) -> None:
        write_image(self.path, image, ".png")


class OverlayAlbum(Overlay):
    """A folder that mirrors the photos' own. The pages of one file are told apart by their numbers."""

    suffix, ending = ".overlay", ".overlay.jpg"

    def encode(self, image: Array, entry: Entry) -> None:
        page = "" if self.setup.clip and self.setup.clip.path.is_dir() else f".{entry.info.number}"
        path = self.path / f"{entry.info.file}{page}{self.ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_image(path, image, ".jpg")

    @classmethod
    def remove(cls, path: Path) -> None:
        """Whatever else has been put in the folder stays."""
        for picture in list(path.rglob(f"*{cls.ending}")):
            picture.unlink()
        for folder in sorted(path.glob("**/"), reverse=True):
            with suppress(OSError):
                folder.rmdir()
