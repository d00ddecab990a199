import numpy as np
import pytest

from LungTextureQuantLib.core.geometry import Geometry
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.features.pattern_regions import (
    MIN_LUNG_SHARE,
    STRIDE,
    decode_regions,
    lung_channels,
    median_values,
)
from Testing.support.phantoms import ball, points_of

CENTRE = np.array([5, -40, 100])


@pytest.fixture(scope="module", params=[(1.0, 0.9, 0.8), (5.0, 0.9, 0.8)])
def channels(request):
    """A ball of even lung in a solid chest, whose Jacobian rises towards the left."""
    grid = Geometry.upright((int(70 / request.param[0]), 70, 80), request.param, CENTRE - 31)
    lung = ball(Volume(None, grid), CENTRE, 28)
    coarse = Volume(None, grid.with_spacing(4.0))
    jacobian = coarse.with_array(np.float32(0.7 + 0.008 * (points_of(coarse) - CENTRE)[..., 0]))
    return lung_channels(Volume(np.int16(np.where(lung, -850, 50)), grid), (-950, 50), lung, lung, jacobian)


def test_random_regions_hold_lung_and_nothing_of_the_chest_wall(channels):
    corners = channels.random_corners(200, np.random.default_rng(0))
    hu = decode_regions(channels.regions(corners))[:, 0]
    shares = np.isfinite(hu).mean(axis=(1, 2, 3))
    assert MIN_LUNG_SHARE <= shares.min() < 0.4 < 0.99 < shares.max()
    np.testing.assert_allclose(hu[np.isfinite(hu)], -895, atol=1.5)
    assert len(np.unique(corners % STRIDE)) == STRIDE


def test_windows_and_examples_lie_where_they_say(channels):
    shares = channels.window_shares()
    windows = np.argwhere(shares.array > 0.99)
    centres, regions = shares.geometry.points_at(windows), channels.regions(STRIDE * windows)
    np.testing.assert_allclose(shares.geometry.spacing_mm, 10)
    assert np.ptp(centres[:, 0]) >= 10
    np.testing.assert_allclose(median_values(regions)[:, 1], 0.7 + 0.008 * (centres - CENTRE)[:, 0], atol=0.005)
    np.testing.assert_array_equal(channels.example(centres[-1]), decode_regions(regions)[-1])


def test_medians_count_only_lung():
    regions = np.zeros((1, 1, 32, 32, 32), np.uint8)
    regions[..., :6], regions[..., 6:9] = 90, 250
    assert median_values(regions)[0, 0] == decode_regions(regions)[0, 0, 0, 0, 0]
