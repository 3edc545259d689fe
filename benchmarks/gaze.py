"""The gaze read from portraits that look into the lens, by the head's turn: python benchmarks/gaze.py PHOTOS"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

import tracker
from tracker.io.images import list_images, read_image


def main(folder):
    faces = [face for path in list_images(folder) for face in tracker.find_faces(read_image(path), max_faces=1)]
    turns, errors = np.transpose([(abs(face.yaw), np.hypot(*face.gaze)) for face in faces if face.gaze])
    for low, high in pairwise((0, 5, 10, 15, 90)):
        if (chosen := (turns >= low) & (turns < high)).any():
            median = np.median(errors[chosen])
            print(f"turned {low} to {high} degrees: {chosen.sum()} faces, median {median:.1f} degrees off the lens")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
