"""Taking into the mask the parts of a lung that hold no air."""

import numpy as np

from ..core.filters import block_mean, block_repeat, closed, dilated, gaussian, opened
from ..core.geometry import bounding_box
from .components import holes_filled
from .sides import LEFT, RIGHT

CLOSING_MM = 7.0
"""Bridges vessels and nodules."""
DENT_MM = 30.0
"""Bridges consolidation under the ribs."""
BONE_FROM_HU = 180.0


def with_dense_parts(hu: np.ndarray, sides: np.ndarray, spacing_mm: np.ndarray, midline: float) -> np.ndarray:
    """Add vessels, nodules and subpleural opacities, one side at a time so that the mediastinum stays out."""
    filled = sides.copy()
    centre = np.array([np.mean([(rows := bounding_box(sides)[1]).start, rows.stop]), midline])
    for side in (RIGHT, LEFT):
        if (sides == side).any():
            box = bounding_box(sides == side, 3)
            lung = _closed(sides[box] == side, spacing_mm, CLOSING_MM)
            dents = _costal_dents(lung, spacing_mm, centre - (box[1].start, box[2].start))
            if dents.any():
                dents &= ~dilated((hu[box] > BONE_FROM_HU) & ~lung, spacing_mm, 2.0)
                lung = _closed(lung | dents, spacing_mm, 3.0)
            filled[box][holes_filled(lung) & (filled[box] == 0)] = side
    return filled


def _closed(mask: np.ndarray, spacing_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """Close with empty space all round, so that nothing sticks to the array's edge."""
    margins = (radius_mm / spacing_mm).astype(int) + 1
    inner = tuple(slice(margin, -margin) for margin in margins)
    return closed(np.pad(mask, np.column_stack([margins, margins])), spacing_mm, radius_mm)[inner]


def _costal_dents(lung: np.ndarray, spacing_mm: np.ndarray, chest_centre: np.ndarray) -> np.ndarray:
    """Deep dents in the surface that faces the ribs. A healthy lung is convex there, unlike at hilum and diaphragm."""
    factors = np.maximum(np.rint(3.0 / spacing_mm), 1).astype(int)
    spacing = spacing_mm * factors
    coarse = block_mean(lung, factors) > 0.5
    hull = _closed(coarse, spacing, DENT_MM)
    smooth = gaussian(np.pad(hull, 4), 7.0 / spacing)
    inwards = np.stack(np.gradient(smooth, *spacing))[:, 4:-4, 4:-4, 4:-4]
    to_centre = (chest_centre / factors[1:] - np.moveaxis(np.indices(hull.shape[1:]), 0, -1)) * spacing[1:]
    to_centre /= np.linalg.norm(to_centre, axis=-1, keepdims=True) + 1e-9
    facing = inwards[1] * to_centre[..., 0] + inwards[2] * to_centre[..., 1] > 0.5 * np.linalg.norm(inwards, axis=0)
    dents = hull & ~coarse & facing
    deep = opened(dents, spacing, 3.0)
    return block_repeat(dents & dilated(deep, spacing, 9.0), factors, lung.shape)
