"""The default observer: a small net that gives each point's position and its variance.

The net guesses the whole shape from a coarse map, then corrects each point from a local window around it.
That window is of the pixels themselves: strided maps alone would make the result depend on the crop's phase.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tracker.btsm.search import Crop, Observation
from tracker.compute.held import held
from tracker.compute.jit import kernel, leaf
from tracker.compute.linear import add_and_rectify, dot
from tracker.compute.network import Network, forward
from tracker.compute.patches import standardise
from tracker.compute.resample import square_view, wide_enough
from tracker.compute.windows import POINT_WINDOW, cut_window, level_windows, sample_channels
from tracker.geometry import Array, Similarity

CROP = 92  # the side of the net's input, in pixels
FACE = 64  # the extent of the mean shape in it
FINE_STRIDE, MIDDLE_STRIDE, FIRST_CELL = 4, 8, 3.5  # where the maps' cells lie in the crop
WINDOW = POINT_WINDOW  # the side of the local window
OWN_OUTPUTS = 3  # x, y and log σ; a point's other outputs are its message to the rest


class PointNet(NamedTuple):
    fine: Network
    middle: Network
    context: Network
    guess: Network  # context -> every point
    local: Network  # one point's features -> hidden values, the same for every point
    point_bias: Array  # (N, hidden)
    point_weights: Array  # (N, outputs, hidden)
    mixer: Network  # context and all messages -> every point's x, y and log σ, and any extras

    def checked(self) -> PointNet:
        count, outputs, hidden = self.point_weights.shape
        fine = self.fine.output_shape(CROP, 1)
        middle = self.middle.output_shape(*fine)
        side, context = self.context.output_shape(*middle)
        guess = self.guess.output_shape(1, context)
        local = self.local.output_shape(1, WINDOW**2 + fine[1] + middle[1])
        mixed = self.mixer.output_shape(1, context + count * (outputs - OWN_OUTPUTS))
        wide = guess[1] >= 2 * count and mixed[1] >= OWN_OUTPUTS * count and outputs >= OWN_OUTPUTS
        if not wide or local != (1, hidden) or side != 1 or min(fine[0], middle[0]) < 2:
            raise ValueError("the observer's layers do not match its points")
        return self


@leaf
def _read(maps: Array, stride: int, point: complex, out: Array, start: int) -> None:
    """All channels at a point, which is counted from the crop's centre."""
    sample_channels(maps, (point + ((CROP - 1) / 2 - FIRST_CELL) * (1 + 1j)) * (1 / stride), out, start)


