"""Densitometry of two visits, and the smallest change in each measure that counts as real.

A limit is how far its measure would move if the whole region's density changed by as much as Perc15 can between two
scans of an unchanged lung. It is never below that measure's own published repeatability.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..core.scan import AIR_HU

WHOLE_LUNG_REPEATABILITY = 0.11
PART_REPEATABILITY = 0.16
"""Half the width of the 95 % limits of volume-corrected Perc15 after three months in two trials, as shares of the
density (Diciotti et al., Acad Radiol 18(11), 2011). No figure for lobes is known to us, so parts take the wider one."""
LIMIT_PER_MEAN_DIFFERENCE = 1.96 * float(np.sqrt(np.pi / 2))
"""A normal distribution's 95 % limit over its mean absolute value."""
MIN_LIMIT_POINTS = 0.66 * LIMIT_PER_MEAN_DIFFERENCE
MIN_LIMIT_HU = 2.4 * LIMIT_PER_MEAN_DIFFERENCE
MIN_MEAN_LIMIT_HU = 5.0 * LIMIT_PER_MEAN_DIFFERENCE
"""From the mean absolute differences of LAA-950, Perc15 and mean density after a week (Chong et al.,
SPIE 7963, 2011)."""
BIN_HU = 0.25
RANGE_HU = (-1200.0, 400.0)
BINS = round((RANGE_HU[1] - RANGE_HU[0]) / BIN_HU)
BIN_CENTRES_HU = RANGE_HU[0] + BIN_HU * (np.arange(BINS) + 0.5)


class Histogram(NamedTuple):
    """Rising bin centres in HU, and the lung's volume in each bin, in any unit. Both have shape (bins,)."""

    hu: np.ndarray
    volume: np.ndarray

    def percentile(self, percent: float) -> float:
        """In HU."""
        below = np.cumsum(self.volume) - self.volume / 2
        return float(np.interp(percent / 100 * self.volume.sum(), below, self.hu))

    def share_between(self, low_hu: float, high_hu: float) -> float:
        """In percent."""
        return float(100 * self.volume[(self.hu > low_hu) & (self.hu < high_hu)].sum() / self.volume.sum())

    def share_below(self, threshold_hu: float) -> float:
        """In percent."""
        return self.share_between(-np.inf, threshold_hu)

    def mean(self) -> float:
        """In HU."""
        return float(np.average(self.hu, weights=self.volume))

    def rescaled(self, factor: float, shift_hu: float, air_hu: float = AIR_HU) -> "Histogram":
        """With the density above air multiplied by a factor, and then shifted."""
        return Histogram(air_hu + factor * (self.hu - air_hu) + shift_hu, self.volume)


def count_by_label(hu: np.ndarray, labels: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The voxels, or their weights, in each of ``BIN_CENTRES_HU``, with shape (count, BINS).

    ``hu``, ``labels`` (below ``count``) and ``weights`` have shape (voxels,). ``RANGE_HU`` clips the values.
    """
    bins = np.clip((hu - np.float32(RANGE_HU[0])) / np.float32(BIN_HU), 0, BINS - 1).astype(np.intp)
    return np.bincount(bins + BINS * labels.astype(np.intp), weights, count * BINS).reshape(count, BINS)


def correct_breath(hu: np.ndarray, volume_ratio: np.ndarray) -> np.ndarray:
    """The calibrated HU that lung would have at another breath, if it were a sponge of constant mass.

    ``volume_ratio`` is each voxel's volume at that breath over its present one, and has the shape of ``hu``.

    Example:
        >>> correct_breath(np.array([-880.0]), np.array([1.2]))
        array([-900.])
    """
    return np.float32(AIR_HU) + (hu - np.float32(AIR_HU)) / volume_ratio


def propagate_limit(
    measure: Callable[[Histogram], float],
    baseline: Histogram,
    factors: Iterable[float],
    shift_hu: float,
    air_hu: float = AIR_HU,
) -> float:
    """The most that a measure moves when density is multiplied by any of ``factors``, and shifted either way."""
    value = measure(baseline)
    moved = (baseline.rescaled(factor, sign * shift_hu, air_hu) for factor in factors for sign in (-1, 1))
    return max(abs(measure(histogram) - value) for histogram in moved)
