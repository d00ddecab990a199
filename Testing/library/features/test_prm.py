import numpy as np
import pytest

from LungTextureQuantLib.features.prm import denoised, prm_classes


def test_classes_use_strict_thresholds():
    inspiration = np.array([-950, -950, -951, -951, -499, -990])
    expiration = np.array([-856, -857, -857, -856, -900, -990])
    assert prm_classes(inspiration, expiration, np.arange(6) < 5).tolist() == [1, 2, 3, 4, 5, 0]


def test_denoising_keeps_vessels_out_of_the_parenchyma():
    hu = np.full((9, 9, 9), -900.0)
    hu[:, 4, 4] = 40
    assert denoised(hu, np.ones(hu.shape, bool), np.ones(3)) == pytest.approx(hu, abs=0.5)
