import numpy as np
import pytest

from LungTextureQuantLib import Geometry, Volume
from LungTextureQuantLib.core.filters import gaussian
from LungTextureQuantLib.features.kernel_matching import matching_widths, restore_clipped, soften_kernel
from Testing.support.breathing import with_noise, with_sharp_kernel

GRID = Geometry.upright((6, 200, 200), (5, 0.8, 0.8))
LUNGS = Volume(np.ones(GRID.shape, np.uint8), GRID)


def wall(seed):
    bones = gaussian(np.random.default_rng(seed).standard_normal(GRID.shape), (0, 6, 6)) > 0.04
    return Volume(gaussian(500 * bones, (0, 1, 1)), GRID)


def test_a_sharp_kernel_is_found_and_undone_and_noise_is_not_taken_for_one():
    assert matching_widths((with_noise(wall(0)), LUNGS), (wall(1), LUNGS)) == (0, 0)
    sharp = with_sharp_kernel(wall(1))
    first, second = matching_widths((wall(0), LUNGS), (sharp, LUNGS))
    assert (first, second) == (0, pytest.approx(0.95, abs=0.1))
    after, before = (
        (hu.array - wall(1).array)[:, 20:-20, 20:-20].std() for hu in (soften_kernel(sharp, second), sharp)
    )
    assert after < 0.2 * before


def test_scans_with_no_chest_wall_are_left_alone():
    air = LUNGS.with_array(np.full(GRID.shape, -900, np.int16))
    assert matching_widths((air, LUNGS), (wall(0), LUNGS)) == (0, 0)
    assert restore_clipped(air, LUNGS) is air


def test_the_mean_of_clipped_noise_is_put_back():
    noisy = with_noise(LUNGS.with_array(np.full(GRID.shape, -950)), 100)
    assert restore_clipped(noisy, LUNGS) is noisy
    clipped = noisy.with_array(np.maximum(noisy.array, -1024))
    assert clipped.array.mean() > -940
    assert restore_clipped(clipped, LUNGS).array.mean() == pytest.approx(-950, abs=2)
