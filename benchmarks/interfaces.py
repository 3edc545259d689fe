"""Time every interface beside what bounds it: python benchmarks/interfaces.py [VIDEO [YUNET.onnx]] (Linux only).

VIDEO is any clip with a face, of which 1080p and 640x480 copies are made. It is a sample clip unless given.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import tracker
from tracker.io.encoder import open_encoder
from tracker.io.video import open_clip

RATE = Fraction(30)
FRAMES = 1200
# A process of its own, since a child's peak memory starts from its parent's.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(job, repeats=3):
    return min(timeit.repeat(job, number=1, repeat=repeats))


def in_turns(*jobs):
    """Each job's best time. They take turns, so that a busy spell of the machine slows them alike."""
    return np.min([[seconds(job, 1) for job in jobs] for _ in range(3)], 0)


def on_one_core(job):
    job(preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))


def command(*arguments, **environment):
    return partial(
        subprocess.run,
        [sys.executable, "-m", "tracker", *map(str, arguments)],
        check=True,
        capture_output=True,
        env=os.environ | environment,
    )


def fitted(image, width, height):
    scale = min(width / image.shape[1], height / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale)[:height, :width]
    return cv2.copyMakeBorder(image, 0, height - len(image), 0, width - image.shape[1], cv2.BORDER_CONSTANT)


def write_clip(path, images, size, count, noise=0):
    """An enlarged clip is quick to decode. With `noise` it has a camera's bit rate."""
    grain = [cv2.randn(np.empty((size[1], size[0] * 3), np.int8), 0, noise).reshape(size[1], -1, 3) for _ in range(7)]
    with open_encoder(path, RATE, 1 / RATE, preset="veryfast") as encoder:
        for index, image in enumerate(islice(cycle(images + images[::-1]), count)):
            encoder.write(cv2.add(fitted(image, *size), grain[index % 7], dtype=cv2.CV_8U), index / RATE)
    return path


def decode(path, copy=None):
    with open_clip(path) as clip:
        if copy is None:
            return sum(1 for _ in clip)
        with open_encoder(copy, clip.rate, clip.time_base) as encoder:
            return [encoder.write(frame.image, frame.time) for frame in clip]


def commands(folder, images):
    small = write_clip(folder / "small.mp4", images, (640, 480), FRAMES)
    run = partial(command, "run", "-o", folder / "out", "--overwrite")
    one_frame = write_clip(folder / "one.mp4", images, (640, 480), 1)
    start = seconds(run(one_frame, "--no-video"), 5)
    print(f"--help: {seconds(command('--help'), 5):.2f} s")
    print(f"start to first result: {start:.2f} s")
    print(f"the same on the first run: {seconds(run(one_frame, NUMBA_CACHE_DIR=str(folder / 'cache')), 1):.1f} s")
    cv2.setNumThreads(1)  # as in the command
    for noise in (0, 9):
        large = write_clip(folder / "large.mp4", images, (1920, 1080), FRAMES, noise)
        print(f"1080p at {8e-6 * large.stat().st_size * RATE / FRAMES:.1f} Mbit/s, less start-up:")
        for name, options, copy in (("--no-video", ["--no-video"], None), ("with overlay", [], folder / "copy.mp4")):
            spent, least = in_turns(run(large, *options), partial(decode, large, copy))
            print(
                f"  run {name}: {FRAMES / (spent - start):.0f} fps; {(spent - start) / least:.2f} of the codec's time"
            )
    batch = partial(run, *(shutil.copy(small, folder / f"copy{index}.mp4") for index in range(12)), "--no-video")
    together, alone, confined = in_turns(batch("--jobs", 2), batch(), partial(on_one_core, batch()))
    print(f"--jobs 2, 12 clips of 640x480: {together:.1f} s; {alone / together:.2f} times as fast as one job")
    print(f"  and {confined / together:.2f} times as fast as one job on one core")
    peak = subprocess.check_output([sys.executable, "-c", PEAK, *run(small).args[0]], text=True).split()[-1]
    print(f"peak memory, 640x480 with overlay: {int(peak) * 1024 / 1e6:.0f} MB")


def functions(images, yunet):
    photo = fitted(images[0], 640, 480)
    for across in (1, 3, 6):
        tiled = np.tile(photo, (max(across * 3 // 4, 1), across, 1))
        spent, megapixels = 1000 * seconds(partial(tracker.find_faces, tiled), 7), tiled[..., 0].size / 1e6
        print(f"find_faces, {tiled.shape[1]}x{len(tiled)}: {spent:.1f} ms; {spent / megapixels:.1f} a megapixel")
    if yunet:
        net = cv2.FaceDetectorYN.create(yunet, "", (640, 480))
        print(f"YuNet, 640x480: {1000 * seconds(partial(net.detect, photo), 7):.1f} ms")

    x, y, w, h = map(round, tracker.find_faces(images[0])[0].box)
    tiles = [
        cv2.resize(cv2.getRectSubPix(image, (2 * h, 2 * h), (x + w / 2, y + h / 2)), (200, 200))
        for image in images[:60]
    ]
    for count in (1, 5, 20):
        state, spent = tracker.Tracker(), 0.0
        for index, tile in enumerate(tiles):
            cells = [tile if cell < count else 0 * tile for cell in range(20)]
            frame = np.vstack([np.hstack(cells[row : row + 5]) for row in range(0, 20, 5)])
            began = time.process_time()
            faces = state.update(frame, index / 30).faces
            spent += (time.process_time() - began) * bool(index)
        print(f"update, {len(faces)} faces in 1000x800: {1000 * spent / (len(tiles) - 1):.2f} ms")


if __name__ == "__main__":
    video, yunet, *_ = [*sys.argv[1:], None, None]
    with open_clip(Path(video or Path(__file__).parent.parent / "sample_videos" / "sway.mp4")) as clip:
        images = [frame.image for frame in islice(clip, 150)]
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch), images)
    functions(images, yunet)
