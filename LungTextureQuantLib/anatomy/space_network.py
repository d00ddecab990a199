"""Applying the lung-space network, a small 3D U-Net (Ronneberger et al., MICCAI 2015), without torch."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numba import prange
from scipy import special

from ..core.compiled import kernel, parallel_kernel
from .space_grid import LEVEL_COUNT, apply_windows, fold_blocks, unfold_blocks

WEIGHTS_FILE = Path(__file__).parents[1] / "models" / "bundled" / "lung_space.npz"
DESCRIPTION = "description"
"""The file's one array that is no layer's: JSON, with the provenance."""


@cache
def load_weights() -> dict[str, np.ndarray]:
    """``LAYER_weights`` as (z, y, x, input, output) and ``LAYER_bias``, for each layer."""
    with np.load(WEIGHTS_FILE, allow_pickle=False) as archive:
        return {name: archive[name].astype(np.float32) for name in archive.files if name != DESCRIPTION}


def predict_classes(hu: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The probabilities of ``OUTSIDE``, ``LUNG`` and ``FLUID``.

    Args:
        hu: (z, y, x) on a grid of ``GRID_MM``, with axes towards the head, the back and the patient's left. Each
            length is a multiple of ``2 ** LEVEL_COUNT``.

    Returns:
        (z, y, x, class).
    """

    def apply_layer(name: str, inputs: np.ndarray) -> np.ndarray:
        return np.maximum(convolve(inputs, weights[f"{name}_weights"], weights[f"{name}_bias"]), 0)

    features = fold_blocks(apply_windows(hu))
    skipped = []
    for level in range(LEVEL_COUNT):
        if level:
            skipped.append(features)
            z, y, x, _ = features.shape
            features = features.reshape(z // 2, 2, y // 2, 2, x // 2, 2, -1).max(axis=(1, 3, 5))
        features = apply_layer(f"down{level}b", apply_layer(f"down{level}a", features))
    for level in reversed(range(LEVEL_COUNT - 1)):
        enlarged = apply_layer(f"up{level}a", features).repeat(2, 0).repeat(2, 1).repeat(2, 2)
        features = apply_layer(f"up{level}b", enlarged + skipped.pop())
    scores = unfold_blocks(convolve(features, weights["head_weights"], weights["head_bias"]))
    return special.softmax(scores, axis=-1)


def convolve(features: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Correlate (z, y, x, input) with (k, k, k, input, output) and add the bias, with zeros beyond the edge.

    The number of inputs is a multiple of 4.
    """
    margin = len(weights) // 2
    padded = np.pad(features.transpose(0, 3, 1, 2), ((margin, margin), (0, 0), (margin, margin + 1), (margin, margin)))
    depth, height, width, _ = features.shape
    row = width + 2 * margin
    result = np.empty((depth, len(bias), height * row), np.float32)
    result[:] = bias[:, None]
    _add_products(np.ascontiguousarray(padded).reshape(*padded.shape[:2], -1), weights, row, result)
    return result.reshape(depth, -1, height, row)[..., :width].transpose(0, 2, 3, 1)


@parallel_kernel
def _add_products(planes: np.ndarray, weights: np.ndarray, row: int, result: np.ndarray) -> None:
    """Each plane is flat, with rows of ``row`` values, so that a neighbour is a fixed step away."""
    for z in prange(len(result)):
        _add_plane(planes[z:], weights, row, result[z])


@kernel
def _add_plane(planes: np.ndarray, weights: np.ndarray, row: int, result: np.ndarray) -> None:
    for output in range(len(result)):
        total = result[output]
        for k, j, i in np.ndindex(weights.shape[:3]):
            step = j * row + i
            for first in range(0, weights.shape[3], 4):
                a, b = planes[k, first, step:], planes[k, first + 1, step:]
                c, d = planes[k, first + 2, step:], planes[k, first + 3, step:]
                wa, wb = weights[k, j, i, first, output], weights[k, j, i, first + 1, output]
                wc, wd = weights[k, j, i, first + 2, output], weights[k, j, i, first + 3, output]
                for at in range(len(total)):
                    total[at] += wa * a[at] + wb * b[at] + wc * c[at] + wd * d[at]
