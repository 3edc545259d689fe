"""The default observer: a small net that gives each point's position and its variance.

The net guesses the whole shape from a coarse map, then looks closely at each guessed point and corrects it.
The close look is at the pixels themselves: strided maps alone would make the result depend on the crop's phase.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tracker.btsm.search import Observation, Sight
from tracker.compute.jit import kernel, leaf
from tracker.compute.linear import dot
from tracker.compute.network import Network, forward
from tracker.compute.patches import bilinear, standardise, window_at
from tracker.compute.resample import crop
from tracker.compute.simd import LANES, clip, load, store, total, zeros
from tracker.geometry import Array, Similarity

CROP = 92  # the side of the net's input, in pixels
FACE = 64  # the extent of the mean shape in it
FINE_STRIDE, MIDDLE_STRIDE, FIRST_CELL = 4, 8, 3.5  # where the maps' cells lie in the crop
WINDOW = 12  # the side of the close look
OWN_OUTPUTS = 3  # x, y and log σ; a point's other outputs are its message to the rest


class PointNet(NamedTuple):
    fine: Network
    middle: Network
    context: Network
    guess: Network  # context -> every point
    local: Network  # one point's features -> hidden values, the same for every point
    point_bias: Array  # (N, hidden)
    point_weights: Array  # (N, outputs, hidden)
    mixer: Network  # context and all messages -> every point's x, y and log σ

    def plain(self) -> tuple[Any, ...]:
        """As bare tuples, which numba takes in several microseconds less."""
        return tuple(tuple(each) if isinstance(each, Network) else each for each in self)

    def checked(self) -> "PointNet":
        count, outputs, hidden = self.point_weights.shape
        fits = self.point_bias.shape == (count, hidden) and self.local.layout[-1, 4] == hidden
        wide = self.guess.layout[-1, 4] >= 2 * count and self.mixer.layout[-1, 4] >= OWN_OUTPUTS * count
        if not (fits and wide and outputs >= OWN_OUTPUTS):
            raise ValueError("the observer's layers do not match its points")
        return self


@leaf
def _read(maps: Array, stride: int, point: complex, out: Array, start: int) -> None:
    """Interpolate all channels at a point, which is counted from the crop's centre."""
    cell, fraction = window_at((point + ((CROP - 1) / 2 - FIRST_CELL) * (1 + 1j)) * (1 / stride), 1, len(maps))
    _, columns, channels = maps.shape
    for at in range(0, channels, LANES):
        store(out, start + at, bilinear(maps, cell * channels + at, channels, columns * channels, fraction, LANES))


@leaf
def _cut_window(patch: Array, point: complex, out: Array, start: int) -> None:
    """The close look at a point. It spills a few values past its end."""
    first, fraction = window_at(point + (CROP - WINDOW) / 2 * (1 + 1j), WINDOW, CROP)
    for row in range(WINDOW):
        store(out, start + row * WINDOW, bilinear(patch, first + row * CROP, 1, CROP, fraction, WINDOW))


@leaf
def _level_windows(rows: Array) -> None:
    """Give the window at the start of each row zero mean and nearly unit contrast."""
    for start in range(0, rows.size, rows.shape[1]):
        sums = squares = zeros()
        for at in range(0, WINDOW**2, LANES):
            values = load(rows, start + at)
            sums, squares = sums + values, squares + values * values
        mean = total(sums) / WINDOW**2
        gain = 1 / np.sqrt(max(total(squares) / WINDOW**2 - mean * mean, 0) + 0.05)
        for at in range(0, WINDOW**2, LANES):
            store(rows, start + at, (load(rows, start + at) - mean) * gain)


@kernel
def close_looks(patches: Array, points: Array) -> Array:
    """For training: the (crops, N, WINDOW²) windows that `locate` would cut from standardised crops."""
    if patches.shape != (len(points), CROP, CROP):
        raise ValueError("the crops do not match their points")
    out = np.empty((points.size + 1, WINDOW**2), np.float32)
    for i, point in enumerate(points.ravel()):
        _cut_window(patches[i // points.shape[1]], point, out, i * WINDOW**2)
    _level_windows(out[:-1])
    return out[:-1].reshape(*points.shape, WINDOW**2)


@kernel
def locate(plain: Any, patch: Array, linear: complex, shift: complex, gain: float) -> tuple[Array, Array]:
    """From a standardised crop: the points and `gain` times their spreads, through the view (linear, shift).

    `plain` is from `PointNet.plain`.
    """
    net = PointNet(*plain)
    fine = forward(Network(*net.fine), patch)
    middle = forward(Network(*net.middle), fine)
    context = forward(Network(*net.context), middle)[0, 0]
    guess = forward(Network(*net.guess), context.reshape(1, 1, -1))[0, 0]
    count, outputs, width = net.point_weights.shape
    points, spreads = np.empty(count, np.complex128), np.empty(count)
    features = np.empty((1, count, WINDOW**2 + fine.shape[2] + middle.shape[2]), np.float32)
    for i in range(count):
        points[i] = complex(guess[2 * i], guess[2 * i + 1])
        start = i * features.shape[2]
        _cut_window(patch, points[i], features, start)
        _read(fine, FINE_STRIDE, points[i], features, start + WINDOW**2)
        _read(middle, MIDDLE_STRIDE, points[i], features, start + WINDOW**2 + fine.shape[2])
    _level_windows(features[0])

    hidden, own = forward(Network(*net.local), features)[0], np.empty((count, OWN_OUTPUTS), np.float32)
    messages = np.empty(context.size + count * (outputs - OWN_OUTPUTS), np.float32)
    weights = net.point_weights.reshape(-1, width)
    for j in range(context.size):
        messages[j] = context[j]
    for i in range(count):
        for at in range(i * width, (i + 1) * width, LANES):
            store(hidden, at, clip(load(hidden, at) + load(net.point_bias, at), 0, np.inf))
        for output in range(outputs):
            value = dot(hidden, i, weights, i * outputs + output)
            if output < OWN_OUTPUTS:
                own[i, output] = value
            else:
                messages[context.size + i * (outputs - OWN_OUTPUTS) + output - OWN_OUTPUTS] = value

    shared = forward(Network(*net.mixer), messages.reshape(1, 1, -1))[0, 0]
    gain *= abs(linear)
    for i in range(count):
        points[i] += complex(own[i, 0] + shared[3 * i], own[i, 1] + shared[3 * i + 1])
        points[i] = linear * points[i] + shift
        spreads[i] = gain * np.exp(min(max(own[i, 2] + shared[3 * i + 2], -4.0), 4.0))
    return points, spreads


@dataclass(frozen=True)
class LearnedObserver:
    net: PointNet
    extent: float  # of the prior's mean shape
    sigma_gain: float  # from the net's spread to a sigma whose 90 % circle holds 90 % of held-out points
    errors: Array  # (N,): each point's usual sigma, as a share of the face's extent
    own_shares: Array  # (N,): of each point's variance, the share that EM is given

    iterations: ClassVar[int] = 1

    @cached_property
    def _plain(self) -> tuple[Any, ...]:
        return self.net.plain()

    def look(self, pixels: Array, pose: Similarity, level: int) -> Sight:
        view = Similarity(pose.linear * (self.extent / FACE), pose.shift)
        return Sight(standardise(crop(pixels, view, CROP)), view)

    def observe(self, sight: Sight, shape: Array, level: int) -> Observation:
        points, sigma = locate(self._plain, sight.patch, *sight.view, self.sigma_gain)
        return Observation(points, self.own_shares * sigma * sigma, sigma)
