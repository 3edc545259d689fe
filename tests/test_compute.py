import pickle
import weakref

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import convolve, run_network
from scipy.ndimage import map_coordinates

from tracker.btsm.search import Crop
from tracker.compute.held import held
from tracker.compute.jit import kernel
from tracker.compute.linear import dot, factorise, gram, mix, padded_rows, solve
from tracker.compute.network import NONE_COARSE, Layer, Network, forward
from tracker.compute.patches import correlation, standardise
from tracker.compute.resample import as_pixels, crop, upright
from tracker.detection.thumbnails import thumbnail
from tracker.geometry import Head, Similarity, align, overlap

seeds = st.integers(0, 2**31)


@numba.njit
def linear_algebra(rows, amounts):
    count, length = rows.shape
    padded, mixed, products = padded_rows(count, length), padded_rows(1, length), np.empty((count, count))
    for i, j in np.ndindex(rows.shape):
        padded[i, j] = rows[i, j]
    for i, j in np.ndindex(products.shape):
        products[i, j] = dot(padded, i, padded, j)
    mix(amounts, padded, mixed)
    factor, solution = products + np.eye(count), amounts.copy()
    factorise(factor)
    solve(factor, solution)
    return products, gram(padded)[:, :count], mixed[0, :length], solution


@given(
    seeds,
    st.integers(1, 4),
    st.integers(1, 2),
    st.integers(0, 1),
    st.sampled_from([3, 16, 32, 48, 64, 96]),
    st.booleans(),
)
def test_a_layer_matches_a_naive_convolution(seed, size, stride, padding, outputs, rectified):
    rng = np.random.default_rng(seed)
    maps = rng.normal(size=(*rng.integers(size, size + 9, 2), rng.integers(1, 20))).astype(np.float32)
    layer = Layer(
        rng.normal(size=(size, size, maps.shape[2], outputs)), rng.normal(size=outputs), stride, padding, rectified
    )
    rounding = 2e-3 * np.sqrt(layer.weights[..., 0].size) * abs(maps).max()
    np.testing.assert_allclose(
        forward(Network.pack([layer]), maps)[..., :outputs], convolve(maps, layer), atol=rounding
    )


@given(seeds, st.integers(1, 3), st.integers(1, 2), st.integers(0, 1), st.sampled_from([16, 32, 48, 64, 96]))
def test_a_coarse_layer_is_exact_on_bytes_whatever_the_processor(seed, size, stride, padding, outputs):
    rng = np.random.default_rng(seed)
    maps = rng.integers(0, 256, (*rng.integers(size, size + 5, 2), 16 * rng.integers(1, 4))).astype(np.float32)
    weights = rng.integers(-127, 128, (size, size, maps.shape[2], outputs))
    maps[0, 0, 0], weights[0, 0, 0] = 255, -127
    if size == 3:  # four weights together make the scale
        weights //= 5
        weights[0, 0, [0, 1, 4, 5]] = np.array([[-60], [-30], [-20], [-14]])
    layer = Layer(weights, rng.normal(size=outputs), stride, padding, rectified=False)
    net = Network.pack([layer])._replace(first_coarse=0).checked()
    nearly = np.maximum(maps - rng.uniform(0, 0.4, maps.shape) * (maps < 255), 0, dtype=np.float32)
    np.testing.assert_allclose(forward(net, nearly), convolve(maps, layer), rtol=1e-5, atol=0.1)


@given(seeds, st.sampled_from([1, -1]), st.sampled_from([3, 7]))
def test_the_largest_bytes_do_not_overflow_a_short_sum(seed, sign, side):
    weights = sign * np.random.default_rng(seed).uniform(0.9, 1, (3, 3, 32, 64))
    layer, maps = Layer(weights, np.zeros(64), rectified=False), np.ones((side, side, 32), np.float32)
    net = Network.pack([layer])._replace(first_coarse=0).checked()
    np.testing.assert_allclose(forward(net, maps), convolve(maps, layer), rtol=5e-3)


def test_a_coarse_layer_must_follow_a_rectified_one():
    linear = Layer(np.ones((1, 1, 16, 16)), np.zeros(16), rectified=False)
    with pytest.raises(ValueError, match="rectified"):
        Network.pack([linear, linear])._replace(first_coarse=1).checked()


def test_the_largest_sum_does_not_overflow():
    net = Network.pack([Layer(np.ones((3, 3, 128, 16)), np.zeros(16))])
    np.testing.assert_allclose(forward(net, np.full((3, 3, 128), 7, np.float32)), 7 * 9 * 128, rtol=2e-3)


