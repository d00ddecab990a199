"""Tissue classes from Minkowski functionals."""

from typing import NamedTuple

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.filters import masked_gaussian
from ..core.outputs import LabelClass
from ..core.palette import BLUE, GREEN, RED
from ..core.progress import SILENT, Progress
from ..core.volume import Volume
from ..features.minkowski import TileCurves
from ..features.tissue_curves import WINDOWINGS, TiledLung, has_depth, tiled_lung, window_curves
from .class_maps import fill_from_nearest, smooth_probabilities
from .hierarchy import classify_hierarchically
from .model_file import ModelFile

METHOD = "minkowski-kernel-1"
CLASSES = (
    LabelClass(1, "healthy", "Healthy", GREEN),
    LabelClass(2, "dense", "Dense", RED),
    LabelClass(3, "emphysema", "Emphysema", BLUE),
)
HEALTHY, DENSE, EMPHYSEMA = CLASSES
SMOOTHING_MM = 1.8


class TissueMaps(NamedTuple):
    """In every tile: the posterior of each of the model's classes, and the width of the window that decided."""

    posteriors: Volume
    window_mm: Volume


def classifier_name(in_plane: bool, level: int) -> str:
    """A model holds classifiers for slices that stand alone and, if it was fitted on such, for contiguous scans."""
    return f"{'plane' if in_plane else 'volume'}{level}"


def tiled_for(model: ModelFile, hu: Volume, lung: np.ndarray, is_contiguous: bool) -> TiledLung:
    """Calibrated HU on axial slices, as the model looks at it.

    ``hu`` and the boolean ``lung`` have shape (z, y, x).
    """
    in_plane = not (has_depth(lung, hu.geometry, is_contiguous) and model.group(classifier_name(False, 0)))
    return tiled_lung(hu, lung, WINDOWINGS[str(model.arrays["windowing"])], in_plane)


def tissue_maps(model: ModelFile, tiled: TiledLung, clear_from: float, progress: Progress = SILENT) -> TissueMaps:
    """Classify every tile, growing its window until a class has the posterior ``clear_from``.

    On ``tiled.grid``, the posteriors have shape (z, y, x, classes) and the widths (z, y, x). A model with an array
    ``outputs`` has those in place of its classes.
    """
    grid = tiled.grid
    radii = tiled.windowing.radii
    classifiers = [model.group(classifier_name(tiled.in_plane, level)) for level in range(len(radii))]
    posteriors = np.zeros((*grid.shape, len(model.arrays.get("outputs", model.classes))), np.float32)
    widths = np.zeros(grid.shape, np.float32)

    def classify(part: TileCurves) -> None:
        lung = part.cells > 0
        tiles = np.argwhere(part.cells)
        posteriors[part.layers][lung], levels = classify_hierarchically(
            classifiers,
            window_curves(part, tiles, radii[0]),
            lambda level, some: window_curves(part, tiles[some], radii[level]),
            clear_from,
            None if tiled.surroundings is None else tiled.surroundings[part.layers][lung],
        )
        widths[part.layers][lung] = (2 * np.array(radii)[levels] + 1) * grid.spacing_mm[2]

    for part in tiled.curves():
        progress(part.layers.start / grid.shape[0])
        classify(part)
    if not widths.any():
        raise LungTextureQuantError("The lung mask is too thin to hold a window of tissue. Check the mask.")
    sigma = SMOOTHING_MM / grid.spacing_mm * (not tiled.in_plane, 1, 1)
    smooth = smooth_probabilities(posteriors, widths > 0, sigma)
    widths = np.where(widths > 0, widths, masked_gaussian(widths, widths > 0, sigma, empty=widths.max()))
    return TissueMaps(fill_from_nearest(Volume(smooth, grid)), Volume(widths, grid))
