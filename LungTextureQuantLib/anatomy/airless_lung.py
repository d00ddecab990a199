"""Correcting the threshold's mask by the lung space: airless lung is added, and fluid and other tissue are removed.

The network's grid is too coarse for the edge of aerated lung, so only thick differences count.
"""

from collections.abc import Iterator

import numpy as np

from ..core.checks import Concern
from ..core.filters import binary_dilation, binary_erosion, binary_opening, masked_gaussian
from ..core.geometry import bounding_box
from ..core.scan import Scan
from .body import AIR_BELOW_HU
from .coarse_scan import CoarseScan
from .components import parts_by_size, touching
from .lung_space import find_lung_space
from .opacities import GROUND_GLASS_BELOW_HU, MEDIASTINUM_MM
from .sides import LEFT, RIGHT, split_sides
from .space_grid import GRID_MM

SURE_FROM = 0.85
"""The probability at which the network overrules the threshold. Chosen by judgement, as are the sizes below."""
CORE_RADIUS_MM = 3.0
MIN_CORE_ML = 0.5
EDGE_MM = 15.0
"""How far an opacity's thin or doubtful edge is followed from its core."""
MIN_LATERAL_SHARE = 1 / 3
"""Of a core, beyond the mediastinum. A winding aorta reaches there with its edge only."""
GAS_BELOW_HU = -850.0
FAT_HU = (-190.0, -30.0)
"""The range that studies of body composition use."""
FLUID_SMOOTHING_MM = 6.0
MIN_AERATED_SHARE = 0.15
"""With less of its space aerated, a side may as well be empty after surgery, or full of fluid."""
MIN_REPORTED_ML = 15.0
SIDE_NAMES = {RIGHT: "right", LEFT: "left"}


def correct_by_lung_space(
    scan: Scan, coarse: CoarseScan, sides: np.ndarray, pleural_air: np.ndarray
) -> tuple[np.ndarray, list[Concern]]:
    """Correct the mask, and say how much of it rests on the network.

    Nothing is added to spaced slices, whose gaps hide the diaphragm.

    Args:
        sides: ``RIGHT`` and ``LEFT`` by the threshold, (z, y, x) on the coarse scan's blocks.
        pleural_air: A mask on the same blocks, which stays outside.
    """
    aerated = (sides > 0) & (coarse.hu < AIR_BELOW_HU)
    space = find_lung_space(scan, coarse, aerated)
    if space is None:
        return sides, []
    spacing = coarse.spacing_mm
    either = space.lung + space.fluid
    box = bounding_box((either > 0.5) | (sides[space.box] > 0), 2 * GRID_MM / spacing)
    corrected = sides.copy()
    own = corrected[space.box][box]
    hu = coarse.hu[space.box][box]
    either = either[box]
    is_dense = hu > GROUND_GLASS_BELOW_HU
    own[_find_other_tissue(own > 0, is_dense, either, spacing)] = 0
    if not scan.is_contiguous or not _find_cores((either > SURE_FROM) & (own == 0), hu, spacing).any():
        return corrected, []
    second = find_lung_space(scan, coarse, aerated, mirrored=True)
    if second is None:
        return corrected, []
    fluid = (space.fluid[box] + second.fluid[box]) / 2
    either = (space.lung[box] + second.lung[box]) / 2 + fluid
    midline = coarse.midline - space.box[2].start - box[2].start
    missed = _find_missed_space(own > 0, hu, either, spacing, midline) & ~pleural_air[space.box][box]
    if not missed.any():
        return corrected, []
    labels = split_sides(hu, missed | (own > 0), spacing, midline)
    around = binary_dilation(missed, spacing, EDGE_MM) & is_dense & (either > 0.5)
    is_fluid = masked_gaussian(2 * fluid - either, around, FLUID_SMOOTHING_MM / spacing, empty=-1) > 0
    is_fluid &= missed | (around & (own > 0) & (fluid > 0.5))
    own[is_fluid] = 0
    block_ml = coarse.factors.prod() * scan.hu.geometry.voxel_ml
    added_ml, left_out_ml = {}, {}
    for side in SIDE_NAMES:
        airless = (missed | is_fluid) & (labels == side)
        lung = own == side
        added = airless & touching(lung | (airless & ~is_fluid), lung)
        if np.count_nonzero(lung) < MIN_AERATED_SHARE * np.count_nonzero(lung | airless):
            added[:] = False
        own[added] = side
        added_ml[side] = np.count_nonzero(added) * block_ml
        left_out_ml[side] = np.count_nonzero(airless & ~added) * block_ml
    return corrected, list(_report_volumes(added_ml, left_out_ml, MIN_REPORTED_ML * coarse.scale**3))


