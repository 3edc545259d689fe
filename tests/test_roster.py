"""The life of a track, scripted with no images."""

import numpy as np
import pytest

from tracker.geometry import Head
from tracker.identity.descriptors import Descriptor
from tracker.tracking.roster import Roster
from tracker.tracking.track import COASTING, DETECTED, LOST, OCCLUDED, UNPLACED, Outcome
from tracker.tracking.tuning import Tuning

TUNING = Tuning()
MEMORY_SECONDS = TUNING.track.memory_seconds


def admit(roster, head, descriptor, time):
    return roster.admit(Outcome(DETECTED, head), descriptor, time)


def move(track, head, time, state=DETECTED):
    track.advance(Outcome(state, head, exact=True), time, TUNING.track)


def head(x, height=100):
    return Head(complex(x, 200), height, 0.75 * height)


def looks(person, likeness=1.0, clear=False):
    """A descriptor that is `likeness` like that person's, and like nobody else's."""
    return Descriptor(likeness * np.eye(8)[person] + np.sqrt(1 - likeness**2) * np.eye(8)[7], clear)


@pytest.fixture
def gone():
    """Person 0 was last seen clearly at x = 100, at time 0."""
    roster = Roster(TUNING)
    roster.lose(admit(roster, head(100), looks(0, clear=True), 0))
    return roster


@pytest.mark.parametrize(
    ("x", "returning", "expected"),
    [
        (110, looks(0, 0.5), 0),  # changed, but just where it was
        (900, looks(0, 0.5), 1),
        (900, looks(0, 0.9), 0),
        (100, looks(1), 1),  # someone else in the same place
        (100, looks(0, 0.5, clear=True), 1),  # seen too well for so poor a likeness
        (100, looks(0, 0.9, clear=True), 0),
    ],
)
def test_an_id_returns_by_place_and_looks(gone, x, returning, expected):
    assert admit(gone, head(x), returning, 1).id == expected


def test_an_id_expires_and_is_never_reused(gone):
    gone.expire(MEMORY_SECONDS + 1)
    assert admit(gone, head(100), looks(0), MEMORY_SECONDS + 1).id == 1


def test_after_a_cut_place_counts_for_nothing(gone):
    gone.cut()
    assert gone.absent[0].state is UNPLACED
    assert admit(gone, head(100), looks(0, 0.5), 0.1).id == 1
    assert admit(gone, head(400), looks(0, 0.9), 0.1).id == 0


def test_a_head_is_expected_where_it_was_going():
    roster = Roster(TUNING)
    track = admit(roster, head(100), looks(0), 0)
    move(track, head(150), 0.1)
    assert track.motion.expected(0.2, TUNING.track).apply(150 + 200j) == pytest.approx(200 + 200j)
    roster.lose(track)
    assert roster.identify(head(650), looks(0, 0.45), 1.1) is track
    assert roster.identify(head(-350), looks(0, 0.45), 1.1) is None


def test_two_people_who_swap_places_keep_their_ids():
    roster = Roster(TUNING)
    for track in [admit(roster, head(x), looks(person), 0) for person, x in enumerate((100, 300))]:
        roster.lose(track)
    assert [admit(roster, head(x), looks(person, 0.9), 1).id for person, x in ((1, 100), (0, 300))] == [1, 0]


def test_in_doubt_between_two_a_new_id_is_given():
    roster = Roster(TUNING)
    twins = [admit(roster, head(x), looks(0), 0) for x in (100, 300)]
    roster.review(0)
    for track in twins:
        roster.lose(track)
    assert admit(roster, head(200), looks(0), 1).id == 2


@pytest.mark.parametrize(("x", "expected"), [(100, 1), (900, 2)])
def test_one_who_has_had_two_ids_in_one_place_keeps_the_later(gone, x, expected):
    gone.lose(admit(gone, head(100), looks(1), 1))
    assert admit(gone, head(x), Descriptor((looks(0).vector + looks(1).vector) / 2**0.5, False), 2).id == expected


@pytest.mark.parametrize(
    ("x", "state", "ids"), [(190, COASTING, [0]), (900, COASTING, [0, 1]), (190, DETECTED, [0, 1])]
)
def test_a_head_beside_an_unrecognised_track_takes_it_over(x, state, ids):
    roster = Roster(TUNING)
    track = admit(roster, head(100), looks(0), 0)
    move(track, head(100), 0.5, state)
    admit(roster, head(x), looks(0), 0.5)
    assert [each.id for each in roster.present] == ids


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


def test_a_head_may_come_out_on_the_far_side_of_a_larger_one():
    roster = Roster(TUNING)
    small, large = admit(roster, head(200, 40), looks(0), 0), admit(roster, head(400, 200), looks(1), 0)
    roster.review(0)
    roster.lose(small)
    assert roster.identify(head(370, 40), looks(0, 0.5), 0.1) is None
    move(large, head(260, 200), 0.1)
    roster.review(0.1)
    assert roster.identify(head(370, 40), looks(0, 0.5), 0.2) is small


def test_a_head_is_not_behind_one_that_took_its_place(gone):
    admit(gone, head(100), looks(1), 0.1)
    assert not gone.review(0.1)


def test_where_a_printed_face_would_be():
    roster = Roster(TUNING)
    admit(roster, head(100), looks(0), 0)
    places = [Head(100 + 360j, 180, 130), Head(100 + 360j, 70, 50), Head(300 + 360j, 180, 130)]
    assert [roster.is_on_a_chest(each) for each in places] == [True, False, False]


def test_an_absent_track_cannot_coast(gone):
    with pytest.raises(AssertionError, match="from LOST to COASTING"):
        move(gone.absent[0], head(100), 1, COASTING)
