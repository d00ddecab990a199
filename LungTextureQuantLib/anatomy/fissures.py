"""One boundary between lobes, as a smooth surface over a plane of its usual tilt.

The plane's frame has axes (u, v, w) in steps of 1 mm: along the plane towards the back, towards the patient's left,
and along its normal towards the head. Constants were set on LIDC-IDRI-0001, -0002, -0028, QIN-LSC-0003, -0014, -0064
and Lung_Dx-A0001.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.filters import gaussian, masked_gaussian, slice_by_slice
from .fissure_evidence import MAX_CONTRAST_HU, FissureEvidence
from .surface_search import CELL_MM, average_patches, expand_cells, fit_thin_plate, search_surface

FLANK_MM = 3
"""A sheet is brighter than the lung this far from it on both sides."""
GAP_WEIGHT = 0.45
NOISE_WEIGHT = 0.1
"""The score of a patch whose ridge strength is one standard deviation of the noise."""
CLEAR_SHEET_FROM = 0.25
"""A patch's mean ridge strength counts double above this, which noise seldom reaches."""
AREA_COST = 0.1
RIVAL_FROM_MM = 8
"""A surface that passes further than this from the best one is its rival."""
SURE_LEAD = 2.5
"""Over the best rival, in units of a cell's score. Searches across the true fissures have a median lead of about 1."""
STIFFNESS = 0.3
OUTLIER_FROM_MM = 3.0
SNAP_MM = 3
PATCH_MM = 2.5
"""The standard deviation of the blur along the surface, under which a fissure shows above the noise."""
CONTROL_OFFSETS_MM = (-13, -10, -7, 7, 10, 13)
CONTROL_REACH_MM = max(CONTROL_OFFSETS_MM) + FLANK_MM
VISIBLE_PERCENTILE = 95.0
"""A fissure is visible where it stands out more than this share of the parallel control surfaces."""
MAJORITY_MM = 5.0
"""Visibility is then put to a vote under a blur of this width, which removes specks and pinholes."""


