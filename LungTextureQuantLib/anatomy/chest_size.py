"""Telling a child's chest from an adult's, before the lungs are known."""

import numpy as np
from scipy import ndimage

from ..core.filters import block_mean, gaussian
from .body import AIR_BELOW_HU

ADULT_WIDTH_MM = 270.0
"""Across both lungs: the median of the public scans in docs/validation.md."""
CHILD_BELOW_MM = 195.0
"""The narrowest of those measures 246 mm, and an expiration takes off up to a tenth."""
MAX_CHILD_BODY_MM = 275.0
"""An adult's lungs are narrow too at the apex or after surgery, but the body around them is not."""
PAIR_WIDTH_OVER_DEPTH = 1.08
"""One lung is deeper than wide. Beside two whole ones the body does not count, as it may include the arms."""
SMALLEST_SCALE = 0.2
SAMPLED_SLICES, SAMPLED_PIXELS = 24, 256
LUNG_FROM_HU = -965.0
"""Most of a lung is above this, and most of the air in a room below."""
MAX_OPEN_SHARE = 0.35


def child_scale(hu: np.ndarray, unscanned_pixels: np.ndarray, pixel_mm: np.ndarray) -> float:
    """The chest's width as a share of an adult's; exactly 1 for adults, and where the field of view hides the width."""
    rows, columns = (np.flatnonzero(~unscanned_pixels.all(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return 1.0
    factor = -(-max(len(rows), len(columns)) // SAMPLED_PIXELS)
    sample = gaussian(block_mean(hu[:: -(-len(hu) // SAMPLED_SLICES)], (1, factor, factor)), (0, 0.6, 0.6))
    outside_field = block_mean(unscanned_pixels[None], (1, factor, factor))[0] > 0
    edge = ndimage.binary_dilation(outside_field, border_value=1)
    enclosed, cut = np.array([_lung_like_air(plane, outside_field, edge) for plane in sample]).swapaxes(0, 1)
    areas = np.count_nonzero(enclosed, axis=(1, 2))
    if not areas.any() or np.count_nonzero(cut) > MAX_OPEN_SHARE * areas.sum():
        return 1.0
    is_wide = areas > 0.5 * areas.max()
    width_mm = _longest_extent(enclosed[is_wide].max(axis=0), pixel_mm * factor)
    trunks = (ndimage.binary_opening(plane > AIR_BELOW_HU, iterations=3) for plane in sample[is_wide])
    body_mm = np.median([_longest_extent(trunk, pixel_mm * factor) for trunk in trunks])
    depth_mm = np.ptp(np.flatnonzero(enclosed[is_wide].any(axis=(0, 2)))) * pixel_mm[0] * factor
    has_whole_pair = len(areas) > 2 and not (is_wide[0] or is_wide[-1]) and width_mm > PAIR_WIDTH_OVER_DEPTH * depth_mm
    if width_mm >= CHILD_BELOW_MM or (body_mm >= MAX_CHILD_BODY_MM and not has_whole_pair):
        return 1.0
    return max(width_mm / ADULT_WIDTH_MM, SMALLEST_SCALE)


def _lung_like_air(hu: np.ndarray, outside_field: np.ndarray, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In one slice, the large parts that tissue encloses, and the lung that the edge of the field lays open.

    The foam of a table is as dense as lung, but lies behind the body.
    """
    air = (hu < AIR_BELOW_HU) & ~outside_field
    parts, count = ndimage.label(air)
    inner = ndimage.binary_erosion(air, iterations=3)
    dense = ndimage.binary_opening(inner & (hu > LUNG_FROM_HU), iterations=2)
    sizes, dense_sizes = (
        np.bincount(parts[mask], minlength=count + 1) for mask in (inner, inner & (hu > LUNG_FROM_HU))
    )
    is_lung = (sizes > 0.003 * np.count_nonzero(~outside_field)) & (4 * dense_sizes > sizes)
    is_open = np.bincount(parts[edge], minlength=count + 1) > 0
    tissue_above = np.cumsum(np.count_nonzero(hu > AIR_BELOW_HU, axis=1))
    is_beside_body = (tissue_above > 0.1 * tissue_above[-1]) & (tissue_above < 0.75 * tissue_above[-1])
    return (is_lung & ~is_open)[parts], is_open[parts] & dense & is_beside_body[:, None]


def _longest_extent(plane: np.ndarray, pixel_mm: np.ndarray) -> float:
    """In millimetres, along the rows or the columns, since the header may be turned."""
    used = (np.flatnonzero(plane.any(axis=axis)) for axis in (1, 0))
    return float(max(pixel_mm * [np.ptp(indices) + 1 if len(indices) else 0 for indices in used]))
