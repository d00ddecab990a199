"""Features of the bundled tissue model: the parenchyma cut into tiles, and where in the lung each tile lies."""

import numpy as np

from ..core.filters import block_mean, gaussian
from .parenchyma import Parenchyma
from .structures import CERTAIN
from .subtype_features import IN_PLANE, PIXEL_MM
from .tissue_curves import TiledLung, Windowing

THRESHOLDS_HU = (-975, -950, -925, -895, -860, -820, -770, -710, -630, -530, -400, -200)
WINDOWING = Windowing(None, 3, (1, 2, 4), THRESHOLDS_HU)
LESION_BLUR_TILES = 3
GRAIN_SLICES = 12
GRAIN_BLURS_PIXELS = (1.0, 2.5)
CLEAR_WITHIN_HU = 90.0
"""Above the breath's reference."""
DEPENDENT_WITHIN_MM = 30.0
"""Of the back of the lung, where gravity compresses it."""


def tile_parenchyma(parenchyma: Parenchyma) -> TiledLung:
    """Without vessels and bronchi, which so take the class of the lung around them."""
    measurable = parenchyma.measurable
    has_cells = (measurable[:, :-1, :-1] & measurable[:, 1:, 1:]).any()
    counted = measurable if has_cells else parenchyma.lung
    return TiledLung(parenchyma.hu, counted, WINDOWING, parenchyma.in_plane, _surroundings(parenchyma, counted))


def _surroundings(parenchyma: Parenchyma, counted: np.ndarray) -> np.ndarray:
    """For each tile: the breath's reference, the scan's grain, the depth, the lung behind it, and three shares.

    Those are of lung, of parenchyma, and of holes and cysts, which tell emphysema from lung that is merely dark.
    """

    def tile_means(array: np.ndarray) -> np.ndarray:
        means = block_mean(array, (1, WINDOWING.tile, WINDOWING.tile))
        return means if parenchyma.in_plane else (means[1:] + means[:-1]) / 2

    lung = tile_means(parenchyma.lung)
    continued = np.pad(lung, ((0, 0), (0, int(DEPENDENT_WITHIN_MM)), (0, 0)), "edge")
    behind_mm = continued[:, ::-1].cumsum(axis=1)[:, ::-1][:, : lung.shape[1]] * (WINDOWING.tile * PIXEL_MM)
    lesions = tile_means(parenchyma.lesion_probabilities()) / np.float32(CERTAIN)
    layers = [
        *(np.full(lung.shape, value, np.float32) for value in (parenchyma.reference_hu, *_grain(parenchyma))),
        np.sqrt(tile_means(parenchyma.depth_mm)),
        np.sqrt(np.minimum(behind_mm, DEPENDENT_WITHIN_MM)),
        gaussian(lung, 2 * IN_PLANE),
        gaussian(tile_means(counted), IN_PLANE),
        np.sqrt(
            gaussian(lesions, LESION_BLUR_TILES * IN_PLANE) / (gaussian(lung, LESION_BLUR_TILES * IN_PLANE) + 0.02)
        ),
    ]
    return np.stack(layers, axis=-1)


def _grain(parenchyma: Parenchyma) -> tuple[float, float]:
    """The log contrast of clear lung at the finest scale, and its excess over that at the next.

    They tell the kernel and the noise. Without them, ground glass in a sharp kernel reads as reticulation.
    """
    some = slice(None, None, max(len(parenchyma.lung) // GRAIN_SLICES, 1))
    hu = parenchyma.hu.array[some]
    fine, coarse = (gaussian(hu, blur * IN_PLANE) for blur in GRAIN_BLURS_PIXELS)
    is_clear = parenchyma.lung[some] & (coarse < parenchyma.reference_hu + CLEAR_WITHIN_HU)
    counted = is_clear if is_clear.any() else np.ones_like(is_clear)
    finest, following = (np.log(np.abs(band[counted]).mean() + 1) for band in (hu - fine, fine - coarse))
    return float(finest), float(finest - following)
