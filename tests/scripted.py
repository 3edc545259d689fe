"""Heads and descriptors for tests with no images."""

import numpy as np

from tracker.geometry import Head
from tracker.identity.descriptor import SIZE
from tracker.tracking.track import DETECTED, Outcome
from tracker.tracking.tuning import Tuning

TUNING = Tuning()


def head(x, height=100):
    return Head(complex(x, 200), height, 0.75 * height)


def looks(person, likeness=1.0, quality=1.0):
    """A descriptor whose cosine with that person's is `likeness`, and with everyone else's 0."""
    axes = np.eye(SIZE, dtype=np.float32)
    return (quality * (likeness * axes[person] + np.sqrt(1 - likeness**2) * axes[-1])).astype(np.float32)


def move(track, head, time, state=DETECTED):
    track.advance(Outcome(state, head, exact=True), time, TUNING.track)
