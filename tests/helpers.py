"""What several test files share: the sample clips, their truth, and ways to run the command."""

import csv
import json
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from click.testing import CliRunner

import tracker
from tracker.cli import main
from tracker.geometry import Similarity, as_complex
from tracker.io.ffmpeg import av
from tracker.io.video import open_clip

SAMPLES = Path(__file__).parent.parent / "sample_videos"
DATA = Path(__file__).parent / "data"
COMMAND = [sys.executable, "-m", "tracker"]


@cache
def frames(name):
    with open_clip(SAMPLES / f"{name}.mp4") as clip:
        return [frame.image for frame in clip]


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def motion(name, person=0):
    """The true map from head units to each frame."""
    table = [row for row in rows(SAMPLES / f"{name}.motion.csv") if row["person"] == str(person)]
    return [
        Similarity(float(r["height"]) * np.exp(1j * float(r["roll"])), complex(float(r["x"]), float(r["y"])))
        for r in table
    ]


@cache
def true_shapes(name):
    """(frames, 68): the portrait's landmarks, which another system labelled, under the clip's true motion."""
    portrait = as_complex(np.reshape(json.loads((DATA / "portraits.json").read_text())[name], (-1, 2)))
    return np.array([place.apply(portrait) for place in motion(name)])


def follow(images, fps=30, **options):
    state = tracker.Tracker(**options)
    return [state.update(image, index / fps) for index, image in enumerate(images)]


def shapes(results):
    return np.array([as_complex(result.faces[0].landmarks) for result in results])


def points_of(table, count=68):
    return np.array([[[float(row[f"{axis}_{i}"] or "nan") for axis in "xy"] for i in range(count)] for row in table])


def moved(image, by, size=None):
    return cv2.warpAffine(image, by.matrix, size or image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def facetrack(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def write_video(path, images, codec="libx264", pixels="yuv420p", ticks=None, sound=None, prepare=None, **options):
    """At 25 frames a second, or at the given ticks of 1/25 s. `sound` names an audio codec."""
    with av.open(f"file:{path}", "w", options=options) as output:
        video = output.add_stream(codec, 25, {"crf": "16", "preset": "ultrafast"} if codec == "libx264" else {})
        codec_context = video.codec_context
        (codec_context.height, codec_context.width), codec_context.pix_fmt = images[0].shape[:2], pixels
        codec_context.bit_rate = 0 if codec == "libx264" else 4_000_000
        if prepare:
            prepare(video)
        if sound:
            audio = output.add_stream(sound, 44100, layout="mono")
            audio.codec_context.bit_rate = 64000
            wave = 0.3 * np.sin(np.arange(44100 * len(images) // 25, dtype=np.float32) / 16)
            block = av.AudioFrame.from_ndarray(wave[None], "fltp", "mono")
            block.sample_rate, block.pts = 44100, 0
            output.mux(audio.encode(block) + audio.encode(None))
        for tick, image in zip(ticks or range(len(images)), images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return path


def write_pts(path, points):
    lines = [f"{x + 1:.3f} {y + 1:.3f}" for x, y in points]
    path.write_text("\n".join(["version: 1", f"n_points: {len(points)}", "{", *lines, "}", ""]))


def empty_scene():
    return cv2.resize(frames("crossing")[0][:, 60:], (640, 480))


def with_face(scene, height, x, y):
    patch = cv2.resize(
        frames("sway")[0][50:280, 140:340], None, fx=height / 150, fy=height / 150, interpolation=cv2.INTER_AREA
    )
    scene = scene.copy()
    scene[y : y + len(patch), x : x + patch.shape[1]] = patch
    return scene


def blurred_return(blurred=4):
    """(frame, time) pairs of a person who leaves, comes back too blurred to recognise, and is then seen well."""
    image = frames("sway")[0]
    shots = [image] * 5 + [0 * image] * 200 + [cv2.GaussianBlur(image, (0, 0), 9)] * blurred + [image] * 30
    return [(each, index / 25) for index, each in enumerate(shots)]
