"""Segmenting the lungs."""

import numpy as np
from scipy import ndimage

from ..core.errors import LungTextureQuantError
from ..core.filters import block_mean, block_repeat, closed, dilated, distance_to, eroded, gaussian
from ..core.geometry import bounding_box
from ..core.scan import Scan
from .airways import grow_airways
from .body import AIR_BELOW_HU
from .components import holes_filled, parts_by_size, touching
from .sides import LEFT, RIGHT, split_sides
from .survey import Survey, filter_spacing

MIN_LUNG_ML = 100.0
MIN_SECTION_MM2 = 1200.0
AIRWAY_WALL_MM = 2.5
CORE_DEPTH_MM = 3.0
CLOSING_MM = 7.0


def segment_airways(scan: Scan, survey: Survey) -> np.ndarray:
    """The airway lumen on the scan's grid; empty where there is no trachea to start from."""
    airways = np.zeros(scan.hu.geometry.shape, bool)
    if survey.trachea.any():
        inside = bounding_box(survey.body & (survey.hu < AIR_BELOW_HU))
        box = _fine_box(inside, survey, airways.shape)
        trachea = block_repeat(survey.trachea[inside], survey.factors, airways[box].shape)
        if scan.is_contiguous:
            spacing = filter_spacing(scan)
            trachea = grow_airways(gaussian(scan.hu.array[box], 0.5 / spacing), trachea, spacing)
        airways[box] = trachea
    return airways


def segment_lungs(scan: Scan, survey: Survey, airways: np.ndarray) -> np.ndarray:
    """Label the right and left lung on the scan's grid, with their vessels and without the airway lumen."""
    air = survey.body & (survey.hu < AIR_BELOW_HU)
    if not air.any():
        raise _no_lungs()
    box = bounding_box(air, (CLOSING_MM + 3) / survey.spacing_mm)
    fine_box = _fine_box(box, survey, airways.shape)
    hu, spacing = survey.hu[box], survey.spacing_mm
    walled_airways = dilated(block_mean(airways[fine_box], survey.factors) > 0.3, spacing, AIRWAY_WALL_MM)
    aerated = _aerated_lung(hu, air[box] & ~walled_airways, spacing, scan.is_contiguous)
    sides = split_sides(hu, aerated, spacing, survey.midline - box[2].start)
    lungs = np.zeros(airways.shape, np.uint8)
    lungs[fine_box] = _refine(scan, survey, fine_box, _with_dense_parts(sides, spacing), aerated)
    lungs[airways] = 0
    return lungs


def _aerated_lung(hu: np.ndarray, air: np.ndarray, spacing_mm: np.ndarray, is_contiguous: bool) -> np.ndarray:
    """Of the air in the body, what belongs to a lung and not to the bowel, the oesophagus or a fold of skin."""
    depth = distance_to(~air, spacing_mm, CORE_DEPTH_MM + 0.5)
    cores, sizes = parts_by_size(depth > CORE_DEPTH_MM)
    if not len(sizes):
        raise _no_lungs()
    keep, gas = np.zeros_like(air), np.zeros_like(air)
    lung_base = 0.0
    for part, box in enumerate(ndimage.find_objects(cores, np.count_nonzero(sizes * spacing_mm.prod() > 1000)), 1):
        core = cores[box] == part
        is_gas = np.mean(hu[box][core] > -880) < 0.08 and (part == 1 or box[0].stop <= lung_base)
        if is_gas:
            gas[box] |= core
        elif sizes[part - 1] > 0.03 * sizes[0]:
            keep[box] |= core
            lung_base = lung_base or (box[0].start + box[0].stop) / 2
    lung = touching(air & ~dilated(gas, spacing_mm, CORE_DEPTH_MM + 3), keep)
    if is_contiguous:
        is_enough = np.count_nonzero(lung) * spacing_mm.prod() / 1000 > MIN_LUNG_ML
    else:
        is_enough = np.count_nonzero(lung, axis=(1, 2)).max() * spacing_mm[1:].prod() > MIN_SECTION_MM2
    if not is_enough:
        raise _no_lungs()
    return lung


def _with_dense_parts(sides: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Take in vessels, nodules and dents in the pleura, one side at a time so that the mediastinum stays out."""
    filled = sides.copy()
    margin = np.ceil(CLOSING_MM / spacing_mm[1:]).astype(int) + 1
    for side in (RIGHT, LEFT):
        if (lung := sides == side).any():
            box = bounding_box(lung, (CLOSING_MM + 2) / spacing_mm)
            padded = np.pad(lung[box], ((0, 0), *((extra, extra) for extra in margin)))
            whole = holes_filled(closed(padded, spacing_mm, CLOSING_MM))
            filled[box][whole[:, margin[0] : -margin[0], margin[1] : -margin[1]] & (filled[box] == 0)] = side
    return filled


def _refine(scan: Scan, survey: Survey, box: tuple[slice, ...], sides: np.ndarray, aerated: np.ndarray) -> np.ndarray:
    """Bring the coarse labels to the scan's grid, where the scan's own voxels settle the pleural edge."""
    hu = gaussian(scan.hu.array[box], 0.6 / filter_spacing(scan))
    lung = sides > 0
    certain = eroded(lung, survey.spacing_mm, 1.6 * survey.spacing_mm.min()) | (
        lung & ~dilated(aerated, survey.spacing_mm, 1.6 * survey.spacing_mm.min())
    )
    nearby = np.where(lung, sides, ndimage.maximum_filter(sides, (1, 3, 3)))
    labels = block_repeat(nearby, survey.factors, hu.shape)
    labels *= block_repeat(certain, survey.factors, hu.shape) | (hu < AIR_BELOW_HU)
    return labels


def _fine_box(box: tuple[slice, ...], survey: Survey, shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(
        slice(part.start * factor, min(part.stop * factor, size))
        for part, factor, size in zip(box, survey.factors.tolist(), shape, strict=True)
    )


def _no_lungs() -> LungTextureQuantError:
    return LungTextureQuantError(
        "No lungs were found. Check that this is a chest CT with the right voxel spacing, or give a mask with --mask."
    )
