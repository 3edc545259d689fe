"""The closer look at the brows, nose and jaw in a photo."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import follow, frames

import tracker
from tracker.btsm.regions import REGIONS, read_regions
from tracker.compute.resample import as_pixels
from tracker.fitting.tuning import FitTuning
from tracker.geometry import as_complex
from tracker.markup import IBUG
from tracker.tracking.tuning import Tuning

WITHOUT = Tuning(fit=FitTuning(region_weight=0))


@pytest.fixture(scope="module")
def portrait():
    """A frame, its points as the point nets alone see them, and its pixels a millimetre."""
    frame = frames("sway")[0]
    (face,) = tracker.find_faces(frame, tuning=WITHOUT)
    return frame, as_complex(face.landmarks), complex(face.box[3] / 185)


@pytest.mark.parametrize("miss", [3, -3j, -2 + 2j])
def test_points_are_found_from_a_shape_that_is_off(model, portrait, miss):
    frame, shape, linear = portrait
    which, points, _ = read_regions(model.solid.region_net, as_pixels(frame), shape + miss * linear, linear)
    aimed = read_regions(model.solid.region_net, as_pixels(frame), shape, linear)[1]
    assert which.tolist() == list(range(36))
    assert abs(aimed - shape[which]).mean() < 2.5 * abs(linear)
    assert abs(points - aimed).mean() < abs(miss * linear) / 2


def test_a_mirrored_photo_gives_mirrored_points(model, portrait):
    frame, shape, linear = portrait
    edge, linear, net = frame.shape[1] - 1, linear * np.exp(0.1j), model.solid.region_net
    which, points, spreads = read_regions(net, as_pixels(frame), shape, linear)
    _, twins, others = read_regions(net, as_pixels(frame[:, ::-1]), edge - shape[IBUG.mirror].conj(), linear.conj())
    assert edge - twins[IBUG.mirror[which]].conj() == pytest.approx(points, abs=0.3)
    assert others[IBUG.mirror[which]] == pytest.approx(spreads, rel=0.1)


def test_a_covered_region_has_larger_spreads(model, portrait):
    frame, shape, linear = portrait
    covered, brow = frame.copy(), REGIONS[0].points
    covered[: int(shape[28].imag), : int(shape[27].real)] = 90
    clear, hidden = (read_regions(model.solid.region_net, as_pixels(x), shape, linear)[2] for x in (frame, covered))
    assert hidden[brow].mean() > 1.2 * clear[brow].mean()


def test_it_refines_a_photo_and_leaves_video_alone(portrait):
    frame, shape, linear = portrait
    moves = abs(as_complex(tracker.find_faces(frame)[0].landmarks) - shape) / abs(linear)
    assert moves[36:].mean() < 0.1 < moves[:36].mean() < 1.5
    assert follow([frame] * 2)[-1].faces == follow([frame] * 2, tuning=WITHOUT)[-1].faces


def test_a_region_net_of_another_form_is_refused(model):
    with pytest.raises(ValueError, match="region net"):
        replace(model, solid=replace(model.solid, region_net=model.solid.eye_net)).checked()


@pytest.mark.parametrize("amount", [0.1, -0.08j, -0.05 + 0.05j])
def test_a_stretch_carries_the_picture_with_its_labels(amount):
    pytest.importorskip("torch")
    from tracker.training.solid.region_net import stretched

    points, (rows, columns) = np.array([20 + 30j, 70 + 90j]), np.indices((120, 100))
    spot = (255 * np.exp(-(abs(columns + 1j * rows - points[1]) ** 2) / 8)).astype(np.uint8)
    photo, moved = stretched(spot, points, amount)
    assert abs(moved[1] - points[1]) > 4
    assert np.average(columns + 1j * rows, weights=photo) == pytest.approx(moved[1], abs=0.1)


def test_in_a_photo_em_moves_covered_points_more_than_clear_ones():
    frame, mouth = frames("occluder")[42], IBUG.regions["mouth"]
    usual, even = (
        tracker.find_faces(frame, tuning=Tuning(fit=FitTuning(photo_noise=noise)))[0].landmarks
        for noise in (FitTuning().photo_noise, (0.4, 0.4))
    )
    moves = np.linalg.norm(usual - even, axis=1)
    assert moves[mouth].mean() > 5 * moves[IBUG.regions["eyes"]].mean() > 0
