"""Texture features of labelled patches, which come with no lung mask."""

import numpy as np

from ..anatomy.body import AIR_BELOW_HU
from ..anatomy.opacities import CLOSING_MM
from ..core.filters import binary_closing, gaussian
from ..core.geometry import Geometry
from ..core.volume import Volume
from .texture import IN_PLANE, PIXEL_MM, texture_features, texture_grid, texture_slices


def patch_features(patches: np.ndarray, pixel_mm: float, shifts: np.ndarray | int = 0) -> np.ndarray:
    """The features of the central window of each square of calibrated HU, with a mask made as for a whole scan."""
    lung = binary_closing(gaussian(patches, 0.8 * IN_PLANE) < AIR_BELOW_HU, (np.inf, pixel_mm, pixel_mm), CLOSING_MM)
    hu = Volume(patches, Geometry.upright(patches.shape, (1, pixel_mm, pixel_mm)))
    slices = texture_slices(hu, lung, texture_grid(hu.geometry))
    middle = np.full((len(patches), 2), int(patches.shape[1] * pixel_mm / PIXEL_MM / 2))
    return texture_features(slices, np.column_stack([np.arange(len(patches)), middle + shifts]))
