"""The second-order Gaussian Markov random field, which the IGMRF paper compares itself with."""

import numpy as np
from scipy import ndimage

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""Each stands for itself and its opposite."""


def constant_gmrf(centred: np.ndarray) -> tuple[np.ndarray, float]:
    """Four interaction coefficients and σ, from one least-squares fit to a whole 2D region.

    ``centred`` has shape (y, x), with its mean taken away. The coefficients have shape (4,), and σ has the
    image's unit.
    """
    sums = _neighbour_sums(centred)[1:-1, 1:-1].reshape(-1, 4)
    values = centred[1:-1, 1:-1].ravel()
    coefficients = np.linalg.lstsq(sums, values)[0]
    return coefficients, float(np.sqrt(np.mean((values - sums @ coefficients) ** 2)))


def local_gmrf(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same at every pixel, fitted to its 3 × 3 neighbourhood. Coefficients have shape (4, rows, columns).

    ``centred`` and σ have shape (rows, columns), and the same unit.
    """
    terms = np.concatenate([_neighbour_sums(centred), centred[..., None]], axis=-1)
    moments = ndimage.uniform_filter(terms[..., :, None] * terms[..., None, :], 3, axes=(0, 1))
    coefficients = np.linalg.solve(moments[..., :4, :4] + 1e-6 * np.eye(4), moments[..., :4, 4:])[..., 0]
    variance = moments[..., 4, 4] - np.sum(coefficients * moments[..., :4, 4], axis=-1)
    return np.moveaxis(coefficients, -1, 0), np.sqrt(np.maximum(variance, 0))


def _neighbour_sums(image: np.ndarray) -> np.ndarray:
    padded = np.pad(image.astype(float), 1, "symmetric")
    pairs = [np.roll(padded, (dy, dx), (0, 1)) + np.roll(padded, (-dy, -dx), (0, 1)) for dy, dx in NEIGHBOURS]
    return np.stack(pairs, axis=-1)[1:-1, 1:-1]
