"""A part of a video is exactly that part of the whole, and what lies before it is not decoded."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from helpers import facetrack, frames, rows, write_video
from PIL import Image

import tracker
from tracker.io.clips import Span
from tracker.io.decoder import Video
from tracker.io.ffmpeg import av
from tracker.io.video import identify, open_source


def small(count=100):
    return [cv2.resize(image, (96, 72)) for image in frames("sway")[:count]]


def short_groups(video):
    """A key frame every 12, B-frames, and groups that refer to the one before."""
    video.codec_context.gop_size, video.codec_context.max_b_frames = 12, 2
    if video.codec_context.name == "libx264":
        video.codec_context.options = {"x264-params": "open-gop=1:keyint=12:bframes=2:b-adapt=0:scenecut=0"}


def read(path, *span):
    with open_source(identify(path), span=Span(*span)) as clip:
        return [(frame.info.number, round(frame.time, 6), frame.image.tobytes()) for frame in clip]


def assert_parts_match(path):
    whole = read(path)
    for start, end in [(0, 0.5), (0.04, 1), (0.47, 0.6), (1.44, 2), (1.9, None), (whole[-1][1], 99)]:
        assert read(path, start, end) == [each for each in whole if start <= each[1] < (end or 99)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"sound": "aac"}),
        ("a.mkv", {"ticks": [*range(7, 57), *range(60, 210, 3)]}),
        ("a.ts", {}),
        ("a.h264", {}),
        ("a.avi", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.mpg", {"codec": "mpeg2video"}),
    ],
    ids=str,
)
def test_a_part_has_the_wholes_pictures_numbers_and_times(tmp_path, name, options):
    assert_parts_match(write_video(tmp_path / name, small(), prepare=short_groups, **options))


def test_a_part_of_joined_recordings(tmp_path):
    path = write_video(tmp_path / "a.ts", small(40), prepare=short_groups)
    path.write_bytes(3 * path.read_bytes())
    assert_parts_match(path)


def test_a_part_of_frames_and_of_an_animation(tmp_path):
    for number, image in enumerate(small(60)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), image)
    assert_parts_match(tmp_path)
    first, *others = map(Image.fromarray, small(40))
    first.save(tmp_path / "a.png", save_all=True, append_images=others, duration=[40, 80] * 20)
    assert_parts_match(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_little_outside_the_part_is_decoded(tmp_path, monkeypatch, name):
    path, decode, calls = write_video(tmp_path / name, small() * 5, prepare=short_groups), Video._decode, []
    monkeypatch.setattr(Video, "_decode", lambda *arguments: calls.append(1) or decode(*arguments))
    with open_source(identify(path), threads=1, span=Span(15, 15.4)) as clip:
        assert [frame.info.number for frame in clip] == list(range(376, 386)) and clip.expected == 10
    assert len(calls) < 40


@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
def test_the_overlay_of_a_part_has_its_sound(tmp_path, codec):
    """The sound is loud from 2.4 s on."""
    with av.open(f"file:{tmp_path / 'a.mov'}", "w") as output:
        video, audio = (
            output.add_stream("mpeg4", 25, width=96, height=72),
            output.add_stream(codec, 48000, layout="mono"),
        )
        wave = np.sin(np.arange(4 * 48000) / 16) * (np.arange(4 * 48000) > 2.4 * 48000) / 2
        for at in range(0, len(wave), 960):
            block = av.AudioFrame.from_ndarray(np.float32(wave[None, at : at + 960]), "fltp", "mono")
            block.sample_rate, block.pts, block.time_base = 48000, at, Fraction(1, 48000)
            output.mux(audio.encode(block))
        for image in small():
            output.mux(video.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        output.mux(video.encode(None) + audio.encode(None))
    assert facetrack("run", tmp_path / "a.mov", "-o", tmp_path, "--start", "0:02", "--end", 3).exit_code == 0
    table = rows(tmp_path / "a.timings.csv")
    assert (table[0]["frame"], table[0]["timestamp"], table[-1]["frame"]) == ("51", "2.000000", "75")
    with av.open(tmp_path / "a.overlay.mp4") as overlay:
        decoded = list(overlay.decode())
    times = [each.time for each in decoded if isinstance(each, av.VideoFrame)]
    np.testing.assert_allclose(times, np.arange(25) / 25, atol=1e-3)
    loud = [each.time for each in decoded if isinstance(each, av.AudioFrame) and each.to_ndarray().max() > 0.2]
    assert (loud[0], loud[-1]) == pytest.approx((0.4, 1), abs=0.05)


def test_the_part_is_in_the_receipt(tmp_path, clip):
    def run(*options):
        return facetrack("run", clip, "-o", tmp_path, "--no-video", *options)

    assert run("--start", 0.4).exit_code == 0 and "already done" in run("--start", "0:00:00.40").stdout
    assert all("other settings" in run(*other).stderr for other in ([], ["--start", 0.2], ["--start", 0.4, "--end", 1]))


@pytest.mark.parametrize("options", ["--start -1", "--start nan", "--end 1:75", "--end 0", "--start 2 --end 1"])
def test_a_bad_time_is_refused(clip, options):
    assert facetrack("run", clip, *options.split()).exit_code == 2


def test_a_part_past_the_end_is_one_line_and_a_photo_has_no_time(tmp_path, clip):
    cv2.imwrite(str(tmp_path / "me.png"), frames("sway")[0])
    done = facetrack("run", clip, tmp_path / "me.png", "-o", tmp_path / "out", "--start", "1:00")
    assert done.exit_code == 1 and "clip.mp4: it has no frame from 60 s on" in done.stderr
    assert len(rows(tmp_path / "out/me.csv")) == 1 and not list(tmp_path.glob("out/clip*"))


def test_track_takes_a_part(clip):
    times = [result.timestamp for _, result in tracker.track(clip, start=0.2, end=0.3)]
    assert times == pytest.approx([0.2, 0.24, 0.28])
    with pytest.raises(ValueError, match="before end"):
        next(tracker.track(clip, start=1, end=1))
