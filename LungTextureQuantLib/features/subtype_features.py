"""Features for emphysema subtypes: IGMRF parameters and density statistics that travel between scanners.

They are taken from calibrated HU, over aerated lung pixels only, after blurs of fixed physical width.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.filters import distance_to, gaussian, masked_gaussian
from ..core.geometry import Geometry
from ..core.regridding import blurred_onto, nearest_onto
from ..core.scan import AIR_HU, PARENCHYMA_BELOW_HU
from ..core.volume import Volume
from .feature_table import FeatureTable
from .igmrf import RADII, igmrf_parameters
from .windows import window_percentiles

PIXEL_MM = 1.05
WINDOW_RADIUS = 8
CENTRE_RADIUS = 2
"""Both in pixels."""
BASE_BLUR_MM = 0.7
LEVEL_BLUR_MM = 1.2
"""At which a window's median density is taken."""
BACKGROUND_BLUR_MM = 4.0
"""Gives the local mean that is taken away before the IGMRF is fitted."""
BLURS_MM = (BASE_BLUR_MM, LEVEL_BLUR_MM, 2.0, BACKGROUND_BLUR_MM)
BLUR_CAP_HU = 300
"""Bone and contrast are lowered to this before they are blurred into the lung."""
SHARE_BLUR_PIXELS = 3.5
PLEURAL_MARGIN_MM = 2.2
"""Pixels this near the pleura are mixed with the chest wall, and are left out."""
SUBPLEURAL_MM = 6.0
DEEPEST_MM = 16.0
IN_PLANE = np.array([0, 1, 1])
PLANE_SPACING = np.array([np.inf, PIXEL_MM, PIXEL_MM])
LOG_FROM_HU = AIR_HU - 60
"""Density is measured as ``log(HU - LOG_FROM_HU)``, in which a shallower breath is nearly a constant shift."""
LOG_FLOOR_HU = 20.0
LOG_RANGE = (np.log(LOG_FLOOR_HU), np.log(700.0))
BAND_RANGE = (-0.5, 0.5)
LOG_SIGMA_RANGE = (-5.3, 0)
DENSITY_RANGE_HU = (-1050, -200)
ROUGHNESS_RANGE_HU = (0, 96)
"""These ranges are those of the histograms that percentiles are read from."""
MAX_ALPHA = 0.5
"""Of the histogram of α times the ring's radius."""
MAX_ZONE_EXCESS = 0.5
"""In log density. It is also what a window without subpleural or without deep pixels gets."""
MIN_AERATED_SHARE = 0.7
GROUND_GLASS_FROM_HU = -720
SIGMA_FLOOR = 0.005
IGMRF_PERCENTS = (15, 50, 85)
HARMLESS_ROUGHNESS_HU = 11.0
"""Less noise than this makes no holes. A model that could tell it apart would find more emphysema in cleaner scans."""


@dataclass(frozen=True, eq=False)
class TextureSlices:
    """Slices with pixels of ``PIXEL_MM``.

    Attributes:
        hu: After the base blur.
        roughness: What the second half of that blur removed, which is mostly noise.
        depth_mm: From the pleura, and 0 outside the lungs.
    """

    hu: np.ndarray
    roughness: np.ndarray
    depth_mm: np.ndarray


def texture_grid(scan: Geometry) -> Geometry:
    """The scan's own slices, with pixels of ``PIXEL_MM``."""
    return scan.with_spacing((scan.spacing_mm[0], PIXEL_MM, PIXEL_MM))


def texture_slices(hu: Volume, lung: np.ndarray, grid: Geometry) -> TextureSlices:
    """Bring a scan to the standard blur and pixel size.

    Args:
        hu: Calibrated HU on axial slices, with axes (z, y, x).
        lung: A boolean mask of the same shape.
        grid: ``texture_grid`` or a part of it. The result's arrays have its shape.
    """
    blurred, finer = (
        blurred_onto(hu, grid, IN_PLANE * blur, cap=BLUR_CAP_HU) for blur in (BASE_BLUR_MM, BASE_BLUR_MM / 2)
    )
    depth_mm = distance_to(~nearest_onto(hu.with_array(lung), grid), PLANE_SPACING, DEEPEST_MM)
    return TextureSlices(blurred, np.abs(finer - blurred), depth_mm)


def window_density(slices: TextureSlices, centres: np.ndarray) -> np.ndarray:
    """The median HU of all lung pixels in each window, vessels and dense disease included.

    Args:
        centres: Shape (N, 3), indices (z, y, x) into the slices. The result has shape (N,).
    """
    return window_percentiles(slices.hu, slices.depth_mm > 0, centres, WINDOW_RADIUS, DENSITY_RANGE_HU, [50])[:, 0]


