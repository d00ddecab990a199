import numpy as np
import pytest

from LungTextureQuantLib.anatomy.tubes import measure_second_curvature

RANDOM = np.random.default_rng(0).standard_normal((20, 3, 3))
TUBE, SHEET, BALL = (np.diag(curvatures) for curvatures in ([2.0, 2, 0], [0, 3.0, 0], [1.0, 1, 1]))


@pytest.mark.parametrize("hessian", [*(RANDOM + RANDOM.swapaxes(1, 2)), TUBE, SHEET, BALL, -TUBE, 0 * BALL])
def test_the_second_curvature_of_a_quadric_is_its_middle_eigenvalue(hessian):
    places = np.moveaxis(np.indices((3, 3, 3)), 0, -1) - 1
    image = -np.sum(places @ hessian * places, axis=-1).astype(np.float32) / 2
    curvature = measure_second_curvature(image, np.ones(image.shape, bool))
    assert curvature[1, 1, 1] == pytest.approx(np.linalg.eigvalsh(hessian)[1], abs=1e-5)
