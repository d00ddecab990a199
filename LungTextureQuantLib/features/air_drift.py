"""By how much air reads differently at two visits.

A few HU matter here, and a scan's own calibration moves by more than that with its noise. These estimates are medians
over all the air of a kind, which neither noise nor clipping shifts. The lengths are heuristics, set on simulated
follow-ups of LIDC-IDRI-0001, LIDC-IDRI-0003, QIN-LSC-0003 and QIN-LSC-0028.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.filters import binary_erosion
from ..core.geometry import bounding_box
from ..core.scan import FLOOR_HU

AIRWAY_MARGIN_MM = 4.0
MIN_AIRWAY_VOXELS = 100
BLOCK_MM = 8.0
MIN_BLOCKS = 50
MIN_FLOOR_SHARE = 0.001
"""A lowest value that is this common is where the scanner clips, or pads."""
ABOVE_FLOOR_HU = 8.0
ROOM_AIR_BELOW_HU = -940.0


def measure_airway_air(hu: np.ndarray, airways: np.ndarray, spacing_mm: np.ndarray) -> float | None:
    """The median HU deep in the trachea and main bronchi, or None. ``airways`` is boolean, with the shape of ``hu``."""
    if not airways.any():
        return None
    box = bounding_box(airways, 2 * AIRWAY_MARGIN_MM / spacing_mm)
    values = hu[box][binary_erosion(airways[box], spacing_mm, AIRWAY_MARGIN_MM)]
    if len(values) < MIN_AIRWAY_VOXELS or np.mean(values == values.min()) > 0.5:
        return None
    return float(np.median(values))


def measure_room_air(hu: np.ndarray, lung: np.ndarray, spacing_mm: np.ndarray) -> float | None:
    """The median HU of the air before and beside the chest, or None. The table and its cushions lie further back.

    ``hu`` and the boolean ``lung`` are upright, with shape (z, y, x).
    """
    heights, rows, _ = bounding_box(lung)
    front = np.s_[heights, : (rows.start + rows.stop) // 2]
    factors = np.maximum(np.rint(BLOCK_MM / spacing_mm), 1).astype(int)
    blocks = _cut_into_blocks(hu[front], factors)
    if not blocks.size:
        return None
    lowest = blocks.min()
    floor_hu = lowest if np.mean(blocks == lowest) > MIN_FLOOR_SHARE else FLOOR_HU
    medians = np.median(blocks, axis=-1)
    is_air = (medians > floor_hu + ABOVE_FLOOR_HU) & (medians < ROOM_AIR_BELOW_HU)
    is_air &= ~_cut_into_blocks(lung[front], factors).any(axis=-1)
    is_air = ndimage.binary_erosion(is_air, np.ones((1, 3, 3)))
    return float(np.median(medians[is_air])) if np.count_nonzero(is_air) >= MIN_BLOCKS else None


def agree_on_drift(shifts_hu: Sequence[float]) -> tuple[float, float]:
    """The drift that every place shows, and by how much it may be wrong in the lungs, both in HU.

    A scanner's drift moves all air alike. What moves one place only is scatter, clothing or mucus.

    Example:
        >>> agree_on_drift([10.0, 14.0]), agree_on_drift([-2.0, 8.0])
        ((10.0, 2.0), (0.0, 3.0))
    """
    if len(shifts_hu) < 2:
        return (shifts_hu[0], abs(shifts_hu[0])) if shifts_hu else (0.0, 0.0)
    drift = float(np.clip(0, min(shifts_hu), max(shifts_hu)))
    return drift, abs(float(np.mean(shifts_hu)) - drift)


def _cut_into_blocks(array: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Shape (z, y, x, voxels), without the rest that fills no block."""
    counts = array.shape // factors
    whole = array[tuple(map(slice, counts * factors))].reshape(np.column_stack([counts, factors]).ravel())
    return whole.transpose(0, 2, 4, 1, 3, 5).reshape(*counts, factors.prod())
