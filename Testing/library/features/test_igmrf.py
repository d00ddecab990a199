import numpy as np
import pytest
from scipy import ndimage

from LungTextureQuantLib.features.igmrf import RADII, igmrf_parameters
from LungTextureQuantLib.features.windows import window_percentiles

IMAGE = np.random.default_rng(0).normal(0, 30, (2, 24, 27)).astype(np.float32)


@pytest.mark.parametrize("radius", RADII)
def test_parameters_equal_a_least_squares_fit_at_a_pixel(radius):
    angles = np.linspace(0, 2 * np.pi, 8 * radius, endpoint=False)
    pixels = np.array([(10, 12), (9, 12), (11, 12), (10, 11), (10, 13)])
    rings = [[y + radius * np.sin(angles), x + radius * np.cos(angles)] for y, x in pixels]
    sums = np.array([[ndimage.map_coordinates(IMAGE[1], ring, order=1).sum()] for ring in rings])
    (slope,), (residual,), *_ = np.linalg.lstsq(sums, IMAGE[1][tuple(pixels.T)])
    alpha, sigma = igmrf_parameters(IMAGE, radius)
    assert (alpha[1, 10, 12], sigma[1, 10, 12]) == pytest.approx((slope, np.sqrt(residual / 5)), rel=1e-3)


def test_parameters_turn_with_the_image():
    turned = igmrf_parameters(np.rot90(IMAGE, axes=(1, 2)), 2)
    for one, other in zip(igmrf_parameters(IMAGE, 2), turned, strict=True):
        assert np.rot90(one, axes=(1, 2)) == pytest.approx(other, rel=1e-3, abs=1e-4)


def test_window_percentiles_equal_numpys_to_a_bin():
    mask = np.random.default_rng(1).random(IMAGE.shape) > 0.2
    centres = np.argwhere(np.ones(IMAGE.shape))[::2]
    found = window_percentiles(IMAGE, mask, centres, 5, (-128, 128), [10, 50])
    for (z, y, x), values in zip(centres, found, strict=True):
        window = np.s_[z, max(y - 5, 0) : y + 6, max(x - 5, 0) : x + 6]
        own = np.sort(IMAGE[window][mask[window]])
        assert values == pytest.approx(own[[int(0.1 * len(own)), len(own) // 2]], abs=2)
