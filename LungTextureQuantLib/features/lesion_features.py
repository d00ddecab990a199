"""Features of the bundled subtype model: the IGMRF texture of the parenchyma, and the lesions in it."""

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.filters import block_mean, gaussian, masked_gaussian
from ..core.scan import AIR_HU, PARENCHYMA_BELOW_HU
from .feature_table import FeatureTable
from .parenchyma import USUAL_G_L, Parenchyma
from .structures import CERTAIN, Structure
from .subtype_features import (
    BACKGROUND_BLUR_MM,
    BASE_BLUR_MM,
    IN_PLANE,
    LOG_RANGE,
    PIXEL_MM,
    WINDOW_RADIUS,
    igmrf_percentiles,
    log_density,
)
from .windows import window_percentiles

STRIDE = 5
"""Pixels from one window to the next. A cell is the square of that side around a window's centre."""
CELL = (1, STRIDE, STRIDE)
SHARE_BLURS_MM = (2.5, 5.0, 10.0)
ZONE_BLURS_MM = (5.0, 12.0)
ACROSS_SLABS_MM = 2.0
"""The blur of the shares across contiguous slabs, which makes their windows three-dimensional."""
SHARE_FLOOR = 0.005
DOUBTFUL_RANGE = (0.25, 0.65)
"""Of a pixel's probability of being a lesion. Noise spreads low ones over intact lung, so they count for nothing."""
SUBPLEURAL_MM = 7.0
"""From the pleura or a fissure. Paraseptal cysts lie within it, and centrilobular holes also beyond."""
OPAQUE_ABOVE_REFERENCE_HU = (100, 250, 500)
TISSUE_BLUR_MM = 8.0
AERATED_TO_HU = np.float32(-700)
"""Denser pixels count as this in a window's tissue content, so that a scar does not make up for holes."""
MIN_LUNG_SHARE = 0.1
"""Of a cell that is classified."""


def cell_shares(mask: np.ndarray) -> np.ndarray:
    """The mean in each cell of an array on standard slabs."""
    return block_mean(mask, CELL)


