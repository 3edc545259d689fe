"""The sample clips against stored results. After a change that is meant to move them: python tests/test_reference.py

Other processors and libraries round differently, which moves points by hundredths of a pixel and can tip a decision
by a frame or two. So it is the usual difference that is held, not the greatest.
"""

import numpy as np
import pytest
from helpers import DATA, frames

import tracker

CASES = {
    "sway": ("sway", False, {}),
    "sway_smooth": ("sway", True, {}),
    "sway_profile": ("sway", False, {"observer": "profile"}),
    "occluder": ("occluder", False, {}),
    "crossing": ("crossing", False, {}),
}
EVERY = 3  # frames
HIDDEN = 105  # a frame of the occluder clip
# The mean difference of each field that a usual face may show.
TOLERANCES = {"box": 0.1, "landmarks": 0.03, "sigma": 0.01, "confidence": 0.005, "yaw": 0.1, "pitch": 0.1, "roll": 0.1}


def computed(case):
    """For each field, a row for each face; "key" is its frame and id."""
    clip, smooth, options = CASES[case]
    timed = [(image, index / 30, index) for index, image in enumerate(frames(clip))]
    results = tracker.Tracker(**options).follow(timed, smooth)
    found = [(index, face) for (*_, index), result in results for face in result.faces if index % EVERY == 0]
    table = {"key": np.array([(index, face.id) for index, face in found])}
    for name in TOLERANCES:
        values = (np.nan if (value := getattr(face, name)) is None else value for _, face in found)
        table[name] = np.array(np.broadcast_arrays(*values), np.float32).reshape(len(found), -1)
    return table


@pytest.mark.parametrize("case", CASES)
def test_the_results_are_as_stored(case):
    now = computed(case)
    with np.load(DATA / "reference" / f"{case}.npz") as file:
        stored = dict(file)
    mine, theirs = np.nonzero((now["key"][:, None] == stored["key"]).all(-1))
    assert len(mine) >= 0.93 * max(len(now["key"]), len(stored["key"]))
    slack = np.full(len(mine), 30 if "profile" in case else 1)  # its whole steps magnify rounding
    if case == "occluder":  # rounding decides on which sliver of the face its shape starts to be learned again
        slack[now["key"][mine, 0] > HIDDEN] = 10
    for name, tolerance in TOLERANCES.items():
        first, second = now[name][mine], stored[name][theirs]
        assert (np.isnan(first) == np.isnan(second)).mean() >= 0.93, name
        differences = abs(first - second).mean(1) / slack
        assert np.quantile(differences[np.isfinite(differences)], 0.7) < tolerance, name


if __name__ == "__main__":
    (DATA / "reference").mkdir(exist_ok=True)
    for case in CASES:
        table = {name: np.round(values * 512) / 512 for name, values in computed(case).items()}  # it compresses better
        np.savez_compressed(DATA / "reference" / f"{case}.npz", **table)