@pytest.mark.parametrize("first_coarse, rounding", [(NONE_COARSE, 3e-3), (0, 5e-2)])
def test_the_bundled_layers_chain_as_naive_ones_do(model, rng, first_coarse, rounding):
    maps = abs(rng.normal(size=(11, 11, 48))).astype(np.float32)
    net = model.learned.net.context._replace(first_coarse=first_coarse).checked()
    np.testing.assert_allclose(forward(net, maps), expected := run_network(net, maps), atol=rounding * expected.max())


def test_a_network_refuses_what_would_read_out_of_bounds(rng):
    net = Network.pack([Layer(rng.normal(size=(3, 3, 4, 16)), np.zeros(16))])
    for shape in ((5, 5, 3), (2, 5, 4)):
        with pytest.raises(ValueError, match="wrong shape"):
            forward(net, np.zeros(shape, np.float32))
    with pytest.raises(ValueError, match="layout"):
        Network(net.weights[:-1], net.layout).checked()


@given(seeds, st.floats(0.3, 2), st.sampled_from([1, 3, 4]), st.sampled_from([(20, 25), (1, 1), (2, 16)]))
def test_a_view_is_the_area_mean_of_the_interpolated_image(seed, step, channels, size):
    rng = np.random.default_rng(seed)
    image, first = rng.integers(0, 256, (*size, channels), np.uint8), complex(*rng.uniform(-12, size[0] + 8, 2))
    grey = image[..., 0].astype(float) if channels == 1 else image[..., :3] @ [0.114, 0.587, 0.299]
    fine = (np.arange(6 * 40) + 0.5) / 40 * step - step / 2
    samples = map_coordinates(
        grey, np.meshgrid(first.imag + fine, first.real + fine, indexing="ij"), order=1, mode="nearest"
    )
    np.testing.assert_allclose(
        upright(as_pixels(image), first, step, 6, 6), samples.reshape(6, 40, 6, 40).mean((1, 3)), atol=0.2
    )


@given(seeds, st.floats(2, 90), st.integers(1, 20))
def test_a_coarse_crop_weighs_every_pixel_under_it(seed, step, size):
    rng = np.random.default_rng(seed)
    image, centre = rng.integers(0, 256, (*rng.integers(40, 200, 2), 3), np.uint8), rng.uniform(0, 150, 2)
    fine = ((np.arange(size * 2000) + 0.5) / 2000 - size / 2) * step
    down, across = (
        np.array([np.interp(middle + fine, range(side), pixel).reshape(size, -1).mean(1) for pixel in np.eye(side)])
        for middle, side in zip(centre[::-1], image.shape)
    )
    expected = down.T @ (image @ [0.114, 0.587, 0.299]) @ across
    found = crop(as_pixels(image), Similarity(step, complex(*centre)), size)
    np.testing.assert_allclose(found, expected, atol=0.1 + step / 200)  # each row's product is rounded down


@given(seeds, st.floats(0.3, 40), st.floats(-3.2, 3.2))
def test_a_grey_picture_gives_the_same_crop_however_it_is_stored(seed, scale, angle):
    rng = np.random.default_rng(seed)
    grey, alpha = rng.integers(0, 256, (2, *rng.integers(1, 150, 2)), np.uint8)
    view = Similarity(scale * np.exp(1j * angle), complex(*rng.uniform(-20, 170, 2)))
    for channels in ([grey] * 3, [grey] * 3 + [alpha]):
        assert (crop(as_pixels(np.dstack(channels)), view, 9) == crop(as_pixels(grey), view, 9)).all()


@given(st.floats(0.4, 5), st.floats(-3.2, 3.2))
def test_a_crop_is_where_its_view_says(scale, angle):
    ramp = np.add.outer(np.arange(128), np.arange(128)).astype(np.uint8)
    view, axis = Similarity(scale * np.exp(1j * angle), 63.3 + 60.7j), np.arange(12) - 5.5
    places = view.apply(axis + 1j * axis[:, None])
    np.testing.assert_allclose(crop(as_pixels(ramp), view, 12), places.real + places.imag, atol=0.15)


@given(seeds, st.floats(-3.2, 3.2), st.integers(1, 40))
def test_a_turned_crop_interpolates_the_upright_one(seed, angle, size):
    rng = np.random.default_rng(seed)
    pixels = as_pixels(rng.integers(0, 256, (*rng.integers(1, 60, 2), 3), np.uint8))
    step, centre, side = rng.uniform(0.3, 20), complex(*rng.uniform(-20, 80, 2)), size + 20
    axis = np.arange(size) - (size - 1) / 2
    places = np.exp(1j * angle) * (axis + 1j * axis[:, None]) + (side - 1) / 2 * (1 + 1j)
    expected = map_coordinates(crop(pixels, Similarity(step, centre), side), [places.imag, places.real], order=1)
    np.testing.assert_allclose(crop(pixels, Similarity(step * np.exp(1j * angle), centre), size), expected, atol=0.01)


