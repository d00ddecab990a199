"""The parametric response map (Galbán et al., Nature Medicine 18:1711, 2012)."""

import numpy as np

from ..core.filters import masked_gaussian
from ..core.scan import PARENCHYMA_BELOW_HU
from .density import EMPHYSEMA_BELOW_HU, TRAPPING_BELOW_HU

NORMAL, FSAD, EMPHYSEMA, UNCATEGORISED, DENSE = 1, 2, 3, 4, 5
DENOISE_MM = 1.0


def denoised(hu: np.ndarray, lungs: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Smooth the parenchyma, so that noise crosses no threshold. Vessels neither change nor bleed into it."""
    parenchyma = lungs & (hu <= PARENCHYMA_BELOW_HU)
    return np.where(parenchyma, masked_gaussian(hu, parenchyma, DENOISE_MM / spacing_mm), hu)


def prm_classes(inspiration_hu: np.ndarray, expiration_hu: np.ndarray, lungs: np.ndarray) -> np.ndarray:
    """Class of each lung voxel from its density in the two registered scans; 0 outside."""
    by_thresholds = np.array([NORMAL, FSAD, UNCATEGORISED, EMPHYSEMA], np.uint8)
    classes = by_thresholds[np.uint8(2) * (inspiration_hu < EMPHYSEMA_BELOW_HU) + (expiration_hu < TRAPPING_BELOW_HU)]
    classes[inspiration_hu > PARENCHYMA_BELOW_HU] = DENSE
    return classes * lungs