def subtype_features(slices: TextureSlices, centres: np.ndarray) -> FeatureTable:
    """Measure square windows of ``2 * WINDOW_RADIUS + 1`` pixels.

    Model files refer to the columns by name. A column may be added anywhere, but a name must keep its meaning.

    Args:
        centres: Shape (N, 3), indices (z, y, x) into the slices.

    Returns:
        N rows of float32. ``_p15`` in a name is the window's 15th percentile. ``log_density`` is the median of
        ``log(HU - LOG_FROM_HU)``, and the other densities are differences from it. ``depth_mm`` and the two shares
        (0 to 1) are those at the centre. ``igmrf_*_r2`` are α and log σ of log density, for the ring of 2 pixels.
    """
    inside = slices.depth_mm > PLEURAL_MARGIN_MM
    aerated = inside & (slices.hu < PARENCHYMA_BELOW_HU)
    at_centres = tuple(centres.T)

    def percentiles(
        name: str,
        image: np.ndarray,
        limits: tuple[float, float],
        *percents: float,
        mask: np.ndarray = aerated,
        radius: int = WINDOW_RADIUS,
    ) -> dict[str, np.ndarray]:
        values = window_percentiles(image, mask, centres, radius, limits, percents)
        return {f"{name}_p{percent:g}": column for percent, column in zip(percents, values.T, strict=True)}

    def median(image: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
        return window_percentiles(image, aerated, centres, WINDOW_RADIUS, limits, [50])[:, 0]

    density = {blur_mm: log_density(slices.hu, aerated, blur_mm) for blur_mm in BLURS_MM}
    sharpest = density[BASE_BLUR_MM]
    level = median(density[LEVEL_BLUR_MM], LOG_RANGE)

    def relative(name: str, image: np.ndarray, *percents: float, **window: Any) -> dict[str, np.ndarray]:
        absolute = percentiles(name, image, LOG_RANGE, *percents, **window)
        return {key: column - level for key, column in absolute.items()}

    columns = {"log_density": level}
    columns["log_roughness"] = np.log(np.maximum(median(slices.roughness, ROUGHNESS_RANGE_HU), HARMLESS_ROUGHNESS_HU))
    for finer, coarser in pairwise(BLURS_MM):
        columns |= relative(f"density_{finer:g}mm", density[finer], 1, 5, 15, 30, 70)
        band_pass = density[finer] - density[coarser]
        columns |= percentiles(f"band_{finer:g}_{coarser:g}mm", band_pass, BAND_RANGE, 1, 5, 15, 30, 50, 70)
    columns |= relative("half_window_density", density[LEVEL_BLUR_MM], 2, 20, 50, radius=WINDOW_RADIUS // 2)
    columns |= relative("centre_density", sharpest, 5, 30, 70, radius=CENTRE_RADIUS)
    is_subpleural = slices.depth_mm <= SUBPLEURAL_MM
    for name, zone in (("subpleural_density", is_subpleural), ("deep_density", ~is_subpleural)):
        in_zone = relative(name, sharpest, 3, 15, 50, mask=aerated & zone)
        columns |= {key: np.minimum(column, MAX_ZONE_EXCESS) for key, column in in_zone.items()}
    columns["depth_mm"] = slices.depth_mm[at_centres]
    for name, mask in (("lung_share", inside), ("aerated_share", aerated)):
        columns[name] = gaussian(mask, IN_PLANE * SHARE_BLUR_PIXELS)[at_centres]
    centred = np.where(aerated, sharpest - density[BACKGROUND_BLUR_MM], np.float32(0))
    return FeatureTable.from_columns(columns | igmrf_percentiles(centred, aerated, centres))


def igmrf_percentiles(centred: np.ndarray, aerated: np.ndarray, centres: np.ndarray) -> dict[str, np.ndarray]:
    """The percentiles of α and log σ in each window, for every ring, by name.

    ``centred`` is log density less its local mean, and 0 outside the mask ``aerated``. Both have axes (z, y, x).
    """
    columns = {}
    for radius in RADII:
        alpha, sigma = igmrf_parameters(centred, radius)
        parameters = {
            "alpha": (alpha, (-MAX_ALPHA / radius, MAX_ALPHA / radius)),
            "log_sigma": (np.log(sigma + np.float32(SIGMA_FLOOR)), LOG_SIGMA_RANGE),
        }
        for name, (image, limits) in parameters.items():
            values = window_percentiles(image, aerated, centres, WINDOW_RADIUS, limits, IGMRF_PERCENTS)
            for percent, column in zip(IGMRF_PERCENTS, values.T, strict=True):
                columns[f"igmrf_{name}_r{radius}_p{percent}"] = column
    return columns


def log_density(hu: np.ndarray, aerated: np.ndarray, blur_mm: float) -> np.ndarray:
    """``blur_mm`` includes the base blur, which ``hu`` has already."""
    sigma = IN_PLANE * np.sqrt(blur_mm**2 - BASE_BLUR_MM**2) / PIXEL_MM
    blurred = masked_gaussian(hu, aerated, sigma, empty=PARENCHYMA_BELOW_HU) if sigma.any() else hu
    return np.log(np.maximum(blurred - np.float32(LOG_FROM_HU), np.float32(LOG_FLOOR_HU)))


def look_dense(features: FeatureTable) -> np.ndarray:
    """Whether the middle of each window is largely solid, or its aerated part is ground glass. Shape (windows,)."""
    is_solid = features.column("aerated_share") < MIN_AERATED_SHARE * features.column("lung_share")
    is_ground_glass = np.exp(features.column("log_density")) + LOG_FROM_HU > GROUND_GLASS_FROM_HU
    return is_solid | is_ground_glass


def median_parameters(features: FeatureTable, radius: int) -> np.ndarray:
    """The windows' median α and σ of log density, with shape (windows, 2), for the ring of ``radius`` pixels."""
    alpha = features.column(f"igmrf_alpha_r{radius}_p50")
    log_sigma = features.column(f"igmrf_log_sigma_r{radius}_p50")
    return np.column_stack([alpha, np.exp(log_sigma) - SIGMA_FLOOR])
