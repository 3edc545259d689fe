"""Feed the tracker hostile video, and print how many faces it saw. test_api.py runs this with bounds checks on."""

import numpy as np
from helpers import frames, moved

import tracker
from tracker.geometry import Similarity

rng, seen = np.random.default_rng(0), 0
for trial in range(90):
    options = [{}, {"observer": "profile"}, {"update": "asm", "max_faces": 1}, {"show_parts": True, "threshold": 0.01}]
    state, time = tracker.Tracker(**options[trial % 4]), 0.0
    size = tuple(int(np.exp(each)) for each in rng.uniform(0 if trial % 3 == 0 else 4, 6.3, 2))
    place = Similarity(min(size) / rng.uniform(120, 500), complex(*size) / 2)
    for _ in range(15):
        place = place.after(Similarity(np.exp(0.15 * complex(*rng.normal(size=2))), 25 * complex(*rng.normal(size=2))))
        image = moved(frames("sway")[0], place.after(Similarity(1, -240 - 165j)), size)
        image = [
            np.zeros_like(image),
            rng.integers(0, 256, image.shape, np.uint8),
            image[1:] if size[1] > 1 else image,
            image,
        ][min(rng.integers(25), 3)]
        time += rng.choice([0, 1e-12, 0.03, 0.03, 0.03, 1e6])
        for face in [*state.update(image[..., 0] if trial % 5 == 0 else image, time).faces, *state.photo(image).faces]:
            seen += 1
            assert 0 <= face.confidence <= 1 and np.isfinite([*face.box, face.yaw, face.pitch, face.roll]).all()
            assert face.landmarks is None or (np.isfinite(face.landmarks).all() and (face.sigma > 0).all())
print(seen)
