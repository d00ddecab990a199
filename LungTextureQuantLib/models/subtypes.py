"""Emphysema subtypes from IGMRF texture and density."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..core.filters import distance_to
from ..core.geometry import Geometry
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
NORMAL, CENTRILOBULAR, PARASEPTAL, PANLOBULAR, OTHER = CLASSES
GRADES = (
    LabelClass(1, "mild", "Mild", "#f0e442"),
    LabelClass(2, "moderate", "Moderate", "#e69f00"),
    LabelClass(3, "severe", "Severe", "#a03000"),
)
"""Of centrilobular emphysema. A model's array ``outputs`` gives the class or grade of each output of its network."""
STRIDE = 4
LATTICE = np.s_[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
SLAB = 16
DENSE_FROM_HU = -650.0
PARASEPTAL_WITHIN_MM = 15.0
SMOOTHING_MM = 2.5


class Windows(NamedTuple):
    """The windows of a few slices: which lattice points are lung and, for each of those, what is measured there."""

    slab: slice
    mask: np.ndarray
    features: np.ndarray
    depth_mm: np.ndarray
    density_hu: np.ndarray


def window_grid(scan: Geometry) -> Geometry:
    """Where the windows' centres lie."""
    return scan.with_spacing((scan.spacing_mm[0], PIXEL_MM, PIXEL_MM)).cropped(LATTICE)


def lung_windows(hu: Volume, lung: np.ndarray, progress: Progress = SILENT) -> Iterator[Windows]:
    """Measure calibrated HU on axial slices."""
    for start in progress.over(range(0, len(lung), SLAB)):
        slab = slice(start, start + SLAB)
        slices = texture_slices(hu.cropped((slab, slice(None), slice(None))), lung[slab])
        if (mask := slices.lung[LATTICE]).any():
            centres = np.argwhere(mask) * (1, STRIDE, STRIDE) + (0, STRIDE // 2, STRIDE // 2)
            depth_mm = distance_to(~slices.lung, PLANE_SPACING, PARASEPTAL_WITHIN_MM + 1)[tuple(centres.T)]
            yield Windows(slab, mask, texture_features(slices, centres), depth_mm, window_density(slices, centres))


def subtype_probabilities(
    model: ModelFile, hu: Volume, lung: np.ndarray, spacing_mm: np.ndarray, progress: Progress = SILENT
) -> tuple[Volume, Volume | None]:
    """The probability of each of the model's classes and, if it has them, of each of ``GRADES`` given centrilobular.

    Args:
        hu: Calibrated, on axial slices.
        spacing_mm: For filters.
    """
    grid, keys, outputs = (
        window_grid(hu.geometry),
        [item.key for item in model.classes],
        model.arrays["outputs"].tolist(),
    )
    graded = [
        outputs.index(grade.key)
        for grade in GRADES
        if CENTRILOBULAR.key in keys and grade.key in set(outputs) - set(keys)
    ]
    classes, grades = (np.zeros((*grid.shape, count), np.float32) for count in (len(keys), len(graded)))
    for windows in lung_windows(hu, lung, progress):
        patterns = network_probabilities(model.group("network"), windows.features)
        classes[windows.slab][windows.mask] = _plausible(by_class(patterns, outputs, keys), keys, windows)
        grades[windows.slab][windows.mask] = patterns[:, graded] + np.float32(1e-6)
    sigma, measured = SMOOTHING_MM / np.array([spacing_mm[0], *grid.spacing_mm[1:]]), classes.sum(axis=-1) > 0
    return (
        Volume(smoothed_probabilities(classes, measured, sigma), grid),
        Volume(smoothed_probabilities(grades, measured, sigma), grid) if graded else None,
    )


def by_class(patterns: np.ndarray, outputs: Sequence[str], keys: Sequence[str]) -> np.ndarray:
    """Sum a network's outputs into classes. Those that are no class, such as its grades, count as centrilobular."""
    columns = [keys.index(output if output in keys else CENTRILOBULAR.key) for output in outputs]
    return patterns @ np.eye(len(keys), dtype=np.float32)[columns]


def _plausible(classes: np.ndarray, keys: list[str], windows: Windows) -> np.ndarray:
    """Paraseptal emphysema needs a pleura, and a window that is mostly dense is neither normal nor emphysema."""
    if {PARASEPTAL.key, CENTRILOBULAR.key} <= set(keys):
        deep = classes[:, keys.index(PARASEPTAL.key)] * (windows.depth_mm > PARASEPTAL_WITHIN_MM)
        classes[:, keys.index(PARASEPTAL.key)] -= deep
        classes[:, keys.index(CENTRILOBULAR.key)] += deep
    if OTHER.key in keys:
        dense = expit((windows.density_hu - DENSE_FROM_HU) / 20)
        classes *= 1 - dense[:, None]
        classes[:, keys.index(OTHER.key)] += dense
    return classes