@kernel
def local_windows(patches: Array, points: Array) -> Array:
    """For training: the (crops, N, WINDOW²) windows that `locate` would cut from standardised crops."""
    if patches.shape != (len(points), CROP, CROP):
        raise ValueError("the crops do not match their points")
    out = np.empty((points.size + 1, WINDOW**2), np.float32)
    for i, point in enumerate(points.ravel()):
        cut_window(patches[i // points.shape[1]], point, out, i * WINDOW**2)
    level_windows(out[:-1])
    return out[:-1].reshape(*points.shape, WINDOW**2)


@kernel
def locate(net: PointNet, patch: Array, linear: complex, shift: complex, gain: float) -> tuple[Array, Array, Array]:
    """From a standardised crop: the points and `gain` times their spreads through the view (linear, shift); extras."""
    fine = forward(net.fine, patch)
    middle = forward(net.middle, fine)
    context = forward(net.context, middle)[0, 0]
    guess = forward(net.guess, context.reshape(1, 1, -1))[0, 0]
    count, outputs, width = net.point_weights.shape
    points, spreads = np.empty(count, np.complex128), np.empty(count)
    features = np.empty((1, count, WINDOW**2 + fine.shape[2] + middle.shape[2]), np.float32)
    for i in range(count):
        points[i] = complex(guess[2 * i], guess[2 * i + 1])
        start = i * features.shape[2]
        cut_window(patch, points[i], features, start)
        _read(fine, FINE_STRIDE, points[i], features, start + WINDOW**2)
        _read(middle, MIDDLE_STRIDE, points[i], features, start + WINDOW**2 + fine.shape[2])
    level_windows(features[0])

    hidden, own = forward(net.local, features)[0], np.empty((count, OWN_OUTPUTS), np.float32)
    add_and_rectify(hidden, net.point_bias)
    messages = np.empty(context.size + count * (outputs - OWN_OUTPUTS), np.float32)
    weights = net.point_weights.reshape(-1, width)
    for j in range(context.size):
        messages[j] = context[j]
    for i in range(count):
        for output in range(outputs):
            value = dot(hidden, i, weights, i * outputs + output)
            if output < OWN_OUTPUTS:
                own[i, output] = value
            else:
                messages[context.size + i * (outputs - OWN_OUTPUTS) + output - OWN_OUTPUTS] = value

    shared = forward(net.mixer, messages.reshape(1, 1, -1))[0, 0]
    gain *= abs(linear)
    for i in range(count):
        points[i] += complex(own[i, 0] + shared[3 * i], own[i, 1] + shared[3 * i + 1])
        points[i] = linear * points[i] + shift
        spreads[i] = gain * np.exp(min(max(own[i, 2] + shared[3 * i + 2], -4.0), 4.0))
    extras = shared[OWN_OUTPUTS * count :]
    if len(extras) >= count and outputs > OWN_OUTPUTS:  # a point's first message also counts towards its cover
        for i in range(count):
            extras[i] += messages[context.size + i * (outputs - OWN_OUTPUTS)]
    return points, spreads, extras


class HeldObserver(NamedTuple):
    """`LearnedObserver`, as kernels take it. Its net is held too."""

    net: PointNet
    extent: float
    sigma_gain: float
    errors: Array
    own_shares: Array


@kernel
def crop_face(pixels: Array, pose: Similarity, extent: float) -> Crop:
    view = Similarity(pose.linear * (extent / FACE), pose.shift)
    return Crop(standardise(square_view(pixels, view, CROP)), view)


@kernel
def observe_face(observer: HeldObserver, crop: Crop) -> Observation:
    patch, view = crop
    points, sigma, extras = locate(observer.net, patch, view.linear, view.shift, observer.sigma_gain)
    variances, shares = np.empty(len(sigma)), observer.own_shares
    for i in range(len(sigma)):
        variances[i] = shares[i] * sigma[i] * sigma[i]
    return Observation(points, variances, sigma, extras)


@kernel
def blended(first: Observation, second: Observation, share: float) -> Observation:
    """The first, moved this share of the way to the second. Both are from the same kind of net."""
    seen = Observation(first.points.copy(), first.variances.copy(), first.sigma.copy(), first.extras.copy())
    for i in range(len(seen.points)):
        seen.points[i] += share * (second.points[i] - first.points[i])
        seen.variances[i] += share * (second.variances[i] - first.variances[i])
        seen.sigma[i] += share * (second.sigma[i] - first.sigma[i])
    for k in range(min(len(seen.extras), len(second.extras))):
        seen.extras[k] += share * (second.extras[k] - first.extras[k])
    return seen


@dataclass(frozen=True)
class LearnedObserver:
    net: PointNet
    extent: float  # of the prior's mean shape
    sigma_gain: float  # from the net's spread to a sigma whose 90 % circle holds 90 % of held-out points
    errors: Array  # (N,): each point's usual sigma, as a share of the face's extent
    own_shares: Array  # (N,): of each point's variance, the share that EM is given

    iterations: ClassVar[int] = 1

    @cached_property
    def as_held(self) -> HeldObserver:
        numbers = float(self.extent), float(self.sigma_gain), self.errors.astype(float), self.own_shares.astype(float)
        return held(HeldObserver(held(self.net), *numbers))

    def crop(self, pixels: Array, pose: Similarity, level: int) -> Crop:
        return crop_face(wide_enough(pixels), Similarity(*map(complex, pose)), float(self.extent))

    def observe(self, crop: Crop, shape: Array, level: int) -> Observation:
        return observe_face(self.as_held, crop)
