"""Tissue classes from Minkowski functionals."""

import numpy as np

from ..core.outputs import LabelClass
from ..core.progress import SILENT, Progress
from ..core.volume import Volume
from ..features.tissue_curves import standard_levels, tile_grid, tissue_curves
from .class_maps import smoothed_probabilities
from .kernel_posterior import kernel_posteriors
from .model_file import ModelFile

METHOD = "minkowski-kernel-1"
CLASSES = (
    LabelClass(1, "healthy", "Healthy", "#009e73"),
    LabelClass(2, "dense", "Dense", "#d55e00"),
    LabelClass(3, "emphysema", "Emphysema", "#0072b2"),
)
SMOOTHING_MM = 1.8


def form_name(in_plane: bool) -> str:
    """A model holds a classifier for contiguous scans, and one for slices that stand alone."""
    return "plane" if in_plane else "volume"


def tissue_probabilities(
    model: ModelFile, hu: Volume, lung: np.ndarray, in_plane: bool, progress: Progress = SILENT
) -> Volume:
    """The posterior of each of the model's classes in every tile, from calibrated HU on axial slices."""
    levels = standard_levels(hu, lung, in_plane)
    grid = tile_grid(levels.geometry, in_plane)
    posteriors, measured = np.zeros((*grid.shape, len(model.classes)), np.float32), np.zeros(grid.shape, bool)
    for layers, mask, features in tissue_curves(levels, in_plane):
        progress(layers.start / grid.shape[0])
        measured[layers] = mask
        posteriors[layers][mask] = kernel_posteriors(model.group(form_name(in_plane)), features)
    sigma = SMOOTHING_MM / grid.spacing_mm * (not in_plane, 1, 1)
    return Volume(smoothed_probabilities(posteriors, measured, sigma), grid)
