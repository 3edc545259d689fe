"""The published part detectors: normalised correlation with 11x11 patterns (section 3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from tracker.constellation.hypotheses import chosen_positions, weigh
from tracker.constellation.model import Candidates, Constellation
from tracker.constellation.scan import Detector, Grid, Proposal
from tracker.geometry import USUAL_ASPECT, Array, Head

SIDE = 11
HEAD_HEIGHT = 60.0  # forehead to chin, when the whole head is the paper's 80 pixels
NEIGHBOURHOOD = np.ones((7, 7), np.uint8)
PLACES = 10  # the strongest candidates kept for each pattern in a scene
WINDOW = 64  # a frame is searched in overlapping scenes of about one head


def correlation_peaks(image: Array, pattern: Array, least: float) -> tuple[Array, Array]:
    """The local maxima of the normalised correlation, strongest first: complex positions, and correlations."""
    response = cv2.matchTemplate(image, pattern, cv2.TM_CCOEFF_NORMED)
    peaks = np.flatnonzero((response >= least) & (response == cv2.dilate(response, NEIGHBOURHOOD)))
    peaks = peaks[np.argsort(-response.flat[peaks], kind="stable")]
    rows, columns = np.divmod(peaks, response.shape[1])
    return columns + 1j * rows + SIDE // 2 * (1 + 1j), response.flat[peaks]


def as_candidates(scenes: Sequence[Sequence[Array]]) -> Candidates:
    """From each scene's peaks, pattern by pattern."""
    counts = np.array([[min(len(peaks), PLACES) for peaks in scene] for scene in scenes], np.int64)
    positions = np.zeros((*counts.shape, PLACES), complex)
    for (scene, part), count in np.ndenumerate(counts):
        positions[scene, part, :count] = scenes[scene][part][:count]
    return Candidates(positions, counts, np.zeros(positions.shape))


def find_candidates(photos: Sequence[Array], patterns: Array, least: Array) -> Candidates:
    """Each float32 grey photo is one scene."""
    return as_candidates([[correlation_peaks(photo, *each)[0] for each in zip(patterns, least)] for photo in photos])


@dataclass(frozen=True)
class TemplateView:
    patterns: Array  # (F, SIDE, SIDE) float32
    least: Array  # (F,): the correlation from which each pattern has a candidate
    constellation: Constellation
    centres: Array  # (F,) complex: from each part to the centre of the face

    def candidates(self, photos: Sequence[Array]) -> Candidates:
        return find_candidates(photos, self.patterns, self.least)

    def locate(self, found: Candidates) -> tuple[Array, Array, Array]:
        """Each scene's log ratio, and the parts and face centre of its best hypothesis (NaN if that is empty)."""
        log_ratio, best, _ = weigh(self.constellation, found)
        parts = chosen_positions(found, best)
        return log_ratio, parts, np.ma.masked_invalid(parts + self.centres).mean(1).filled(np.nan)


@dataclass(frozen=True)
class TemplateDetector(Detector):
    """Models of different views, any of which may propose a head."""

    views: tuple[TemplateView, ...]
    threshold: float  # the log ratio at equal error rates, which is reported as even odds

    grid: ClassVar[Grid] = Grid(HEAD_HEIGHT, 2**0.25, margin=32, cost=5)
    least_ratio = 0.0

    def propose(self, patch: Array) -> list[Proposal]:
        rows, columns = (
            np.arange(self.grid.margin, size - self.grid.margin + WINDOW / 4, WINDOW / 2) for size in patch.shape
        )
        windows, proposals = (columns + 1j * rows[:, None]).ravel(), []
        for view in self.views:
            peaks = [correlation_peaks(patch, *each)[0] for each in zip(view.patterns, view.least)]
            scenes = [
                [each[abs(each + to - window) < WINDOW / 2] for each, to in zip(peaks, view.centres)]
                for window in windows
            ]
            for ratio, parts, centre in zip(*view.locate(as_candidates(scenes))):
                if ratio > self.threshold and not np.isnan(centre):
                    head = Head(complex(centre), HEAD_HEIGHT, USUAL_ASPECT * HEAD_HEIGHT)
                    proposals.append(Proposal(head, float(ratio - self.threshold), parts, centre - view.centres))
        return proposals