@pytest.mark.parametrize("view", [Similarity(0, 0), Similarity(np.inf, 0), Similarity(1, np.nan)])
def test_a_view_of_nowhere_is_refused(view):
    with pytest.raises(ValueError, match="empty or boundless"):
        crop(as_pixels(np.zeros((20, 20), np.uint8)), view, 8)


def test_standardising_matches_its_formula(rng):
    patch = rng.uniform(0, 255, (20, 20)).astype(np.float32)
    scores = (patch - patch[5:15, 5:15].mean()) / np.sqrt(patch[5:15, 5:15].var() + 9)
    np.testing.assert_allclose(standardise(patch)[..., 0], scores / (1 + 0.15 * abs(scores)), atol=1e-4)


def test_correlation_and_thumbnail_match_numpy(rng):
    first, noise = rng.normal(size=(2, 30, 30, 1)).astype(np.float32)
    assert correlation(first, first + noise) == pytest.approx(
        np.corrcoef(first.ravel(), (first + noise).ravel())[0, 1], abs=2e-3
    )
    image = rng.integers(0, 256, (36, 48, 3), np.uint8)
    np.testing.assert_allclose(thumbnail(as_pixels(image))[..., 0], image[1::2, 1::2, 1] / 255, atol=1e-6)


@given(seeds)
def test_alignment_recovers_a_similarity(seed):
    a, c, *shape = np.random.default_rng(seed).normal(size=(12, 2)) @ [1, 1j]
    found = align(np.array(shape), Similarity(a, c).apply(np.array(shape)))
    np.testing.assert_allclose(found, (a, c), atol=1e-9)
    np.testing.assert_allclose(found.inverse().after(found), (1, 0), atol=1e-6)


def test_overlap_is_the_share_of_the_smaller_box():
    large = Head(0j, 10, 10)
    assert [overlap(large, Head(x + 0j, 4, 4)) for x in (0, 5, 8)] == [1, 0.5, 0]


@given(seeds, st.integers(1, 20), st.integers(1, 50))
def test_small_linear_algebra_matches_numpy(seed, count, length):
    rng = np.random.default_rng(seed)
    rows, amounts = rng.normal(size=(count, length)), rng.normal(size=count)
    products, upper, mixed, solution = linear_algebra(rows, amounts)
    np.testing.assert_allclose(products, rows @ rows.T, atol=1e-4)
    np.testing.assert_allclose(np.triu(upper), np.triu(products), atol=1e-4)
    np.testing.assert_allclose(mixed, amounts @ rows, atol=1e-4)
    np.testing.assert_allclose(solution, np.linalg.solve(products + np.eye(count), amounts), atol=1e-8)


def test_a_held_tuple_reads_as_it_was_and_is_freed():
    patch = np.ones((2, 2, 1), np.float32)
    watched, value = weakref.ref(patch), held(Crop(patch, Similarity(2j, 1 + 0j)))
    del patch
    for each in (value, pickle.loads(pickle.dumps(value))):
        assert (each.patch.sum(), each.view, hasattr(each, "other")) == (4, (2j, 1), False)
    del value, each
    assert watched() is None


@pytest.mark.parametrize("inputs", [1, 2, 3, 15, 16, 17, 20, 32, 39, 40, 48, 80])
@pytest.mark.parametrize("beyond", [(0, 0), (1, 0), (0, 1), (3, 4)])
@given(seeds, st.integers(1, 3), st.integers(1, 2), st.sampled_from([16, 32, 48, 64, 80, 112, 192]), st.floats(0, 1))
def test_a_layer_skips_nothing_but_zeros(inputs, beyond, seed, size, stride, outputs, share):
    rng, shape = np.random.default_rng(seed), (size + beyond[0], size + beyond[1], inputs)
    maps = (rng.normal(size=shape) * (rng.random(shape) < share)).astype(np.float32)
    weights, padding = rng.normal(size=(size, size, inputs, outputs)), int(rng.integers(size))
    layer = Layer(weights, rng.normal(size=outputs), stride, padding, rectified=False)
    np.testing.assert_allclose(forward(Network.pack([layer]), maps), convolve(maps, layer), atol=0.05)


def test_kernels_multiply_complex_numbers_plainly_and_other_numba_code_as_python_does():
    def product(first, second):
        return first * second

    ours, theirs, boundless = kernel(product), numba.njit(product), complex(np.inf, np.inf)
    assert ours(2 - 3j, 5 + 7j) == theirs(2 - 3j, 5 + 7j) == (2 - 3j) * (5 + 7j)
    assert np.isnan(ours(boundless, 1j)) and theirs(boundless, 1j) == boundless * 1j == complex(-np.inf, np.inf)
