"""The sizes of the holes in a mask of low attenuation, by granulometry.

A hole's width is that of the largest ball that fits into it. Unlike the size of a connected cluster, it does not leap
when neighbouring holes touch.
"""

from typing import NamedTuple

import numpy as np

from ..core.filters import binary_dilation, binary_erosion
from ..core.geometry import bounding_box
from ..core.labelling import label_parts
from ..core.measures import BULLA_FROM_MM, HOLE_WIDTHS_MM


class HoleSizes(NamedTuple):
    """Counts of voxels.

    Attributes:
        by_width: Below, between and above ``HOLE_WIDTHS_MM``. They add up to the mask.
        largest_bulla: The largest connected space that balls of ``BULLA_FROM_MM`` across fill.
    """

    by_width: list[int]
    largest_bulla: int


def measure_holes(mask: np.ndarray, spacing_mm: np.ndarray) -> HoleSizes:
    """``mask`` is boolean, with axes (z, y, x). Where slices are far apart, the balls are discs."""
    at_least = [int(np.count_nonzero(mask))]
    largest_bulla = 0
    for width_mm in HOLE_WIDTHS_MM:
        mask = _open_and_crop(mask, spacing_mm, width_mm / 2)
        at_least.append(int(np.count_nonzero(mask)))
        if width_mm == BULLA_FROM_MM and at_least[-1]:
            largest_bulla = int(np.bincount(label_parts(mask)[0][mask]).max())
    return HoleSizes((-np.diff(at_least, append=0)).tolist(), largest_bulla)


def _open_and_crop(mask: np.ndarray, spacing_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """The part that balls fill, in a box that leaves a voxel around it."""
    centres = binary_erosion(mask, spacing_mm, radius_mm) if mask.any() else mask
    if not centres.any():
        return centres
    reach_mm = radius_mm + spacing_mm[1:].max()  # balls on whole voxels would leave a rim, which is no small hole
    box = bounding_box(centres, reach_mm / spacing_mm + 1)
    return binary_dilation(centres[box], spacing_mm, reach_mm) & mask[box]
