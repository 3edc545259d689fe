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
    for track in [identities.admit(head(x), looks(0), 0) for x in (100, 300)]:
        identities.lose(track)
    assert identities.admit(head(200), looks(0), 1).id == 2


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
    identities.lose(behind)
    for time, x, expected in ((0.1, 120, [(0, head(100))]), (0.2, 400, []), (1, 120, [])):
        front.head, front.sure_time = head(x), time
        assert list(identities.hidden(time)) == expected


def test_where_a_printed_face_would_be():
    identities = Identities()
    identities.admit(head(100), looks(0), 0)
    places = [Head(100 + 360j, 180, 130), Head(100 + 360j, 70, 50), Head(300 + 360j, 180, 130)]
    assert [identities.is_on_a_chest(each) for each in places] == [True, False, False]
