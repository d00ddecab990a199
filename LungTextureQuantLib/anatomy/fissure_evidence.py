"""What speaks for a boundary between lobes: a thin bright sheet, and a gap between the vessel trees."""

from dataclasses import dataclass

import numpy as np

from ..core.filters import (
    binary_dilation,
    binary_opening,
    block_mean,
    block_repeat,
    distance_to,
    gaussian,
    masked_gaussian,
    slice_by_slice,
)
from ..core.geometry import bounding_box
from ..core.regridding import blurred_onto, nearest_onto
from ..core.volume import Volume
from .tubes import measure_second_curvature
from .vessels import estimate_parenchyma_hu

DENOISING_MM = 0.5
MAX_CONTRAST_HU = 150.0
"""A fissure is fainter than this, so vessels need weigh no more."""
PLEURAL_MARGIN_MM = 2.5
VESSEL_MARGIN_MM = 1.5
FAINT_VESSEL_BLUR_MM = 1.3
FAINT_VESSEL_PERCENTILE = 95.0
"""These vessels are too faint to measure, but they close the gaps within a lobe, and leave that between lobes open."""
AIRLESS_ABOVE_HU = -500.0
OPACITY_BLOCK_MM = 3
OPACITY_RADIUS_MM = 8.0
MAX_GAP_MM = 8.0
SUBPLEURAL_MM = (5.0, 10.0)
"""A gap counts from the first depth under the pleura, and in full from the second."""
SURROUNDINGS_MM = 12.0


@dataclass(frozen=True, eq=False)
class FissureEvidence:
    """Of one lung, on an upright grid of 1 mm around it, with axes (z, y, x).

    Attributes:
        lung: Its mask.
        contrast_hu: The density over that of the surrounding parenchyma, capped.
        is_clear: Where a fissure could be seen: away from the pleura, vessels and opacities.
        is_airless: Opacities and wide vessels.
        gap: How much further a voxel is from vessels than is usual around it, in standard deviations.
    """

    lung: Volume
    contrast_hu: np.ndarray
    is_clear: np.ndarray
    is_airless: np.ndarray
    gap: np.ndarray


def gather_evidence(hu: Volume, whole_lung: np.ndarray, vessels: np.ndarray) -> FissureEvidence:
    """``whole_lung`` is one lung's mask and ``vessels`` the vessels' mask, both on the upright scan's grid."""
    box = bounding_box(whole_lung, 3 / hu.geometry.spacing_mm)
    own = hu.cropped(box)
    grid = own.geometry.with_spacing(1.0)
    lung = nearest_onto(own.with_array(whole_lung[box]), grid)
    is_vessel = nearest_onto(own.with_array(vessels[box] > 0), grid)
    denoised = blurred_onto(own, grid, DENOISING_MM)
    contrast_hu = denoised - estimate_parenchyma_hu(denoised, lung, 1.0)
    contrast_hu.clip(-MAX_CONTRAST_HU, MAX_CONTRAST_HU, out=contrast_hu)
    is_airless = lung & (denoised > AIRLESS_ABOVE_HU)
    depth_mm = distance_to(~lung | _find_opacities(is_airless), 1, SUBPLEURAL_MM[1])
    is_inner = depth_mm > PLEURAL_MARGIN_MM
    is_clear = is_inner & ~binary_dilation(is_vessel, 1, VESSEL_MARGIN_MM)
    is_vessel |= _find_faint_vessels(contrast_hu, is_inner)
    gap = _standardise_gaps(distance_to(is_vessel, 1, MAX_GAP_MM), is_inner, depth_mm)
    return FissureEvidence(Volume(lung, grid), contrast_hu, is_clear, is_airless, gap)


def _find_opacities(is_airless: np.ndarray) -> np.ndarray:
    """What is too thick to be a vessel. It hides the vessels within, and so would look like a gap."""
    factors = np.full(3, OPACITY_BLOCK_MM)
    blocks = binary_opening(block_mean(is_airless, factors) > 0.5, OPACITY_BLOCK_MM, OPACITY_RADIUS_MM)
    return block_repeat(blocks, factors, is_airless.shape)


def _find_faint_vessels(contrast_hu: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The most pronounced lines and dots. Thick slices break a thin vessel into dots."""
    if not where.any():
        return where
    curvature = measure_second_curvature(gaussian(contrast_hu, FAINT_VESSEL_BLUR_MM), where)
    return curvature > max(np.percentile(curvature[where][::7], FAINT_VESSEL_PERCENTILE), 0)


def _standardise_gaps(distance_mm: np.ndarray, is_inner: np.ndarray, depth_mm: np.ndarray) -> np.ndarray:
    """The lung under the pleura has few vessels too, so each depth is compared with its like."""
    gap = np.zeros_like(distance_mm)
    if not is_inner.any():
        return gap
    own, depths = distance_mm[is_inner], depth_mm[is_inner]
    layers = depths.astype(np.intp)
    usual = np.bincount(layers, own) / np.maximum(np.bincount(layers), 1)
    own = slice_by_slice(lambda gaps, at: (gaps - usual[at]).astype(np.float32), own, layers)
    gap[is_inner] = own
    factors = np.full(3, 4)
    weights = block_mean(is_inner, factors)
    around = masked_gaussian(block_mean(gap, factors) / np.maximum(weights, 1e-6), weights, SURROUNDINGS_MM / 4)
    own -= block_repeat(around, factors, gap.shape)[is_inner]
    own = slice_by_slice(_fade_under_pleura, own, depths)
    own /= max(float(own.std()), 0.1)
    gap[is_inner] = own
    return gap


def _fade_under_pleura(gaps: np.ndarray, depths_mm: np.ndarray) -> np.ndarray:
    return np.minimum(gaps, gaps * np.interp(depths_mm, SUBPLEURAL_MM, (0, 1)))
