"""Image files are read whole."""

import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import facetrack, frames, rows
from PIL import Image, TiffImagePlugin

import tracker
from tracker.errors import TruncatedVideoError, VideoError
from tracker.io.images import read_header, read_image
from tracker.io.video import identify, open_clip, open_source

pillow_heif.register_heif_opener()
IMAGES = [cv2.resize(image, (240, 180), interpolation=cv2.INTER_AREA) for image in frames("sway")[:30:10]]
PAGES = [Image.fromarray(image[..., ::-1]) for image in IMAGES]


def save(path, pages=PAGES, **options):
    first, *rest = (page.copy() for page in pages)  # saving leaves its settings on them
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def read(path):
    with open_source(identify(path)) as clip:
        return list(clip)


def assert_pictures(found):
    assert all(cv2.absdiff(frame.image, image).mean() < 4 for frame, image in zip(found, IMAGES, strict=True))


def test_a_tiled_heic_is_one_photo():
    (frame,) = read(Path(__file__).parent / "data" / "tiled.HEIC")
    assert len(tracker.find_faces(frame.image)) == 1


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.apng", "a.avif", "a.gif"])
def test_an_animation_keeps_its_timing(tmp_path, name):
    found = read(save(tmp_path / name, duration=[40, 100, 20]))
    assert_pictures(found)
    assert [frame.time for frame in found] == pytest.approx([0, 0.04, 0.14])


def test_an_apngs_stand_in_is_no_frame(tmp_path):
    assert_pictures(read(save(tmp_path / "a.png", [Image.new("RGB", (240, 180)), *PAGES], default_image=True)))


@pytest.mark.parametrize(("name", "is_clip"), [("a.tif", True), ("a.mpo", False), ("a.heic", False)])
def test_every_page_gives_a_row(tmp_path, name, is_clip):
    assert_pictures(read(save(tmp_path / name)))
    assert facetrack("run", tmp_path / name, "-o", tmp_path).exit_code == 0
    table = rows(tmp_path / "a.csv")
    assert [(row["frame"], row["success"]) for row in table] == [(str(page), "1") for page in (1, 2, 3)]
    assert (tmp_path / "a.overlay.mp4").exists() if is_clip else len(list(tmp_path.glob("a.overlay/*"))) == 3


def test_pages_of_different_sizes_keep_them(tmp_path):
    found = read(save(tmp_path / "a.tif", [PAGES[0], PAGES[1].resize((100, 300))]))
    assert [frame.image.shape[:2] for frame in found] == [(180, 240), (300, 100)]


def test_previews_and_gain_maps_are_not_pages(tmp_path):
    save(tmp_path / "a.jpg", [PAGES[0], PAGES[0].resize((120, 90)), PAGES[0].convert("L")], format="MPO")
    with TiffImagePlugin.AppendingTiffWriter(str(tmp_path / "a.tif"), True) as file:
        for page, kind in ((PAGES[0].resize((40, 30)), 1), (PAGES[0].copy(), 0)):
            page.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    for name in ("a.jpg", "a.tif"):
        assert [frame.image.shape for frame in read(tmp_path / name)] == [(180, 240, 3)]
        assert read_image(tmp_path / name).shape == (180, 240, 3)


@pytest.mark.parametrize(("kind", "name"), [("HEIF", "a.jpg"), ("PNG", "a"), ("WEBP", "a.png"), ("JPEG", "a.dat")])
def test_the_content_decides_whatever_the_name(tmp_path, kind, name):
    PAGES[0].copy().save(tmp_path / name, kind)
    assert identify(tmp_path / name).separate and cv2.absdiff(read(tmp_path / name)[0].image, IMAGES[0]).mean() < 4


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.mpo"])
def test_a_cut_file_gives_its_first_pages_and_says_so(tmp_path, name):
    path, survivors = save(tmp_path / name), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 8 // 10])
    with open_clip(path) as clip, pytest.raises(TruncatedVideoError, match=name):
        survivors.extend(clip)
    assert len(survivors) == 2


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.mpo", "a.webp", "a.avif", "a.heic", "a.gif"])
def test_no_damage_gives_another_error(tmp_path, rng, name):
    data, refused = save(tmp_path / name, [page.resize((64, 64)) for page in PAGES]).read_bytes(), 0
    for trial in range(25):
        spoilt = bytearray(data)
        for place in rng.integers(0, min(len(data), 400 if trial % 2 else 10**6), 6):
            spoilt[place] ^= 1 << rng.integers(8)
        (tmp_path / name).write_bytes(spoilt if trial else data[:20])
        try:
            read(tmp_path / name)
        except VideoError as error:
            refused += name in str(error)
    assert refused


def png_header(path, width, height):
    """A PNG that claims a size, and holds next to nothing."""
    Image.new("L", (1, 1)).save(path)
    data = path.read_bytes()
    chunk = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    path.write_bytes(data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:])
    return path


def test_a_photo_may_be_wider_than_a_video(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.pad(IMAGES[0], ((0, 0), (9000, 0), (0, 0))))
    assert facetrack("run", tmp_path / "a.jpg", "-o", tmp_path).exit_code == 0
    assert [float(row["x_30"]) for row in rows(tmp_path / "a.csv")] == [pytest.approx(9120, abs=30)]
    with pytest.raises(ValueError, match="32000"):
        tracker.find_faces(np.zeros((2, 32_001), np.uint8))


def test_the_limit_is_above_any_phones_photo(tmp_path):
    assert read_header(png_header(tmp_path / "a.png", 16384, 12288)).size == (16384, 12288)
    for size in ((20_000, 20_000), (40_000, 10)):
        with pytest.raises(VideoError, match="250 megapixels"):
            read(png_header(tmp_path / "a.png", *size))
