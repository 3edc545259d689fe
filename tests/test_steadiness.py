from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import follow, frames, motion, moved, shapes, true_shapes
from naive import sample

import tracker
from tracker import measures
from tracker.btsm.search import Crop, Observation
from tracker.compute.resample import as_pixels
from tracker.fitting import temporal
from tracker.fitting.aiming import look_again
from tracker.fitting.flow import measure_flow
from tracker.fitting.tuning import FitTuning, TemporalTuning
from tracker.geometry import Similarity, as_complex, as_xy
from tracker.identity.model import IdentityModel
from tracker.io.model_files import load_model
from tracker.markup import IBUG
from tracker.tracking.loop import FrameLoop
from tracker.tracking.tuning import Tuning
from tracker.training.shape.eyelids import close_eye


def filmed(images, seed=0):
    rng = np.random.default_rng(seed)
    return [(image + rng.normal(0, 3, (*image.shape[:2], 1))).clip(0, 255).astype(np.uint8) for image in images]


def undone(results, step=1):
    return as_xy(np.array([place.undo(shape) for shape, place in zip(shapes(results), motion("sway")[::step])]))


def texture(rng):
    return (8 * cv2.GaussianBlur(rng.normal(size=(92, 92)), (0, 0), 2))[..., None].astype(np.float32)


def test_flow_recovers_a_known_deformation(rng):
    before, points, axis = texture(rng), rng.uniform(-30, 30, (40, 2)) @ [1, 1j], np.arange(92) - 45.5

    def field(z):
        return 0.4 - 0.3j + 0.01j * z + 0.02 * z.conj()

    grid = axis + 1j * axis[:, None]
    after = sample(before[..., 0], grid - field(grid - field(grid)) + 45.5 + 45.5j)[..., None].astype(np.float32)
    stretch = as_xy(0.05 * points.conj()).reshape(1, -1).astype(np.float32)
    given = points, np.zeros(40, complex), np.ones(40), stretch, np.ones(1)
    found, misfit, _ = measure_flow(before, after + 0.3, *given)
    assert abs(found - field(points)).max() < 0.05
    assert 50 * misfit.mean() < measure_flow(before, texture(rng), *given).misfit.mean()
    assert abs(measure_flow(before, after, *given[:-1], np.full(1, 1e-6)).amounts[0]) < 0.01


def test_flow_stiffens_the_modes_that_are_idle():
    still, fixed = filmed([frames("sway")[0]] * 60), TemporalTuning(idle_mode=1, active_mode=0)
    tunings = Tuning(), Tuning(fit=FitTuning(temporal=fixed))
    ours, theirs = (measures.jitter(as_xy(shapes(follow(still, tuning=each)))[10:]) for each in tunings)
    assert ours < 0.98 * theirs


def test_on_a_still_picture_the_temporal_prior_is_a_kalman_filter(rng):
    crop, points = Crop(texture(rng), Similarity(2j, 50 + 0j)), 50 + rng.uniform(-40, 40, (30, 2)) @ [1, 1j]
    first, second = (Observation(points + shift, np.ones(30), np.full(30, 2.0)) for shift in (0, 1e-4))
    modes, tuning = np.zeros((0, 60), np.float32), TemporalTuning(drift=2.0)
    last = temporal.remember(crop, first)
    flow = temporal.flow_to(last, crop, second.points, second.sigma, modes, tuning)
    memory, fused = temporal.combine(last, crop, second, flow, 0.1, 1.0, tuning)
    variance = 1 + 2 * 0.1
    np.testing.assert_allclose(memory.variances, variance / (variance + 1), atol=1e-3)
    np.testing.assert_allclose(fused.points - points, 1e-4 * variance / (variance + 1), atol=1e-5)


@pytest.mark.parametrize("step", [1, 3], ids=["30 fps", "10 fps"])
def test_known_motion_is_followed_steadily_and_without_lag(step):
    steady, raw = (undone(follow(frames("sway")[::step], 30 / step, steadiness=each), step)[5:] for each in (1, 0))
    assert measures.jitter(steady) < 0.75 * measures.jitter(raw)
    assert measures.jitter(steady) < 0.2 * step**0.5
    velocity = as_xy(np.gradient([place.shift for place in motion("sway")]) * 30 / 150)[::step][5:]
    assert abs(measures.lag_ms(steady, velocity)) < 3


def test_uneven_timestamps_and_dropped_frames_cost_little(rng):
    kept, state, everything = np.flatnonzero(rng.random(120) < 0.5), tracker.Tracker(), shapes(follow(frames("sway")))
    sparse = shapes([state.update(frames("sway")[index], index / 30) for index in kept])
    assert abs(sparse - everything[kept]).mean() < 0.3


