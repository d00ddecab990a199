"""What closing a lung's mask takes in from the mediastinum: the great vessels at the hilum, and tongues of fat.

The limits are heuristics, set on LIDC-IDRI-0001, -0002, -0028 and QIN-LSC-0003, -0014, -0064.
"""

import numpy as np

from ..core.filters import binary_dilation, binary_erosion, binary_opening
from ..core.geometry import Box, bounding_box
from .body import AIR_BELOW_HU
from .components import touching

SOLID_ABOVE_HU = -200.0
VESSEL_RADIUS_MM = 3.1
"""Lobar arteries and veins are wider than this, and most segmental ones narrower."""
HILUM_FROM_AIRWAYS_MM = 25.0
HILUM_FROM_MIDLINE_MM = 90.0
VESSEL_REACH_MM = 20.0
MASS_RADIUS_MM = 8.0
"""No vessel within the mask is this wide. A mass or a consolidation stays in it, with the tissue around it."""
PURE_FAT_HU = (-150.0, -50.0)
PAD_RADIUS_MM = 3.0
TONGUE_RADIUS_MM = 1.8
FAT_REACH_MM = 12.0


def find_mediastinal_tissue(
    hu: np.ndarray, lung: np.ndarray, airways: np.ndarray, spacing_mm: np.ndarray, midline: float
) -> np.ndarray:
    """The part of the lungs' mask that is neither lung nor a vessel within it.

    Args:
        hu: Blocks of about 1.5 mm, with axes (z, y, x). ``lung``, ``airways`` and the result are masks on them.
        midline: Column of the body's middle.
    """
    found = np.zeros_like(lung)
    is_central = np.abs(np.arange(lung.shape[2]) - midline) * spacing_mm[2] < HILUM_FROM_MIDLINE_MM
    if (bronchi := airways & is_central).any():
        box = _below_apex(bounding_box(bronchi, HILUM_FROM_AIRWAYS_MM / spacing_mm), lung)
        hilum = binary_dilation(bronchi[box], spacing_mm, HILUM_FROM_AIRWAYS_MM) & is_central[box[2]]
        found[box] = _find_hilar_vessels(hu[box], lung[box], hilum, spacing_mm)
    beside_heart = np.s_[: len(hu) // 2 + 1, : hu.shape[1] * 3 // 5 + 1]
    found[beside_heart] |= _find_fat_tongues(hu[beside_heart], lung[beside_heart], spacing_mm)
    return found


def _below_apex(box: Box, lung: np.ndarray) -> Box:
    """Without the top fifth of the lungs, where the airway is the trachea."""
    heights = bounding_box(lung)[0]
    stop = heights.stop - (heights.stop - heights.start) // 5
    return slice(box[0].start, max(min(box[0].stop, stop), box[0].start + 1)), *box[1:]


def _find_hilar_vessels(hu: np.ndarray, lung: np.ndarray, hilum: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Wide, solid tissue that runs on from the mediastinum."""
    solid = hu > SOLID_ABOVE_HU
    cores = binary_erosion(solid, spacing_mm, VESSEL_RADIUS_MM) & hilum
    if (masses := binary_erosion(solid & lung, spacing_mm, MASS_RADIUS_MM)).any():
        cores &= ~binary_dilation(masses, spacing_mm, 3 * MASS_RADIUS_MM)
    vessels = _follow(cores & lung, cores & ~lung, spacing_mm, VESSEL_REACH_MM)
    return binary_dilation(vessels, spacing_mm, VESSEL_RADIUS_MM + spacing_mm[2]) & lung & (hu > AIR_BELOW_HU)


def _find_fat_tongues(hu: np.ndarray, lung: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Fat that runs on from a pad outside the mask. The blurred edge of a vessel is as dense, but thinner."""
    fat = (hu > PURE_FAT_HU[0]) & (hu < PURE_FAT_HU[1])
    pads = binary_opening(fat & ~lung, spacing_mm, PAD_RADIUS_MM)
    tongues = _follow(binary_opening(fat, spacing_mm, TONGUE_RADIUS_MM), pads, spacing_mm, FAT_REACH_MM)
    return tongues & lung


def _follow(mask: np.ndarray, start: np.ndarray, spacing_mm: np.ndarray, reach_mm: float) -> np.ndarray:
    """The part of a mask that is joined to another, and within a distance of it."""
    near = mask & binary_dilation(start, spacing_mm, reach_mm)
    return touching(near | start, start) & mask
