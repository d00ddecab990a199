"""Putting slices on an even, rectangular grid in patient space."""

import numpy as np
from scipy import ndimage

from ..core.checks import Concern
from ..core.errors import LungTextureQuantError
from ..core.geometry import Geometry
from ..core.scan import FLOOR_HU, PARENCHYMA_BELOW_HU
from ..core.volume import Volume
from .limits import check_size

SAME_HEIGHT_MM = 0.01
MAX_GAP_RATIO = 1.5
MAX_FILLED_MM = 10.0
MAX_FILLED_SHARE = 0.1
"""Unless it is a single slice, more than this missing at one place, or of all slices, stops the analysis."""
MAX_NAMED_GAPS = 5
LUNG_FROM_MM2 = 800.0
"""More air than this within the body is more than a trachea."""


def stack_slices(
    slices: np.ndarray, positions_mm: np.ndarray, steps_mm: np.ndarray, thickness_mm: float, name: str
) -> tuple[Volume, tuple[Concern, ...]]:
    """Stack parallel slices, undoing gantry tilt and uneven positions, and say if any are missing in the lungs.

    Voxels are moved to the nearest place on the grid and never averaged. Averaging would lower the noise, and
    with it every share of voxels below a threshold.

    Args:
        slices: In order along their normal.
        positions_mm: Of each slice's first pixel.
        steps_mm: 2 × 3, the move to the next row and to the next column.
        thickness_mm: Serves as the spacing of a single slice.
        name: For messages.
    """
    normal = np.cross(steps_mm[1], steps_mm[0])
    normal /= np.linalg.norm(normal)
    if len(slices) == 1:
        grid = Geometry(slices.shape, positions_mm[0], np.vstack([normal * thickness_mm, steps_mm]))
        return Volume(slices, grid), ()
    offsets = (positions_mm - positions_mm[0]) @ np.linalg.inv(np.vstack([normal, steps_mm]))
    heights = offsets[:, 0]
    shifts = np.rint(offsets[:, 1:]).astype(int)
    concerns = _judge_gaps(slices, heights + positions_mm[0] @ normal, np.linalg.norm(steps_mm, axis=1), name)
    usual_gap = usual_gap_mm(np.diff(heights))
    count = len(slices) if np.ptp(np.diff(heights)) < 0.1 * usual_gap else round(heights[-1] / usual_gap) + 1
    check_size((count, *slices.shape[1:]), name)
    sources = np.abs(np.linspace(0, heights[-1], count)[:, None] - heights).argmin(axis=1)
    origin = positions_mm[0] + shifts.min(axis=0) @ steps_mm
    if shifts.any() or not np.array_equal(sources, np.arange(len(slices))):
        shifts -= shifts.min(axis=0)
        rows, columns = slices.shape[1:]
        shape = (count, *(shifts.max(axis=0) + np.array([rows, columns])).tolist())
        check_size(shape, name)
        placed = np.full(shape, min(slices.min(), FLOOR_HU), slices.dtype)
        for target, source in zip(placed, sources, strict=True):
            top, left = shifts[source]
            target[top : top + rows, left : left + columns] = slices[source]
        slices = placed
    grid = Geometry(slices.shape, origin, np.vstack([normal * heights[-1] / (count - 1), steps_mm]))
    return Volume(slices, grid), concerns


def usual_gap_mm(gaps_mm: np.ndarray) -> float:
    """Not the median: every other gap may be a missing slice."""
    return float(np.quantile(gaps_mm, 0.4, method="lower")) if len(gaps_mm) else 0.0


def _judge_gaps(slices: np.ndarray, heights_mm: np.ndarray, pixel_mm: np.ndarray, name: str) -> tuple[Concern, ...]:
    """Refuses repeated slices. Those missing from the neck or the abdomen are of no concern."""
    gaps = np.diff(heights_mm)
    usual = usual_gap_mm(gaps)
    if gaps.min() < SAME_HEIGHT_MM:
        raise LungTextureQuantError(
            f"{name} has repeated slices at {heights_mm[gaps.argmin()]:.1f} mm. The series may hold two "
            "acquisitions or breathing phases, which its headers do not tell apart: export one of them alone."
        )
    in_lungs = [
        index
        for index in np.flatnonzero(gaps > MAX_GAP_RATIO * usual + SAME_HEIGHT_MM)
        if any(_may_hold_lung(values, pixel_mm) for values in slices[index : index + 2])
    ]
    if not in_lungs:
        return ()
    missing = np.rint(gaps[in_lungs] / usual).astype(int) - 1
    total = int(missing.sum())
    places = [f"between {heights_mm[index]:.1f} and {heights_mm[index + 1]:.1f} mm" for index in in_lungs]
    if len(places) > MAX_NAMED_GAPS:
        places[MAX_NAMED_GAPS - 1 :] = [f"and at {len(places) - MAX_NAMED_GAPS + 1} more places"]
    problem = (
        f"has {total} {'slice' if total == 1 else 'slices'} missing in the lungs, in the "
        f"{'gap' if len(places) == 1 else 'gaps'} {', '.join(places)}, where slices are usually {usual:.2f} mm apart. "
        "The nearest slices stand in, so every figure is an estimate there."
    )
    is_wide = missing.max() > 1 and missing.max() * usual > MAX_FILLED_MM + SAME_HEIGHT_MM
    if is_wide or total > max(1, MAX_FILLED_SHARE * (len(slices) + total)):
        return (Concern("missing-slices", problem, "Copy or export the series again"),)
    return (Concern("slice-gaps", problem),)


def _may_hold_lung(values: np.ndarray, pixel_mm: np.ndarray) -> bool:
    """Whether much air has solid tissue on three sides. Values that are not yet HU cannot be judged."""
    is_air = values < PARENCHYMA_BELOW_HU
    solid = ndimage.minimum_filter(~is_air, np.ceil(7 / pixel_mm).astype(int))
    sides = sum(
        np.maximum.accumulate(solid[::step, ::step], axis)[::step, ::step] * 1 for axis in (0, 1) for step in (1, -1)
    )
    has_air = np.any(is_air & (values > -1100))
    return not has_air or np.count_nonzero(is_air & (sides >= 3)) * pixel_mm.prod() > LUNG_FROM_MM2