def _find_other_tissue(
    lung: np.ndarray, is_dense: np.ndarray, either: np.ndarray, spacing_mm: np.ndarray
) -> np.ndarray:
    """Dense parts of the mask that surely lie outside the lung space, such as liver and arteries at the hilum."""
    doubtful = lung & is_dense & (either < 0.5)
    cores = binary_erosion(is_dense & (either < 1 - SURE_FROM), spacing_mm, CORE_RADIUS_MM) & lung
    return doubtful & binary_dilation(cores, spacing_mm, 2 * CORE_RADIUS_MM)


def _find_missed_space(
    lung: np.ndarray, hu: np.ndarray, either: np.ndarray, spacing_mm: np.ndarray, midline: float
) -> np.ndarray:
    """The thick parts of the lung space that the mask lacks.

    Fat and pockets of gas are never among them. Nor is a part that lies mostly beside the midline, where the network
    can take the aorta or the vena cava for airless lung.
    """
    gas = binary_opening((hu < GAS_BELOW_HU) & ~lung, spacing_mm, CORE_RADIUS_MM)
    fat = binary_opening((hu > FAT_HU[0]) & (hu < FAT_HU[1]), spacing_mm, CORE_RADIUS_MM)
    missed = (either > 0.5) & ~lung & ~binary_dilation(gas | fat, spacing_mm, CORE_RADIUS_MM)
    cores = _find_cores(missed & (either > SURE_FROM), hu, spacing_mm)
    is_lateral = np.abs(np.arange(lung.shape[2]) - midline) * spacing_mm[2] > MEDIASTINUM_MM
    parts, sizes = parts_by_size(cores)
    lateral_sizes = np.bincount(parts[cores & is_lateral], minlength=len(sizes) + 1)[1:]
    cores = np.array([False, *(lateral_sizes > MIN_LATERAL_SHARE * sizes)])[parts]
    return touching(missed & binary_dilation(cores, spacing_mm, EDGE_MM), cores)


def _find_cores(mask: np.ndarray, hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The middles of a mask's thick, airless parts."""
    parts, sizes = parts_by_size(binary_erosion(mask & (hu > AIR_BELOW_HU), spacing_mm, CORE_RADIUS_MM))
    count = np.count_nonzero(sizes * spacing_mm.prod() > 1000 * MIN_CORE_ML)
    return (parts > 0) & (parts <= count)


def _report_volumes(added_ml: dict[int, float], left_out_ml: dict[int, float], min_ml: float) -> Iterator[Concern]:
    def list_sides(volumes_ml: dict[int, float]) -> str:
        return " and ".join(f"{ml:.0f} mL on the {SIDE_NAMES[side]}" for side, ml in volumes_ml.items() if ml >= min_ml)

    if amounts := list_sides(added_ml):
        yield Concern(
            "airless-lung",
            f"has airless tissue that was counted as lung: {amounts}. Its outline is an estimate, and an effusion or "
            "a tumour can look the same: check the mask.",
        )
    if amounts := list_sides(left_out_ml):
        yield Concern(
            "pleural-fluid",
            f"has what looks like pleural fluid, which was left out of the lungs: {amounts}. Consolidated or "
            "collapsed lung can look the same: check the mask.",
        )
