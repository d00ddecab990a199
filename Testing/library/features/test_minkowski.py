import numpy as np
import pytest
from skimage.measure import euler_number

from LungTextureQuantLib.features.crofton import cell_table
from LungTextureQuantLib.features.minkowski import minkowski_curves, threshold_levels, tile_curves


def grid(spacing, offset=(0.13, 0.31, 0.42)):
    return np.meshgrid(
        *((np.arange(-32 // s, 32 // s + 1) + o) * s for s, o in zip(spacing, offset, strict=False)), indexing="ij"
    )


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.7, 0.7)])
def test_balls_of_several_radii_in_one_pass(spacing):
    radii = np.array([15.0, 20.0, 25.0])
    volume, surface, breadth, euler = minkowski_curves(np.linalg.norm(grid(spacing), axis=0), radii, spacing).T
    assert volume == pytest.approx(4 / 3 * np.pi * radii**3, rel=0.01)
    assert surface == pytest.approx(4 * np.pi * radii**2, rel=0.02)
    assert breadth == pytest.approx(2 * radii, rel=0.04)
    assert euler == pytest.approx(1)


def test_a_torus_a_hollow_ball_and_a_disc():
    z, y, x = grid((1, 1, 1))
    _, surface, _, euler = minkowski_curves(np.hypot(np.hypot(x, y) - 20, z), [8], (1, 1, 1))[0]
    assert (surface, euler) == pytest.approx((4 * np.pi**2 * 20 * 8, 0), rel=0.02, abs=1e-9)
    assert minkowski_curves(np.abs(np.sqrt(x * x + y * y + z * z) - 20), [4], (1, 1, 1))[0, 3] == pytest.approx(2)
    disc = minkowski_curves(np.hypot(*grid((0.5, 0.8))), [20], (0.5, 0.8))[0]
    assert disc == pytest.approx([np.pi * 400, np.pi * 40, 1], rel=0.01)


@pytest.mark.parametrize("shape", [(9, 10, 11), (20, 21)])
def test_the_euler_number_equals_scikit_images(shape):
    noise, thresholds = np.random.default_rng(0).random(shape), [0.2, 0.5, 0.8]
    expected = [euler_number(noise <= threshold, connectivity=1) for threshold in thresholds]
    assert minkowski_curves(noise, thresholds, np.ones(len(shape)))[:, -1] == pytest.approx(expected)


def test_tiles_add_up_and_skip_cells_that_leave_the_lung():
    noise, table = np.random.default_rng(0).random((6, 17, 19)), cell_table(np.array([2.0, 0.7, 0.7]))
    lung = np.zeros(noise.shape, bool)
    lung[1:5, 2:14, 3:] = True
    curves, cells = tile_curves(threshold_levels(noise, [0.3, 0.6], lung), 2, table, (5, 5))
    whole, _ = tile_curves(threshold_levels(noise[1:5, 2:14, 3:], [0.3, 0.6]), 2, table, (99, 99))
    assert cells.sum() == 3 * 11 * 15
    assert curves.sum(axis=(0, 1, 2)) == pytest.approx(whole.sum(axis=(0, 1, 2)))
