"""Where lung lost or gained density between two registered visits.

The lengths and ``SCATTER_SDS`` have no published source. They were tried on simulated follow-ups of LIDC-IDRI-0001,
LIDC-IDRI-0003, QIN-LSC-0003 and QIN-LSC-0028.
"""

import numpy as np
from scipy import ndimage
from scipy.stats import median_abs_deviation

from ..core.filters import binary_dilation, binary_erosion, gaussian
from .density_change import MIN_LIMIT_HU, PART_REPEATABILITY

STABLE, LOST, GAINED = 1, 2, 3
PLEURAL_MARGIN_MM = 4.0
"""Nearer to the mask's edge, the chest wall blurs into the lung. That rim takes the class of the lung beneath it."""
NEIGHBOURHOOD_MM = 5.0
"""The standard deviation of the Gaussian over which change is averaged."""
PARENCHYMA_G_PER_L = 150.0
"""What is denser at both visits is mostly vessel, and weighs less with the square of its density."""
SOLID_G_PER_L = 600.0
"""What is denser at both visits, such as a large vessel, is stable whatever the lung around it does."""
MIN_EVIDENCE = 0.05
"""The weight in a neighbourhood below which nothing is marked. Plain parenchyma all around weighs 1."""
SCATTER_SDS = 3.0
OUTLINE_SHARE = 0.1
"""Of the density. Averaging halves a change at its edge, so this outlines the loss of a fifth where it is."""
MIN_CORE_ML = 2.0
SPILL_SHARE = 0.3
EDGE_MM = 2.0
"""Averaging spreads a strong change, such as consolidation, far beyond its edge. A change under that share of the
strongest nearby is marked only if it also shows at this scale."""


def map_change(
    baseline: np.ndarray, followup: np.ndarray, lung: np.ndarray, voxel_mm: float, doubt_hu: float = 0.0
) -> np.ndarray:
    """``STABLE``, ``LOST`` or ``GAINED`` as uint8 in and just around the lung, and 0 elsewhere.

    A patch is marked if its core exceeds the repeatability that parts of a lung are given. Its outline lies where the
    change falls to ``OUTLINE_SHARE``, or into the scatter within this pair.

    Args:
        baseline, followup: Density in g/L, with shape (z, y, x). The follow-up is registered to the baseline, and
            corrected to its breath.
        lung: Boolean, where both visits show lung.
        voxel_mm: Of the isotropic grid.
        doubt_hu: By how much the visits' calibrations may differ. It is added to the limits.
    """
    lesser = np.minimum(baseline, followup)
    deep = binary_erosion(lung, voxel_mm, PLEURAL_MARGIN_MM)
    weights = deep * (PARENCHYMA_G_PER_L / lesser.clip(PARENCHYMA_G_PER_L)) ** 2
    sigma = NEIGHBOURHOOD_MM / voxel_mm
    evidence = gaussian(weights, sigma)
    is_judged = evidence > MIN_EVIDENCE
    labels = binary_dilation(lung, voxel_mm, PLEURAL_MARGIN_MM) * np.uint8(STABLE)
    if not (deep & is_judged).any():
        return labels
    evidence = evidence.clip(MIN_EVIDENCE)
    change = gaussian(weights * (followup - baseline), sigma) / evidence
    density = gaussian(weights * baseline, sigma) / evidence
    scatter = median_abs_deviation(change[deep & is_judged], scale="normal")
    least = max(MIN_LIMIT_HU, SCATTER_SDS * scatter)
    outline, core = (np.maximum(share * density, least) + doubt_hu for share in (OUTLINE_SHARE, PART_REPEATABILITY))
    near = EDGE_MM / voxel_mm
    fine_change = gaussian(weights * (followup - baseline), near) / gaussian(weights, near).clip(MIN_EVIDENCE)
    for label, sign in ((LOST, -1), (GAINED, 1)):
        signed = sign * change
        strongest = ndimage.maximum_filter(signed, 2 * round(2.5 * sigma) + 1)
        is_spill = (signed < SPILL_SHARE * strongest) & (sign * fine_change < outline)
        patches, count = ndimage.label((signed > outline) & ~is_spill & is_judged & (labels > 0))
        cores_ml = np.bincount(patches[deep & (signed > core)], minlength=count + 1) * voxel_mm**3 / 1000
        labels[(patches > 0) & (cores_ml >= MIN_CORE_ML)[patches] & (lesser < SOLID_G_PER_L)] = label
    return labels
