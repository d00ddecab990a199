"""Air in the body that is not lung: in the gut, and in the pleural space.

The limits here are heuristics, with no published source.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..core.filters import binary_closing, binary_dilation, binary_erosion, distance_to, gaussian
from ..core.geometry import Box, widened
from .body import AIR_BELOW_HU
from .coarse_scan import FAR_APART_MM
from .components import parts_by_size, touching

MM3_PER_ML = 1000

# Any pocket of air. Its core is what an erosion leaves of it.
MIN_POCKET_ML = 2.0
MAX_SLICE_MM = 10
"""A slice that stands alone counts as this thick in a pocket's volume."""
POCKET_MARGIN_MM = 20.0
VESSEL_CLOSING_MM = 6.0
"""Brings the vessels that cross a pocket into its core."""
MAX_VESSEL_SHARE = 0.005

# Gas in the gut.
GUT_CORE_BELOW_HU = -750
GUT_CORE_MM = 2.0
PURE_AIR_BELOW_HU = -925.0
GUT_SHELL_MM = (4.5, 7.5)
"""The distances from the core between which its wall is looked for."""
MIN_GUT_WALL_SHARE = 0.75
GUT_VESSEL_FROM_HU = -800

# Air in the pleural space. ``ABOVE_AIR`` is relative to what air reads in the scan.
PLEURAL_BLUR_MM = 1.0
PURE_ABOVE_AIR_HU = 40
PLEURAL_CORE_MM = 1.5
PLEURAL_VESSEL_FROM_HU = -850
MAX_HALF_THICKNESS_MM = 40.0
THICKNESS_MARGIN_MM = 3
SIZE_MARGIN_MM = 3.5
"""These two margins give back what the blur and the erosion took from the pocket."""
MIN_SHEET_BALLS = 5
MIN_SHEET_DISCS = 3
"""A sheet's size, in the largest balls that it holds or, in slices that stand alone, discs."""
PLEURAL_SHELL_MM = (7, 10)
"""The distances from the core between which chest wall and lung are looked for."""
MIN_CHEST_WALL_SHARE = 0.3
DARK_LUNG_ABOVE_AIR_HU = 85
MAX_DARK_LUNG_SHARE = 0.5
"""Of the lung in the shell. With more, the pocket is part of an emphysematous lung."""
EDGE_ABOVE_AIR_HU = 55
EDGE_REACH_MM = 19
"""The sheet's thin edges are followed through air this dark, and this far from the core."""
PLEURAL_BORDER_MM = 2.6
"""Takes in the blurred border."""
MIN_PNEUMOTHORAX_ML = 25.0
MIN_PLEURAL_CORE_ML = MIN_PNEUMOTHORAX_ML / 3
MIN_PNEUMOTHORAX_MM2 = 600.0


def gut_gas(hu: np.ndarray, air: np.ndarray, spacing_mm: np.ndarray, below_slice: float) -> np.ndarray:
    """Pockets of pure air with a solid wall, that either lie low or hold no vessels.

    A strict threshold finds them, since a diaphragm blurred by thick slices can pass for air at the lungs' own.
    A bulla is pure air too, but has lung on much of its wall.
    """
    gas = np.zeros_like(air)
    cores = binary_erosion(air & (hu < GUT_CORE_BELOW_HU), spacing_mm, GUT_CORE_MM)
    for box, core in _pockets(cores, spacing_mm, MIN_POCKET_ML):
        if np.median(hu[box][core]) < PURE_AIR_BELOW_HU:
            distance = distance_to(core, spacing_mm, GUT_SHELL_MM[1] + 1)
            shell = hu[box][(distance > GUT_SHELL_MM[0]) & (distance < GUT_SHELL_MM[1])]
            is_walled = np.mean(shell > AIR_BELOW_HU) > MIN_GUT_WALL_SHARE
            is_low = box[0].start + np.flatnonzero(core.any(axis=(1, 2)))[-1] < below_slice
            if is_walled and (is_low or _holds_no_vessels(hu[box], core, spacing_mm, GUT_VESSEL_FROM_HU)):
                gas[box] |= distance < GUT_SHELL_MM[0] + 1
    return gas & air


