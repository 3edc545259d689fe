"""The measures, on signals whose jitter and lag are known."""

import numpy as np
import pytest

from tracker import measures
from tracker.studies.intervals import Interval
from tracker.studies.stability.scores import Scores, difference

FACE = np.c_[np.arange(68) * 100 / 9, np.arange(68) % 9 * 10]  # the eye corners are 100 px apart
TIMES = np.arange(600) / 30


def sway(delay=0.0):
    return np.c_[4 * np.sin(2 * np.pi * (TIMES - delay)), 0 * TIMES][:, None]


def test_white_noise_has_a_known_jitter_flicker_and_acceleration(rng):
    first, second = FACE + 0.1 * rng.normal(size=(2, 600, 68, 2))
    assert measures.jitter(first) == pytest.approx(0.2, rel=0.02)
    assert measures.acceleration(first) == pytest.approx(0.1 * 12**0.5, rel=0.02)
    assert measures.flicker(first + sway(), second + sway()) == pytest.approx(0.2 * 2**0.5, rel=0.02)
    assert measures.acceleration_spectrum(first, 30)[1].sum() == pytest.approx(0.12, rel=0.05)


@pytest.mark.parametrize("delay", [0, 0.02, -0.01])
def test_a_delay_is_measured_across_gaps(delay):
    residual = FACE + sway(delay) - sway()
    residual[100:130] = np.nan
    assert measures.lag_ms(residual, np.gradient(sway()[:, 0], TIMES, axis=0)) == pytest.approx(1000 * delay, abs=0.5)
    assert measures.held(residual) == 95


def test_the_spectrum_peaks_at_a_tremor():
    frequencies, power = measures.acceleration_spectrum(FACE + np.sin(2 * np.pi * 7.5 * TIMES)[:, None, None], 30)
    assert frequencies[power.argmax()] == 7.5


def test_a_constant_offset_is_error_but_not_flicker():
    truth = FACE + sway()
    shifted = truth + np.array([3, 4])
    assert measures.nme(shifted, truth) == measures.reversal_gap(shifted, truth) == pytest.approx(5)
    assert measures.normalised_mean_flicker(shifted, truth) == pytest.approx(0)
    shifted[::2] = truth[::2]
    assert measures.normalised_mean_flicker(shifted, truth) == pytest.approx(500 / np.sqrt(np.ptp(FACE, axis=0).prod()))


def test_the_bootstrap_allows_for_correlated_frames(rng):
    def scores(values):
        return [Scores(FACE[None], 30, {"nme": values[:, None]})]

    slow = rng.normal(size=60).repeat(10)
    correlated, shuffled = (difference(scores(each), scores(0 * each), "nme") for each in (slow, rng.permutation(slow)))
    assert correlated.value == pytest.approx(slow.mean())
    assert correlated.high - correlated.low > 2 * (shuffled.high - shuffled.low)
    assert [Interval(0, -1, 1).exceeds(bound) for bound in (-2, 0, 2)] == ["supported", "undecided", "contradicted"]
