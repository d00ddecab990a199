"""How much of its tissue emphysematous lung has lost, as a share of what the scan's intact lung holds.

A share, unlike a density, stays the same in a smaller breath.
"""

import numpy as np
from scipy.special import expit

GRADES_BELOW = np.array([0.78, 0.56], np.float32)
"""The shares below which centrilobular emphysema is moderate, and severe.

Among the Chest Imaging Platform's patches, neighbouring grades part at 103 and 74 g/L, and the upper quartile of the
normal ones is 132 g/L.
"""
CONFLUENT_BELOW = 0.3
"""The severe and the panlobular patches part at 40 g/L."""
RAMP = 0.03
"""The scale of the logistic curve from one grade to the next."""
INTACT_QUANTILE = 0.75
"""Of the windows, weighted by their tissue, so that destroyed lung counts little."""
OPAQUE_RANGE_G_L = (180.0, 220.0)
"""Over this range the weight falls away again, or a pneumonia would worsen the grade of distant lung."""
INTACT_RANGE_G_L = (90.0, 150.0)
"""Below it the quantile is itself diseased, and above it, it lies in dependent lung or an opacity."""
EMPTIEST_QUANTILE = 0.01
EMPTIED_SHARE = 0.14
"""What destroyed lung keeps: the lower quartile of the panlobular patches."""
EMPTIED_RANGE = (0.2, 0.28)
"""Of the emptiest windows' share: from lung that is surely destroyed to lung that may just be thin."""
AIR_ERROR_G_L = 6.0
"""How far the calibration can be wrong."""


def tissue_shares(tissue_g_l: np.ndarray) -> np.ndarray:
    """Each window's tissue content over that of intact lung. Both arrays have shape (windows,).

    Destroyed lung holds so little tissue that a few HU of error in the air value would change its grade. But such
    lung shows the air value itself, so its emptiest windows refine the calibration.
    """
    weights = np.interp(tissue_g_l, (1, *OPAQUE_RANGE_G_L), (1, OPAQUE_RANGE_G_L[0], 1))
    upper_g_l = np.quantile(tissue_g_l, INTACT_QUANTILE, weights=weights, method="inverted_cdf")
    intact_g_l, emptiest_g_l = np.clip(upper_g_l, *INTACT_RANGE_G_L), np.quantile(tissue_g_l, EMPTIEST_QUANTILE)
    error_g_l = np.clip(emptiest_g_l - EMPTIED_SHARE * intact_g_l, -AIR_ERROR_G_L, AIR_ERROR_G_L)
    error_g_l *= np.interp(emptiest_g_l / intact_g_l, EMPTIED_RANGE, (1, 0))
    return ((tissue_g_l - error_g_l) / (intact_g_l - error_g_l)).astype(np.float32)


def grade_probabilities(shares: np.ndarray) -> np.ndarray:
    """Mild, moderate and severe, with shape (windows, 3)."""
    return -np.diff(expit((GRADES_BELOW - shares[:, None]) / RAMP), prepend=1, append=0)


def confluent_probabilities(shares: np.ndarray) -> np.ndarray:
    """That the holes of a window have merged, so that hardly any lung is left between them."""
    return expit((CONFLUENT_BELOW - shares) / RAMP)