def pleural_air(hu: np.ndarray, air: np.ndarray, spacing_mm: np.ndarray, air_hu: float) -> np.ndarray:
    """A pneumothorax: a wide, thin, empty sheet of air between the chest wall and lung that is clearly denser.

    A bulla is round, and confluent emphysema has vessels and fades into its surroundings.

    Args:
        hu: With axes (z, y, x), as are the boolean mask ``air`` of the body's air and the result.
        spacing_mm: Along those axes. ``FAR_APART_MM`` along z marks slices that stand alone.
        air_hu: What air reads in this scan.
    """
    pure = air & (gaussian(hu, PLEURAL_BLUR_MM / spacing_mm) < air_hu + PURE_ABOVE_AIR_HU)
    cores = binary_erosion(pure, spacing_mm, PLEURAL_CORE_MM)
    in_plane = spacing_mm[0] == FAR_APART_MM
    found = np.zeros_like(air)
    for box, core in _pockets(cores, spacing_mm, MIN_POCKET_ML if in_plane else MIN_PLEURAL_CORE_ML):
        distance = distance_to(core, spacing_mm, POCKET_MARGIN_MM)
        is_sheet = _is_sheet(core, distance, spacing_mm, in_plane)
        is_empty = _holds_no_vessels(hu[box], core, spacing_mm, PLEURAL_VESSEL_FROM_HU)
        shell = hu[box][(distance > PLEURAL_SHELL_MM[0]) & (distance < PLEURAL_SHELL_MM[1])]
        is_beside_wall = np.mean(shell > AIR_BELOW_HU) > MIN_CHEST_WALL_SHARE
        dark_lung = np.sum(shell < air_hu + DARK_LUNG_ABOVE_AIR_HU)
        is_beside_denser = dark_lung <= MAX_DARK_LUNG_SHARE * np.sum(shell <= AIR_BELOW_HU)
        if is_sheet and is_empty and is_beside_wall and is_beside_denser:
            near_air = air[box] & (hu[box] < air_hu + EDGE_ABOVE_AIR_HU) & (distance < EDGE_REACH_MM)
            found[box] |= binary_dilation(touching(near_air, core), spacing_mm, PLEURAL_BORDER_MM)
    return found & air


def _is_sheet(core: np.ndarray, distance_mm: np.ndarray, spacing_mm: np.ndarray, in_plane: bool) -> bool:
    """Whether a pocket is large, and several times larger than the largest ball or disc that it holds."""
    half_thickness_mm = float(distance_to(~core, spacing_mm, MAX_HALF_THICKNESS_MM).max()) + THICKNESS_MARGIN_MM
    voxels = np.count_nonzero(distance_mm < SIZE_MARGIN_MM)
    if in_plane:
        disc_mm2 = np.pi * half_thickness_mm**2
        return bool(voxels * spacing_mm[1:].prod() > max(MIN_PNEUMOTHORAX_MM2, MIN_SHEET_DISCS * disc_mm2))
    ball_mm3 = 4 / 3 * np.pi * half_thickness_mm**3
    return bool(voxels * spacing_mm.prod() > max(MM3_PER_ML * MIN_PNEUMOTHORAX_ML, MIN_SHEET_BALLS * ball_mm3))


def _holds_no_vessels(hu: np.ndarray, core: np.ndarray, spacing_mm: np.ndarray, vessel_from_hu: float) -> bool:
    return bool(np.mean(hu[binary_closing(core, spacing_mm, VESSEL_CLOSING_MM)] > vessel_from_hu) < MAX_VESSEL_SHARE)


def _pockets(mask: np.ndarray, spacing_mm: np.ndarray, min_ml: float) -> Iterator[tuple[Box, np.ndarray]]:
    """Each large connected part, in a box with room around it."""
    parts, sizes = parts_by_size(mask)
    count = np.count_nonzero(sizes * np.minimum(spacing_mm, MAX_SLICE_MM).prod() > MM3_PER_ML * min_ml)
    for part, tight in enumerate(ndimage.find_objects(parts, count) if count else [], 1):
        box = widened(tight, POCKET_MARGIN_MM / spacing_mm)
        yield box, parts[box] == part
