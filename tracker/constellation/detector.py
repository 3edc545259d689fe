"""The default detector. Any part starts a hypothesis, and the constellation then weighs all parts around it.

They are sought again in crops that the first part has set upright and to size, and their positions are taken in its
head units. So the likelihood ratio is the same under any similarity of the picture.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tracker.compute.held import held
from tracker.compute.jit import kernel
from tracker.compute.resample import glance_at, wide_enough
from tracker.constellation.hypotheses import GATE, sum_hypotheses
from tracker.constellation.model import Candidates, Constellation
from tracker.constellation.parts import FEATURE_ZOOM, GRID, HEAD_HEIGHT, PARTS, PartNet, find_peaks
from tracker.constellation.scan import Detector, Grid, Proposal, seed_at
from tracker.geometry import USUAL_ASPECT, Array, Head

HEAD_CROP, FEATURE_CROP = 48, 72  # pixels
FEATURE_CENTRE = 0.07j  # of that crop, in head units
LEAST_SCORE = -3.0  # of a candidate in those crops
SEEN_SCORE = 0.0  # under it a candidate is a guess from its surroundings, and is reported as missing
PLACES = 2  # candidates kept for each part
CUES = 3  # of a candidate: its score; and against the crop, the cosine of its roll and the distance to its head
WEAKEST_SEED = -3.0  # the log ratio that stands for a part's least score, until the constellation has been asked
HEAD_VOTES = 2.0  # the whole head's weight in placing a hypothesis, against a feature's


class Look(NamedTuple):
    """The candidates around one head, in its head units."""

    positions: Array  # (PARTS, PLACES) complex
    counts: Array  # (PARTS,)
    cues: Array  # (PARTS, PLACES, CUES)
    frames: Array  # (PARTS, PLACES, 2) complex: the similarity of the head that each belongs to


@kernel
def _look(net: PartNet, pixels: Array, frame_linear: complex, frame_shift: complex) -> Look:
    size = (PARTS, PLACES)
    look = Look(
        np.zeros(size, np.complex128),
        np.zeros(PARTS, np.int64),
        np.zeros((PARTS, PLACES, CUES)),
        np.zeros((PARTS, PLACES, 2), np.complex128),
    )
    least = np.empty(PARTS)
    for fine in range(2):
        for part in range(PARTS):
            least[part] = LEAST_SCORE if (part > 0) == fine else np.inf
        side, unit = (FEATURE_CROP, 1 / (HEAD_HEIGHT * FEATURE_ZOOM)) if fine else (HEAD_CROP, 1 / HEAD_HEIGHT)
        patch = glance_at(pixels, frame_linear * unit, frame_shift + fine * frame_linear * FEATURE_CENTRE, side)
        peaks, shift = find_peaks(net, patch, least), fine * FEATURE_CENTRE - unit * (side - 1) * (0.5 + 0.5j)
        for at in range(len(peaks.parts)):
            part, linear, centre = peaks.parts[at], unit * peaks.linears[at], unit * peaks.centres[at] + shift
            count, cues = look.counts[part], look.cues[part]
            place = count if count < PLACES else int(cues[1, 0] < cues[0, 0])
            if count < PLACES or peaks.scores[at] > cues[place, 0]:
                look.positions[part, place], look.counts[part] = unit * peaks.places[at] + shift, min(count + 1, PLACES)
                cues[place, 0], cues[place, 1] = peaks.scores[at], linear.real / abs(linear)
                cues[place, 2] = abs(centre)
                look.frames[part, place, 0], look.frames[part, place, 1] = linear, centre
    return look


def look_at(net: PartNet, pixels: Array, head: Head) -> Look:
    return _look(held(net), wide_enough(pixels), *map(complex, head.frame))


@kernel
def _explain(net: PartNet, tables: tuple, pixels: Array, frame_linear: complex, frame_shift: complex) -> tuple:
    """The log ratio over all views; and of the best hypothesis, its parts, their usual places and its similarity.

    It is given the similarity from a head's units to the pixels, and its results are in pixels.
    """
    look, (means, precisions, constants, appearance) = _look(net, pixels, frame_linear, frame_shift), tables
    gains = np.empty((1, PARTS, PLACES))
    for part in range(PARTS):
        for place in range(PLACES):
            gains[0, part, place] = appearance[part, CUES]
            for cue in range(CUES):
                gains[0, part, place] += appearance[part, cue] * look.cues[part, place, cue]
    found = Candidates(look.positions.reshape(1, PARTS, PLACES), look.counts.reshape(1, PARTS), gains)
    total, highest, likeliest, chosen = 1e-30, -1.0, 0, np.full(PARTS, -1)
    for view in range(len(means)):
        ratios, best, _ = sum_hypotheses(found, means[view], precisions[view], constants[view], GATE, np.bool_(False))
        ratio = math.exp(ratios[0])
        total += ratio
        if ratio > highest:
            highest, likeliest, chosen = ratio, view, best[0]

    # A hypothesis with no parts stays where it was started.
    parts, usual = np.empty(PARTS, np.complex128), np.empty(PARTS, np.complex128)
    votes, linear, centre = 0.01, 0.01 + 0j, 0j
    for part in range(PARTS):
        place, parts[part] = chosen[part], complex(np.nan, np.nan)
        if place >= 0:
            vote = (1.0 if part else HEAD_VOTES) / (1 + math.exp(-look.cues[part, place, 0]))
            votes += vote
            if look.cues[part, place, 0] > SEEN_SCORE:
                parts[part] = frame_linear * look.positions[part, place] + frame_shift
            linear, centre = linear + vote * look.frames[part, place, 0], centre + vote * look.frames[part, place, 1]
    linear, centre = frame_linear * linear * (1 / votes), frame_linear * centre * (1 / votes) + frame_shift
    for part in range(PARTS):
        usual[part] = linear * means[likeliest, part] + centre
    return math.log(total), parts, usual, linear, centre


def head_of(linear: complex, centre: complex) -> Head:
    height, roll = cmath.polar(linear)
    return Head(centre, height, USUAL_ASPECT * height, roll)


@dataclass(frozen=True)
class PartDetector(Detector):
    net: PartNet
    least_scores: Array  # (PARTS,): from which each part starts a hypothesis
    constellations: tuple[Constellation, ...]  # one for each view
    view_shares: Array  # p(view)
    appearance: Array  # (PARTS, CUES + 1): from a candidate's cues and 1 to its gain
    least_ratio: float

    grid: ClassVar[Grid] = GRID

    def checked(self) -> PartDetector:
        if not 0 < len(self.constellations) == len(self.view_shares):
            raise ValueError("the detector's views do not match their shares")
        return self

    @cached_property
    def _held(self) -> PartNet:
        return held(self.net)

    @cached_property
    def _tables(self) -> tuple[Array, ...]:
        rows = ((each.mean - each.mean[0], *each.tables) for each in self.constellations)
        means, precisions, constants = map(np.array, zip(*rows))
        return means, precisions, constants + np.log(self.view_shares)[:, None], self.appearance

    def propose(self, patch: Array) -> list[Proposal]:
        parts, scores, _, centres, linears = find_peaks(self._held, patch, self.least_scores)
        if not len(parts):
            return []
        seeds = zip(linears.tolist(), centres.tolist(), (scores - self.least_scores[parts] + WEAKEST_SEED).tolist())
        return [seed_at(head_of(linear, centre), ratio) for linear, centre, ratio in seeds]

    def examine(self, pixels: Array, seed: Proposal) -> Proposal:
        frame = map(complex, seed.head.frame)
        ratio, parts, usual, linear, centre = _explain(self._held, self._tables, wide_enough(pixels), *frame)
        return Proposal(head_of(linear, centre), ratio, parts, usual)
