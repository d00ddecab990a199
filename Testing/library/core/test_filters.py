import numpy as np
import pytest
from scipy import ndimage

from LungTextureQuantLib.core import filters

NOISE = np.random.default_rng(0).random((11, 20, 23)).astype(np.float32)


def test_gaussian_equals_scipys():
    expected = ndimage.gaussian_filter(NOISE, (0.7, 2.0, 9.0), mode="nearest", truncate=3)
    assert filters.gaussian(NOISE, (0.7, 2.0, 9.0)) == pytest.approx(expected, abs=1e-5)


def test_masked_gaussian_ignores_what_the_mask_leaves_out():
    mask = NOISE > 0.3
    assert filters.masked_gaussian(np.where(mask, 5, 1000), mask, 1.5) == pytest.approx(5, abs=0.01)


def test_distance_equals_scipys_up_to_the_limit():
    expected = ndimage.distance_transform_edt(NOISE < 0.998, (2.5, 0.7, 0.9)).clip(max=6)
    assert filters.distance_to(NOISE >= 0.998, (2.5, 0.7, 0.9), 6) == pytest.approx(expected, abs=1e-5)


def test_blocks_at_the_edge_are_means_of_what_is_there():
    means = filters.block_mean(NOISE, (2, 3, 4))
    assert (means[0, 1, 2], means[-1, -1, -1]) == pytest.approx(
        (NOISE[:2, 3:6, 8:12].mean(), NOISE[10:, 18:, 20:].mean())
    )
    assert filters.block_repeat(means, (2, 3, 4), NOISE.shape)[1, 5, 8] == means[0, 1, 2]


@pytest.mark.parametrize("array", [NOISE, NOISE > 0.9, NOISE[:1, :2], NOISE[:, ::2, :1]])
@pytest.mark.parametrize("axes", [(0,), (1, 2), (0, 1, 2)])
def test_the_spread_maximum_equals_scipys(array, axes):
    spread = filters.spread_maximum(array, axes)
    assert spread.dtype == array.dtype
    assert np.array_equal(spread, ndimage.maximum_filter(array, 3, axes=axes))


@pytest.mark.parametrize("depth", [0, 1, 2, 11])
def test_working_slice_by_slice_changes_nothing(depth, monkeypatch):
    monkeypatch.setattr(filters, "CACHED_VOXELS", 3 * NOISE[0].size)
    array = NOISE[:depth]
    assert np.array_equal(filters.slice_by_slice(np.less, array, array[::-1]), array < array[::-1])
