import cv2
import numpy as np
import pytest

from tracker.compute.resample import as_pixels
from tracker.detection.pyramid import LEAST_HEIGHT, Pyramid
from tracker.geometry import Head


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("height", [20, 199, 200, 450, 900])
def test_a_spot_lies_at_the_same_place_on_the_level_that_suits_a_head(channels, height):
    spot, places = 301.3 + 200.8j, np.arange(643) + 1j * np.arange(485)[:, None]
    picture = cv2.convertScaleAbs(250 * np.exp(-0.5 * abs(places - spot) ** 2 / 30**2))
    pixels, to_frame = Pyramid(as_pixels(np.dstack([picture] * channels))).level_for(Head(spot, height, height))
    rows, columns, _ = np.indices(pixels.shape)
    assert abs(to_frame.apply(np.average(columns + 1j * rows, weights=pixels)) - spot) < 0.05
    assert min(height, LEAST_HEIGHT) <= height / to_frame.linear < 2 * LEAST_HEIGHT
