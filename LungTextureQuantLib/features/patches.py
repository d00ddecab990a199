"""Texture features of labelled patches, which come with no lung mask."""

import numpy as np

from ..anatomy.body import AIR_BELOW_HU
from ..anatomy.opacities import CLOSING_MM
from ..core.filters import binary_closing, gaussian
from ..core.geometry import Geometry
from ..core.volume import Volume
from .feature_table import FeatureTable
from .subtype_features import IN_PLANE, PIXEL_MM, subtype_features, texture_grid, texture_slices

MASK_BLUR_PIXELS = 0.8


def patch_masks(patches: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The lung in each square of HU, made as for a whole scan. Both have shape (N, side, side)."""
    aerated = gaussian(patches, MASK_BLUR_PIXELS * IN_PLANE) < AIR_BELOW_HU
    return binary_closing(aerated, (np.inf, pixel_mm, pixel_mm), CLOSING_MM)


def patch_features(patches: np.ndarray, pixel_mm: float, shifts: np.ndarray | int = 0) -> FeatureTable:
    """The features of the central window of each square of calibrated HU, with a mask made as for a whole scan.

    Args:
        patches: Shape (N, side, side), with pixels of ``pixel_mm``.
        shifts: Shape (N, 2): how far each window lies from the centre along y and x, in pixels of ``PIXEL_MM``.
    """
    lung = patch_masks(patches, pixel_mm)
    hu = Volume(patches, Geometry.upright(patches.shape, (1, pixel_mm, pixel_mm)))
    slices = texture_slices(hu, lung, texture_grid(hu.geometry))
    middle = np.full((len(patches), 2), int(patches.shape[1] * pixel_mm / PIXEL_MM / 2))
    return subtype_features(slices, np.column_stack([np.arange(len(patches)), middle + shifts]))