@dataclass(frozen=True)
class Frame:
    """A grid tilted about the left-right axis of an upright grid of 1 mm.

    Attributes:
        start: The first voxel's (u, w), where the upright grid's first voxel has (0, 0).
        shape: Voxels along (u, w). Along v they are the upright grid's columns.
    """

    tilt_degrees: float
    start: tuple[float, float] = (0.0, 0.0)
    shape: tuple[int, int] = (0, 0)

    @property
    def rotation(self) -> np.ndarray:
        """From (z, y) to (u, w), and as it is its own inverse, back."""
        cosine, sine = np.cos(np.radians(self.tilt_degrees)), np.sin(np.radians(self.tilt_degrees))
        return np.array([[sine, cosine], [cosine, -sine]])

    def resample(self, array: np.ndarray) -> np.ndarray:
        """From (z, y, x) to (u, v, w), with zeros outside. Masks take the nearest voxel, and numbers a mean."""
        places = (np.moveaxis(np.indices(self.shape), 0, -1) + self.start) @ self.rotation
        is_inside = ((places >= 0) & (places < np.array(array.shape[:2]) - 1)).all(axis=-1)

        def turn_rows(places: np.ndarray, is_inside: np.ndarray) -> np.ndarray:
            places = places[is_inside]
            turned = np.zeros((*is_inside.shape, array.shape[2]), array.dtype)
            if array.dtype == bool:
                turned[is_inside] = array[tuple(np.rint(places).astype(int).T)]
            else:
                z, y = places.astype(int).T
                up, back = (places % 1).astype(np.float32).T[..., None]
                below = array[z, y] * (1 - back) + array[z, y + 1] * back
                above = array[z + 1, y] * (1 - back) + array[z + 1, y + 1] * back
                turned[is_inside] = below + up * (above - below)
            return turned.transpose(0, 2, 1)

        return slice_by_slice(turn_rows, places, is_inside)

    def locate(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The nearest row u and the height w of each (z, y) of the upright grid."""
        places = np.moveaxis(np.indices(shape[:2]), 0, -1) @ self.rotation - self.start
        return np.rint(places[..., 0]).astype(int).clip(0, self.shape[0] - 1), places[..., 1].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Boundary:
    """A surface through a lung. Arrays have the frame's axes (u, v), and reach beyond the lung.

    Attributes:
        heights_mm: Its w.
        is_sure: Where no other surface fits the evidence nearly as well.
        is_clear: Where a fissure could be seen.
        is_visible: Where one is.
    """

    frame: Frame
    heights_mm: np.ndarray
    is_sure: np.ndarray
    is_clear: np.ndarray
    is_visible: np.ndarray

    def measure_heights(self, shape: tuple[int, ...]) -> np.ndarray:
        """Millimetres along w from the surface to each voxel of the upright grid, negative below it."""
        rows, heights = self.frame.locate(shape)
        return heights[..., None] - self.heights_mm[rows]

    def project(self, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Give each voxel of the upright grid the value of the surface's point under or over it."""
        return values[self.frame.locate(shape)[0]]


def find_boundary(
    evidence: FissureEvidence,
    part: np.ndarray,
    tilt_degrees: float,
    shares: tuple[float, float],
    cost: np.ndarray | float = 0.0,
) -> Boundary:
    """The surface that best divides a part of a lung. There always is one: ``is_sure`` tells what it is worth.

    Args:
        part: A mask on the evidence's grid.
        tilt_degrees: By how much the plane rises towards the back.
        shares: The search keeps between the two planes that have these shares of the part below them.
        cost: What is taken off the score of a surface through each voxel, for what is known of the anatomy.
    """
    frame = _place_frame(part, tilt_degrees, shares)
    contrast_hu, is_clear = _resample_contrast(evidence, frame), frame.resample(evidence.is_clear & part)
    ridges = _measure_ridges(contrast_hu, is_clear)
    prior = frame.resample(
        slice_by_slice(_score_prior, evidence.gap, np.broadcast_to(np.float32(cost), part.shape), part)
    )

    scores = _score_sheets(average_patches(ridges), is_clear)
    scores += average_patches(prior)
    margins = search_surface(scores)
    best = margins.argmax(axis=2)
    is_rival = np.abs(np.arange(margins.shape[2]) - best[..., None]) > RIVAL_FROM_MM
    lead = -margins.max(axis=2, where=is_rival, initial=-10 * SURE_LEAD)
    is_in_part = np.take_along_axis(frame.resample(part)[::CELL_MM, ::CELL_MM], best[..., None], 2)[..., 0]
    weights = np.minimum(lead / SURE_LEAD, 1) * np.where(is_in_part, 1, 0.02)
    fitted = fit_thin_plate(best.astype(float), weights, STIFFNESS, OUTLIER_FROM_MM)
    lead *= np.abs(fitted - best) < RIVAL_FROM_MM / 2

    heights_mm = _snap_to_sheet(ridges, expand_cells(fitted, ridges.shape))
    is_sure = expand_cells(lead, ridges.shape) > SURE_LEAD
    return Boundary(frame, heights_mm, is_sure, *_find_visible(contrast_hu, is_clear, heights_mm))


def trace_boundary(evidence: FissureEvidence, border: np.ndarray, tilt_degrees: float) -> Boundary:
    """The surface along a user's border between lobes, a mask on the evidence's grid. It is taken to be sure.

    Nobody draws exactly on a fissure, so the surface is moved onto one that lies within a few millimetres.
    """
    voxels = np.argwhere(border)
    places = voxels[:, :2] @ Frame(tilt_degrees).rotation
    frame = _frame_around(tilt_degrees, places.min(axis=0), places.max(axis=0), CONTROL_REACH_MM + 2 * SNAP_MM)
    u, w = (places - frame.start).T
    shape = frame.shape[0], border.shape[2]
    columns = np.ravel_multi_index((np.rint(u).astype(int), voxels[:, 2]), shape)
    sums, counts = (np.bincount(columns, own, np.prod(shape)).reshape(shape) for own in (w, None))
    nearest = ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True)
    drawn_mm = ndimage.gaussian_filter((sums / np.maximum(counts, 1))[tuple(nearest)], PATCH_MM)

    contrast_hu, is_clear = _resample_contrast(evidence, frame), frame.resample(evidence.is_clear)
    heights_mm = _snap_to_sheet(_measure_ridges(contrast_hu, is_clear), drawn_mm)
    return Boundary(frame, heights_mm, np.ones(shape, bool), *_find_visible(contrast_hu, is_clear, heights_mm))


def _score_prior(gap: np.ndarray, cost: np.ndarray, part: np.ndarray) -> np.ndarray:
    return (GAP_WEIGHT * gap - AREA_COST - cost) * part


def _resample_contrast(evidence: FissureEvidence, frame: Frame) -> np.ndarray:
    return gaussian(frame.resample(evidence.contrast_hu), (0.7, 0.7, 0))


def _place_frame(part: np.ndarray, tilt_degrees: float, shares: tuple[float, float]) -> Frame:
    places = 3 * np.argwhere(part[::3, ::3, ::3])[:, :2] @ Frame(tilt_degrees).rotation
    low, high = np.quantile(places[:, 1], shares)
    first, last = np.array([places[:, 0].min(), low]), np.array([places[:, 0].max(), high])
    return _frame_around(tilt_degrees, first, last, 2 * CELL_MM)


