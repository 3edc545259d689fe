"""`facetrack run FOLDER`: nothing that holds pictures is passed over in silence."""

import os
import shutil
import sys

import cv2
import pytest
from helpers import facetrack, frames, rows, write_video
from PIL import Image

import tracker

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes or any name")
IMAGES = [cv2.resize(image, (240, 180), interpolation=cv2.INTER_AREA) for image in frames("sway")[:6]]


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card" / "day2").mkdir(parents=True)
    return tmp_path / "card"


def photos(folder, *names, **options):
    for name, image in zip(names, IMAGES):
        Image.fromarray(image[..., ::-1]).save(folder / name, **options)


def run(card, *extra, out=None):
    return facetrack("run", card, "-o", out or card.with_name("out"), *extra)


def tables(out):
    found = (path for path in out.rglob("*.csv") if not path.name.endswith(".timings.csv"))
    return {path.relative_to(out).as_posix(): rows(path) for path in found}


def counts(out):
    return {name: len(table) for name, table in tables(out).items()}


@pytest.mark.parametrize("inside", [None, ".", "results", "day2"])
def test_subfolders_are_mirrored_and_results_are_never_inputs(card, inside):
    write_video(card / "a.mp4", IMAGES[:2])
    write_video(card / "day2" / "a.mp4", IMAGES[:3])
    write_video(card / "b.mkv", IMAGES[:4]).rename(card / "b.unheard-of")
    photos(card, "me.jpg", "day2/me.png")
    (card / "day2" / "seq").mkdir()
    photos(card / "day2" / "seq", *(f"f{number}.png" for number in (8, 9, 10, 11, 12)))
    out = card / inside if inside else card.with_name("out")
    for again in (False, True):
        done = run(card, out=out)
        assert (done.exit_code, done.stderr, done.stdout.count("already done")) == (0, "", 5 * again)
    assert counts(out) == {"a.csv": 2, "day2/a.csv": 3, "b.csv": 4, "day2/seq.csv": 5, "card.csv": 2}
    assert [row["file"] for row in tables(out)["card.csv"]] == ["me.jpg", "day2/me.png"]
    assert cv2.imread(str(out / "card.overlay" / "day2" / "me.png.overlay.jpg")).shape == (180, 240, 3)


def test_what_is_left_out_is_named(card):
    photos(card, "a.jpg", ".hidden.jpg")
    (card / "notes.txt").write_text("hello\n" * 999)
    (card / "album.zip").write_bytes(b"PK\3\4" + bytes(99))
    done = run(card)
    assert done.exit_code == 0 and all(name in done.stderr for name in (".hidden.jpg", "notes.txt", "album.zip"))


def test_a_users_own_overlay_is_an_input(card):
    write_video(card / "title.overlay.mp4", IMAGES)
    assert run(card).exit_code == 0 and counts(card.with_name("out")) == {"title.overlay.csv": 6}


def camera_tags():
    exif = Image.Exif()
    exif[271] = "A maker"
    return exif


@pytest.mark.parametrize(
    ("names", "options", "extra", "is_clip"),
    [
        (["cam2_1.png", "cam2_2.png", "cam2_10.JPG"], {}, [], True),
        (["1.png", "2.png", "3.png"], {}, ["--photos"], False),
        (["ann.png", "bob.png", "cy.png"], {}, [], False),
        (["ann.png", "bob.png", "cy.png"], {}, ["--fps", 25], True),
        (["ann_1.png", "ann_2.png", "bob_1.png"], {}, [], False),
        (["1.png", "1.jpg", "2.png"], {}, [], False),
        (["IMG_1.jpg", "IMG_2.jpg", "IMG_3.jpg"], {"exif": camera_tags()}, [], False),
    ],
)
def test_frames_or_photos(card, names, options, extra, is_clip):
    photos(card, *names, **options)
    assert run(card, "--no-video", *extra).exit_code == 0
    table = tables(card.with_name("out"))["card.csv"]
    assert [row["success"] for row in table] == ["1"] * 3 and ("file" not in table[0]) == is_clip
    assert float(table[-1]["timestamp"]) == (0.08 if is_clip else 0)


def test_each_photo_gives_what_it_gives_alone(card):
    for index, image in enumerate(IMAGES[:3]):
        cv2.imwrite(str(card / f"{index}.png"), cv2.resize(image, None, fx=1 + index, fy=1 + index))
    run(card, "--no-video")
    facetrack("run", card / "2.png", "-o", card.with_name("out"))
    found = tables(card.with_name("out"))
    assert found["card.csv"][2] == found["2.csv"][0] | {"file": "2.png", "frame": "3"}


