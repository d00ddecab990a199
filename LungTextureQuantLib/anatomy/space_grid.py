"""The grid and the intensity windows in which the lung-space network sees a scan."""

import numpy as np

from ..core.filters import gaussian

GRID_MM = 4.0
SMOOTHING_MM = 1.2
"""Sigma of the blur before sampling. It is that of a box as wide as the grid's voxel."""
WINDOWS_HU = ((-1000.0, 200.0), (-140.0, 160.0), (100.0, 600.0))
"""Lung, soft tissue and bone."""
OUTSIDE, LUNG, FLUID = range(3)
"""The network's classes. ``FLUID`` is an effusion, or the space that a removed lung has left."""
CLASS_COUNT = 3
LEVEL_COUNT = 4
"""Halvings of the grid in the network."""


def smooth_for_grid(array: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Blur a (z, y, x) array so that it can be sampled every ``GRID_MM``."""
    return gaussian(array, SMOOTHING_MM / spacing_mm)


def apply_windows(hu: np.ndarray) -> np.ndarray:
    """Turn (z, y, x) in HU into (z, y, x, window), each window from -1 to 1."""
    windows = [(np.clip(hu, low, high) - (low + high) / 2) * (2 / (high - low)) for low, high in WINDOWS_HU]
    return np.stack(windows, axis=-1).astype(np.float32, copy=False)


def fold_blocks(array: np.ndarray) -> np.ndarray:
    """Make channels of each block of 2 × 2 × 2 voxels: (z, y, x, channel) to (z/2, y/2, x/2, 8 × channel)."""
    z, y, x = np.array(array.shape[:3]) // 2
    return array.reshape(z, 2, y, 2, x, 2, -1).transpose(0, 2, 4, 1, 3, 5, 6).reshape(z, y, x, -1)


def unfold_blocks(array: np.ndarray) -> np.ndarray:
    """Undo ``fold_blocks``."""
    z, y, x, _ = array.shape
    return array.reshape(z, y, x, 2, 2, 2, -1).transpose(0, 3, 1, 4, 2, 5, 6).reshape(2 * z, 2 * y, 2 * x, -1)
