"""One clip in the forms that users bring."""

import socket
import sys
from fractions import Fraction

import cv2
import numpy as np
import pytest
from helpers import frames, write_video
from PIL import Image

from tracker.errors import TruncatedVideoError, VideoError
from tracker.io.ffmpeg import av
from tracker.io.video import open_clip

IMAGES = frames("sway")[:20]


def read(path, **options):
    with open_clip(path, **options) as clip:
        return list(clip)


def assert_same(found, times=None, tolerance=4):
    np.testing.assert_allclose([frame.time for frame in found], np.array(times or range(len(IMAGES))) / 25, atol=1e-3)
    assert max(cv2.absdiff(frame.image, image).mean() for frame, image in zip(found, IMAGES)) < tolerance


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("take12 顔 %03d.mp4" if sys.platform == "win32" else "take12:30 顔 %03d.mp4", {}),
        ("plain.mkv", {}),
        ("raw.h264", {}),
        ("late.ts", {"ticks": range(15000, 15020)}),
        ("deep.mkv", {"codec": "ffv1", "pixels": "yuv420p10le"}),
        ("camera.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("old.wmv", {"codec": "wmv2", "sound": "wmav2"}),
        ("browser.webm", {"codec": "libvpx", "live": "1"}),
    ],
)
def test_containers_and_codecs(tmp_path, name, options):
    assert_same(read(write_video(tmp_path / name, IMAGES, **options)))


def test_a_title_that_is_not_utf8(tmp_path):
    path = write_video(tmp_path / "a.mov", IMAGES, prepare=lambda video: video.container.metadata.update(title="caf?"))
    path.write_bytes(path.read_bytes().replace(b"caf?", "café".encode("latin-1")))
    assert_same(read(path))


def test_a_variable_rate_keeps_its_timestamps(tmp_path):
    ticks = [*range(10), *range(10, 40, 3)]
    assert_same(read(write_video(tmp_path / "clip.mp4", IMAGES, ticks=ticks)), ticks)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_rotation_is_applied(tmp_path, turns):
    stored = [np.rot90(image, -turns) for image in IMAGES]
    assert_same(
        read(write_video(tmp_path / "clip.mp4", stored, prepare=lambda video: video.set_display_rotation(90 * turns)))
    )


def test_pixels_are_made_square(tmp_path):
    def widen(video):
        video.codec_context.sample_aspect_ratio = Fraction(4, 3)

    assert_same(
        read(write_video(tmp_path / "clip.mp4", [cv2.resize(image, (360, 360)) for image in IMAGES], prepare=widen))
    )


def test_joined_recordings_of_two_sizes_play_on(tmp_path):
    first = write_video(tmp_path / "a.ts", IMAGES[:10], ticks=range(500, 510))
    second = write_video(tmp_path / "b.ts", [cv2.resize(image, (320, 240)) for image in IMAGES[10:]])
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_same(read(tmp_path / "joined.ts"))


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_picture_of_another_shape_is_fitted_in(tmp_path, codec):
    first = write_video(tmp_path / "a.ts", IMAGES[:10], codec)
    second = write_video(tmp_path / "b.ts", [image[:, 140:340] for image in IMAGES[10:]], codec)
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    last = read(tmp_path / "joined.ts")[-1].image
    assert cv2.absdiff(last, IMAGES[-1])[:, 140:340].mean() < 4 and not last[:, :140].any() and not last[:, 340:].any()


def test_a_joined_recording_keeps_its_own_pixel_shape(tmp_path):
    def widen(video):
        video.codec_context.sample_aspect_ratio = Fraction(4, 3)

    first = write_video(tmp_path / "a.ts", IMAGES[:10])
    second = write_video(tmp_path / "b.ts", [cv2.resize(image, (360, 360)) for image in IMAGES[10:]], prepare=widen)
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_same(read(tmp_path / "joined.ts", threads=1))


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize("default", [0, 1])
def test_the_default_stream_is_read(tmp_path, name, default):
    with av.open(tmp_path / name, "w") as output:
        streams = [output.add_stream("mpeg4", 25) for _ in range(2)]
        for index, stream in enumerate(streams):
            stream.codec_context.width, stream.codec_context.height = 64 * (index + 1), 48
            stream.disposition = av.stream.Disposition.default.value * (index == default)
        for stream in streams:
            frame = av.VideoFrame.from_ndarray(IMAGES[0], "bgr24")
            output.mux(stream.encode(frame) + stream.encode(None))
    assert read(tmp_path / name)[0].image.shape[1] == 64 * (default + 1)


