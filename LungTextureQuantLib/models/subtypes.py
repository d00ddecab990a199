"""Emphysema subtypes from IGMRF texture and density."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..core.filters import masked_gaussian
from ..core.geometry import Box, Geometry, bounding_box
from ..core.outputs import LabelClass
from ..core.palette import BLUE, GREEN, ORANGE, PINK, RED, YELLOW
from ..core.progress import SILENT, Progress
from ..core.regridding import nearest_onto
from ..core.volume import Volume
from ..features.feature_table import FeatureTable
from ..features.subtype_features import (
    median_parameters,
    subtype_features,
    texture_grid,
    texture_slices,
    window_density,
)
from .class_maps import smooth_probabilities
from .feature_names import select_model_features
from .model_file import ModelFile
from .network import network_probabilities

METHOD = "igmrf-density-network-1"
CLASSES = (
    LabelClass(1, "normal", "Normal", GREEN),
    LabelClass(2, "centrilobular", "Centrilobular", YELLOW),
    LabelClass(3, "paraseptal", "Paraseptal", PINK),
    LabelClass(4, "panlobular", "Panlobular or confluent", BLUE),
    LabelClass(5, "other", "Other (dense)", RED),
)
NORMAL, CENTRILOBULAR, PARASEPTAL, PANLOBULAR, OTHER = CLASSES
GRADES = (
    LabelClass(1, "mild", "Mild", YELLOW),
    LabelClass(2, "moderate", "Moderate", ORANGE),
    LabelClass(3, "severe", "Severe", "#a03000"),
)
"""Of centrilobular emphysema. A model's array ``outputs`` gives the class or grade of each output of its network."""
STRIDE = 5
LATTICE = np.s_[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
SLICE_PITCH_MM = 3.8
"""In thin-slice scans, only slices up to this far apart are classified."""
SLAB = 8
DENSE_FROM_HU = -650.0
DENSE_RAMP_HU = 20
"""The scale of the logistic curve by which a window turns to ``OTHER`` around ``DENSE_FROM_HU``."""
PARASEPTAL_WITHIN_MM = 15.0


class Windows(NamedTuple):
    """The windows in a box of ``window_grid``: which points are lung and, for each of those, what is measured."""

    box: Box
    mask: np.ndarray
    features: FeatureTable
    depth_mm: np.ndarray
    density_hu: np.ndarray


class SubtypeMaps(NamedTuple):
    """Vectors on ``window_grid``.

    Attributes:
        classes: The probability of each of the model's classes.
        grades: That of each of ``GRADES`` given centrilobular, if the model has them.
        parameters: The window's median α and σ, of log density.
    """

    classes: Volume
    grades: Volume | None
    parameters: Volume | None


def window_grid(scan: Geometry) -> Geometry:
    """Where the windows' centres lie."""
    return _pixel_grid(scan).cropped(LATTICE)


def _pixel_grid(scan: Geometry) -> Geometry:
    return texture_grid(scan).cropped(np.s_[:: max(int(SLICE_PITCH_MM / scan.spacing_mm[0]), 1), :, :])


def lung_windows(hu: Volume, lung: np.ndarray, progress: Progress = SILENT) -> Iterator[Windows]:
    """Measure calibrated HU on axial slices.

    ``hu`` and the boolean ``lung`` have shape (z, y, x). Each result covers up to ``SLAB`` slices of
    ``window_grid``.
    """
    pixels = _pixel_grid(hu.geometry)
    centred_in_lung = nearest_onto(hu.with_array(lung), pixels.cropped(LATTICE))
    for start in progress.over(range(0, pixels.shape[0], SLAB)):
        if (slab := centred_in_lung[start : start + SLAB]).any():
            _, rows, columns = bounding_box(slab, 3)
            box = (slice(start, start + SLAB), rows, columns)
            sides = (slice(side.start * STRIDE, side.stop * STRIDE) for side in (rows, columns))
            slices = texture_slices(hu, lung, pixels.cropped((box[0], *sides)))
            centres = np.argwhere(centred_in_lung[box]) * (1, STRIDE, STRIDE) + (0, STRIDE // 2, STRIDE // 2)
            depth_mm = slices.depth_mm[tuple(centres.T)]
            features = subtype_features(slices, centres)
            yield Windows(box, centred_in_lung[box], features, depth_mm, window_density(slices, centres))


def subtype_maps(
    model: ModelFile, hu: Volume, lung: np.ndarray, smoothing_mm: np.ndarray, ring: int, progress: Progress = SILENT
) -> SubtypeMaps:
    """Classify calibrated HU on axial slices.

    ``hu`` and the boolean ``lung`` have shape (z, y, x). The maps have shape (z, y, x, components) on
    ``window_grid``.

    Args:
        smoothing_mm: Of the probabilities, along each axis.
        ring: The radius whose parameters are mapped.
    """
    grid = window_grid(hu.geometry)
    keys = [item.key for item in model.classes]
    outputs: list[str] = model.arrays["outputs"].tolist()
    extra = set(outputs) - set(keys)
    graded = [outputs.index(grade.key) for grade in GRADES if CENTRILOBULAR.key in keys and grade.key in extra]
    classes, grades, parameters = (np.zeros((*grid.shape, count), np.float32) for count in (len(keys), len(graded), 2))
    for windows in lung_windows(hu, lung, progress):
        patterns = output_probabilities(model, windows.features)
        classes[windows.box][windows.mask] = _plausible(_sum_by_class(patterns, outputs, keys), keys, windows)
        grades[windows.box][windows.mask] = patterns[:, graded] + np.float32(1e-6)
        parameters[windows.box][windows.mask] = median_parameters(windows.features, ring)
    sigma = smoothing_mm / grid.spacing_mm
    measured = classes.sum(axis=-1) > 0
    return SubtypeMaps(
        Volume(smooth_probabilities(classes, measured, sigma), grid),
        Volume(smooth_probabilities(grades, measured, sigma), grid) if graded else None,
        Volume(np.stack([masked_gaussian(parameters[..., n], measured, sigma) for n in range(2)], -1), grid),
    )


def output_probabilities(model: ModelFile, features: FeatureTable) -> np.ndarray:
    """Apply a model's network. The result has shape (windows, outputs), in the order of its array ``outputs``."""
    return network_probabilities(model.group("network"), select_model_features(model, features))


def _sum_by_class(patterns: np.ndarray, outputs: Sequence[str], keys: Sequence[str]) -> np.ndarray:
    """Sum a network's outputs into classes. Those that are no class, such as its grades, count as centrilobular.

    ``patterns`` has shape (N, outputs), and the result (N, keys).
    """
    columns = [keys.index(output if output in keys else CENTRILOBULAR.key) for output in outputs]
    return patterns @ np.eye(len(keys), dtype=np.float32)[columns]


def move_deep_paraseptal(classes: np.ndarray, keys: list[str], depth_mm: np.ndarray) -> None:
    """Paraseptal emphysema needs a pleura, and is centrilobular without. ``classes`` has shape (N, keys)."""
    if {PARASEPTAL.key, CENTRILOBULAR.key} <= set(keys):
        deep = classes[:, keys.index(PARASEPTAL.key)] * (depth_mm > PARASEPTAL_WITHIN_MM)
        classes[:, keys.index(PARASEPTAL.key)] -= deep
        classes[:, keys.index(CENTRILOBULAR.key)] += deep


def _plausible(classes: np.ndarray, keys: list[str], windows: Windows) -> np.ndarray:
    """A window that is mostly dense is neither normal nor emphysema."""
    move_deep_paraseptal(classes, keys, windows.depth_mm)
    if OTHER.key in keys:
        dense = expit((windows.density_hu - DENSE_FROM_HU) / DENSE_RAMP_HU)
        classes *= 1 - dense[:, None]
        classes[:, keys.index(OTHER.key)] += dense
    return classes
