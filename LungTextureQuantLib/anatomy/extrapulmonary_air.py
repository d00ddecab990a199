"""Air in the body that is not lung: in the gut, and in the pleural space."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..core.filters import binary_closing, binary_dilation, binary_erosion, distance_to, gaussian
from ..core.geometry import Box, widened
from .body import AIR_BELOW_HU
from .coarse_scan import FAR_APART_MM
from .components import parts_by_size, touching

PURE_AIR_BELOW_HU = -925.0
SHELL_MM = (4.5, 7.5)
MIN_PNEUMOTHORAX_ML = 25.0
MIN_PNEUMOTHORAX_MM2 = 600.0


def gut_gas(hu: np.ndarray, air: np.ndarray, spacing_mm: np.ndarray, below_slice: float) -> np.ndarray:
    """Pockets of pure air with a solid wall, that either lie low or hold no vessels.

    A strict threshold finds them, since a diaphragm blurred by thick slices can pass for air at the lungs' own.
    A bulla is pure air too, but has lung on much of its wall.
    """
    gas = np.zeros_like(air)
    for box, core in _pockets(binary_erosion(air & (hu < -750), spacing_mm, 2.0), spacing_mm, 2.0):
        if np.median(hu[box][core]) < PURE_AIR_BELOW_HU:
            distance = distance_to(core, spacing_mm, SHELL_MM[1] + 1)
            is_walled = np.mean(hu[box][(distance > SHELL_MM[0]) & (distance < SHELL_MM[1])] > AIR_BELOW_HU) > 0.75
            is_low = box[0].start + np.flatnonzero(core.any(axis=(1, 2)))[-1] < below_slice
            if is_walled and (is_low or np.mean(hu[box][binary_closing(core, spacing_mm, 6.0)] > -800) < 0.005):
                gas[box] |= distance < SHELL_MM[0] + 1
    return gas & air


def pleural_air(hu: np.ndarray, air: np.ndarray, spacing_mm: np.ndarray, air_hu: float) -> np.ndarray:
    """A pneumothorax: a wide, thin, empty sheet of air between the chest wall and lung that is clearly denser.

    A bulla is round, and confluent emphysema has vessels and fades into its surroundings.
    """
    pure = air & (gaussian(hu, 1.0 / spacing_mm) < air_hu + 40)
    found, in_plane = np.zeros_like(air), spacing_mm[0] == FAR_APART_MM
    for box, core in _pockets(
        binary_erosion(pure, spacing_mm, 1.5), spacing_mm, 2.0 if in_plane else MIN_PNEUMOTHORAX_ML / 3
    ):
        half_thickness = float(distance_to(~core, spacing_mm, 40.0).max()) + 3
        distance = distance_to(core, spacing_mm, 20.0)
        size = np.count_nonzero(distance < 3.5) * (spacing_mm[1:] if in_plane else spacing_mm).prod()
        ball = np.pi * half_thickness**2 if in_plane else 4 / 3 * np.pi * half_thickness**3
        is_sheet = size > max(
            MIN_PNEUMOTHORAX_MM2 if in_plane else 1000 * MIN_PNEUMOTHORAX_ML, (3 if in_plane else 5) * ball
        )
        is_empty = np.mean(hu[box][binary_closing(core, spacing_mm, 6.0)] > -850) < 0.005
        shell = hu[box][(distance > 7) & (distance < 10)]
        is_beside_wall = np.mean(shell > AIR_BELOW_HU) > 0.3
        is_beside_denser = np.sum(shell < air_hu + 85) <= np.sum(shell <= AIR_BELOW_HU) / 2
        if is_sheet and is_empty and is_beside_wall and is_beside_denser:
            wings = touching(air[box] & (hu[box] < air_hu + 55) & (distance < 19), core)
            found[box] |= binary_dilation(wings, spacing_mm, 2.6)
    return found & air


def _pockets(mask: np.ndarray, spacing_mm: np.ndarray, min_ml: float) -> Iterator[tuple[Box, np.ndarray]]:
    """Each large connected part, in a box with room around it."""
    parts, sizes = parts_by_size(mask)
    count = np.count_nonzero(sizes * np.minimum(spacing_mm, 10).prod() > 1000 * min_ml)
    for part, tight in enumerate(ndimage.find_objects(parts, count) if count else [], 1):
        box = widened(tight, 20 / spacing_mm)
        yield box, parts[box] == part
