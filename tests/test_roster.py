"""The life of a track, scripted with no images."""

import pytest
from scripted import TUNING, head, looks, move

from tracker.tracking.roster import Roster
from tracker.tracking.track import COASTING, DETECTED, LOST, OCCLUDED, UNPLACED, Outcome


def admit(roster, head, descriptor, time):
    return roster.admit(Outcome(DETECTED, head), descriptor, None, time)


@pytest.fixture
def gone():
    """Person 0 was last seen at x = 100, at time 0."""
    roster = Roster(TUNING)
    roster.lose(admit(roster, head(100), looks(0), 0))
    return roster


def test_an_absent_track_loses_its_place_at_a_cut_and_then_ends(gone):
    gone.cut()
    assert gone.absent[0].state is UNPLACED
    gone.expire(TUNING.track.absent_seconds + 1, None)
    assert (gone.absent, gone.gallery.people) == ([], [0])


def test_a_head_is_expected_where_it_was_going():
    track = admit(Roster(TUNING), head(100), looks(0), 0)
    move(track, head(150), 0.1)
    assert track.motion.expected(0.2, TUNING.track).apply(150 + 200j) == pytest.approx(200 + 200j)


def test_a_track_led_astray_by_a_passer_by_is_left_where_it_was():
    roster = Roster(TUNING)
    still, passing = (admit(roster, head(x), looks(i), 0) for i, x in enumerate((100, 200)))
    roster.review(0)
    for time, x in ((0.1, 130), (0.2, 150)):
        move(still, head(x), time)
        move(passing, head(160), time)
        roster.review(time)
    roster.lose(still)
    assert (still.motion.head, still.motion.velocity) == (head(100), 0)


def test_merging_and_keeping_the_largest():
    roster = Roster(TUNING)
    first, second, third = (
        admit(roster, each, looks(i), 0) for i, each in enumerate([head(100), head(105, 90), head(400, 150)])
    )
    assert list(roster.merged()) == [(first, second)]
    roster.keep_largest(2)
    assert roster.present == [first, third]


def test_a_head_behind_another_is_reported_for_a_moment():
    roster = Roster(TUNING)
    behind, front = (admit(roster, head(x), looks(i), 0) for i, x in enumerate((100, 120)))
    roster.review(0)
    roster.lose(behind)
    for time, x, expected in ((0.1, 120, [(behind, head(100))]), (0.2, 400, []), (1, 120, [])):
        move(front, head(x), time)
        assert roster.review(time) == expected
        assert behind.state is (OCCLUDED if expected else LOST)


def test_a_head_is_not_behind_one_that_took_its_place(gone):
    admit(gone, head(100), looks(1), 0.1)
    assert not gone.review(0.1)


def test_a_head_is_not_behind_a_companion_who_appears_in_its_place():
    roster = Roster(TUNING)
    replaced, other = (admit(roster, head(x), looks(i), 0) for i, x in enumerate((100, 500)))
    move(replaced, head(100), 0.1)
    roster.keep_largest(0)
    roster.admit(Outcome(DETECTED, head(100)), looks(1), other.id, 0.1)
    assert not roster.review(0.1)


def test_an_absent_track_cannot_coast(gone):
    with pytest.raises(AssertionError, match="from LOST to COASTING"):
        move(gone.absent[0], head(100), 1, COASTING)
