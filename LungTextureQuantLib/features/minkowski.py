"""Minkowski functionals as curves over thresholds (Thönnes, Bhalerao and Parr, MIUA 2010)."""

import numpy as np
from numba import prange
from numpy.typing import ArrayLike

from ..core.compiled import kernel, parallel_kernel
from .crofton import cell_table, plane_table

NOT_LUNG = 255


def threshold_levels(hu: np.ndarray, thresholds_hu: ArrayLike, mask: np.ndarray | None = None) -> np.ndarray:
    """For each voxel, the first of the rising thresholds that it is at or below; ``NOT_LUNG`` outside the mask."""
    levels = np.zeros(hu.shape, np.uint8)
    for threshold in np.asarray(thresholds_hu).tolist():
        levels += hu > threshold
    if mask is not None:
        levels[~mask] = NOT_LUNG
    return levels


def tile_curves(levels: np.ndarray, count: int, table: np.ndarray, tile: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Local functionals of the voxels at or below each threshold, in one pass for all thresholds.

    A cell lies between 2 × 2 × 2 voxels and is counted only if all are lung, so the pleura is no surface.
    The curves of tiles add up exactly to those of any window made of them.

    Args:
        levels: From ``threshold_levels``.
        count: How many thresholds there are.
        table: From ``cell_table``, or from ``plane_table`` to measure each slice alone.
        tile: Cells in a tile, along the rows and the columns.

    Returns:
        Curves of shape (layers, tile rows, tile columns, thresholds, functionals), and the cells counted in each
        tile. There is a layer between each two slices or, with a plane table, in each slice.
    """
    reach = int(table.shape[1] == 4)
    sizes = np.asarray(tile, np.int64)
    shape = (len(levels) - reach, *(-(-np.array(levels.shape[1:]) // sizes)))
    curves, cells = np.zeros((*shape, count, table.shape[1])), np.zeros(shape, np.int32)
    _accumulate(levels, reach, np.ascontiguousarray(table), sizes, curves, cells)
    return curves, cells


def minkowski_curves(hu: np.ndarray, thresholds_hu: ArrayLike, spacing_mm: ArrayLike) -> np.ndarray:
    """The functionals of a whole array, one row a threshold.

    Volume, surface, mean breadth and Euler number for a 3D array; area, perimeter and Euler number for a 2D one.
    """
    count, spacing = np.size(thresholds_hu), np.asarray(spacing_mm, float)
    levels = np.pad(threshold_levels(hu, thresholds_hu), 1, constant_values=count)
    table = cell_table(spacing) if hu.ndim == 3 else plane_table(spacing)
    levels = levels.reshape(-1, *levels.shape[-2:])
    return tile_curves(levels, count, table, levels.shape[1:])[0].sum(axis=(0, 1, 2))


@parallel_kernel
def _accumulate(
    levels: np.ndarray, reach: int, table: np.ndarray, tile: np.ndarray, curves: np.ndarray, cells: np.ndarray
) -> None:
    for z in prange(len(curves)):
        _accumulate_layer(levels[z], levels[z + reach], table, tile, curves[z], cells[z])


@kernel
def _accumulate_layer(
    lower: np.ndarray, upper: np.ndarray, table: np.ndarray, tile: np.ndarray, curves: np.ndarray, cells: np.ndarray
) -> None:
    """A cell's filling changes only at its corners' levels. Add each change there, then sum over the thresholds."""
    count, functionals = curves.shape[2:]
    corners = np.empty(8, np.uint8)
    for y in range(lower.shape[0] - 1):
        for x in range(lower.shape[1] - 1):
            lowest, highest = NOT_LUNG, 0
            for corner in range(8):
                level = (upper if corner & 4 else lower)[y + (corner >> 1 & 1), x + (corner & 1)]
                corners[corner], lowest, highest = level, min(lowest, level), max(highest, level)
            if highest == NOT_LUNG:
                continue
            j, i = y // tile[0], x // tile[1]
            cells[j, i] += 1
            before = 0
            for level in range(lowest, min(highest + 1, count)):
                filling = 0
                for corner in range(8):
                    filling |= (corners[corner] <= level) << corner
                for functional in range(functionals):
                    curves[j, i, level, functional] += table[filling, functional] - table[before, functional]
                before = filling
    for j, i in np.ndindex(cells.shape):
        if cells[j, i]:
            for level in range(1, count):
                for functional in range(functionals):
                    curves[j, i, level, functional] += curves[j, i, level - 1, functional]
