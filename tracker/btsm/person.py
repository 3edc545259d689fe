"""Learning one person's shape from frame to frame."""

import math

import numpy as np

from tracker.btsm.solid import ANGLES, Person, axes
from tracker.btsm.solid_em import SolidEstimate
from tracker.compute.jit import kernel
from tracker.geometry import Array


@kernel
def learned(person: Person, fit: SolidEstimate, visibility: Array, looks: float, kept: float) -> Person:
    """The person after a fit that counts as `looks` independent ones, when the share `kept` of the past still counts.

    What the fit said of the identity is its posterior with the prior divided out.
    """
    count = len(person.information)
    precision, information = np.empty((count, count)), np.empty(count)
    for k in range(count):
        posterior = 0.0
        for other in range(count):
            known = person.precision[k, other]
            precision[k, other] = kept * known + looks * (fit.curvature[k, other] - known)
            posterior += fit.curvature[k, other] * fit.state[ANGLES + other]
        precision[k, k] += 1 - kept
        information[k] = kept * person.information[k] + looks * (posterior - person.information[k])
    offsets, counts, directions = (
        np.empty(person.offsets.shape),
        np.empty(len(person.looks)),
        axes(fit.state[0], fit.state[1])[0],
    )
    fading = math.log(max(kept, 1e-300))
    for i in range(len(counts)):
        weight = looks * visibility[i] ** 2
        counts[i] = person.looks[i] * math.exp(fading * visibility[i]) + weight
        for axis in range(3):
            move = (directions[axis].conjugate() * fit.misfit[i]).real
            offsets[axis, i] = person.offsets[axis, i] + weight / (counts[i] + 1) * move
    return Person(precision, information, offsets, counts)
