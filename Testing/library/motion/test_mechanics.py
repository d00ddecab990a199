import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from LungTextureQuantLib import Geometry, Volume
from LungTextureQuantLib.motion.mechanics import mechanics
from Testing.support.phantoms import points_of

TURN, AXES, GRID = (Rotation.random(random_state=seed).as_matrix() for seed in range(3))
OBLIQUE = Volume(np.zeros((9, 10, 11)), Geometry((9, 10, 11), np.array([5.0, -3, 8]), GRID * [[2.5], [0.7], [1.1]]))


@pytest.mark.parametrize("stretches", [(0.6, 0.8, 0.95), (0.8, 0.8, 0.8), (0.5, 1, 1), (1, 1, 1)])
def test_a_turned_stretch_on_an_oblique_anisotropic_grid(stretches):
    gradient = TURN @ AXES @ np.diag(stretches) @ AXES.T
    found = mechanics(OBLIQUE.with_array(points_of(OBLIQUE) @ (gradient - np.eye(3)).T))
    strains = (np.square(stretches) - 1) / 2
    first, second, third = 1 / np.array(stretches)
    expected = np.prod(stretches), strains.sum(), strains.var(), np.hypot(first / second - 1, second / third - 1)
    for volume, value in zip(found, expected, strict=True):
        assert volume.array == pytest.approx(value, abs=1e-4)


def test_a_jacobian_that_varies_in_space():
    x = points_of(OBLIQUE)[..., 0]
    jacobian = mechanics(OBLIQUE.with_array(np.stack([0.01 * x**2, 0 * x, 0 * x], -1))).jacobian.array
    assert jacobian[1:-1, 1:-1, 1:-1] == pytest.approx(1 + 0.02 * x[1:-1, 1:-1, 1:-1], abs=1e-4)
