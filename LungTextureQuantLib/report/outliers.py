"""Which cases of a cohort to look at first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.measures import MEASURES

MIN_CASES = 5
OUTLIER_FROM = 4.0
"""Robust standard deviations from the median. Chance alone goes so far once in 16,000 values."""
MAD_TO_SD = 1.4826
REPEATED_SCAN = "repeated-scan"
"""The one finding that only a cohort shows. It is a slip in the table, however many cases have it."""


class Watched(NamedTuple):
    """A value that is watched for outliers.

    Attributes:
        least_spread: The SD that is assumed if the cohort's own is smaller, so that a trifle is no outlier.
        is_skewed: Judged by the logarithm of one more than the value.
        tells_of_mask: A wrong mask moves it further than disease does.
        usual: Outside these limits it is an outlier in any cohort, however small or varied.
    """

    title: str
    unit: str
    least_spread: float
    is_skewed: bool = False
    tells_of_mask: bool = False
    usual: tuple[float, float] = (-np.inf, np.inf)


def _named(measure: str) -> tuple[str, str]:
    return MEASURES[measure].meaning, MEASURES[measure].unit


WATCHED = {
    "mask_left_out": Watched("Lung outside the mask", "%", 0.8, tells_of_mask=True, usual=(0, 5)),
    "volume": Watched(*_named("volume"), 0.06, is_skewed=True, tells_of_mask=True),
    "right_share": Watched("Right lung's share", "%", 1.5, tells_of_mask=True, usual=(40, 66)),
    "haa250": Watched(*_named("haa250"), 0.15, is_skewed=True, tells_of_mask=True, usual=(0, 10)),
    "rind_share": Watched("Rind's share", "%", 1.5, tells_of_mask=True),
    "expired_share": Watched("Expiration over inspiration volume", "%", 5.0, tells_of_mask=True),
    "mean_hu": Watched(*_named("mean_hu"), 10.0),
    "laa950_normalised": Watched(*_named("laa950_normalised"), 0.8, is_skewed=True),
    "fsad_normalised": Watched(*_named("fsad_normalised"), 0.6, is_skewed=True),
}
SHARES = {"right_share": ("right", "volume"), "rind_share": ("rind", "volume")}
SHARES["expired_share"] = ("lungs", "volume_expiration")


class Suspicion(NamedTuple):
    """How far a case stands out, how near its mask comes to that, and which values are high (true) or low."""

    score: float
    nearness: float
    outliers: dict[str, bool]


def watched_values(measures: Mapping[tuple[str, str], float]) -> list[float]:
    """From measures by region and name, in the order of ``WATCHED``; NaN for what was not measured."""
    known = {("right", "volume"): 0.0, **measures}  # a region with no voxels has no rows
    return [
        100 * known.get(SHARES[name], np.nan) / known["lungs", "volume"]
        if name in SHARES
        else known.get(("lungs", name), np.nan)
        for name in WATCHED
    ]


def common_codes(codes: Sequence[Sequence[str]]) -> set[str]:
    """Findings that most of a cohort has, as from its protocol. They set no case apart."""
    counts = Counter(code for own in codes for code in set(own))
    return {code for code, count in counts.items() if count >= MIN_CASES and 2 * count > len(codes)} - {REPEATED_SCAN}


def find_suspicions(values: np.ndarray, codes: Sequence[Sequence[str]]) -> list[Suspicion]:
    """For each row of watched values with its findings' codes. Signs of a wrong mask and rare findings weigh most."""
    distances = np.transpose([_distances(*pair) for pair in zip(values.T, WATCHED.values(), strict=True)])
    weights = np.array([3.0 if item.tells_of_mask else 1.0 for item in WATCHED.values()])
    counts = Counter(code for own in codes for code in set(own))
    common = common_codes(codes)
    result = []
    for own_distances, own_codes in zip(distances, codes, strict=True):
        is_far = np.abs(own_distances) >= OUTLIER_FROM
        score = np.sum((weights * np.abs(own_distances))[is_far])
        score += sum(1 + np.log2(len(codes) / counts[code]) for code in set(own_codes) - common)
        outliers = {
            name: bool(value > 0) for name, value, far in zip(WATCHED, own_distances, is_far, strict=True) if far
        }
        result.append(Suspicion(float(score), float(np.abs(own_distances[weights > 1]).max()), outliers))
    return result


def _distances(values: np.ndarray, watched: Watched) -> np.ndarray:
    distances = np.zeros(len(values))
    if np.count_nonzero(~np.isnan(values)) >= MIN_CASES:
        scaled = np.log1p(values) if watched.is_skewed else values
        offsets = scaled - np.nanmedian(scaled)
        distances = np.nan_to_num(offsets / max(MAD_TO_SD * np.nanmedian(np.abs(offsets)), watched.least_spread))
    low = values < watched.usual[0]
    high = values > watched.usual[1]
    return np.select(
        [low, high], [np.minimum(distances, -OUTLIER_FROM), np.maximum(distances, OUTLIER_FROM)], distances
    )
