import numpy as np
import pytest
from scipy import ndimage

from LungTextureQuantLib.core.convolution import add_frame, convolve, within_frame

FRAME = (1, 1, 1)


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 3, 3), (1, 3, 3)])
@pytest.mark.parametrize(("width", "outputs", "floor"), [(37, 8, -np.inf), (1, 20, -np.inf), (12, 32, 0.0)])
def test_convolution_agrees_with_scipy_and_keeps_the_frame_empty(size, width, outputs, floor):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((5, 36, width, 8), dtype=np.float32)
    weights = rng.standard_normal((*size, 8, outputs), dtype=np.float32)
    framed = convolve(add_frame(features, FRAME), FRAME, weights, np.arange(outputs, dtype=np.float32), floor)
    result = within_frame(framed, FRAME)
    assert np.array_equal(framed, add_frame(result, FRAME))
    for output in range(outputs):
        terms = [ndimage.correlate(features[..., i], weights[..., i, output], mode="constant") for i in range(8)]
        assert result[..., output] == pytest.approx(np.maximum(sum(terms) + output, floor), abs=1e-4)


@pytest.mark.parametrize("shape", [(3, 3, 3, 8, 4), (1, 3, 3, 12, 4), (1, 5, 5, 8, 4)])
def test_weights_that_would_read_beyond_the_array_are_refused(shape):
    with pytest.raises(ValueError, match="do not fit"):
        convolve(add_frame(np.ones((2, 4, 4, 8)), (0, 1, 1)), (0, 1, 1), np.ones(shape), np.zeros(4))