def test_no_drift_in_ten_thousand_frames():
    there_and_back = frames("sway")[:50] + frames("sway")[:50][::-1]
    results = follow(there_and_back * 100, max_faces=1)
    assert {face.id for result in results for face in result.faces} == {0}
    assert abs(shapes(results[-100:]) - shapes(results[:100]))[10:].mean() < 0.15  # the person is still being learned
    assert abs(shapes(results[-100:]) - shapes(results[1000:1100])).mean() < 0.02


@pytest.mark.parametrize("name", ["sway", "occluder"])
def test_a_covered_mouth_gets_large_sigmas_and_leaves_the_eyes_alone(name):
    image = frames(name)[0]
    mouth, hidden = tracker.find_faces(image)[0].landmarks[48:], image.copy()
    cv2.rectangle(hidden, (mouth.min(0) - 8).astype(int), (mouth.max(0) + 8).astype(int), (120, 130, 140), -1)
    results = follow([image] * 10 + [hidden] * 10)
    (before,), (after,) = results[9].faces, results[-1].faces
    assert after.id == before.id
    assert after.sigma[48:].mean() > 2 * before.sigma[48:].mean()
    assert (
        measures.distances(after.landmarks[36:48], before.landmarks[36:48], measures.eye_spans(before.landmarks)).mean()
        < 1
    )


@pytest.mark.parametrize("name", ["sway", "occluder"])
def test_the_landmarks_lie_where_another_system_put_them(name):
    chosen = slice(55, 80)
    assert measures.nme(as_xy(shapes(follow(frames(name)[chosen]))), as_xy(true_shapes(name)[chosen])) < 6


@pytest.mark.parametrize("steadiness", [0, 1])
def test_the_shape_prior_steadies_points_that_the_observer_doubts(steadiness, monkeypatch):
    """The observer reports a few points as noisy, and they are. With EM left out, they would shake as they came."""
    usual, rng, noisy = tracker.Tracker(), np.random.default_rng(0), np.arange(2, 68, 6)

    def shaky(*arguments):
        look = look_again(*arguments)
        look.seen.points[noisy] += rng.normal(0, 5, (len(noisy), 2)) @ [1, 1j]
        look.seen.variances[noisy], look.seen.sigma[noisy] = 25, 5
        return look

    clean = shapes(follow(frames("sway")[:40], update="asm"))
    monkeypatch.setattr("tracker.fitting.learned.look_again", shaky)
    model = replace(usual.shape_model, solid=None)
    loop = FrameLoop(
        usual.head_model, model, load_model(IdentityModel), tracker.Settings(steadiness=steadiness), Tuning()
    )
    results = [loop.update(as_pixels(image), index / 30) for index, image in enumerate(frames("sway")[:40])]
    errors = shapes(results) - clean
    assert abs(errors[5:, noisy]).mean() < 0.6  # they came 6 pixels off


@pytest.mark.parametrize("smooth", [False, True])
def test_a_wink_keeps_its_size_and_stays_in_one_eye(smooth):
    image = cv2.cvtColor(frames("sway")[0], cv2.COLOR_BGR2GRAY)
    winking = image.copy()
    close_eye(winking, as_complex(tracker.find_faces(image)[0].landmarks), IBUG.eyes[0], 0.97, 0.2, 0.3)
    timed = [(each, index / 30) for index, each in enumerate([image] * 15 + [winking] * 3 + [image] * 15)]
    points = shapes([result for _, result in tracker.Tracker().follow(timed, smooth)])
    left, right = (abs(points[:, eye[[1, 2]]] - points[:, eye[[5, 4]]]).mean(1) for eye in IBUG.eyes)
    assert left[15:18].max() < 0.45 * left[5]
    assert min(left[14], left[18]) > 0.8 * left[5]
    assert right.min() > 0.8 * right[5]
    assert abs(points[16] - points[5])[27:36].mean() < 0.5


def test_the_backward_pass_halves_flicker_without_lag():
    def run(images, smooth):
        return undone([result for _, result in tracker.Tracker().follow(zip(images, np.arange(120) / 30), smooth)])[15:]

    noisy = filmed(frames("sway"))
    online, offline = (measures.flicker(run(frames("sway"), smooth), run(noisy, smooth)) for smooth in (False, True))
    assert offline < online / 2
    velocity = as_xy(np.gradient([place.shift for place in motion("sway")]) * 30 / 150)[15:]
    assert abs(measures.lag_ms(run(noisy, True), velocity)) < 3


def test_the_backward_pass_reads_only_a_little_ahead():
    read = []
    source = (read.append(index) or (image, index / 30) for index, image in enumerate(frames("sway")))
    assert max(len(read) - index for index, _ in enumerate(tracker.Tracker().follow(source, smooth=True))) <= 29


def test_a_subpixel_shift_is_followed():
    image = frames("sway")[0]
    points = shapes(follow([image] * 30 + [moved(image, Similarity(1, 0.25))]))
    assert (points[-1] - points[-2]).mean() == pytest.approx(0.25, abs=0.04)