def test_the_api_takes_a_folder_of_photos_one_by_one(card):
    for index, image in enumerate(IMAGES[:2]):
        cv2.imwrite(str(card / f"{index}.png"), cv2.resize(image, None, fx=1 + index, fy=1 + index))
    found = list(tracker.track(card))
    assert [image.shape[1] for image, _ in found] == [240, 480]
    assert all(list(result.faces) == tracker.find_faces(image) != [] for image, result in found)


def test_named_photos_share_a_table_on_request(card):
    photos(card, "1.png", "2.png", "3.png")
    facetrack("run", card / "3.png", card / "1.png", "-o", card.with_name("out"), "--photos")
    assert [row["file"] for row in tables(card.with_name("out"))["card.csv"]] == ["3.png", "1.png"]


def test_frames_and_the_photos_below_them_are_both_kept(card):
    photos(card, "1.png", "2.png", "day2/me.png")
    assert run(card).exit_code == 0 and counts(card.with_name("out")) == {"card.csv": 2, "card-photos.csv": 1}


@pytest.mark.parametrize("keep", [0, 10, 2000])
@pytest.mark.parametrize("extra", [[], ["--photos"]])
def test_a_bad_image_is_named_and_leaves_a_gap(card, keep, extra):
    photos(card, "1.png", "2.png", "3.png", "4.png")
    (card / "2.png").write_bytes((card / "2.png").read_bytes()[:keep])
    for _ in range(2):
        done = run(card, *extra)
        assert done.exit_code == 1 and "2.png" in done.stderr
    table = tables(card.with_name("out"))["card.csv"]
    assert [row["frame"] for row in table] == ["1", "3", "4"] and float(table[1]["timestamp"]) == (0 if extra else 0.08)


def test_raw_files_and_empty_folders_are_errors(card):
    assert "holds no videos or photos" in run(card).stderr
    photos(card, "a.jpg")
    photos(card, "a.dng", format="TIFF")
    done = run(card)
    assert done.exit_code == 1 and "a.dng: a camera's raw" in done.stderr
    assert counts(card.with_name("out")) == {"card.csv": 1}


def test_a_subfolder_that_cannot_be_listed_is_an_error(card, monkeypatch):
    def guarded(function):
        def call(path="."):
            if str(path).endswith("day2"):
                raise PermissionError(13, "Permission denied")
            return function(path)

        return call

    photos(card, "a.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded(os.scandir))
        patch.setattr(os, "listdir", guarded(os.listdir))
        done = run(card)
    assert done.exit_code == 1 and "day2: Permission denied" in done.stderr and "card: 1 photo" in done.stdout


@posix
def test_links_are_followed_once_and_pipes_not_at_all(card, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    write_video(tmp_path / "outside.mp4", IMAGES[:1])
    write_video(tmp_path / "elsewhere" / "a.mp4", IMAGES[:2])
    write_video(card / "day2" / "a.mp4", IMAGES[:3])
    links = {"linked": "../elsewhere", "alias": "day2", "day2/round": "..", "up": "..", "self": "self"}
    for name, target in (links | {"gone.mp4": "nowhere", "loop.jpg": "loop.jpg"}).items():
        (card / name).symlink_to(target)
    os.mkfifo(card / "pipe.mp4")
    done = run(card, "--no-video")
    assert counts(tmp_path / "out") == {"day2/a.csv": 3, "linked/a.csv": 2}
    assert done.exit_code == 1 and all(name in done.stderr for name in ("gone.mp4", "loop.jpg", "pipe.mp4", "alias"))


@posix
def test_names_stay_text(card):
    names = ['=HYPERLINK("x").jpg', "a,b\nc.jpg", "顔.jpg"]
    photos(card, *names)
    assert run(card).exit_code == 0
    assert [row["file"] for row in tables(card.with_name("out"))["card.csv"]] == [f"./{names[0]}", *names[1:]]


def test_overwriting_an_album_removes_only_its_own_pictures(card):
    photos(card, "ann.jpg", "day2/bob.jpg")
    run(card)
    overlays = card.with_name("out") / "card.overlay"
    (overlays / "notes.txt").write_text("mine")
    shutil.rmtree(card / "day2")
    assert run(card).exit_code == 1 and run(card, "--overwrite").exit_code == 0
    assert sorted(path.name for path in overlays.iterdir()) == ["ann.jpg.overlay.jpg", "notes.txt"]
