"""A check of a lung mask against its own scan, which needs no other case to compare with."""

import numpy as np

from ..anatomy.body import body_outline, unscanned
from ..anatomy.coarse_scan import COARSE_MM
from ..core.filters import binary_opening, block_mean, gaussian
from ..core.volume import Volume

SLICE_STEP_MM = 6.0
LUNG_BELOW_HU = -600.0
ABOVE_AIR_HU = 25.0
"""Lung is denser than the plain air of the trachea and the bowel, which scatter raises in a large patient."""
USUAL_TRACHEA_HU = -980.0
THINNEST_MM = 4.0


def left_out_percent(hu: Volume, lungs: np.ndarray, trachea_hu: float | None = None) -> float:
    """What looks like lung within the body and is not in the mask, in percent of the two together."""
    spacing = hu.geometry.spacing_mm
    used = np.flatnonzero(lungs.any(axis=(1, 2)))
    step = max(round(SLICE_STEP_MM / spacing[0]), 1)
    slices = np.s_[used[len(used) // 2] % step :: step]
    factors = np.array([1, *np.maximum(np.rint(COARSE_MM / spacing[1:]), 1)], int)
    coarse_mm = np.array([np.inf, *(spacing * factors)[1:]])
    coarse = gaussian(block_mean(hu.array[slices], factors), COARSE_MM / coarse_mm)
    body = body_outline(coarse, coarse_mm, block_mean(unscanned(hu.array[slices])[None], factors)[0] > 0.5)
    inside = block_mean(lungs[slices] > 0, factors) > 0
    is_like = body & ~inside & (coarse > (trachea_hu or USUAL_TRACHEA_HU) + ABOVE_AIR_HU) & (coarse < LUNG_BELOW_HU)
    left_out = np.count_nonzero(binary_opening(is_like, coarse_mm, THINNEST_MM))
    return round(100 * left_out / (left_out + np.count_nonzero(inside)), 2)