@pytest.mark.parametrize("share", [0.4, 0.6, 0.8])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", {}),
        ("a.ts", {"codec": "mpeg2video"}),
        ("a.mkv", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.mkv", {"live": "1"}),
        ("a.flv", {}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.wmv", {"codec": "wmv2"}),
    ],
)
def test_a_hole_in_the_middle_is_reported(tmp_path, name, options, share):
    path, survivors = write_video(tmp_path / name, IMAGES * 2, **options), []
    data = path.read_bytes()
    start, length = (int(len(data) * part) // 188 * 188 for part in (share, 0.08))
    path.write_bytes(data[:start] + bytes(length) + data[start + length :])
    with open_clip(path) as clip, pytest.raises(TruncatedVideoError, match=name):
        survivors.extend(clip)
    assert 5 < len(survivors) < 40


def test_a_gif_and_a_folder_of_frames(tmp_path):
    first, *rest = (Image.fromarray(image[..., ::-1]) for image in IMAGES)
    first.save(tmp_path / "clip.gif", save_all=True, append_images=rest, duration=40)
    assert_same(read(tmp_path / "clip.gif"))
    for index, image in enumerate(IMAGES):
        cv2.imwrite(str(tmp_path / f"frame{index}.{'png' if index % 3 else 'JPG'}"), image)
    (tmp_path / "Thumbs.db").write_bytes(b"x")
    (tmp_path / "._frame1.png").write_bytes(b"x")
    assert_same(read(tmp_path))
    assert read(tmp_path, fps=10)[5].time == 0.5


def test_photos_are_upright_and_8_bit(tmp_path):
    exif, grey = Image.Exif(), cv2.cvtColor(IMAGES[0], cv2.COLOR_BGR2GRAY)
    exif[0x0112] = 6
    Image.fromarray(np.rot90(IMAGES[0][..., ::-1])).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    cv2.imwrite(str(tmp_path / "deep.png"), IMAGES[0].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "alpha.png"), cv2.cvtColor(IMAGES[0], cv2.COLOR_BGR2BGRA))
    for name in ("turned.jpg", "deep.png", "alpha.png"):
        assert_same(read(tmp_path / name), [0])
    cv2.imwrite(str(tmp_path / "grey.png"), grey.astype(np.uint16) * 257)
    np.testing.assert_array_equal(read(tmp_path / "grey.png")[0].image[..., 1], grey)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {"codec": "mpeg4"})]
)
def test_a_cut_file_gives_what_survives_and_says_so(tmp_path, name, options):
    path, survivors = write_video(tmp_path / name, IMAGES, **options), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with open_clip(path) as clip, pytest.raises(TruncatedVideoError, match="cut short"):
        survivors.extend(clip)
    assert 5 < len(survivors) < 20


def test_what_is_not_video_is_refused_by_name(tmp_path, clip):
    for name, content in {
        "empty.mp4": b"",
        "text.mp4": b"hello\n" * 99,
        "notes.txt": b"hello\n" * 999,
        "cut.mp4": clip.read_bytes()[:9999],
        "bad.jpg": b"hello",
    }.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(VideoError, match=name):
            read(tmp_path / name)
    with av.open(tmp_path / "sound.wav", "w") as output:
        block = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        block.sample_rate = 8000
        output.mux(output.add_stream("pcm_s16le", 8000).encode(block))
    with pytest.raises(VideoError, match="no video"):
        read(tmp_path / "sound.wav")


def test_oversized_frames_are_refused(tmp_path):
    wide = np.zeros((16, 8200, 3), np.uint8)
    Image.fromarray(wide).save(tmp_path / "wide.png", save_all=True, append_images=[Image.fromarray(wide + 1)])
    for path in (tmp_path / "wide.png", write_video(tmp_path / "wide.mkv", [wide], "ffv1")):
        with pytest.raises(VideoError, match="8192"):
            read(path)


def test_a_playlist_cannot_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        with pytest.raises(VideoError):
            read(tmp_path / "list.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
