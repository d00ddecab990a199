"""Features for tissue classes: Minkowski curves in a small and a large window around each tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import prange

from ..core.compiled import parallel_kernel
from ..core.filters import eroded, gaussian
from ..core.geometry import Geometry
from ..core.volume import Volume
from .crofton import cell_table, plane_table
from .minkowski import threshold_levels, tile_curves

THRESHOLDS_HU = (-980, -965, -950, -930, -905, -875, -840, -800, -740, -660, -550, -400)
VOXEL_MM = np.array([2.5, 1.0, 1.0])
"""Functionals depend on resolution, so every scan is brought to this one, which most clinical scans reach."""
BLUR_MM = 0.9
TILE = 3
WINDOW_RADII = (1, 3)
"""In tiles: windows of 9 and 21 mm."""
SLAB = 8


class TileCurves(NamedTuple):
    """Some layers of tiles: which they are, which tiles hold lung, and a row of features for each of those."""

    layers: slice
    mask: np.ndarray
    features: np.ndarray


def standard_levels(hu: Volume, lung: np.ndarray, in_plane: bool) -> Volume:
    """Threshold levels of calibrated HU at the standard resolution. Lung that the pleura blurs into is left out."""
    spacing = hu.geometry.spacing_mm
    sigma = np.array([0 if in_plane else np.sqrt(max(VOXEL_MM[0] ** 2 - spacing[0] ** 2, 0) / 12), BLUR_MM, BLUR_MM])
    grid = hu.geometry.with_spacing((spacing[0] if in_plane else VOXEL_MM[0], *VOXEL_MM[1:]))
    blurred = hu.with_array(gaussian(np.minimum(hu.array, np.float32(100)), sigma / spacing)).resampled(grid)
    inside = hu.with_array(lung).resampled(grid, nearest=True).array
    deep = eroded(inside, (np.inf if in_plane else VOXEL_MM[0] / 1.5, *VOXEL_MM[1:]), 2.0)
    return blurred.with_array(threshold_levels(blurred.array, THRESHOLDS_HU, deep if deep.any() else inside))


def tile_grid(levels: Geometry, in_plane: bool) -> Geometry:
    """Where the tiles' centres lie. A cell is half a voxel beyond its first corner."""
    reach = int(not in_plane)
    cells = Geometry(
        (levels.shape[0] - reach, *levels.shape[1:]), levels.points_at((reach / 2, 0.5, 0.5)), levels.steps_mm
    )
    return cells.scaled((1, TILE, TILE))


def tissue_curves(levels: Volume, in_plane: bool) -> Iterator[TileCurves]:
    """Each window's functionals per cell of lung, a few layers at a time."""
    table = plane_table(VOXEL_MM[1:]) if in_plane else cell_table(VOXEL_MM)
    reach = int(not in_plane)
    for start in range(0, len(levels.array) - reach, SLAB):
        curves, cells = tile_curves(levels.array[start : start + SLAB + reach], len(THRESHOLDS_HU), table, (TILE, TILE))
        curves, tiles = curves.reshape(*cells.shape, -1), np.argwhere(cells)
        features = np.hstack([_window_means(curves, cells, tiles, radius) for radius in WINDOW_RADII])
        yield TileCurves(slice(start, start + len(cells)), cells > 0, np.sign(features) * np.sqrt(np.abs(features)))


@parallel_kernel
def _window_means(curves: np.ndarray, cells: np.ndarray, tiles: np.ndarray, radius: int) -> np.ndarray:
    means = np.zeros((len(tiles), curves.shape[3]), np.float32)
    for n in prange(len(tiles)):
        z, y, x = tiles[n, 0], tiles[n, 1], tiles[n, 2]
        total, count = np.zeros(curves.shape[3]), 0
        for j in range(max(y - radius, 0), min(y + radius + 1, cells.shape[1])):
            for i in range(max(x - radius, 0), min(x + radius + 1, cells.shape[2])):
                count += cells[z, j, i]
                for k in range(len(total)):
                    total[k] += curves[z, j, i, k]
        for k in range(len(total)):
            means[n, k] = total[k] / count
    return means
