"""Densitometry: what a region's histogram says."""

import numpy as np

from ..core.filters import gaussian
from ..core.measures import HIGH_ATTENUATION_HU, LOW_ATTENUATION_HU
from ..core.scan import AIR_HU, PARENCHYMA_BELOW_HU

NORMALISING_MM = 1.0
EMPHYSEMA_BELOW_HU = -950.0
TRAPPING_BELOW_HU = -856.0


def share_below(hu: np.ndarray, threshold_hu: float) -> float:
    """Percent of values strictly below a threshold: a low attenuation area (LAA)."""
    return 100 * np.count_nonzero(hu < threshold_hu) / hu.size


def densitometry(hu: np.ndarray, voxel_ml: float) -> dict[str, float]:
    """Each density measure of a region's voxels, in the scan's own HU.

    They are defined as in the Chest Imaging Platform: thresholds are strict, the SD divides by the number of voxels,
    and skewness and excess kurtosis are corrected for bias. A uniform region has neither of those two.
    """
    values, counts = _histogram(hu)
    size, weights = float(hu.size), counts / hu.size

    def share(chosen: np.ndarray) -> float:
        return 100 * counts[chosen].sum() / size

    def percentile(percent: float) -> float:
        rank, part = divmod(percent / 100 * (size - 1), 1)
        low, high = values[np.searchsorted(np.cumsum(counts), [rank, min(rank + 1, size - 1)], side="right")]
        return low + part * (high - low)

    mean = np.sum(weights * values)
    second, third, fourth = (np.sum(weights * (values - mean) ** power) for power in (2, 3, 4))
    measures = {"mean_hu": mean, "sd_hu": np.sqrt(second)}
    measures |= {f"laa{-limit}": share(values < limit) for limit in LOW_ATTENUATION_HU}
    measures |= {f"haa{-limit}": share(values > limit) for limit in HIGH_ATTENUATION_HU}
    measures["haa600_250"] = share((values > -600) & (values < -250))
    measures |= {"perc10": percentile(10), "perc15": percentile(15)}
    if len(values) > 1 and size > 3:
        skewness = third / second**1.5 * np.sqrt(size * (size - 1)) / (size - 2)
        kurtosis = ((size + 1) * (fourth / second**2 - 3) + 6) * (size - 1) / ((size - 2) * (size - 3))
        measures |= {"skewness": skewness, "kurtosis": kurtosis}
    return measures | {"mass": np.sum(counts * grams_per_ml(values)) * voxel_ml}


def grams_per_ml(hu: np.ndarray) -> np.ndarray:
    """Mass density by Schneider et al. (Phys Med Biol 45:459, 2000), as the Chest Imaging Platform applies it."""
    aerated = np.interp(hu, (AIR_HU, -98), (0.00121, 0.93))
    solid = [1.018 + 0.893e-3 * hu, 1.003 + 1.169e-3 * hu]
    return np.select([hu < -98, hu <= 18, hu <= 100], [aerated, *solid], 1.017 + 0.592e-3 * hu)


def _histogram(hu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values that occur, in rising order, and how often. Counting whole numbers is faster than sorting."""
    if hu.dtype.kind == "f":
        values, counts = np.unique(hu, return_counts=True)
        return values.astype(np.float64), counts
    lowest = int(hu.min())
    counts = np.bincount(np.subtract(hu.ravel(), lowest, dtype=np.intp))
    return np.flatnonzero(counts) + float(lowest), counts[counts > 0]


def expiration_densitometry(hu: np.ndarray) -> dict[str, float]:
    return {
        "mean_hu": float(hu.mean(dtype=np.float64)),
        "laa856": share_below(hu, TRAPPING_BELOW_HU),
    }


def paired_densitometry(inspiration_hu: np.ndarray, expiration_hu: np.ndarray) -> dict[str, float]:
    """Indices of gas trapping that need no registration, from the same lung's voxels in each scan.

    The relative volume is the share below -856 HU of the lung from -950 to -500 HU. Its change is the expiration's
    less the inspiration's, in points. Both indices rise with gas trapping. Without such lung there are none.
    """
    scans = (inspiration_hu, expiration_hu)
    limited = [hu[(hu >= EMPHYSEMA_BELOW_HU) & (hu < PARENCHYMA_BELOW_HU)] for hu in scans]
    if not all(hu.size for hu in limited):
        return {}
    inhaled, exhaled = (share_below(hu, TRAPPING_BELOW_HU) for hu in limited)
    return {
        "ei_ratio": float(expiration_hu.mean(dtype=np.float64) / inspiration_hu.mean(dtype=np.float64)),
        "relative_volume_change": exhaled - inhaled,
    }


def normalised(calibrated_hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Blur to one resolution. A plain blur also cancels the dark rim that a sharp kernel draws around vessels."""
    return gaussian(calibrated_hu, NORMALISING_MM / spacing_mm)


def normalised_densitometry(hu: np.ndarray) -> dict[str, float]:
    return {
        "laa950_normalised": share_below(hu, EMPHYSEMA_BELOW_HU),
        "perc15_normalised": _percentile(hu, 15),
    }


def _percentile(values: np.ndarray, percent: float) -> float:
    """As numpy's, which takes five times as long since it selects both neighbouring ranks at once."""
    rank, part = divmod(percent / 100 * (values.size - 1), 1)
    upper = np.partition(values, int(rank), axis=None)[int(rank) :]
    return float(np.quantile([upper[0], upper[1:].min()], part) if part else upper[0])


def volume_adjusted(hu: float, volume_ml: float, reference_ml: float) -> float:
    """The density that lung would have at another volume, if it were a sponge of constant mass."""
    return AIR_HU + (hu - AIR_HU) * volume_ml / reference_ml
