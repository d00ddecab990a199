import numpy as np
import pytest
from scipy import ndimage

from LungTextureQuantLib.core.unet import convolve


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 3, 3), (1, 3, 3)])
def test_convolution_agrees_with_scipy(size):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((5, 8, 36, 37), dtype=np.float32)
    weights = rng.standard_normal((*size, 8, 8), dtype=np.float32)
    result = convolve(features, weights, np.arange(8, dtype=np.float32))
    for output in range(8):
        terms = [ndimage.correlate(features[:, i], weights[..., i, output], mode="constant") for i in range(8)]
        assert result[:, output] == pytest.approx(sum(terms) + output, abs=1e-4)
