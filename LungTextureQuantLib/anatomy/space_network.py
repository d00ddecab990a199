"""Applying the lung-space network, a small 3D U-Net."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special

from ..core.unet import apply_unet
from .space_grid import apply_windows, fold_blocks, unfold_blocks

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
    scores = apply_unet(fold_blocks(apply_windows(hu)), weights)
    by_class = np.moveaxis(unfold_blocks(scores), -1, 0).copy()  # numpy is slow along a short last axis
    return np.moveaxis(special.softmax(by_class, axis=0), 0, -1)
