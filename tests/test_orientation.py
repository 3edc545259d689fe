"""Every display matrix and EXIF value gives the picture that FFmpeg or Pillow shows."""

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import frames, write_video
from PIL import Image, ImageOps

from tracker.io.images import read_image
from tracker.io.video import open_clip

pillow_heif.register_heif_opener()
PICTURE = cv2.resize(frames("sway")[0][:, 100:], (96, 64), interpolation=cv2.INTER_AREA)


def read(path):
    with open_clip(path) as clip:
        return [frame.image for frame in clip]


def assert_close(found, expected):
    assert found.shape == expected.shape and cv2.absdiff(found, np.ascontiguousarray(expected)).mean() < 4


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "png", "gray"),
        ("a.mov", "png", "rgba"),
        ("a.mkv", "ffv1", "yuv422p10le"),
    ],
)
def test_display_matrices(tmp_path, name, codec, pixels, turns, mirror):
    stored = read(write_video(tmp_path / name, [PICTURE] * 2, codec, pixels))[0]
    tag = lambda video: video.set_display_rotation(90 * turns, hflip=mirror)  # noqa: E731
    shown = np.rot90(stored, turns)[:, :: -1 if mirror else 1]
    found = read(write_video(tmp_path / name, [PICTURE] * 2, codec, pixels, prepare=tag))
    np.testing.assert_array_equal(found, [shown] * 2)


def test_a_slanted_matrix_turns_the_picture_within_its_frame(tmp_path):
    path = write_video(tmp_path / "a.mov", [PICTURE], "png", "rgb24", prepare=lambda s: s.set_display_rotation(30))
    assert_close(read(path)[0], np.asarray(Image.fromarray(PICTURE).rotate(30, Image.Resampling.BILINEAR)))


def tagged(value):
    exif = Image.Exif()
    exif[274] = value
    return exif.tobytes()


def as_shown(image, value):
    plain = image.convert("RGB")
    plain.getexif()[274] = value
    return np.asarray(ImageOps.exif_transpose(plain))[..., ::-1]


MODES = {
    "jpg": ["L", "RGB", "CMYK"],
    "png": ["1", "L", "LA", "P", "RGBA", "I;16"],
    "tif": ["L", "P", "RGB", "CMYK", "I;16"],
    "webp": ["RGB", "RGBA"],
    "avif": ["L", "RGB"],
    "heic": ["L", "RGB"],
}


@pytest.mark.parametrize(("suffix", "mode"), [(suffix, mode) for suffix in MODES for mode in MODES[suffix]])
def test_exif_values(tmp_path, suffix, mode):
    image = Image.fromarray(PICTURE[..., ::-1]).convert("L" if mode == "I;16" else mode)
    stored = Image.fromarray(np.asarray(image).astype(np.uint16) * 257) if mode == "I;16" else image
    quality = {} if suffix == "tif" else {"quality": 95}
    for value in range(1, 9):
        stored.save(tmp_path / f"a.{suffix}", exif=tagged(value), **quality)
        assert_close(read_image(tmp_path / f"a.{suffix}"), as_shown(image, value))


@pytest.mark.parametrize("suffix", ["png", "webp", "tif"])
@pytest.mark.parametrize("value", [2, 5, 6])
def test_every_page_is_turned(tmp_path, suffix, value):
    first, *rest = pages = [Image.fromarray(np.roll(PICTURE, 9 * index, 1)) for index in range(3)]
    quality = {} if suffix == "tif" else {"quality": 95}
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, exif=tagged(value), **quality)
    for found, page in zip(read(tmp_path / f"a.{suffix}"), pages, strict=True):
        assert_close(found, as_shown(page, value))


@pytest.mark.parametrize("exif", [tagged(0), tagged(9), b"Exif\0\0nonsense", tagged(6)[:14]])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_meaningless_exif_is_passed_over(tmp_path, exif, suffix):
    Image.fromarray(PICTURE[..., ::-1]).save(tmp_path / f"a.{suffix}", exif=exif, quality=95)
    assert_close(read(tmp_path / f"a.{suffix}")[0], PICTURE)
