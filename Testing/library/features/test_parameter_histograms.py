import numpy as np
import pytest
from scipy import fft, ndimage

from LungTextureQuantLib.features.gmrf import NEIGHBOURS, constant_gmrf, local_gmrf
from LungTextureQuantLib.features.igmrf import igmrf_parameters, ring_weights
from LungTextureQuantLib.features.parameter_histograms import (
    HistogramSettings,
    bin_maps,
    class_distances,
    patch_histograms,
)

RNG = np.random.default_rng(0)
PATCH = RNG.normal(-850, 60, (61, 61)).astype(np.float32)


def markov_field(weights, sigma, size=256):
    """A field in which each pixel, given the others, has mean ``weights`` times its neighbours and SD ``sigma``."""
    kernel = np.roll(np.pad(weights, (0, size - len(weights))), -(len(weights) // 2), (0, 1))
    white = np.random.default_rng(1).normal(0, sigma, (size, size))
    return fft.ifft2(fft.fft2(white) / np.sqrt(1 - fft.fft2(kernel).real)).real


@pytest.mark.parametrize(("radius", "alpha"), [(2, 0.055), (3, 0.035), (2, -0.04)])
def test_local_parameters_recover_a_simulated_field(radius, alpha):
    """Five samples are few, so the local fits scatter. Weighted by the ring's energy they pool to the true value."""
    field = markov_field(alpha * ring_weights(radius), 20)
    alphas, sigmas = (values[0] for values in igmrf_parameters(field[None], radius))
    sums = ndimage.correlate(field, ring_weights(radius))
    energy = ndimage.correlate(sums**2, ndimage.generate_binary_structure(2, 1) * 1.0)
    assert np.average(alphas, weights=energy) == pytest.approx(alpha, abs=0.003)
    assert np.sqrt(np.mean(sigmas**2) * 5 / 4) == pytest.approx(20, rel=0.05)


def test_the_second_order_gmrf_recovers_a_simulated_field():
    truth, weights = np.array([0.25, 0.1, -0.05, 0.08]), np.zeros((3, 3))
    for (dy, dx), value in zip(NEIGHBOURS, truth, strict=True):
        weights[1 + dy, 1 + dx] = weights[1 - dy, 1 - dx] = value
    field = markov_field(weights, 20)
    coefficients, sigma = constant_gmrf(field)
    assert coefficients == pytest.approx(truth, abs=0.015)
    assert sigma == pytest.approx(20, rel=0.02)
    local, local_sigma = local_gmrf(field)
    assert (*local[:, 50, 60], local_sigma[50, 60]) == pytest.approx(np.append(*constant_gmrf(field[48:53, 58:63])))


def test_joint_histograms_equal_numpys_and_do_not_turn_with_the_patch():
    settings, window = HistogramSettings(radii=(1,), bins=10), np.s_[15:46, 15:46]
    alpha, sigma = (values[0][window].ravel() for values in igmrf_parameters((PATCH - PATCH[window].mean())[None], 1))
    hu = PATCH[window].ravel().clip(-1000, -500)
    expected = [
        np.histogram2d(values.clip(*limits), hu, 10, (limits, (-1000, -500)))[0] / 961
        for values, limits in ((alpha, (-1, 1)), (sigma, (0, 100)))
    ]
    assert patch_histograms(PATCH, settings) == pytest.approx(np.ravel(expected), abs=1e-6)
    for other in (HistogramSettings(), HistogramSettings(intensity_hu=None)):
        assert np.abs(patch_histograms(np.rot90(PATCH), other) - patch_histograms(PATCH, other)).sum() < 0.01


def test_sliding_distances_equal_a_slow_reference():
    settings, labels = HistogramSettings(radii=(1,), bins=8), np.array([0, 1, 1, 2, 0])
    examples = np.array(
        [patch_histograms(RNG.normal(-850, spread, (61, 61)), settings) for spread in range(30, 80, 10)]
    )
    places = bin_maps(RNG.normal(-850, 50, (20, 120)), -850, settings)
    mask = RNG.random((20, 120)) > 0.7
    mask[:, 40:80] = False
    found, padded = (
        class_distances(places, mask, examples, labels),
        np.pad(places, ((0, 0), (15, 15), (15, 15)), "symmetric"),
    )
    for y, x in np.argwhere(mask):
        histogram = np.bincount(padded[:, y : y + 31, x : x + 31].ravel(), minlength=settings.length) / 961
        distances = np.abs(examples - histogram).sum(axis=1)
        assert found[y, x] == pytest.approx([distances[labels == label].min() for label in range(3)], abs=1e-5)
