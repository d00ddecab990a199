"""Slices within a scan that are blank, or that do not belong between their neighbours."""

from itertools import pairwise

import numpy as np

from ..core.checks import Concern
from ..core.scan import PARENCHYMA_BELOW_HU
from ..core.volume import Volume

UNLIKE_FROM_HU = 400.0
"""Two pixels that differ by more show different things, such as air and tissue."""
JUMP_SHARE = 0.04
JUMP_FACTOR = 3.0
"""Neighbouring slices are unrelated if ``JUMP_SHARE`` of their pixels are unlike, beyond this many times the usual."""
TRACE_SHARE = 0.002
MAX_BRIDGED_MM = 5.0
SAMPLE_PIXELS = 128


def replace_faulty_slices(hu: Volume) -> list[Concern]:
    """Give each faulty slice the voxels of the nearest sound one, in place, and say which those were.

    Left as it is, such a slice would cut the lungs in two. ``hu`` is upright, and slices count from the lowest.
    """
    step = -(-max(hu.array.shape[1:]) // SAMPLE_PIXELS)
    is_faulty = _find_faulty(hu.array[:, ::step, ::step].astype(np.float32))
    if not is_faulty.any():
        return []
    sound = np.flatnonzero(~is_faulty)
    faulty = np.flatnonzero(is_faulty)
    for index in faulty:
        hu.array[index] = hu.array[sound[np.abs(sound - index).argmin()]]
    height_mm = hu.geometry.points_at((faulty[0], 0, 0))[2]
    place = f"slice {faulty[0] + 1} from the feet, at {height_mm:.1f} mm"
    if len(faulty) == 1:
        problem = f"has a blank or damaged slice ({place}). Its neighbour stands in for it."
    else:
        problem = (
            f"has {len(faulty)} blank or damaged slices (the first is {place}). Their neighbours stand in for them."
        )
    if len(faulty) > 1 and len(faulty) * hu.geometry.spacing_mm[0] > MAX_BRIDGED_MM:
        return [Concern("missing-slices", problem, "Convert or export the scan again")]
    return [Concern("damaged-slices", problem)]


def _find_faulty(sample: np.ndarray) -> np.ndarray:
    """A run of slices between two jumps is faulty if it is blank, or if the slices around it fit each other."""

    def unlike_share(one: int, other: int) -> float:
        return float(np.mean(np.abs(sample[one] - sample[other]) > UNLIKE_FROM_HU))

    is_faulty = np.zeros(len(sample), bool)
    if len(sample) < 3:
        return is_faulty
    air_shares = np.mean(sample < PARENCHYMA_BELOW_HU, axis=(1, 2))
    is_blank = np.minimum(air_shares, 1 - air_shares) < TRACE_SHARE
    changes = np.array([unlike_share(index, index + 1) for index in range(len(sample) - 1)])
    limit = JUMP_SHARE + JUMP_FACTOR * np.quantile(changes, 0.25)
    is_jump = (changes > limit) | ((is_blank[1:] != is_blank[:-1]) & (changes > JUMP_SHARE))
    for below, last in pairwise(np.flatnonzero(is_jump).tolist()):
        run = slice(below + 1, last + 1)
        if is_faulty[below] or is_blank[below] or is_blank[last + 1]:
            continue
        is_intruder = 2 * unlike_share(below, last + 1) < min(changes[below], changes[last])
        is_faulty[run] = is_blank[run].all() or (is_intruder and last - below < len(sample) / 10)
    return is_faulty
