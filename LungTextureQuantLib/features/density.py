"""Densitometry: what a region's histogram says."""

import numpy as np

from ..core.filters import gaussian
from ..core.scan import AIR_HU

NORMALISING_MM = 1.0
EMPHYSEMA_BELOW_HU = -950.0
TRAPPING_BELOW_HU = -856.0


def share_below(hu: np.ndarray, threshold_hu: float) -> float:
    """Percent of values strictly below a threshold: a low attenuation area (LAA)."""
    return 100 * np.count_nonzero(hu < threshold_hu) / hu.size


def densitometry(hu: np.ndarray) -> dict[str, tuple[float, str]]:
    """Value and unit of each density measure of a region's voxels, in the scan's own HU."""
    return {
        "mean_hu": (float(hu.mean(dtype=np.float64)), "HU"),
        "laa950": (share_below(hu, EMPHYSEMA_BELOW_HU), "%"),
        "laa910": (share_below(hu, -910), "%"),
        "perc15": (float(np.percentile(hu, 15)), "HU"),
    }


def expiration_densitometry(hu: np.ndarray) -> dict[str, tuple[float, str]]:
    return {
        "mean_hu_expiration": (float(hu.mean(dtype=np.float64)), "HU"),
        "laa856_expiration": (share_below(hu, TRAPPING_BELOW_HU), "%"),
    }


def normalised(calibrated_hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Blur to one resolution. A plain blur also cancels the dark rim that a sharp kernel draws around vessels."""
    return gaussian(calibrated_hu, NORMALISING_MM / spacing_mm)


def normalised_densitometry(hu: np.ndarray) -> dict[str, tuple[float, str]]:
    return {
        "laa950_normalised": (share_below(hu, EMPHYSEMA_BELOW_HU), "%"),
        "perc15_normalised": (float(np.percentile(hu, 15)), "HU"),
    }


def volume_adjusted(hu: float, volume_ml: float, reference_ml: float) -> float:
    """The density that lung would have at another volume, if it were a sponge of constant mass."""
    return AIR_HU + (hu - AIR_HU) * volume_ml / reference_ml