def _frame_around(tilt_degrees: float, first: np.ndarray, last: np.ndarray, margin_mm: int) -> Frame:
    """``first`` and ``last`` are the least and the greatest (u, w) to be covered."""
    (start_u, start_w), (size_u, size_w) = first.round() - margin_mm, (last - first).astype(int) + 2 * margin_mm
    return Frame(tilt_degrees, (start_u, start_w), (size_u, size_w))


def _measure_ridges(contrast_hu: np.ndarray, is_clear: np.ndarray) -> np.ndarray:
    """How far a voxel stands above both flanks along w, squashed so that a vessel counts no more than a fissure."""
    below, above = contrast_hu[..., : -2 * FLANK_MM], contrast_hu[..., 2 * FLANK_MM :]
    inner = np.s_[..., FLANK_MM:-FLANK_MM]
    counted = is_clear[inner] & (np.minimum(below, above) < 0.9 * MAX_CONTRAST_HU)
    ridges = np.zeros_like(contrast_hu)
    if counted.any():
        excess_hu = (contrast_hu[inner] - np.maximum(below, above))[counted]
        squashed = np.tanh(excess_hu / max(float(np.median(np.abs(excess_hu[::7]))), 1.0))
        ridges[inner][counted] = squashed - squashed.mean()
    return ridges


def _score_sheets(means: np.ndarray, is_clear: np.ndarray) -> np.ndarray:
    """Weigh the patches' mean ridge strengths, in place, by what noise gives at their slope.

    Thick slices draw noise and vessels out along z, so that steep patches stand out by chance.
    """
    u, v, w = np.nonzero(is_clear[::CELL_MM, ::CELL_MM, :: 2 * CELL_MM])
    weights = np.ones(means.shape[2:], np.float32)
    if len(u):
        samples = np.sort(np.moveaxis(means[u, v, :, :, 2 * CELL_MM * w], 0, -1))
        low, middle = np.percentile(samples, (16, 50), axis=-1)
        weights[:] = (NOISE_WEIGHT / np.maximum(middle - low, 0.01))[..., None]
    for row in means:
        row *= weights
        row += np.maximum(row - CLEAR_SHEET_FROM, 0)
    return means


def _flatten(array: np.ndarray, heights_mm: np.ndarray, reach_mm: int) -> np.ndarray:
    """The float32 values around a surface, with axes (u, v, offset along w). The frame's edge continues."""

    def flatten_rows(rows: np.ndarray, heights: np.ndarray) -> np.ndarray:
        places = (heights[..., None] + np.arange(-reach_mm, reach_mm + 1)).clip(0, rows.shape[2] - 1.001)
        indices = places.astype(int)
        places -= indices
        indices += np.arange(0, rows.size, rows.shape[2]).reshape(*heights.shape, 1)
        below, above = rows.take(indices).astype(np.float32, copy=False), rows.ravel()[1:].take(indices)
        return (below + places * (above - below)).astype(np.float32)

    return slice_by_slice(flatten_rows, array, heights_mm)


def _snap_to_sheet(ridges: np.ndarray, heights_mm: np.ndarray) -> np.ndarray:
    """The heights, smoothly moved onto the sheet beside them where there is one."""
    heights_mm = heights_mm.astype(np.float32)
    for _ in range(2):
        around = gaussian(_flatten(ridges, heights_mm, SNAP_MM), (PATCH_MM, PATCH_MM, 0))
        weights = np.maximum(around - CLEAR_SHEET_FROM, 0) ** 2
        pull = ndimage.gaussian_filter(weights @ np.arange(-SNAP_MM, SNAP_MM + 1.0), PATCH_MM)
        heights_mm += pull / (ndimage.gaussian_filter(weights.sum(axis=2), PATCH_MM) + 0.02)
    return heights_mm


def _find_visible(
    contrast_hu: np.ndarray, is_clear: np.ndarray, heights_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where on a surface a fissure could be seen, and where it is."""
    reach_mm = CONTROL_REACH_MM
    clear = _flatten(is_clear, heights_mm, reach_mm) > 0.5
    blurred = masked_gaussian(_flatten(contrast_hu, heights_mm, reach_mm), clear, (PATCH_MM, PATCH_MM, 0))
    excess_hu = blurred - np.maximum(np.roll(blurred, FLANK_MM, 2), np.roll(blurred, -FLANK_MM, 2))
    controls = reach_mm + np.array(CONTROL_OFFSETS_MM)
    control_hu = excess_hu[..., controls][clear[..., controls]]
    least_hu = np.percentile(control_hu, VISIBLE_PERCENTILE) if len(control_hu) else np.inf
    stands_out = excess_hu[..., [reach_mm]] > least_hu
    majority = masked_gaussian(stands_out, clear[..., [reach_mm]], (MAJORITY_MM, MAJORITY_MM, 0)) > 0.5
    return clear[..., reach_mm], majority[..., 0]
