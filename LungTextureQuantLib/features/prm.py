"""The parametric response map (Galbán et al., Nature Medicine 18:1711, 2012), by thresholds and by air fraction."""

import numpy as np

from ..core.scan import AIR_HU, PARENCHYMA_BELOW_HU, TISSUE_HU
from .density import EMPHYSEMA_BELOW_HU, TRAPPING_BELOW_HU

NORMAL, FSAD, EMPHYSEMA, UNCATEGORISED, DENSE = 1, 2, 3, 4, 5
THRESHOLDS_HU = (EMPHYSEMA_BELOW_HU, TRAPPING_BELOW_HU)
AIR_FRACTIONS = (0.985, 0.9)
"""Past which the inspiration is emphysema, and the expiration is trapped."""
HISTOGRAM_EDGES_HU = np.arange(-1050.0, PARENCHYMA_BELOW_HU + 1, 5)


def prm_classes(
    inspiration_hu: np.ndarray, expiration_hu: np.ndarray, below_hu: tuple[float, ...] = THRESHOLDS_HU
) -> np.ndarray:
    """Class of each lung voxel from its density in the two registered scans.

    The two arrays hold HU at the same voxels, in any shape. ``below_hu`` has the inspiration's threshold, then
    the expiration's. The result is uint8 of the same shape.
    """
    by_thresholds = np.array([NORMAL, FSAD, UNCATEGORISED, EMPHYSEMA], np.uint8)
    classes = by_thresholds[np.uint8(2) * (inspiration_hu < below_hu[0]) + (expiration_hu < below_hu[1])]
    classes[inspiration_hu > PARENCHYMA_BELOW_HU] = DENSE
    return classes


def largest_shift(
    inspiration_hu: np.ndarray, expiration_hu: np.ndarray, below_hu: tuple[float, ...], errors_hu: tuple[float, ...]
) -> float:
    """The most points that a class gains or loses if the thresholds are too high, or too low, by ``errors_hu``.

    Both arrays have shape (voxels,), in HU. Of over a million voxels, an even sample is counted.
    """
    every = _sample_of(inspiration_hu)

    def shares(sign: int) -> np.ndarray:
        shifted = tuple(hu + sign * error for hu, error in zip(below_hu, errors_hu, strict=True))
        classes = prm_classes(inspiration_hu[every], expiration_hu[every], shifted)
        return 100 * np.bincount(classes, minlength=DENSE + 1) / max(len(classes), 1)

    return float(np.abs(np.array([shares(-1), shares(1)]) - shares(0)).max())


def hu_at(air_fraction: float, air_hu: float = AIR_HU, blood_hu: float = TISSUE_HU) -> float:
    """The density that a share of air has in one scan.

    ``air_fraction`` runs from 0 to 1, and the result is in HU.
    """
    return blood_hu + air_fraction * (air_hu - blood_hu)


def joint_histogram(inspiration_hu: np.ndarray, expiration_hu: np.ndarray) -> np.ndarray:
    """Counts between ``HISTOGRAM_EDGES_HU``, a row for each density of the inspiration.

    Both arrays have shape (voxels,), in HU. Of over a million voxels, an even sample is counted.
    """
    every = _sample_of(inspiration_hu)
    return np.histogram2d(inspiration_hu[every], expiration_hu[every], HISTOGRAM_EDGES_HU)[0].astype(np.int32)


def _sample_of(voxels: np.ndarray) -> slice:
    return slice(None, None, len(voxels) // 1_000_000 + 1)
