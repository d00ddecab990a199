"""What each pixel of an axial slice shows: parenchyma, a vessel, a bronchus, a hole or a cyst.

A small U-Net tells them apart by shape and surroundings, which a window's histogram cannot: a lumen has a wall and an
artery beside it, a cyst a thin wall, and a hole none.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from ..core.geometry import bounding_box
from ..core.progress import SILENT, Progress
from ..core.unet import apply_unet
from .subtype_features import LOG_FLOOR_HU, LOG_FROM_HU

BLOCK = 8
"""Pixels in the network's coarsest cell."""
SLICES_AT_ONCE = 8
CERTAIN = 255
"""A probability of 1, as it is stored."""
USUAL_LOG_DENSITY = 5.3
LOG_DENSITY_GAIN = 2.0
LINEAR_SCALE_HU = 500.0


class Structure(IntEnum):
    """``PARENCHYMA`` includes dense disease. ``SOLID`` is what a healthy lung has: vessels, walls and pleura."""

    PARENCHYMA = 0
    SOLID = 1
    LUMEN = 2
    HOLE = 3
    CYST = 4


def find_structures(
    weights: Mapping[str, np.ndarray], hu: np.ndarray, lung: np.ndarray, progress: Progress = SILENT
) -> np.ndarray:
    """The probability of each ``Structure``, from 0 to ``CERTAIN``, and 0 outside the lung.

    Args:
        hu: Standard slabs, with axes (z, y, x).
        lung: A boolean mask of that shape.

    Returns:
        uint8, with shape (structure, z, y, x).
    """
    structures = np.zeros((len(Structure), *hu.shape), np.uint8)
    for start in progress.over(range(0, len(hu), SLICES_AT_ONCE)):
        some = slice(start, start + SLICES_AT_ONCE)
        if not lung[some].any():
            continue
        sides = bounding_box(lung[some], BLOCK)[1:]
        box = (some, *(slice(side.start // BLOCK * BLOCK, side.stop) for side in sides))
        _, rows, columns = hu[box].shape
        padding = ((0, 0), (0, -rows % BLOCK), (0, -columns % BLOCK))
        inputs = network_inputs(np.pad(hu[box], padding, "edge"), np.pad(lung[box], padding))
        scores = unfold_pixels(apply_unet(inputs, weights))[:, :rows, :columns][lung[box]].T.copy()
        odds = np.exp(scores - scores.max(axis=0))
        structures[:, *box][:, lung[box]] = np.rint(odds * (CERTAIN / odds.sum(axis=0)))
    return structures


def network_inputs(hu: np.ndarray, lung: np.ndarray) -> np.ndarray:
    """Log density, density and the mask of each 2 × 2 pixels: from (z, y, x) to (z, y/2, x/2, 12)."""
    log_density = np.log(np.maximum(hu - np.float32(LOG_FROM_HU), np.float32(LOG_FLOOR_HU)))
    channels = [LOG_DENSITY_GAIN * (log_density - USUAL_LOG_DENSITY), hu / LINEAR_SCALE_HU + 1, lung]
    return fold_pixels(np.stack(channels, axis=-1, dtype=np.float32))


def fold_pixels(array: np.ndarray) -> np.ndarray:
    """From (z, y, x, channel) to (z, y/2, x/2, 4 × channel)."""
    z, y, x, _ = array.shape
    return array.reshape(z, y // 2, 2, x // 2, 2, -1).transpose(0, 1, 3, 2, 4, 5).reshape(z, y // 2, x // 2, -1)


def unfold_pixels(array: np.ndarray) -> np.ndarray:
    """Undo ``fold_pixels``."""
    z, y, x, _ = array.shape
    return array.reshape(z, y, x, 2, 2, -1).transpose(0, 1, 3, 2, 4, 5).reshape(z, 2 * y, 2 * x, -1)
