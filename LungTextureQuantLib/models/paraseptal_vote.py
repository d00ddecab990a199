"""Deciding, from the lesions around each window, how much of its emphysema is paraseptal.

A cyst's wall shows in some slabs and not in the next, and the intact lung beside a lesion has no subtype of its own.
Left to itself, each window would give stripes, and rims of another subtype.
"""

import numpy as np

from ..core.filters import masked_gaussian
from ..core.volume import Volume
from .subtypes import CENTRILOBULAR, NORMAL, PANLOBULAR, PARASEPTAL

HOLED = [item.value - 1 for item in (CENTRILOBULAR, PANLOBULAR)]
VOTE_BLUR_MM = (8.0, 4.0, 4.0)


def vote_on_paraseptal(classes: np.ndarray, lesions: Volume, in_plane: bool) -> np.ndarray:
    """Each window keeps its total probability of emphysema.

    Args:
        classes: Probabilities with shape (z, y, x, classes), as is the result.
        lesions: The share of holes and cysts in each window, which is the weight of its vote.
        in_plane: Whether each slice stands alone.
    """
    sigma = np.array(VOTE_BLUR_MM) / lesions.geometry.spacing_mm * (not in_plane, 1, 1)
    paraseptal, holed = classes[..., PARASEPTAL.value - 1], classes[..., HOLED] + np.array([1e-6, 0], np.float32)
    emphysema = paraseptal + holed.sum(axis=-1)
    share = masked_gaussian(paraseptal / emphysema, emphysema * lesions.array, sigma)
    voted = classes.copy()
    voted[..., PARASEPTAL.value - 1] = emphysema * share
    voted[..., HOLED] = holed * (emphysema * (1 - share) / holed.sum(axis=-1))[..., None]
    return voted


def add_faint_cysts(classes: np.ndarray, shares: np.ndarray) -> None:
    """Make that share of each window's normal and centrilobular lung paraseptal. ``classes`` is (windows, classes)."""
    for item in (NORMAL, CENTRILOBULAR):
        moved = classes[:, item.value - 1] * shares
        classes[:, item.value - 1] -= moved
        classes[:, PARASEPTAL.value - 1] += moved
