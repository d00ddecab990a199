"""Taking into the mask the parts of a lung that hold no air.

The limits here are heuristics, with no published source.
"""

import numpy as np

from ..core.filters import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_opening,
    block_mean,
    block_repeat,
    distance_to,
    gaussian,
)
from ..core.geometry import bounding_box
from .body import AIR_BELOW_HU
from .components import fill_holes, touching
from .sides import LEFT, RIGHT

CLOSING_MM = 7.0
"""Bridges vessels and nodules."""
DENT_MM = 60.0
"""Bridges consolidation under the ribs."""
LID_MM = 10.0
MEDIASTINUM_MM = 55.0
GROUND_GLASS_BELOW_HU = -250.0
"""Fat, the least dense thing in a chest wall, is well above this."""
BONE_FROM_HU = 180.0
HAZE_CORE_MM = 2.0
HAZE_REACH_MM = 4.0
"""Ground glass holds a disc of the first radius, and is taken in this far around it."""
LID_CLOSING_MM = 3.0
BLOCK_MM = 3.0
"""Dents are looked for in blocks of about this size."""
NORMAL_BLUR_MM = 7.0
MIN_FACING_COSINE = 0.5
"""Between the surface's inward normal and the way to the chest's centre, where the surface faces the ribs."""
MIN_BONE_SHARE = 0.1
BONE_MARGIN_MM = 4.0
DENT_CORE_MM = 3.0
MIN_DENT_DEPTH_MM = 7
LID_REACH_MM = 15.0
"""From the deep part of a dent."""


def include_ground_glass(hu: np.ndarray, aerated: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Add hazy lung. The blurred edge of any lung has the same density, but is too thin to hold a disc."""
    hazy = (hu < GROUND_GLASS_BELOW_HU) & (hu >= AIR_BELOW_HU)
    cores = binary_erosion(hazy, (np.inf, *spacing_mm[1:]), HAZE_CORE_MM)
    return touching(aerated | (hazy & binary_dilation(cores, spacing_mm, HAZE_REACH_MM)), aerated)


def include_opacities(hu: np.ndarray, sides: np.ndarray, spacing_mm: np.ndarray, midline: float) -> np.ndarray:
    """Add vessels, nodules and subpleural opacities, one side at a time so that the mediastinum stays out.

    A dent under the ribs gets a lid, and whatever the lung then encloses is lung. A mass that reaches from the
    pleura to the hilum is not enclosed.
    """
    filled = sides.copy()
    rows = bounding_box(sides)[1]
    centre = np.array([(rows.start + rows.stop) / 2, midline])
    for side in (RIGHT, LEFT):
        if (sides == side).any():
            box = bounding_box(sides == side, 3)
            lung = _closed(sides[box] == side, spacing_mm, CLOSING_MM)
            bone = (hu[box] > BONE_FROM_HU) & ~lung
            if (lids := _costal_lids(lung, bone, spacing_mm, centre - (box[1].start, box[2].start))).any():
                lung = _closed(lung | (lids & ~bone), spacing_mm, LID_CLOSING_MM)
            filled[box][fill_holes(lung) & (filled[box] == 0)] = side
    return filled


def _closed(mask: np.ndarray, spacing_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """Close with empty space all round, so that nothing sticks to the array's edge."""
    margins = (radius_mm / spacing_mm).astype(int) + 1
    inner = tuple(slice(margin, -margin) for margin in margins)
    return binary_closing(np.pad(mask, np.column_stack([margins, margins])), spacing_mm, radius_mm)[inner]


def _costal_lids(lung: np.ndarray, bone: np.ndarray, spacing_mm: np.ndarray, chest_centre: np.ndarray) -> np.ndarray:
    """The outer layer of deep dents in the surface that faces the ribs, where a healthy lung is convex.

    An overinflated lung bulges between the ribs, but the dents that they make are shallow and hold bone.
    """
    factors = np.maximum(np.rint(BLOCK_MM / spacing_mm), 1).astype(int)
    spacing = spacing_mm * factors
    unpadded = np.s_[4:-4, 4:-4, 4:-4]
    coarse = block_mean(lung, factors) > 0.5
    hull = np.pad(_closed(coarse, spacing, DENT_MM), 4)
    inwards = np.stack([slope[unpadded] for slope in np.gradient(gaussian(hull, NORMAL_BLUR_MM / spacing), *spacing)])
    to_centre = (chest_centre / factors[1:] - np.moveaxis(np.indices(coarse.shape[1:]), 0, -1)) * spacing[1:]
    from_centre = np.linalg.norm(to_centre, axis=-1)
    along = inwards[1] * to_centre[..., 0] + inwards[2] * to_centre[..., 1]
    facing = (along > MIN_FACING_COSINE * from_centre * np.linalg.norm(inwards, axis=0)) & (
        from_centre > MEDIASTINUM_MM
    )
    depth = distance_to(~hull, spacing, LID_MM + 1)[unpadded]
    dents = hull[unpadded] & ~coarse & facing
    near_bone = binary_dilation(block_mean(bone, factors) > MIN_BONE_SHARE, spacing, BONE_MARGIN_MM)
    deep = binary_opening(dents & ~near_bone, spacing, DENT_CORE_MM) & (depth > MIN_DENT_DEPTH_MM)
    return block_repeat(dents & (depth <= LID_MM) & binary_dilation(deep, spacing, LID_REACH_MM), factors, lung.shape)
