"""What the voxels show of processing and artefacts that change a lung's densities."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.checks import Concern
from ..core.filters import binary_closing, binary_erosion, gaussian
from ..core.geometry import bounding_box, count_along
from ..core.scan import AIR_HU, Scan
from .calibration import Calibration
from .coarse_scan import CoarseScan
from .opacities import CLOSING_MM

SAMPLED_SLICES = 7
SHARED_VOXELS = (0.25, 0.97)
"""Overlapping slabs of three slices or more share a third of their extremes. A repeated slice shares all."""
VESSEL_CONTRAST_HU = 100.0
BACKGROUND_PIXELS = 7
MIN_VESSEL_SHARE, MIN_VESSEL_SKEW = 0.03, 0.45
"""Ordinary slices up to 7.5 mm thick have 0.045 and 0.47 or more, on the public scans of docs/validation.md."""
METAL_FROM_HU = 2500.0
MIN_METAL_MM2 = 20.0
"""In one slice. Wires, clips and leads are smaller, and their streaks are faint."""
STREAK_BELOW_AIR_HU = 10.0
STREAK_SHARE, STREAK_FACTOR = 0.02, 4.0
MIN_AFFECTED_SHARE = 0.02
AFFECTED = "Low attenuation areas, subtypes and tissue classes are unreliable there."


def slab_concerns(scan: Scan, coarse: CoarseScan, lung: np.ndarray, may_lack_vessels: bool) -> list[Concern]:
    """The check ``slab``, for projections whose header is lost or silent. A user's mask may lack its vessels."""
    levels = np.flatnonzero(lung[:-1].any(axis=(1, 2)))
    if len(levels) < SAMPLED_SLICES:
        return []
    levels = np.unique(np.quantile(levels, np.linspace(0.25, 0.75, SAMPLED_SLICES), method="nearest"))
    rows, columns = bounding_box(lung[levels])[1:]
    hu, following = (scan.hu.array[levels + step, rows, columns] for step in (0, 1))
    pixel_mm = coarse.voxel_mm[1:]
    sampled = lung[levels, rows, columns]
    if may_lack_vessels:
        sampled = binary_closing(sampled, (np.inf, *pixel_mm), CLOSING_MM)
    core = binary_erosion(sampled, (np.inf, *pixel_mm), 6.0)
    if np.count_nonzero(core) < 2000:
        return []
    if _share_extremes(hu, following, core & (hu > hu.min())):
        problem = "has slices that share many voxels with their neighbours, as MIP and MinIP slabs do."
    elif _lack_vessels(hu, core, pixel_mm):
        problem = "shows hardly any vessels in the lungs, as MinIP slabs do."
    else:
        return []
    return [Concern("slab", f"{problem} No density figure holds for those.", "Give the plain axial reconstruction")]


def _share_extremes(hu: np.ndarray, following: np.ndarray, core: np.ndarray) -> bool:
    counts = np.maximum(count_along(core, 0), 1)
    across, within = (
        np.median(count_along(core & (hu == other), 0) / counts) for other in (following, np.roll(hu, 5, axis=2))
    )
    return bool(max(SHARED_VOXELS[0], 3 * within) < across < SHARED_VOXELS[1])


def _lack_vessels(hu: np.ndarray, core: np.ndarray, pixel_mm: np.ndarray) -> bool:
    step = max(round(1.4 / pixel_mm.mean()), 1)
    sparse = np.s_[:, ::step, ::step]
    background = _local_medians(hu[sparse], core[sparse])
    contrast = gaussian(hu, (0, *0.8 / pixel_mm))[sparse][core[sparse]] - background
    low, middle, high = np.percentile(contrast, [3, 50, 97])
    is_skewed = high + low - 2 * middle >= MIN_VESSEL_SKEW * (high - low)
    return not is_skewed and bool(np.mean(contrast > VESSEL_CONTRAST_HU) < MIN_VESSEL_SHARE)


def _local_medians(hu: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Of a square around each chosen pixel. scipy's filter would visit every pixel."""
    reach = BACKGROUND_PIXELS // 2
    padded = np.pad(hu.astype(np.float32), ((0, 0), (reach, reach), (reach, reach)), "symmetric")
    squares = sliding_window_view(padded, (BACKGROUND_PIXELS, BACKGROUND_PIXELS), (1, 2))[where]
    return np.sort(squares.reshape(-1, BACKGROUND_PIXELS**2))[:, BACKGROUND_PIXELS**2 // 2]


def streak_concerns(coarse: CoarseScan, lung: np.ndarray, calibration: Calibration) -> list[Concern]:
    """The finding ``streaks``: slices with metal, or with far more lung that is darker than air than the others.

    Args:
        lung: On the coarse scan's blocks.
    """
    areas = count_along(lung, 0)
    if not areas.any():
        return []
    has_metal = count_along(coarse.hu > METAL_FROM_HU, 0) * coarse.spacing_mm[1:].prod() > MIN_METAL_MM2
    too_dark_hu = min(calibration.air_hu, calibration.trachea_hu or AIR_HU, AIR_HU) - STREAK_BELOW_AIR_HU
    dark = count_along(lung & (coarse.hu < too_dark_hu), 0) / np.maximum(areas, 1)
    is_wide = areas > 0.2 * areas.max()
    is_streaked = is_wide & (dark > STREAK_SHARE + STREAK_FACTOR * np.median(dark[is_wide]))
    share = areas[has_metal | is_streaked].sum() / areas.sum()
    if share < MIN_AFFECTED_SHARE:
        return []
    cause = "metal or undiluted contrast, which cause streaks," if has_metal.any() else "dark streaks"
    return [Concern("streaks", f"has {cause} in slices that hold {share:.0%} of the lungs. {AFFECTED}")]
