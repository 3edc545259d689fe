"""Which head is which person, when no person can be two of them."""

from collections.abc import Callable

import numpy as np

from tracker.geometry import Array

ROUNDS = 12
NEGLIGIBLE = 1e-3  # odds


def probabilities(odds: Array) -> Array:
    """From the (heads, people) odds that a head is a person rather than a newcomer, to the probability that it is.

    These are the marginals over joint assignments, by belief propagation (Williams and Lau, 2014).
    """
    free = np.ones_like(odds)  # the probability that no other head is that person
    for _ in range(ROUNDS if len(odds) > 1 else 0):
        wanted = odds * free
        claims = odds / (1 + (wanted.sum(1, keepdims=True) - wanted))
        free = 1 / (1 + (claims.sum(0) - claims))
    return odds * free / (1 + (odds * free).sum(1, keepdims=True))


def assign(odds: Array, are_distinct: Callable[[int, int], bool], certainty: float) -> list[int | None]:
    """Each head's column, or None for a newcomer and in doubt.

    Two columns that may be one person under two ids are not a doubt between two people.
    """
    chosen: list[int | None] = [None] * len(odds)
    columns = np.flatnonzero(odds.max(0, initial=0) > NEGLIGIBLE)
    if not len(columns):
        return chosen
    shares = probabilities(odds[:, columns])
    for head in np.argsort(-shares.max(1)):
        share, best = shares[head], int(columns[shares[head].argmax()])
        rivals = (i for i in np.flatnonzero(share > 0.05 * share.max()) if columns[i] != best)
        doubt = 1 - share.sum() + sum(share[i] for i in rivals if are_distinct(best, int(columns[i])))
        if best not in chosen and share.max() > certainty * (share.max() + doubt):
            chosen[head] = best
    return chosen
