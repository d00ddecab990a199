"""Emphysema subtypes from IGMRF texture and density."""

import numpy as np
from scipy.special import expit

from ..core.filters import distance_to
from ..core.outputs import LabelClass
from ..core.progress import SILENT, Progress
from ..core.volume import Volume
from ..features.texture import PIXEL_MM, PLANE_SPACING, texture_features, texture_slices, window_density
from .class_maps import smoothed_probabilities
from .model_file import ModelFile
from .network import network_probabilities

METHOD = "igmrf-density-network-1"
CLASSES = (
    LabelClass(1, "normal", "Normal", "#009e73"),
    LabelClass(2, "centrilobular", "Centrilobular", "#f0e442"),
    LabelClass(3, "paraseptal", "Paraseptal", "#cc79a7"),
    LabelClass(4, "panlobular", "Panlobular or confluent", "#0072b2"),
    LabelClass(5, "other", "Other (dense)", "#d55e00"),
)
PATTERNS = ("normal", "paraseptal", "panlobular", "mild", "moderate", "severe")
"""What the network tells apart. The last three are grades of centrilobular emphysema."""
STRIDE = 4
SLAB = 16
DENSE_FROM_HU = -650.0
PARASEPTAL_WITHIN_MM = 15.0
SMOOTHING_MM = 2.5


def subtype_probabilities(
    model: ModelFile, hu: Volume, lung: np.ndarray, spacing_mm: np.ndarray, progress: Progress = SILENT
) -> Volume:
    """The probability of each of ``CLASSES``, on a lattice of windows in every slice.

    Args:
        hu: Calibrated, on axial slices.
        spacing_mm: For filters.
    """
    lattice = np.s_[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    grid = hu.geometry.with_spacing((hu.geometry.spacing_mm[0], PIXEL_MM, PIXEL_MM)).cropped(lattice)
    probabilities, measured = np.zeros((*grid.shape, len(CLASSES)), np.float32), np.zeros(grid.shape, bool)
    for start in progress.over(range(0, len(lung), SLAB)):
        slab = np.s_[start : start + SLAB, :, :]
        slices = texture_slices(hu.cropped(slab), lung[slab])
        measured[slab] = slices.lung[lattice]
        if not measured[slab].any():
            continue
        centres = np.argwhere(measured[slab]) * (1, STRIDE, STRIDE) + (0, STRIDE // 2, STRIDE // 2)
        patterns = network_probabilities(model.group("network"), texture_features(slices, centres))
        depth_mm = distance_to(~slices.lung, PLANE_SPACING, PARASEPTAL_WITHIN_MM + 1)[tuple(centres.T)]
        probabilities[slab][measured[slab]] = _classes(patterns, depth_mm, window_density(slices, centres))
    sigma = SMOOTHING_MM / np.array([spacing_mm[0], *grid.spacing_mm[1:]])
    return Volume(smoothed_probabilities(probabilities, measured, sigma), grid)


def _classes(patterns: np.ndarray, depth_mm: np.ndarray, density_hu: np.ndarray) -> np.ndarray:
    """Paraseptal emphysema needs a pleura, and a window that is mostly dense is neither normal nor emphysema."""
    normal, paraseptal, panlobular, *grades = patterns.T
    at_pleura = depth_mm <= PARASEPTAL_WITHIN_MM
    aerated = np.column_stack([normal, sum(grades) + paraseptal * ~at_pleura, paraseptal * at_pleura, panlobular])
    dense = expit((density_hu - DENSE_FROM_HU) / 20)[:, None]
    return np.hstack([aerated * (1 - dense), dense])
