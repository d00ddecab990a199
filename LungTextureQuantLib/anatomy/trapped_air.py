"""Telling bullae from a pneumothorax in spaced slices, where a row of bullae looks like a sheet of air."""

import numpy as np

from ..core.checks import Concern

TOP_WITHIN_MM = 15.0
"""About the thickness of the thinnest pneumothorax that is recognised."""


def find_trapped_air(pleural: np.ndarray, aerated: np.ndarray, row_mm: float, midline: float) -> np.ndarray:
    """The supposed pleural air of each side on which it has not risen to the top of the chest, as free air does.

    The top is the front, or the back if the patient lies prone.

    Args:
        pleural: (z, y, x), a part of ``aerated``.
        midline: Column of the body's middle.
    """
    trapped = np.zeros_like(pleural)
    is_right = np.arange(pleural.shape[2]) < midline
    for is_own in (is_right, ~is_right):
        air_rows, lung_rows = (np.flatnonzero((mask & is_own).any(axis=(0, 2))) for mask in (pleural, aerated))
        if len(air_rows) and min(air_rows[0] - lung_rows[0], lung_rows[-1] - air_rows[-1]) * row_mm > TOP_WITHIN_MM:
            trapped |= pleural & is_own
    return trapped


def report_trapped_air(volume_ml: float) -> Concern:
    return Concern(
        "subpleural-air",
        f"has {volume_ml:.0f} mL of air under the ribs that looks like bullae, and was counted as lung. A loculated "
        "pneumothorax can look the same: check the mask.",
    )
