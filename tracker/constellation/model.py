"""The probability model of section 4.3, in its translation-invariant form."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracker.geometry import Array


class Candidates(NamedTuple):
    """X°: what F part detectors found in each of S scenes, with room for K places each."""

    positions: Array  # (S, F, K) complex
    counts: Array  # (S, F) int64: the places in use
    gains: Array  # (S, F, K): log p(response | part) / p(response | clutter); zero in the paper


def patterns(parts: int) -> Array:
    """Every b, as (2^F, F) booleans. Bit f of a pattern's index says whether part f was detected."""
    return (np.arange(2**parts)[:, None] >> np.arange(parts)) & 1 == 1


@dataclass(frozen=True)
class Constellation:
    """Part positions are N(μ, Σ) plus a shift that is uniform over the scene, so only their differences count."""

    mean: Array  # μ: (F,) complex
    covariance: Array  # Σ: (2F, 2F), with x and y interleaved
    presence: Array  # p(b): (2^F,)
    clutter: Array  # M: (F,) false candidates in a scene
    area: float  # A

    def __post_init__(self) -> None:
        parts = len(self.mean)
        shapes = self.covariance.shape, self.presence.shape, self.clutter.shape
        if shapes != ((2 * parts, 2 * parts), (2**parts,), (parts,)):
            raise ValueError("a constellation's tables do not match its parts")

    def checked(self) -> Constellation:
        np.linalg.cholesky(self.covariance + 1e-9 * np.eye(len(self.covariance)))  # raises unless it is a covariance
        if self.presence.min() < 0 or not self.presence.any() or not np.isfinite(self.tables[0]).all():
            raise ValueError("a constellation's tables are no probabilities")
        return self

    @cached_property
    def tables(self) -> tuple[Array, Array]:
        """For each b: the precision of the detected parts' positions, and the log of the ratio's constant factors."""
        parts = len(self.mean)
        precisions, constants = np.zeros((2**parts, 2 * parts, 2 * parts)), np.zeros(2**parts)
        for index, detected in enumerate(patterns(parts)[1:], 1):
            chosen = np.eye(parts)[detected]
            differences = np.kron(chosen[1:] - chosen[0], np.eye(2))
            spread = differences @ self.covariance @ differences.T
            precisions[index] = differences.T @ np.linalg.solve(spread, differences)
            against_clutter = np.log(self.area / self.clutter[detected]).sum() - np.log(self.area)
            constants[index] = against_clutter - np.linalg.slogdet(2 * np.pi * spread)[1] / 2
        with np.errstate(divide="ignore"):
            return precisions, constants + np.log(self.presence)
