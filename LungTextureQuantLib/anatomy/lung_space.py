"""The space that the lungs should fill, as the network sees it, and whether the network can be trusted with a scan."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.filters import slice_by_slice
from ..core.geometry import Box, bounding_box
from ..core.scan import Scan
from .coarse_scan import CoarseScan
from .space_grid import FLUID, GRID_MM, LEVEL_COUNT, LUNG, smooth_for_grid
from .space_network import load_weights, predict_classes

REACH_MM = (140.0, 140.0, 220.0)
"""How far from the aerated lung the space is sought, along z, y and x: a lobe's length, and the other side's width."""
MIN_LENGTH_MM = 80.0
MAX_SLICE_MM = 12.0
"""Training examples are cut and blurred along z to about these limits."""
RIB_FROM_HU = 150.0
RIBS_BEYOND_MM = 70.0
"""From the midline, which leaves out the spine."""
MIN_RIB_SHARE = 0.002
"""Of the body. An image without ribs has no bound for the space."""
MIN_AGREEMENT = 0.9
"""The share of the aerated lung that the network must recognise."""


class LungSpace(NamedTuple):
    """The probabilities of lung and of pleural fluid, each (z, y, x), in a box of the coarse scan's blocks."""

    box: Box
    lung: np.ndarray
    fluid: np.ndarray


def find_lung_space(scan: Scan, coarse: CoarseScan, aerated: np.ndarray, *, mirrored: bool = False) -> LungSpace | None:
    """Apply the network around the aerated lung, a mask of the coarse scan's blocks.

    Args:
        mirrored: Show the network the scan's mirror image, for a second opinion.

    Returns:
        None if the scan is unlike the training examples: short, with slices far apart, without ribs, or with lungs
        that the network does not recognise.
    """
    slice_mm = scan.hu.geometry.spacing_mm[0] * coarse.factors[0] / coarse.scale
    if slice_mm > MAX_SLICE_MM or slice_mm * len(coarse.hu) < MIN_LENGTH_MM:
        return None
    spacing_mm = np.array([slice_mm, *coarse.spacing_mm[1:]])
    near = bounding_box(aerated, np.array(REACH_MM) / spacing_mm)
    within = bounding_box(coarse.body[near], 2 * GRID_MM / spacing_mm)
    box = tuple(
        slice(outer.start + inner.start, min(outer.start + inner.stop, outer.stop))
        for outer, inner in zip(near, within, strict=True)
    )
    hu = coarse.hu[box]
    is_lateral = np.abs(np.arange(box[2].start, box[2].stop) - coarse.midline) * spacing_mm[2] > RIBS_BEYOND_MM
    if np.count_nonzero((hu > RIB_FROM_HU) & is_lateral) < MIN_RIB_SHARE * np.count_nonzero(coarse.body[box]):
        return None
    columns = np.s_[..., :: -1 if mirrored else 1]
    lung, fluid = (part[columns] for part in _predict_on_blocks(hu[columns], spacing_mm))
    if np.mean(lung[aerated[box]] > 0.5) < MIN_AGREEMENT:
        return None
    return LungSpace(box, lung, fluid)


def _predict_on_blocks(hu: np.ndarray, spacing_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Go to the network's grid, which shares its centre with the array, and back."""
    shape = np.array(hu.shape)
    grid_shape = np.ceil(shape * spacing_mm / GRID_MM / 2**LEVEL_COUNT).astype(int) * 2**LEVEL_COUNT
    on_grid = _resample(smooth_for_grid(hu, spacing_mm), grid_shape, GRID_MM / spacing_mm)
    probabilities = predict_classes(on_grid, load_weights())
    lung, fluid = (_resample(probabilities[..., index], shape, spacing_mm / GRID_MM) for index in (LUNG, FLUID))
    return lung, fluid


def _resample(array: np.ndarray, shape: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Interpolate linearly about the centre, with ``steps`` in the array's voxels. Edges continue outwards."""
    for axis in np.argsort(-steps, kind="stable"):
        last = array.shape[axis] - 1
        positions = np.clip((np.arange(shape[axis]) - (shape[axis] - 1) / 2) * steps[axis] + last / 2, 0, last)
        below = positions.astype(int)
        shares = (positions - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        neighbours = below, np.minimum(below + 1, last), shares
        if axis:
            array = slice_by_slice(partial(_interpolate, *neighbours, axis=axis), array)
        else:
            array = slice_by_slice(partial(_interpolate, array=array, axis=0), *neighbours)
    return array


def _interpolate(below: np.ndarray, above: np.ndarray, shares: np.ndarray, array: np.ndarray, axis: int) -> np.ndarray:
    lower = array.take(below, axis)
    return (array.take(above, axis) - lower) * shares + lower
