import numpy as np
import pytest
from scipy import ndimage

from LungTextureQuantLib.motion.penalties import bending, volume_change
from LungTextureQuantLib.motion.spline import Spline

EXTENT = np.array([30.0, 42.0, 36.0])
SHAPE = (16, 22, 19)


@pytest.fixture
def spline():
    zero = Spline.zero(EXTENT, 10.0)
    return zero.with_coefficients(np.random.default_rng(0).normal(0, 2, zero.coefficients.shape))


def test_values_equal_scipys_and_survive_subdivision(spline):
    field = spline.on_grid(SHAPE, 2.0)
    expected = ndimage.map_coordinates(spline.coefficients[..., 1], np.indices(SHAPE) * 0.2 + 1, prefilter=False)
    assert field[..., 1] == pytest.approx(expected, abs=1e-5)
    assert spline.subdivided(EXTENT).on_grid(SHAPE, 2.0) == pytest.approx(field, abs=1e-5)


def test_spreading_is_the_transpose_of_evaluating(spline):
    rng = np.random.default_rng(1)
    samples = spline.samples(rng.random(SHAPE) > 0.6, 2.0)
    forces = rng.normal(size=samples.voxels.shape).astype(np.float32)
    spread = np.vdot(spline.spread(samples, forces), spline.coefficients)
    assert spread == pytest.approx(np.vdot(spline.at(samples), forces), rel=1e-3)


@pytest.mark.parametrize("name", ["bending", "volume"])
def test_penalties_give_their_own_gradients(spline, name):
    rng = np.random.default_rng(2)
    tissue = rng.random((2, *np.subtract(spline.coefficients.shape[:3], 1)), np.float32)

    def penalty(values):
        return bending(values, 10.0) if name == "bending" else volume_change(values, 7.0, *tissue, 5.0)

    step = rng.normal(0, 0.01, spline.coefficients.shape).astype(np.float32)
    change = (penalty(spline.coefficients + step)[0] - penalty(spline.coefficients - step)[0]) / 2
    assert change == pytest.approx(np.vdot(penalty(spline.coefficients)[1], step), rel=0.02)


def test_a_fold_costs_infinitely_much(spline):
    none = np.zeros(np.subtract(spline.coefficients.shape[:3], 1), np.float32)
    assert volume_change(spline.coefficients * 10, 10.0, none, none, 5.0)[0] == np.inf
