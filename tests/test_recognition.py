"""Who gets which id, scripted with no images."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scripted import TUNING, head, looks, move

from tracker.compute.resample import as_pixels
from tracker.geometry import Head
from tracker.identity.assignment import probabilities
from tracker.identity.descriptor import SIZE
from tracker.identity.gallery import Gallery
from tracker.identity.watch import Watch
from tracker.tracking.recognition import Recogniser, Sighting
from tracker.tracking.roster import Roster
from tracker.tracking.track import COASTING, DETECTED, Outcome

# Round weights, so that no test depends on training: a cosine of about 0.6 says nothing, nor does a length of 0.
MODEL = SimpleNamespace(followed=np.array([14, 0, 0, 0, -9]), returning=np.array([10, 0, 0, 0, -6.5]))
PRIORS, LONG = TUNING.identity, 3600
CHANGED = looks(0, 0.6, quality=0.7)  # as likely person 0 as not


class Video:
    def __init__(self, remember=None, **tuning):
        tuning = TUNING._replace(identity=replace(PRIORS, **tuning))
        self.roster, self.remember = Roster(tuning), remember
        self.recogniser, self.gallery = Recogniser(MODEL, self.roster, tuning), self.roster.gallery

    def enter(self, time, *heads):
        """The ids of (head, descriptor) pairs that are found on one frame."""
        self.roster.expire(time, self.remember)
        sightings = [Sighting(Outcome(DETECTED, place), descriptor) for place, descriptor in heads]
        people = self.recogniser.identify(sightings, time)
        return [self.roster.admit(*each[:2], person, time).id for each, person in zip(sightings, people)]

    def leave(self):
        self.roster.keep_largest(0)

    def visit(self, time, *heads):
        ids = self.enter(time, *heads)
        self.leave()
        return ids

    def doubt(self, time, prior, *descriptors):
        """Who the present tracks are found to be, when they show these descriptors."""
        tracks = self.roster.present
        return self.recogniser.identify([Sighting(t.latest, d, t, prior) for t, d in zip(tracks, descriptors)], time)


@pytest.fixture
def gone():
    """Person 0 was last seen at x = 100, at time 0."""
    video = Video()
    video.visit(0, (head(100), looks(0)))
    return video


@pytest.mark.parametrize(
    ("time", "place", "descriptor", "expected"),
    [
        (0.5, head(110), CHANGED, 0),  # changed, but just where it was
        (0.5, head(900), CHANGED, 1),
        (0.5, head(110, 400), CHANGED, 1),
        (LONG, head(110), CHANGED, 1),
        (LONG, head(900), looks(0, 0.9), 0),
        (0.1, head(100), looks(1), 1),  # someone else in the same place
        (0.1, head(100), looks(1, quality=0.01), 0),  # too dim to tell, so the place decides
        (0.1, head(900), looks(0, quality=0.001), 1),
    ],
)
def test_an_id_returns_by_place_and_descriptor(gone, time, place, descriptor, expected):
    assert gone.enter(time, (place, descriptor)) == [expected]


@pytest.mark.parametrize(("descriptor", "expected"), [(CHANGED, 1), (looks(0, 0.9), 0)])
def test_after_a_cut_place_counts_for_nothing(gone, descriptor, expected):
    gone.roster.cut()
    assert gone.enter(0.1, (head(100), descriptor)) == [expected]


@pytest.mark.parametrize(("cut", "expected"), [(False, [None, 0]), (True, [None, None])])
def test_over_a_cut_a_head_beside_the_followed_one_gains_nothing_from_its_place(cut, expected):
    video = Video()
    video.enter(0, (head(100), looks(0)))
    (track,), beside = video.roster.present, Sighting(Outcome(DETECTED, head(110)), CHANGED)
    followed = Sighting(track.latest, looks(1), track, PRIORS.over_a_cut)
    assert video.recogniser.identify([followed, beside], 0.04, cut) == expected


@pytest.mark.parametrize(("x", "expected"), [(1400, 0), (-1100, 1)])
def test_a_head_is_expected_where_it_was_going(x, expected):
    video = Video()
    video.enter(0, (head(100), looks(0)))
    move(video.roster.present[0], head(150), 0.1)
    video.leave()
    assert video.enter(1.1, (head(x), CHANGED)) == [expected]


@pytest.mark.parametrize(("cover", "expected"), [(400, 2), (260, 0)])
def test_a_head_may_come_out_on_the_far_side_of_a_larger_one(cover, expected):
    video = Video()
    video.enter(0, (head(200, 40), looks(0)), (head(400, 200), looks(1)))
    small, large = video.roster.present
    video.roster.lose(small)
    move(large, head(cover, 200), 0.1)
    video.roster.review(0.1)
    assert video.enter(0.2, (head(370, 40), CHANGED)) == [expected]


@pytest.mark.parametrize(("state", "expected"), [(COASTING, 0), (DETECTED, 1)])
def test_a_second_head_is_another_person_unless_the_first_is_unrecognised(state, expected):
    video = Video()
    video.enter(0, (head(100), looks(0)))
    move(video.roster.present[0], head(100), 0.5, state)
    assert video.enter(0.5, (head(190), looks(0))) == [expected]
    assert len(video.roster.present) == 1 + expected


def test_two_heads_on_one_frame_never_share_an_id(gone):
    assert gone.enter(LONG, (head(100), looks(0, 0.8)), (head(300), looks(0, 0.95))) == [1, 0]


@pytest.mark.parametrize(("together", "expected"), [(False, [2]), (True, [1, 0])])
def test_a_head_that_could_be_either_of_two_is_the_one_that_is_left(together, expected):
    video = Video()
    video.visit(0, (head(100), looks(0)), (head(300), looks(0, 0.8)))
    heads = [(head(500), looks(0, 0.95)), (head(700), looks(0))]
    assert video.enter(LONG, *heads[: 1 + together]) == expected


def test_in_doubt_between_two_who_were_seen_together_a_new_id_is_given():
    video = Video()
    video.visit(0, (head(100), looks(0)), (head(300), looks(0)))
    assert video.visit(0.2, (head(300), looks(0))) == [1]
    assert video.visit(LONG, (head(200), looks(0))) == [2]


def test_in_doubt_between_two_who_look_unlike_a_new_id_is_given(gone):
    gone.visit(LONG, (head(100), looks(1)))
    assert gone.enter(2 * LONG, (head(100), looks(0) + looks(1))) == [2]


def test_one_who_has_had_two_ids_does_not_get_a_third(gone):
    gone.roster.lose(gone.roster.admit(Outcome(DETECTED, head(100)), looks(0), None, 1))
    assert gone.enter(LONG, (head(100), looks(0)))[0] < 2


@pytest.mark.parametrize(("others", "expected"), [(0, 0), (50, 51)])
def test_more_is_asked_of_a_match_among_many(gone, others, expected):
    for person in range(1, 1 + others):
        gone.visit(10 * person, (head(100), looks(person)))
    assert gone.enter(LONG, (head(100), looks(0, 0.75))) == [expected]


@pytest.mark.parametrize(("rounds", "expected"), [(1, 30), (2, 0)])
def test_more_is_asked_in_a_queue_than_where_people_come_back(rounds, expected):
    video = Video()
    for turn in range(30 * rounds):
        video.visit(10 * turn, (head(100), looks(turn % 30)))
    assert video.enter(LONG, (head(100), looks(0, 0.85))) == [expected]


@pytest.mark.parametrize(
    ("prior", "descriptor", "expected"),
    [
        (PRIORS.abruptly, looks(1), None),
        (PRIORS.abruptly, looks(0, 0.5), 0),
        (PRIORS.over_a_splice, looks(0, 0.5), None),
        (PRIORS.over_a_splice, looks(0, 0.5, quality=0.6), 0),
        (PRIORS.abruptly, looks(1, quality=0.01), 0),  # a flash or a hand
        (PRIORS.over_a_cut, looks(0, 0.9), 0),
        (PRIORS.over_a_cut, looks(0, 0.45), None),
        (PRIORS.smoothly, looks(0, 0.45), 0),
        (PRIORS.smoothly, looks(1), None),
    ],
)
def test_a_followed_head_keeps_its_id_unless_it_is_seen_to_be_another(prior, descriptor, expected):
    video = Video()
    video.enter(0, (head(100), looks(0)))
    assert video.doubt(0.1, prior, descriptor) == [expected]
    assert expected == 0 or not video.recogniser.is_sure(descriptor, 0, prior)


def test_two_tracks_that_have_swapped_heads_swap_ids():
    video = Video()
    video.enter(0, (head(100), looks(0)), (head(300), looks(1)))
    assert video.doubt(0.1, PRIORS.abruptly, looks(1, 0.9), looks(0, 0.9)) == [1, 0]


def test_a_better_view_joins_a_new_id_to_an_old_one(gone):
    assert gone.enter(LONG, (head(900), looks(5, quality=0.1))) == [1]
    (track,) = gone.roster.present
    assert [gone.recogniser.double(track, each) for each in (looks(0, 0.7), looks(1), looks(0))] == [None, None, 0]
    assert gone.roster.join(track, 0) == (1, 0)
    assert (track.id, gone.gallery.people, gone.gallery.match(looks(5), 0).views) == (0, [0], [2])


def test_two_who_were_seen_together_are_never_joined():
    video = Video()
    video.enter(0, (head(100), looks(0)), (head(300), looks(0)))
    first, second = video.roster.present
    video.roster.lose(first)
    assert video.recogniser.double(second, looks(0)) is None


@pytest.mark.parametrize(
    ("remember", "time", "expected"), [(60, 59, 0), (60, 61, 1), (1, 0.9, 0), (1, 2, 1), (0, 0.1, 1)]
)
def test_a_person_is_forgotten_when_asked_and_the_id_is_not_used_again(remember, time, expected):
    video = Video(remember)
    video.visit(0, (head(100), looks(0)))
    assert video.enter(time, (head(100), looks(0))) == video.gallery.people == [expected]


def test_a_thousand_people_are_told_apart_and_a_full_gallery_forgets_the_longest_gone(rng):
    video, people = Video(capacity=1000), rng.normal(0, 1 / SIZE**0.5, (1010, SIZE)).astype(np.float32)
    for person, descriptor in enumerate(people):
        assert video.visit(10 * person, (head(100), descriptor)) == [person]
    assert sorted(video.gallery.people) == list(range(10, 1010))
    assert len(video.roster.absent) == 1  # all that a frame looks through
    assert video.enter(10 * LONG, *((head(200 * i), people[i]) for i in (10, 500, 1009, 0))) == [10, 500, 1009, 1010]


def test_views_are_weighted_by_how_well_they_were_seen():
    gallery = Gallery(PRIORS)
    person = gallery.enrol(looks(0))
    for other in range(1, 40):
        gallery.add(person, looks(other, quality=0.1))
    scores = [gallery.match(looks(each), person).score[0] for each in (0, 39, 50)]
    assert scores == pytest.approx([1, 0.1, 0], abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 4), (4, 1), (2, 3), (3, 3)])
def test_the_probabilities_are_near_those_of_every_joint_assignment(rng, shape):
    odds, exact = np.exp(rng.normal(-1, 1.5, shape)), np.zeros((shape[0], shape[1] + 1))
    for people in product(range(shape[1] + 1), repeat=shape[0]):  # the last is a newcomer
        if all(people.count(person) < 2 for person in range(shape[1])):
            exact[range(shape[0]), people] += np.c_[odds, np.ones(shape[0])][range(shape[0]), people].prod()
    exact /= exact.sum(1, keepdims=True)
    np.testing.assert_allclose(probabilities(odds), exact[:, :-1], atol=1e-9 if 1 in shape else 0.06)


@pytest.mark.parametrize(
    ("turn", "expected"),
    [(0.1, [1, 3, 7, 15, 25, 35, 45, 55]), (0.031, [1, 3, 7, 15, 30, 45]), (0.01, [1, 3, 7, 15, 45])],
)
def test_descriptors_grow_rarer_and_most_so_for_a_head_that_shows_nothing_new(turn, expected):
    watch, taken, phases = Watch(0, PRIORS), [], np.linspace(0, 2 * np.pi, 144, False, dtype=np.float32)
    for tick in range(60):
        watch.glimpse[:] = np.sin(phases + turn * tick).reshape(12, 12, 1)
        if watch.is_due(tick / 10 + 1e-6):
            watch.described(tick / 10, sure=True)
            taken.append(tick)
    assert taken == expected


@pytest.mark.parametrize(("changed_rows", "expected"), [(0, None), (20, 0), (96, 1)])
def test_only_a_change_of_the_whole_face_is_a_splice(rng, changed_rows, expected):
    first, second = (np.kron(rng.integers(0, 256, (12, 12)), np.ones((8, 8))).astype(np.uint8) for _ in range(2))
    second[changed_rows:] = first[changed_rows:]
    watch, place = Watch(0, PRIORS), Head(47.5 + 47.5j, 128.0, 96.0)
    watch.begin(as_pixels(first), place)
    assert watch.suddenness(as_pixels(first), place) is None
    assert watch.suddenness(as_pixels(second), place) == expected


@pytest.mark.parametrize("level", [0, 255])
def test_a_caption_over_a_third_of_the_face_is_no_splice(rng, level):
    bare = np.kron(rng.integers(100, 160, (12, 12)), np.ones((8, 8))).astype(np.uint8)
    captioned = bare.copy()
    captioned[64:] = level
    watch, place = Watch(0, PRIORS), Head(47.5 + 47.5j, 128.0, 96.0)
    watch.begin(as_pixels(bare), place)
    assert [watch.suddenness(as_pixels(each), place) for each in (bare, captioned)] == [None, 0]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("change", [lambda a: np.minimum(2.5 * a, 255), lambda a: gaussian_filter(a, 7)])
def test_a_new_exposure_or_focus_is_no_splice(rng, change, backwards):
    picture = np.kron(rng.uniform(0, 256, (12, 12)), np.ones((8, 8)))
    first, second = (as_pixels(each.astype(np.uint8)) for each in (picture, change(picture))[:: -1 if backwards else 1])
    watch, place = Watch(0, PRIORS), Head(47.5 + 47.5j, 128.0, 96.0)
    watch.begin(first, place)
    assert watch.suddenness(first, place) is None
    assert watch.suddenness(second, place) < 0.25
