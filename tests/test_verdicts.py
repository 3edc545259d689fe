"""Each verdict goes both ways on made-up signals."""

import numpy as np
import pytest

from tracker.studies.intervals import DRAWS, Interval, combined, mean_interval, over_seeds
from tracker.studies.papers import btsm, constellation
from tracker.studies.stability import stiffness
from tracker.studies.stability.claims import ACCURACY, ACROSS_FRAMES, ACROSS_ITERATIONS, CLAIMS, Claim, judge
from tracker.studies.stability.scores import Scores

NAMES = (*ACROSS_FRAMES, *ACROSS_ITERATIONS, "nme", "iterations_to_converge")
EVERY_CLAIM = [*CLAIMS, Claim("The default tracker is steadier than mine", "default", "mine")]


def variant(rng, held=100.0, lag_ms=0.0, gain=90.0, **levels):
    """Noisy measures about a level of 10, unless another is given."""
    series = {name: levels.get(name, 10) * rng.uniform(0.9, 1.1, (90, 1)) for name in {*NAMES, *levels}}
    singles = {"lag_ms": lag_ms, "grimace_gain": gain, "gain": gain}
    return [Scores(np.zeros((90, 5, 2)), 30, series | {"held": np.full((90, 1), held)}, singles)]


def verdict(claim, better, worse):
    return next(each for each in judge({claim.better: better, claim.worse: worse})[0] if each.claim == claim.text)


@pytest.mark.parametrize("claim", EVERY_CLAIM, ids=lambda claim: claim.text)
def test_a_claim_follows_its_own_measures(rng, claim):
    for level, others, expected in ((5, 20, "supported"), (20, 5, "contradicted")):
        levels = {name: level if name in claim.figures else others for name in NAMES}
        assert verdict(claim, variant(rng, **levels), variant(rng)).verdict == expected
    same = variant(rng)
    assert verdict(claim, same, same).verdict == "undecided"


@pytest.mark.parametrize("claim", EVERY_CLAIM, ids=lambda claim: claim.text)
def test_measures_that_disagree_give_mixed(rng, claim):
    lower = dict.fromkeys(claim.figures, 5)
    for name in claim.figures[1:]:
        assert verdict(claim, variant(rng, **lower | {name: 20}), variant(rng)).verdict == "mixed"
    for price, words in (({"lag_ms": 50}, "lags 50"), ({"held": 80}, "holds 80"), ({"gain": 60}, "follows 60")):
        for pair in ((variant(rng, **lower, **price), variant(rng)), (variant(rng), variant(rng, **lower, **price))):
            found = verdict(claim, *pair)
            counts = claim.figures != ACCURACY or "held" in price
            assert (found.verdict == "mixed") == (words in found.evidence) == counts


def test_iterations_count_only_where_searches_converge(rng):
    claim = next(each for each in CLAIMS if "save" in each.text)
    for warm, cold, words in ((70, 70, "Neither converges"), (10, 70, "btsm-cold does not converge")):
        quicker = variant(rng, iterations_to_converge=5, unconverged_percent=warm)
        found = verdict(claim, quicker, variant(rng, unconverged_percent=cold))
        assert found.verdict == "undecided" and words in found.evidence


def test_a_side_measure_may_be_in_doubt_but_not_against():
    sure, doubtful, against = Interval(2, 1, 3), Interval(1, -1, 3), Interval(-1, -3, 1)
    cases = ([sure, doubtful], [sure, against], [doubtful, sure], [sure, Interval(*[np.nan] * 3)])
    assert [combined(each) for each in cases] == ["supported", "undecided", "undecided", "undecided"]


@pytest.mark.parametrize(
    ("gain", "flicker", "expected"),
    [
        (70, 2, "supported"),  # ASM has 3 at this gain
        (70, 3.5, "contradicted"),  # steadier than ASM as it is, but only by being stiffer
        (95, 3, "supported"),
        (95, 5, "undecided"),  # beyond ASM's curve, and a trade
        (10, 0.5, "undecided"),
        (10, 1.5, "contradicted"),
    ],
)
def test_steadier_or_only_stiffer(rng, gain, flicker, expected):
    asm = {gain: variant(rng, gain=gain, flicker=flicker**2) for gain, flicker in ((80, 4), (60, 2), (30, 1))}
    own = {0: [], 1: variant(rng, gain=gain, flicker=flicker**2)}
    assert stiffness.judge_stiffness({"asm-cold": asm, "btsm-cold": own})[0].verdict == expected


def test_the_btsm_papers_verdicts():
    def verdicts(better, *calmer):
        gains = {str(index): Interval(gain, gain - 0.5, gain + 0.5) for index, gain in enumerate(calmer)}
        return [each.verdict for each in btsm.judge(Interval(*better), gains)]

    assert verdicts((90, 87, 93), 1, 1) == ["supported"] * 3
    assert verdicts((40, 35, 45), -1, -1) == ["contradicted"] * 3
    assert verdicts((70, 65, 75), 1, -1) == ["supported", "contradicted", "mixed"]
    assert verdicts((70, 45, 95), 0, 1) == ["undecided"] * 3


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [([5, 6, 4, 5, 5], "supported"), ([-5, -6, -4, -5, -5], "contradicted"), ([9, 7, -4, 1, 2], "undecided")],
)
def test_the_constellations_verdicts_allow_for_the_seeds(rng, offsets, expected):
    table = np.c_[offsets] + np.r_[0, rng.normal(0, 0.5, DRAWS)]
    draws = {name: bound + table for _, name, bound, _ in constellation.CLAIMS}
    assert [each.verdict for each in constellation.judge(draws)] == [expected] * 4


def test_the_doubt_over_seeds_is_students():
    interval = over_seeds(np.tile(np.c_[[1.0, 2, 3, 4, 5]], DRAWS + 1))
    assert interval == pytest.approx((3, 3 - 1.96, 3 + 1.96), abs=0.25)


def test_photos_of_one_person_count_once(rng):
    values = rng.normal(size=30).repeat(9)
    alone, grouped = (mean_interval(values, groups) for groups in (np.arange(270), np.arange(270) // 9))
    assert grouped.high - grouped.low == pytest.approx(3 * (alone.high - alone.low), rel=0.15)
