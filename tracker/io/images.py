"""Photos on disk."""

import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from natsort import natsorted

from tracker.errors import VideoError
from tracker.geometry import Array

LARGEST_SIDE = 8192
IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def check_size(source: object, width: int, height: int) -> None:
    if max(width, height) > LARGEST_SIDE:
        raise VideoError(f"{source}: {width}x{height} pixels is over the limit of {LARGEST_SIDE} a side")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def list_images(folder: Path, nested: bool = False) -> list[Path]:
    """The photos in a folder, with frame2 before frame10."""
    files = folder.rglob("*") if nested else folder.glob("*")
    return natsorted((f for f in files if is_image(f) and not f.name.startswith(".")), key=lambda f: str(f).lower())


def read_image(path: Path) -> Array:
    """A photo as upright 8-bit BGR."""
    import imageio.v3 as iio  # only photos need it, and it costs memory

    try:
        with (
            path.open("rb") as stream,
            warnings.catch_warnings(action="ignore"),
            iio.imopen(stream, "r", plugin="pillow") as file,
        ):
            header = file.properties(index=0)
            check_size(path, header.shape[1], header.shape[0])
            deep = header.dtype.itemsize > 1  # Pillow would clip 16-bit grey rather than scale it
            options: dict[str, Any] = {"rotate": True, "mode": None if deep else "RGB"}
            image = file.read(index=0, **options)
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or f"not a readable photo of at most {LARGEST_SIDE} pixels a side"
        raise VideoError(f"{path}: {cause}") from error
    if deep and image.dtype.kind == "f":
        raise VideoError(f"{path}: floating-point pixels have no fixed range; save it with 8 or 16 bits")
    return (
        cv2.cvtColor((image >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
        if deep
        else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    )


def read_grey(path: Path) -> Array:
    return cv2.cvtColor(read_image(path), cv2.COLOR_BGR2GRAY)