def lesion_features(parenchyma: Parenchyma, pleural_mm: np.ndarray) -> tuple[np.ndarray, FeatureTable]:
    """Measure the window around every cell that holds lung.

    Args:
        pleural_mm: The depth from the pleura, fissures included, on the parenchyma's grid.

    Returns:
        The boolean mask of those cells, with axes (z, y, x), and a row of named features for each.
    """
    cells = cell_shares(parenchyma.lung) > MIN_LUNG_SHARE
    if not cells.any():
        raise LungTextureQuantError("The lung mask is too thin to hold a window of texture. Check the mask.")
    columns = {name: column[cells] for name, column in _shares(parenchyma, pleural_mm).items()}
    centres = np.minimum(np.argwhere(cells) * CELL + IN_PLANE * (STRIDE // 2), np.array(parenchyma.lung.shape) - 1)
    return cells, FeatureTable.from_columns(columns | _texture(parenchyma, centres))


def _shares(parenchyma: Parenchyma, pleural_mm: np.ndarray) -> dict[str, np.ndarray]:
    """On the grid of cells. ``lesion_5mm`` is the log of the share of holes and cysts, under a blur of 5 mm."""
    lung, structures = parenchyma.lung, parenchyma.structures
    across = 0 if parenchyma.in_plane else ACROSS_SLABS_MM / parenchyma.hu.geometry.spacing_mm[0]

    def pool(cells: np.ndarray, blur_mm: float) -> np.ndarray:
        within = blur_mm / (STRIDE * PIXEL_MM)
        return gaussian(cells, (across, within, within))

    def log_share(part: np.ndarray, whole: np.ndarray, blur_mm: float) -> np.ndarray:
        return np.log(pool(part, blur_mm) / (pool(whole, blur_mm) + np.float32(0.02)) + np.float32(SHARE_FLOOR))

    def structure_shares(probabilities: np.ndarray) -> np.ndarray:
        return cell_shares(probabilities) / np.float32(CERTAIN)

    in_lung, measurable = cell_shares(lung), parenchyma.measurable
    measured = cell_shares(measurable)
    in_lesion = _decide(parenchyma.lesion_probabilities())
    lesions, cysts = structure_shares(in_lesion), structure_shares(_decide(structures[Structure.CYST]))
    lumina, solid = structure_shares(structures[Structure.LUMEN]), structure_shares(structures[Structure.SOLID])
    spongy = np.maximum(in_lung - lumina - solid, 0)
    columns = {}
    for blur_mm in SHARE_BLURS_MM:
        columns[f"lesion_{blur_mm:g}mm"] = log_share(lesions, spongy, blur_mm)
        columns[f"cyst_{blur_mm:g}mm"] = log_share(cysts, spongy, blur_mm)
    possible_cysts = structure_shares(structures[Structure.CYST])
    for blur_mm in SHARE_BLURS_MM[:2]:
        columns[f"possible_cyst_{blur_mm:g}mm"] = log_share(possible_cysts, spongy, blur_mm)
    for name, part in (("lumen", lumina), ("solid", solid)):
        columns[name] = log_share(part, in_lung, SHARE_BLURS_MM[1])
    is_deep = pleural_mm > SUBPLEURAL_MM
    deep = cell_shares(is_deep)
    deep_lesions = structure_shares(in_lesion * is_deep)
    subpleural_lesions = np.maximum(lesions - deep_lesions, 0)
    for blur_mm in ZONE_BLURS_MM:
        columns[f"deep_lesion_{blur_mm:g}mm"] = log_share(deep_lesions, deep, blur_mm)
        columns[f"subpleural_lesion_{blur_mm:g}mm"] = log_share(subpleural_lesions, in_lung - deep, blur_mm)
        columns[f"deep_share_{blur_mm:g}mm"] = pool(deep, blur_mm)
    for excess_hu in OPAQUE_ABOVE_REFERENCE_HU:
        opaque = cell_shares(measurable & (parenchyma.hu.array > parenchyma.reference_hu + excess_hu))
        for blur_mm in SHARE_BLURS_MM[:2]:
            columns[f"opaque_{excess_hu}hu_{blur_mm:g}mm"] = np.exp(log_share(opaque, measured, blur_mm) / 2)
    for name, depth_mm in (("depth_mm", parenchyma.depth_mm), ("pleural_depth_mm", pleural_mm)):
        columns[name] = cell_shares(depth_mm) / np.maximum(in_lung, np.float32(MIN_LUNG_SHARE))
    tissue = cell_shares((np.minimum(parenchyma.hu.array, AERATED_TO_HU) - np.float32(AIR_HU)) * measurable)
    trace = np.float32(1e-4)  # of usual lung, so that a sliver with nothing to measure does not read as destroyed
    total = pool(tissue, TISSUE_BLUR_MM) + trace * USUAL_G_L
    columns["tissue_g_l"] = total / (pool(measured, TISSUE_BLUR_MM) + trace)
    columns["measured_share"] = pool(measured, SHARE_BLURS_MM[0])
    columns["spongy_share"] = spongy
    return columns


def _decide(probabilities: np.ndarray) -> np.ndarray:
    """Stretch ``DOUBTFUL_RANGE`` over the whole of 0 to ``CERTAIN``."""
    table = np.interp(np.arange(CERTAIN + 2) / CERTAIN, DOUBTFUL_RANGE, (0, CERTAIN))
    return np.rint(table).astype(np.uint8)[probabilities]


def _texture(parenchyma: Parenchyma, centres: np.ndarray) -> dict[str, np.ndarray]:
    """Percentiles over the aerated parenchyma of each window, named as in ``subtype_features``."""
    hu = parenchyma.hu.array
    aerated = parenchyma.measurable & (hu < PARENCHYMA_BELOW_HU)
    density = log_density(hu, aerated, BASE_BLUR_MM)
    background = masked_gaussian(density, aerated, IN_PLANE * BACKGROUND_BLUR_MM / PIXEL_MM)
    low, level, high = window_percentiles(density, aerated, centres, WINDOW_RADIUS, LOG_RANGE, (15, 50, 85)).T
    columns = {"density_0.7mm_p15": low - level, "density_0.7mm_p85": high - level}
    return columns | igmrf_percentiles(np.where(aerated, density - background, np.float32(0)), aerated, centres)
