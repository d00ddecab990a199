import numpy as np
import pytest
from scipy import ndimage

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.scan import FLOOR_HU


@pytest.mark.parametrize("is_clipped", [True, False])
def test_padding_with_noise_in_it_is_not_taken_for_air(phantom, is_clipped):
    hu = phantom.inspiration.array.astype(np.float32)
    hu[hu < -900] += 15
    hu[:, :, np.abs(np.linspace(-1, 1, hu.shape[2])) > 0.93] = FLOOR_HU
    hu[:, : hu.shape[1] // 16] = FLOOR_HU
    hu += 35 * np.random.default_rng(0).standard_normal(hu.shape, np.float32)
    noisy = phantom.inspiration.with_array(np.rint(hu.clip(FLOOR_HU if is_clipped else None)).astype(np.int16))
    assert ltq.analyze(noisy, steps="lungs").facts["calibration"]["outside_hu"] == pytest.approx(-985, abs=6)


def test_noisy_air_beside_a_foam_cushion_is_not_taken_for_padding(phantom):
    hu = phantom.inspiration.array.astype(np.float32)
    behind = np.arange(hu.shape[1])[:, None] > 0.6 * hu.shape[1]
    hu[(hu < -980) & behind & ~ndimage.binary_fill_holes(hu > -500, axes=(1, 2))] = -945
    hu += 45 * np.random.default_rng(0).standard_normal(hu.shape, np.float32)
    noisy = phantom.inspiration.with_array(np.rint(hu.clip(FLOOR_HU)).astype(np.int16))
    assert ltq.analyze(noisy, steps="lungs").facts["calibration"]["outside_hu"] == pytest.approx(-1000, abs=4)
