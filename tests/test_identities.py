"""The life of a track, scripted with no images."""

import numpy as np
import pytest

from tracker.geometry import Head
from tracker.tracking.identities import MEMORY_SECONDS, Identities, Looks


def head(x, height=100):
    return Head(complex(x, 200), height, 0.75 * height)


def looks(person, likeness=1.0, clear=False):
    """Looks that are `likeness` like that person's, and like nobody else's."""
    return Looks(likeness * np.eye(8)[person] + np.sqrt(1 - likeness**2) * np.eye(8)[7], clear)


@pytest.fixture
def gone():
    """Person 0 was last seen clearly at x = 100, at time 0."""
    identities = Identities()
    identities.lose(identities.admit(head(100), looks(0, clear=True), 0))
    return identities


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
    assert gone.admit(head(x), returning, 1).id == expected


def test_an_id_expires_and_is_never_reused(gone):
    gone.forget(MEMORY_SECONDS + 1)
    assert gone.admit(head(100), looks(0), MEMORY_SECONDS + 1).id == 1


def test_after_a_cut_place_counts_for_nothing(gone):
    gone.cut()
    assert gone.admit(head(100), looks(0, 0.5), 0.1).id == 1
    assert gone.admit(head(400), looks(0, 0.9), 0.1).id == 0


def test_a_head_is_expected_where_it_was_going():
    identities = Identities()
    track = identities.admit(head(100), looks(0), 0)
    track.move(head(150), 0.1, exact=True)
    assert track.expected_motion(0.2).apply(track.head.centre) == pytest.approx(200 + 200j)
    identities.lose(track)
    assert identities.claimant(head(650), looks(0, 0.45), 1.1) is track
    assert identities.claimant(head(-350), looks(0, 0.45), 1.1) is None


def test_two_people_who_swap_places_keep_their_ids():
    identities = Identities()
    for track in [identities.admit(head(x), looks(person), 0) for person, x in enumerate((100, 300))]:
        identities.lose(track)
    assert [identities.admit(head(x), looks(person, 0.9), 1).id for person, x in ((1, 100), (0, 300))] == [1, 0]


def test_in_doubt_between_two_a_new_id_is_given():
    identities = Identities()
    twins = [identities.admit(head(x), looks(0), 0) for x in (100, 300)]
    identities.review(0)
    for track in twins:
        identities.lose(track)
    assert identities.admit(head(200), looks(0), 1).id == 2


@pytest.mark.parametrize(("x", "expected"), [(100, 1), (900, 2)])
def test_one_who_has_had_two_ids_in_one_place_keeps_the_later(gone, x, expected):
    gone.lose(gone.admit(head(100), looks(1), 1))
    assert gone.admit(head(x), Looks((looks(0).vector + looks(1).vector) / 2**0.5, False), 2).id == expected


@pytest.mark.parametrize(("x", "sure_time", "ids"), [(190, 0, [0]), (900, 0, [0, 1]), (190, 0.5, [0, 1])])
def test_a_head_beside_an_unrecognised_track_takes_it_over(x, sure_time, ids):
    identities = Identities()
    track = identities.admit(head(100), looks(0), 0)
    track.time, track.sure_time = 0.5, sure_time
    identities.admit(head(x), looks(0), 0.5)
    assert [each.id for each in identities.present] == ids


def test_a_track_led_astray_by_a_passer_by_is_left_where_it_was():
    identities = Identities()
    still, passing = (identities.admit(head(x), looks(i), 0) for i, x in enumerate((100, 200)))
    identities.review(0)
    for time, x in ((0.1, 130), (0.2, 150)):
        still.move(head(x), time, exact=True)
        passing.move(head(160), time, exact=True)
        identities.review(time)
    identities.lose(still)
    assert (still.head, still.velocity) == (head(100), 0)


def test_merging_and_keeping_the_largest():
    identities = Identities()
    first, second, third = (
        identities.admit(each, looks(i), 0) for i, each in enumerate([head(100), head(105, 90), head(400, 150)])
    )
    assert list(identities.merged()) == [(first, second)]
    identities.keep_largest(2)
    assert identities.present == [first, third]


def test_a_head_behind_another_is_reported_for_a_moment():
    identities = Identities()
    behind, front = (identities.admit(head(x), looks(i), 0) for i, x in enumerate((100, 120)))
    identities.review(0)
    identities.lose(behind)
    for time, x, expected in ((0.1, 120, [(behind, head(100), head(120))]), (0.2, 400, []), (1, 120, [])):
        front.head, front.sure_time = head(x), time
        assert list(identities.hidden(time)) == expected


def test_a_head_may_come_out_on_the_far_side_of_a_larger_one():
    identities = Identities()
    small, large = identities.admit(head(200, 40), looks(0), 0), identities.admit(head(400, 200), looks(1), 0)
    identities.review(0)
    identities.lose(small)
    assert identities.claimant(head(370, 40), looks(0, 0.5), 0.1) is None
    large.head, large.sure_time = head(260, 200), 0.1
    identities.review(0.1)
    assert identities.claimant(head(370, 40), looks(0, 0.5), 0.2) is small


def test_a_head_is_not_behind_one_that_took_its_place(gone):
    gone.admit(head(100), looks(1), 0.1)
    gone.review(0.1)
    assert not list(gone.hidden(0.1))


def test_where_a_printed_face_would_be():
    identities = Identities()
    identities.admit(head(100), looks(0), 0)
    places = [Head(100 + 360j, 180, 130), Head(100 + 360j, 70, 50), Head(300 + 360j, 180, 130)]
    assert [identities.is_on_a_chest(each) for each in places] == [True, False, False]
