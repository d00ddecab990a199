"""Applying fitted factors to histograms, with numpy alone."""

from collections.abc import Mapping

import numpy as np

from ..core.outputs import LabelClass
from ..core.palette import colour_of

GROUP = "factors"
"""Of the arrays in a pattern model's file."""
SALIENT_LOADING = 0.5
FactorArrays = Mapping[str, np.ndarray]
"""``loadings`` and ``weights``, each clusters × factors, and each cluster's ``mean`` root share."""


def root_shares(histograms: np.ndarray) -> np.ndarray:
    """The square root gives a rare cluster and a common one the same sampling noise, and needs no care for zeros.

    ``histograms`` holds counts or shares, with shape (..., clusters), which the result has too.
    """
    totals = histograms.sum(axis=-1, keepdims=True)
    return np.sqrt(histograms / np.where(totals > 0, totals, 1))


def factor_scores(arrays: FactorArrays, histograms: np.ndarray) -> np.ndarray:
    """In standard deviations of the training subjects, from their mean.

    ``histograms`` has shape (..., clusters), and the result (..., factors).
    """
    return (root_shares(histograms) - arrays["mean"]) @ arrays["weights"]


def factor_of_clusters(arrays: FactorArrays) -> np.ndarray:
    """For each cluster, the factor (from 1) on which it loads most, or 0 if no loading is salient."""
    loadings = arrays["loadings"]
    return np.where(loadings.max(axis=1) > SALIENT_LOADING, loadings.argmax(axis=1) + 1, 0).astype(np.uint8)


def factor_classes(count: int) -> tuple[LabelClass, ...]:
    """Their keys name the factors in tables and measures. No hue is green, which elsewhere means healthy."""
    colours = (colour_of((0.1 - 0.58 * (0.618 * number % 1)) % 1, 0.5) for number in range(count))
    return tuple(
        LabelClass(value, f"factor_{value}", f"Factor {value}", colour) for value, colour in enumerate(colours, 1)
    )
