"""Telling holes from the lobules that patchy haze spares.

Both are dark islands to the network, which sees only a few centimetres. But a spared lobule is as dense as the other
spared lung of its region, and a hole is much darker.
"""

from dataclasses import replace

import numpy as np

from ..core.filters import gaussian, masked_gaussian
from ..core.scan import AIR_HU
from .lesion_features import CELL, cell_shares
from .parenchyma import USUAL_G_L, Parenchyma
from .structures import CERTAIN, Structure
from .subtype_features import IN_PLANE, PIXEL_MM

INTACT_BELOW = 0.15
"""A pixel's probability of being a lesion."""
INTACT_RANGE_G_L = (60.0, 350.0)
USUAL_WEIGHT = 0.001
"""Of ``USUAL_G_L``, which stands for intact lung in a region that has none."""
CELL_BLUR = 0.4
REGION_BLUR_MM = 20.0
DARKEST_POWER = -6
"""A mean of this power lies near the darker of two levels."""
PATCHY_RANGE = (1.19, 1.25)
"""Of a region's mean over that darker level. Lung without haze mostly lies below, even with emphysema."""
SPARED_RANGE = (0.42, 0.6)
"""Of a lesion's tissue content over the darker level: from a hole to spared lung."""
LESION_BLUR_MM = 2.0
MIXED_WITHIN_MM = 1.5
"""Of the pleura."""


def discount_spared_lung(parenchyma: Parenchyma) -> Parenchyma:
    """Where the lung is patchy, turn into parenchyma those lesions that are hardly darker than its dark patches."""
    tissue = parenchyma.hu.array - np.float32(AIR_HU)
    lesions = parenchyma.lesion_probabilities() / np.float32(CERTAIN)
    darker, usual = _regional_levels(parenchyma, tissue, lesions)
    patchy = np.interp(usual / darker, PATCHY_RANGE, (0, 1))
    pixels = np.argwhere(lesions > 0)
    pixels = pixels[patchy[*(pixels // CELL).T] > 0]
    if not len(pixels):
        return parenchyma
    at, cells = tuple(pixels.T), tuple((pixels // CELL).T)
    weights = lesions**2 * (parenchyma.depth_mm > MIXED_WITHIN_MM) + np.float32(1e-4)
    own = masked_gaussian(tissue, weights, IN_PLANE * LESION_BLUR_MM / PIXEL_MM)[at]
    spared = patchy[cells] * np.interp(own / darker[cells], SPARED_RANGE, (0, 1))
    structures = parenchyma.structures.copy()
    for lesion in (Structure.HOLE, Structure.CYST):
        moved = (structures[lesion][at] * spared).astype(np.uint8)
        structures[lesion][at] -= moved
        structures[Structure.PARENCHYMA][at] += np.minimum(moved, CERTAIN - structures[Structure.PARENCHYMA][at])
    return replace(parenchyma, structures=structures)


def _regional_levels(parenchyma: Parenchyma, tissue: np.ndarray, lesions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Around each cell, the tissue content of the darker intact lung, and the mean of all."""
    least, most = INTACT_RANGE_G_L
    is_intact = parenchyma.measurable & (lesions < INTACT_BELOW) & (tissue < most)
    weights = cell_shares(is_intact)
    sums, shares = (gaussian(cells, CELL_BLUR * IN_PLANE) for cells in (cell_shares(tissue * is_intact), weights))
    levels = np.maximum(sums / (shares + np.float32(1e-6)), least) / np.float32(USUAL_G_L)
    sigma = REGION_BLUR_MM / (parenchyma.hu.geometry.spacing_mm * CELL) * (not parenchyma.in_plane, 1, 1)
    total = gaussian(weights, sigma) + USUAL_WEIGHT

    def power_mean(power: int) -> np.ndarray:
        return USUAL_G_L * ((gaussian(weights * levels**power, sigma) + USUAL_WEIGHT) / total) ** (1 / power)

    return power_mean(DARKEST_POWER), power_mean(1)
