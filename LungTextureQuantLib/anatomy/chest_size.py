"""Telling a child's chest from an adult's, before the lungs are known."""

import numpy as np
from scipy import ndimage

from ..core.filters import block_mean, gaussian
from .body import AIR_BELOW_HU

ADULT_WIDTH_MM = 270.0
"""Across both lungs: the median of the public scans in docs/validation.md."""
CHILD_BELOW_MM = 195.0
"""The narrowest of those measures 246 mm, and an expiration takes off up to a tenth."""
MAX_CHILD_BODY_MM = 290.0
"""An adult's lungs are narrow too at the apex or after surgery, but the body around them is not."""
SMALLEST_SCALE = 0.2
SAMPLED_SLICES, SAMPLED_PIXELS = 24, 256
LUNG_FROM_HU = -950.0
"""The mean of lung with its vessels is above this, and that of the air in a room or a table below."""
MAX_OPEN_SHARE = 0.2


def child_scale(hu: np.ndarray, unscanned_pixels: np.ndarray, pixel_mm: np.ndarray) -> float:
    """The chest's width as a share of an adult's; exactly 1 for adults, and where the field of view hides the width."""
    rows, columns = (np.flatnonzero(~unscanned_pixels.all(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return 1.0
    factor = -(-max(len(rows), len(columns)) // SAMPLED_PIXELS)
    sample = gaussian(block_mean(hu[:: -(-len(hu) // SAMPLED_SLICES)], (1, factor, factor)), (0, 0.6, 0.6))
    outside_field = block_mean(unscanned_pixels[None], (1, factor, factor))[0] > 0
    edge = ndimage.binary_dilation(outside_field, border_value=1)
    enclosed, cut = np.moveaxis([_lung_like_air(plane, outside_field, edge) for plane in sample], 1, 0)
    areas = np.count_nonzero(enclosed, axis=(1, 2))
    if not areas.any() or np.count_nonzero(cut) > MAX_OPEN_SHARE * areas.sum():
        return 1.0
    is_wide = areas > 0.5 * areas.max()
    extents_mm = _extents(enclosed[is_wide].any(axis=0)) * pixel_mm * factor
    across = extents_mm.argmax()  # the header may be turned
    trunks = (ndimage.binary_opening(plane > AIR_BELOW_HU, iterations=3) for plane in sample[is_wide])
    body_mm = min(_extents(trunk)[across] for trunk in trunks) * pixel_mm[across] * factor
    if extents_mm[across] >= CHILD_BELOW_MM or body_mm >= MAX_CHILD_BODY_MM:
        return 1.0
    return max(float(extents_mm[across]) / ADULT_WIDTH_MM, SMALLEST_SCALE)


def _lung_like_air(hu: np.ndarray, outside_field: np.ndarray, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In one slice, the large parts that tissue encloses, and those that reach the edge of the field."""
    air = (hu < AIR_BELOW_HU) & ~outside_field
    parts, count = ndimage.label(air)
    inner = ndimage.binary_erosion(air, iterations=3)
    sizes = np.bincount(parts[inner], minlength=count + 1)
    means = np.bincount(parts[inner], hu[inner], count + 1) / np.maximum(sizes, 1)
    is_lung = (sizes > 0.003 * np.count_nonzero(~outside_field)) & (means > LUNG_FROM_HU)
    is_open = np.bincount(parts[edge], minlength=count + 1) > 0
    return (is_lung & ~is_open)[parts], (is_lung & is_open)[parts]


def _extents(plane: np.ndarray) -> np.ndarray:
    """How many rows and columns a mask spans."""
    used = (np.flatnonzero(plane.any(axis=axis)) for axis in (1, 0))
    return np.array([np.ptp(indices) + 1 if len(indices) else 0 for indices in used])
