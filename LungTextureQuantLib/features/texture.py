"""Features for emphysema subtypes: IGMRF parameters and density statistics that travel between scanners.

They are taken from calibrated HU, over aerated lung pixels only, after blurs of fixed physical width.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core.filters import dilated, eroded, gaussian, masked_gaussian
from ..core.geometry import Geometry
from ..core.scan import AIR_HU
from ..core.volume import Volume
from .igmrf import RADII, igmrf_parameters
from .windows import window_percentiles

PIXEL_MM = 1.05
WINDOW_RADIUS = 7
BASE_BLUR_MM = 0.7
BLURS_MM = (0.7, 1.2, 2.0)
AERATED_BELOW_HU = -500.0
SUBPLEURAL_MM = 6.0
IN_PLANE = np.array([0, 1, 1])
PLANE_SPACING = np.array([np.inf, PIXEL_MM, PIXEL_MM])
LOG_FROM_HU = AIR_HU - 60
"""Density is measured as ``log(HU - LOG_FROM_HU)``, in which a shallower breath is nearly a constant shift."""
LOG_RANGE = (np.log(20.0), np.log(700.0))


@dataclass(frozen=True, eq=False)
class TextureSlices:
    """Slices with pixels of ``PIXEL_MM``.

    Attributes:
        hu: After the base blur.
        roughness: Local RMS of what that blur removed, which is mostly noise.
    """

    hu: np.ndarray
    roughness: np.ndarray
    lung: np.ndarray
    geometry: Geometry


def texture_slices(hu: Volume, lung: np.ndarray) -> TextureSlices:
    """Bring slices of calibrated HU to the standard blur and pixel size."""
    pixel = hu.geometry.spacing_mm
    grid = hu.geometry.with_spacing((pixel[0], PIXEL_MM, PIXEL_MM))
    capped = np.minimum(hu.array, np.float32(300))
    blurred = gaussian(capped, IN_PLANE * BASE_BLUR_MM / pixel)
    capped -= blurred
    roughness = np.sqrt(gaussian(capped * capped, IN_PLANE * 1.0 / pixel))
    arrays = [hu.with_array(array).resampled(grid).array for array in (blurred, roughness)]
    return TextureSlices(arrays[0], arrays[1], hu.with_array(lung).resampled(grid, nearest=True).array, grid)


def window_density(slices: TextureSlices, centres: np.ndarray) -> np.ndarray:
    """The median HU of all lung pixels in each window, vessels and dense disease included."""
    return window_percentiles(slices.hu, slices.lung, centres, WINDOW_RADIUS, (-1050, -200), [50])[:, 0]


def texture_features(slices: TextureSlices, centres: np.ndarray) -> np.ndarray:
    """One row of features for each window, given N × 3 indices of the centres."""
    inside = eroded(slices.lung, PLANE_SPACING, 2.2)
    aerated = inside & (slices.hu < AERATED_BELOW_HU)

    def percentiles(
        image: np.ndarray,
        limits: tuple[float, float],
        *percents: float,
        mask: np.ndarray = aerated,
        radius: int = WINDOW_RADIUS,
    ) -> np.ndarray:
        return window_percentiles(image, mask, centres, radius, limits, percents)

    def log_density(blur_mm: float) -> np.ndarray:
        sigma = IN_PLANE * np.sqrt(blur_mm**2 - BASE_BLUR_MM**2) / PIXEL_MM
        blurred = masked_gaussian(slices.hu, aerated, sigma, empty=AERATED_BELOW_HU)
        return np.log(np.maximum(blurred - np.float32(LOG_FROM_HU), np.float32(20)))

    densities = [log_density(blur) for blur in (*BLURS_MM, 4.0)]
    level = percentiles(densities[1], LOG_RANGE, 50)
    columns = [level, np.log(percentiles(slices.roughness, (0, 128), 15, 50) + 3)]
    for finer, coarser in pairwise(densities):
        columns.append(percentiles(finer, LOG_RANGE, 1, 5, 15, 30, 70) - level)
        columns.append(percentiles(finer - coarser, (-0.5, 0.5), 1, 5, 15, 30, 50, 70))
    columns.append(percentiles(densities[1], LOG_RANGE, 2, 20, 50, radius=WINDOW_RADIUS // 2) - level)
    columns.append(percentiles(densities[0], LOG_RANGE, 5, 30, 70, radius=2) - level)
    centred = np.where(aerated, densities[0] - densities[-1], np.float32(0))
    for radius in RADII:
        alpha, sigma = igmrf_parameters(centred, radius)
        columns.append(percentiles(alpha * np.float32(8 * radius), (-4, 4), 15, 50, 85))
        columns.append(percentiles(np.log(sigma + np.float32(0.005)), (-5.3, 0), 15, 50, 85))
    subpleural = aerated & dilated(~slices.lung, PLANE_SPACING, SUBPLEURAL_MM)
    columns.append(np.minimum(percentiles(densities[0], LOG_RANGE, 10, 40, mask=subpleural) - level, 0.5))
    for mask in (inside, aerated):
        columns.append(gaussian(mask, IN_PLANE * WINDOW_RADIUS / 2)[tuple(centres.T)][:, None])
    return np.hstack(columns)
