"""Minkowski functionals as curves over thresholds (Thönnes, Bhalerao and Parr, MIUA 2010)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import inlined, kernel, subroutine
from ..core.geometry import Geometry
from ..core.threads import Span, run_in_spans
from .crofton import cell_table, plane_table

NOT_LUNG = 255
FUNCTIONALS = 4
SLAB = 8
SORTING_NETWORK = np.array([*map(int, "02134657 04152637 01234567 2435 1436 123456".replace(" ", ""))]).reshape(-1, 2)
"""Nineteen exchanges that sort any eight numbers."""


class TileCurves(NamedTuple):
    """Some layers of tiles.

    Attributes:
        curves: Shape (layers, rows, columns, thresholds, functionals).
        cells: How many cells each tile counted.
    """

    layers: slice
    curves: np.ndarray
    cells: np.ndarray


def threshold_levels(hu: np.ndarray, thresholds_hu: ArrayLike, mask: np.ndarray | None = None) -> np.ndarray:
    """For each voxel, the first of the rising thresholds that it is at or below; ``NOT_LUNG`` outside the mask.

    ``hu``, the boolean ``mask`` and the uint8 result have one shape. Above all thresholds, the level is their
    number.
    """
    thresholds = np.asarray(thresholds_hu, float).ravel()
    if not 0 < len(thresholds) < NOT_LUNG or np.any(np.diff(thresholds) <= 0):
        raise ValueError(f"Give 1 to {NOT_LUNG - 1} rising thresholds.")
    if hu.dtype.kind == "i" and np.abs(thresholds).max() < np.iinfo(hu.dtype).max:  # the same answer, faster
        thresholds = np.floor(thresholds).astype(hu.dtype)
    levels = np.empty(hu.shape, np.uint8)
    rows = np.ascontiguousarray(hu).reshape(-1, hu.shape[-1])
    run_in_spans(_count_below, len(rows), rows, thresholds, levels.reshape(rows.shape))
    if mask is not None:
        levels[~mask] = NOT_LUNG
    return levels


def tile_curves(levels: np.ndarray, count: int, table: np.ndarray, tile: ArrayLike) -> Iterator[TileCurves]:
    """Local functionals of the voxels at or below each threshold, in one pass for all thresholds.

    A cell lies between 2 × 2 × 2 voxels and is counted only if all are lung, so the pleura is no surface. There is a
    layer of cells between each two slices or, with a plane table, in each slice. The curves of tiles add up exactly
    to those of any window made of them. They come a few layers at a time.

    Args:
        levels: From ``threshold_levels``.
        count: How many thresholds there are.
        table: From ``cell_table``, or from ``plane_table`` to measure each slice alone.
        tile: Cells in a tile, along the rows and the columns.
    """
    reach = int(table.shape[1] == FUNCTIONALS)
    sizes = np.asarray(tile, np.int64)
    changes = _changes(table)
    for start in range(0, len(levels) - reach, SLAB):
        slab = np.ascontiguousarray(levels[start : start + SLAB + reach])
        shape = (len(slab) - reach, *(-(-np.array(levels.shape[1:]) // sizes)))
        curves = np.empty((*shape, count, table.shape[1]))
        cells = np.zeros(shape, np.int32)
        run_in_spans(_accumulate, len(curves), slab, reach, changes, sizes, curves, cells)
        yield TileCurves(slice(start, start + len(cells)), curves, cells)


def tile_grid(voxels: Geometry, tile: int, in_plane: bool) -> Geometry:
    """Where the centres of square tiles lie. A cell is half a voxel beyond its first corner.

    ``tile`` is the number of voxels along a tile's side in y and x. A tile is one cell deep.
    """
    reach = int(not in_plane)
    shape = (voxels.shape[0] - reach, *voxels.shape[1:])
    return Geometry(shape, voxels.points_at((reach / 2, 0.5, 0.5)), voxels.steps_mm).scaled((1, tile, tile))


def minkowski_curves(hu: np.ndarray, thresholds_hu: ArrayLike, spacing_mm: ArrayLike) -> np.ndarray:
    """The functionals of a whole array, one row a threshold.

    Volume, surface, mean breadth and Euler number for a 3D array; area, perimeter and Euler number for a 2D one.

    ``hu`` has axes (z, y, x) or (y, x), as has ``spacing_mm``. Units are mm³, mm², mm and a count; or mm², mm and
    a count.
    """
    count = np.size(thresholds_hu)
    spacing = np.asarray(spacing_mm, float)
    levels = np.pad(threshold_levels(hu, thresholds_hu), 1, constant_values=count)
    table = cell_table(spacing) if hu.ndim == 3 else plane_table(spacing)
    levels = levels.reshape(-1, *levels.shape[-2:])
    return np.sum([part.curves.sum(axis=(0, 1, 2)) for part in tile_curves(levels, count, table, levels.shape[1:])], 0)


def _changes(table: np.ndarray) -> np.ndarray:
    """What a cell gains as one more corner fills, by its filling and that corner.

    The values are whole multiples of a power of two, so their sums are exact in any order.
    """
    quantum = 2.0 ** (np.ceil(np.log2(np.abs(table).max(axis=0))) - 22)
    rounded = np.pad(np.round(table / quantum) * quantum, ((0, 0), (0, FUNCTIONALS - table.shape[1])))
    return (rounded[np.arange(256)[:, None] | 1 << np.arange(8)] - rounded[:, None]).ravel()


@kernel
def _count_below(span: Span, rows: np.ndarray, thresholds: np.ndarray, levels: np.ndarray) -> None:
    for y in range(*span):
        values, counts = rows[y], levels[y]
        counts.fill(0)
        for threshold in thresholds:
            for x in range(len(values)):
                counts[x] += np.uint8(values[x] > threshold)


@kernel
def _accumulate(
    span: Span,
    levels: np.ndarray,
    reach: int,
    changes: np.ndarray,
    tile: np.ndarray,
    curves: np.ndarray,
    cells: np.ndarray,
) -> None:
    """A cell's filling changes only at its corners' levels. Add each change there, then sum over the thresholds."""
    _, rows, columns, count, functionals = curves.shape
    height, width = levels.shape[1] - 1, levels.shape[2] - 1
    keys, steps = np.empty((8, width + 64), np.uint16), np.empty((columns, (count + 1) * FUNCTIONALS))
    for layer_row in range(span[0] * rows, span[1] * rows):
        z, j = layer_row // rows, layer_row % rows
        steps.fill(0)
        for y in range(j * tile[0], min((j + 1) * tile[0], height)):
            _sort_corners(levels[z], levels[z + reach], y, keys)
            for i in range(columns):
                for x in range(i * tile[1], min((i + 1) * tile[1], width)):
                    if keys[7, np.uint64(x)] >> 3 != NOT_LUNG:
                        cells[z, j, i] += 1
                        _add_cell(keys, np.uint64(x), changes, steps, np.uint64(i))
        for i in range(columns):
            own = steps[i]
            for place in range(count * FUNCTIONALS):
                own[np.uint64(place + FUNCTIONALS)] += own[np.uint64(place)]
            for level in range(count):
                for functional in range(functionals):
                    curves[z, j, i, level, functional] = own[np.uint64(level * FUNCTIONALS + functional)]


@subroutine
def _sort_corners(lower: np.ndarray, upper: np.ndarray, y: int, keys: np.ndarray) -> None:
    """For a row of cells at once: each corner's level and number in one key, in rising order."""
    for corner in range(8):
        source, row = (upper if corner & 4 else lower)[y + (corner >> 1 & 1), corner & 1 :], keys[corner]
        for x in range(lower.shape[1] - 1):
            row[x] = source[x] << 3 | corner
    for exchange in range(len(SORTING_NETWORK)):
        low, high = keys[SORTING_NETWORK[exchange, 0]], keys[SORTING_NETWORK[exchange, 1]]
        for x in range((lower.shape[1] + 62) // 64 * 64):  # whole SIMD blocks, as the rest would be slow
            one, other = low[x], high[x]
            low[x], high[x] = (one, other) if one < other else (other, one)


@inlined
def _add_cell(keys: np.ndarray, x: np.uint64, changes: np.ndarray, steps: np.ndarray, tile: np.uint64) -> None:
    filling = np.int64(0)
    for rank in range(8):
        level, corner = np.int64(keys[rank, x]) >> 3, np.int64(keys[rank, x]) & 7
        source, target = (filling << 3 | corner) * FUNCTIONALS, level * FUNCTIONALS
        for functional in range(FUNCTIONALS):  # unsigned indices skip the test for negative ones
            steps[tile, np.uint64(target + functional)] += changes[np.uint64(source + functional)]
        filling |= 1 << corner
