"""Image files: photos, and the pages or frames that some of them hold."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
lazy import imageio.v3 as iio
lazy from natsort import natsorted
lazy from PIL import Image
lazy from pillow_heif import register_heif_opener

from tracker.errors import VideoError
from tracker.geometry import Array
from tracker.io.framing import Orientation

LARGEST_SIDE = 8192  # of a video's frame
PHOTO_PIXELS, PHOTO_SIDE = 250_000_000, 32_000  # phones reach 200 megapixels; OpenCV warps up to 32,767 a side
PHOTO_LIMIT = f"{PHOTO_PIXELS // 10**6} megapixels or {PHOTO_SIDE} pixels a side"
IMAGE_SUFFIXES = {
    *(".apng", ".avif", ".avifs", ".bmp", ".heic", ".heif", ".hif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".qoi", ".tga", ".tif", ".tiff", ".webp"),
}
# Most of these pass for a TIFF of their own thumbnail.
RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
# Pillow knows more, some of which start other programs. The content decides among these, whatever the suffix.
FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000", "QOI", "TGA")
ANIMATED_FORMATS = ("AVIF", "GIF", "PNG", "WEBP")
SUBFILE_TYPE, MAKE, ORIENTATION = 254, 271, 274  # TIFF and EXIF tags
THUMBNAIL_OR_MASK = 0b101  # bits of the subfile type


class Header(NamedTuple):
    """What can be told of an image file without decoding it."""

    format: str
    size: tuple[int, int] | None  # None if its pages differ
    pages: tuple[int, ...]  # those that are pictures, rather than thumbnails or depth maps
    orientation: Orientation
    from_camera: bool


def check_size(source: object, width: int, height: int) -> None:
    if max(width, height) > LARGEST_SIDE:
        raise VideoError(f"{source}: {width}x{height} pixels is over the limit of {LARGEST_SIDE} a side")


def is_too_large_a_photo(width: int, height: int) -> bool:
    return width * height > PHOTO_PIXELS or max(width, height) > PHOTO_SIDE


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def in_natural_order(paths: Iterator[Path] | list[Path]) -> list[Path]:
    """With frame2 before frame10."""
    return natsorted(sorted(paths, key=str), key=lambda path: str(path).lower())


def list_images(folder: Path, nested: bool = False) -> list[Path]:
    files = folder.rglob("*") if nested else folder.glob("*")
    return in_natural_order(file for file in files if is_image(file) and not file.name.startswith("."))


@cache
def _pillow() -> Any:
    """Imported on first use: video does not need it."""
    register_heif_opener()
    if Image.MAX_IMAGE_PIXELS:  # it refuses twice this many, and has no setting for one call
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, PHOTO_PIXELS // 2)
    return Image


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    pillow = _pillow()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except VideoError, MemoryError:
        raise
    except pillow.DecompressionBombError as error:
        raise VideoError(f"{path}: over the limit of {PHOTO_LIMIT}") from error
    except Exception as error:  # Pillow's readers raise errors of every type on a damaged file
        raise VideoError(f"{path}: {getattr(error, 'strerror', None) or 'not a photo, or a damaged one'}") from error


class ImageFile:
    """An open image file. Every fault is a `VideoError` that names it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.suffix.lower() in RAW_SUFFIXES:
            raise VideoError(f"{path}: a camera's raw file cannot be read; export it as JPEG or TIFF")
        with _explained(path):
            self._stream = path.open("rb")
            try:
                self._image = _pillow().open(self._stream, formats=FORMATS)
                self._check_size()
            except BaseException:
                self._stream.close()
                raise

    def __enter__(self) -> ImageFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def _check_size(self) -> None:
        if is_too_large_a_photo(*self._image.size):
            raise VideoError(
                f"{self.path}: {self._image.width}x{self._image.height} is over the limit of {PHOTO_LIMIT}"
            )

    def _tags(self) -> dict[int, Any]:
        """Viewers show a photo whose EXIF is damaged as it is stored."""
        try:
            exif = self._image.getexif()
            return {tag: exif[tag] for tag in (MAKE, ORIENTATION) if tag in exif}
        except Exception:
            return {}

    def _is_thumbnail(self) -> bool:
        return self._image.format == "TIFF" and bool(self._image.tag_v2.get(SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK)

    def _sizes_of_pages(self) -> dict[int, tuple[int, int]]:
        image, sizes, main = self._image, {}, (self._image.size, self._image.mode)
        if image.format in ANIMATED_FORMATS:  # an APNG may begin with a stand-in for viewers that cannot play it
            return dict.fromkeys(range(getattr(image, "default_image", 0) or 0, image.n_frames), image.size)
        for page in count():
            try:
                image.seek(page)
            except EOFError:
                break
            except Exception:  # it is reported when it is read, after the pages before it
                sizes[page] = main[0]
                break
            # Phones put previews, gain maps and depth maps behind a JPEG.
            auxiliary = image.format == "MPO" and (image.size, image.mode) != main
            if not auxiliary and not self._is_thumbnail():
                sizes[page] = image.size
        return sizes

    def header(self) -> Header:
        with _explained(self.path):
            image = self._image
            tags = self._tags() if "exif" in image.info else {}  # asking a PNG without any would decode it
            first = {image.tell(): image.size}
            sizes = self._sizes_of_pages() or first
            size, *others = set(sizes.values())
            orientation = Orientation.of_exif(tags.get(ORIENTATION))
            return Header(image.format, None if others else size, tuple(sizes), orientation, MAKE in tags)

    def read(self, page: int | None = None) -> Array:
        """A page, or the main picture, as upright 8-bit BGR."""
        with _explained(self.path):
            image = self._image
            if page is None and self._is_thumbnail():
                page = self.header().pages[0]
            if page is not None:
                image.seek(page)
            self._check_size()
            image.load()  # which turns a TIFF itself, and drops its tag
            return Orientation.of_exif(self._tags().get(ORIENTATION)).apply(self._bgr())

    @property
    def duration(self) -> float:
        """The seconds for which an animation shows the page that was read last, or 0."""
        return self._image.info.get("duration", 0) / 1000

    def _bgr(self) -> Array:
        image = self._image
        if not image.mode.startswith(("I", "F")):
            return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)
        grey = np.asarray(image)  # Pillow would clip 16 bits rather than scale them
        if image.mode == "F" or grey.min() < 0 or grey.max() > 0xFFFF:
            raise VideoError(
                f"{self.path}: floating-point or 32-bit pixels have no fixed range; save it with 8 or 16 bits"
            )
        return cv2.cvtColor((grey >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def read_header(path: Path) -> Header | None:
    """None if it is no image that can be read."""
    try:
        with ImageFile(path) as file:
            return file.header()
    except VideoError:
        return None


def read_image(path: Path) -> Array:
    """A photo as upright 8-bit BGR."""
    with ImageFile(path) as file:
        return file.read()


def read_grey(path: Path) -> Array:
    return cv2.cvtColor(read_image(path), cv2.COLOR_BGR2GRAY)


def write_image(path: Path, image: Array, suffix: str) -> None:
    """A BGR picture as ".png" or ".jpg", whatever `path` ends in."""
    options: dict[str, Any] = {"compress_level": 1} if suffix == ".png" else {"quality": 90}
    rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    path.write_bytes(iio.imwrite("<bytes>", rgb, plugin="pillow", extension=suffix, **options))
