"""The lobes of one lung, between its fissures, and whether they can be trusted.

Constants were set on the scans that ``fissures`` names.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.filters import binary_dilation, slice_by_slice, spread_maximum
from ..core.geometry import bounding_box, count_along
from ..core.labelling import Parts
from ..core.regridding import nearest_onto
from ..core.scan import Scan
from ..core.volume import Volume
from .coverage import scanned_slices
from .fissure_evidence import FissureEvidence
from .fissures import GAP_WEIGHT, Boundary, find_boundary, trace_boundary
from .mask_labels import LOBES
from .sides import RIGHT

RIGHT_UPPER, RIGHT_MIDDLE, RIGHT_LOWER, LEFT_UPPER, LEFT_LOWER = 1, 2, 3, 4, 5
RIGHT_OBLIQUE, RIGHT_HORIZONTAL, LEFT_OBLIQUE = FISSURES = (
    "right_oblique_fissure",
    "right_horizontal_fissure",
    "left_oblique_fissure",
)
"""Their labels count from 1."""
LOBES_BESIDE = {
    RIGHT_OBLIQUE: ((RIGHT_UPPER, RIGHT_MIDDLE), RIGHT_LOWER),
    RIGHT_HORIZONTAL: ((RIGHT_UPPER,), RIGHT_MIDDLE),
    LEFT_OBLIQUE: ((LEFT_UPPER,), LEFT_LOWER),
}
"""The lobes above each fissure, and the one below it."""

OBLIQUE_TILT_DEGREES = 48.0
OBLIQUE_SEARCH_SHARES = (0.1, 0.9)
OBLIQUE_COST = 0.13
"""Keeps the oblique boundary from wandering into a tongue of lung that holds no evidence."""
HORIZONTAL_SEARCH_SHARES = (0.04, 0.85)
OBLIQUE_SHEET_MM = 4.0
OBLIQUE_GAP_MM = 12.0
"""This near the oblique fissure, a gap between the vessels is that fissure's own."""
POSTERIOR_COST = ((0.6, 0.85), (0.0, 0.4))
"""From front to back, as shares of the lung's depth: the horizontal fissure needs clear evidence to go on."""
MIN_CERTAINTY = {RIGHT_OBLIQUE: 0.6, RIGHT_HORIZONTAL: 0.25, LEFT_OBLIQUE: 0.6}
CLEAR_HORIZONTAL_FROM = 0.5
MIN_HORIZONTAL_GAP = 0.3
MIN_HORIZONTAL_COMPLETENESS = 0.2
"""A horizontal boundary that is less certain needs this mean gap between the vessels, or this much fissure in sight.

After simulated middle lobectomies, false boundaries reached a certainty of 0.39, a gap of 0.23 and a completeness of
0.11, with and without added noise.
"""
CLEAR_OBLIQUE_FROM = 0.75
"""A right oblique boundary that is less certain needs a horizontal one to confirm it, and is then rated again."""
MIN_FIRST_CERTAINTY = 0.4
"""Of a right oblique boundary, for the horizontal one to be sought."""
HORIZONTAL_GAP_MM = 8.0
MIN_BORDER_VOXELS = 500
"""About 5 cm². Lobes of a user's that touch over less have no fissure to measure."""
MAX_CUT_SHARE = 0.25
"""Of a lung's largest section. A scan that misses only the tip of an apex or a recess still shows the fissures."""
LOBE_SHARES = {
    RIGHT_UPPER: (0.22, 0.6),
    RIGHT_MIDDLE: (0.05, 0.33),
    RIGHT_LOWER: (0.25, 0.68),
    LEFT_UPPER: (0.3, 0.75),
    LEFT_LOWER: (0.25, 0.7),
}
"""Of their lung. Beyond these wide limits a lobe is collapsed or removed, or its boundary is wrong."""
MAX_AIRLESS_SHARE = 1 / 3
"""Of a lobe. Its vessels make up about a twentieth."""


class FissureRating(NamedTuple):
    """Shares of a boundary's area, from 0 to 1.

    Attributes:
        certainty: Where no other surface fits the evidence nearly as well.
        completeness: Where a fissure is visible, of the area where one could be.
    """

    certainty: float
    completeness: float


@dataclass(frozen=True, eq=False)
class LungLobes:
    """One lung's lobes, on its evidence's grid.

    Attributes:
        lobes: Labels that reach beyond the lung, so that they fill its mask on any grid. 0 where lobes are in doubt.
        fissures: The label of the fissure that a voxel's nearest boundary shows, and 0 where it shows none.
        ratings: Of the boundaries that were kept.
        doubt: Why lobes are missing, if so. A right lung may still have its lower lobe.
    """

    lobes: Volume
    fissures: Volume
    ratings: dict[str, FissureRating]
    doubt: str | None


def divide_lung(evidence: FissureEvidence, side: int) -> LungLobes:
    """Find the oblique fissure and, in the right lung, the horizontal one above it."""
    lung = evidence.lung.array
    name = RIGHT_OBLIQUE if side == RIGHT else LEFT_OBLIQUE
    (upper, *_), lower = LOBES_BESIDE[name]
    oblique = _find_oblique(evidence)
    above_oblique_mm = oblique.measure_heights(lung.shape)
    is_lower = _absorb_islands(above_oblique_mm < 0, lung)
    lobes = np.where(is_lower, np.uint8(lower), np.uint8(upper))
    fissures = oblique.project(oblique.is_visible, lung.shape) * np.uint8(FISSURES.index(name) + 1)
    rating = _rate(oblique, lung & _find_border(is_lower, ~is_lower), evidence)
    least, checked = (MIN_FIRST_CERTAINTY, (lower,)) if side == RIGHT else (MIN_CERTAINTY[name], (lower, upper))
    if doubt := _doubt_boundary(name, rating, least) or _doubt_lobes(evidence, lobes, checked):
        return _leave_undivided(evidence, doubt)
    found = LungLobes(evidence.lung.with_array(lobes), evidence.lung.with_array(fissures), {name: rating}, None)
    return _divide_above_oblique(evidence, found, above_oblique_mm) if side == RIGHT else found


def _find_oblique(evidence: FissureEvidence) -> Boundary:
    return find_boundary(evidence, evidence.lung.array, OBLIQUE_TILT_DEGREES, OBLIQUE_SEARCH_SHARES, OBLIQUE_COST)


def _divide_above_oblique(evidence: FissureEvidence, found: LungLobes, above_oblique_mm: np.ndarray) -> LungLobes:
    """Part the right middle lobe from the upper one. Failing that, leave only the lower lobe, or none."""
    lung, is_lower, oblique = evidence.lung.array, found.lobes.array == RIGHT_LOWER, found.ratings[RIGHT_OBLIQUE]
    rest = lung & (above_oblique_mm > OBLIQUE_SHEET_MM)
    cost = _penalise_horizontal(evidence, above_oblique_mm)
    boundary = find_boundary(evidence, rest, 0.0, HORIZONTAL_SEARCH_SHARES, cost)
    above_horizontal_mm = boundary.measure_heights(lung.shape)
    is_middle = _cut_middle_lobe(above_horizontal_mm, lung, is_lower)
    lobes = np.where(is_middle, np.uint8(RIGHT_MIDDLE), found.lobes.array)
    border = rest & _find_border(is_middle, lobes == RIGHT_UPPER)
    horizontal = _rate(boundary, border, evidence)
    is_in_gap = border.any() and evidence.gap[border].mean() >= MIN_HORIZONTAL_GAP
    is_confirmed = is_in_gap or horizontal.completeness >= MIN_HORIZONTAL_COMPLETENESS
    least = MIN_CERTAINTY[RIGHT_HORIZONTAL] if is_confirmed else CLEAR_HORIZONTAL_FROM
    doubt = _doubt_boundary(RIGHT_HORIZONTAL, horizontal, least)
    if doubt := doubt or _doubt_lobes(evidence, lobes, (RIGHT_MIDDLE, RIGHT_UPPER)):
        if oblique_doubt := _doubt_boundary(RIGHT_OBLIQUE, oblique, CLEAR_OBLIQUE_FROM):
            return _leave_undivided(evidence, oblique_doubt)
        return replace(found, lobes=found.lobes.with_array(lobes * is_lower), doubt=doubt)
    if oblique.certainty < CLEAR_OBLIQUE_FROM:
        is_horizontal = (np.abs(above_horizontal_mm) < HORIZONTAL_GAP_MM) & (above_oblique_mm > OBLIQUE_GAP_MM)
        oblique = oblique._replace(certainty=_rate_oblique_without(is_horizontal, evidence, is_lower))
        if doubt := _doubt_boundary(RIGHT_OBLIQUE, oblique, MIN_CERTAINTY[RIGHT_OBLIQUE]):
            return _leave_undivided(evidence, doubt)
    visible = boundary.project(boundary.is_visible, lung.shape) * np.uint8(FISSURES.index(RIGHT_HORIZONTAL) + 1)
    fissures = np.where(np.abs(above_horizontal_mm) < above_oblique_mm, visible, found.fissures.array)
    ratings = {RIGHT_OBLIQUE: oblique, RIGHT_HORIZONTAL: horizontal}
    return LungLobes(evidence.lung.with_array(lobes), evidence.lung.with_array(fissures), ratings, None)


def _rate_oblique_without(is_horizontal: np.ndarray, evidence: FissureEvidence, is_lower: np.ndarray) -> float:
    """The certainty of the lower lobe's border once the horizontal fissure is accounted for.

    That fissure and the back of the oblique one often make one smooth surface, which is no true rival.
    """
    gap = np.where(is_horizontal, np.minimum(evidence.gap, 0), evidence.gap)
    second = _find_oblique(replace(evidence, gap=gap, is_clear=evidence.is_clear & ~is_horizontal))
    agrees = np.abs(second.measure_heights(gap.shape)) < OBLIQUE_SHEET_MM
    border = evidence.lung.array & _find_border(is_lower, ~is_lower)
    return float(np.mean((second.project(second.is_sure, gap.shape) & agrees & ~evidence.is_airless)[border]))


def _leave_undivided(evidence: FissureEvidence, doubt: str) -> LungLobes:
    nothing = evidence.lung.with_array(np.zeros(evidence.lung.array.shape, np.uint8))
    return LungLobes(nothing, nothing, {}, doubt)


def measure_given_fissures(evidence: FissureEvidence, lobes: Volume) -> dict[str, float]:
    """The completeness, from 0 to 1, of each border that a user's lobes have in one lung.

    Args:
        lobes: On the upright scan's grid. Lung without a lobe counts as lying above an oblique fissure.
    """
    lung = evidence.lung.array
    labels = nearest_onto(lobes, evidence.lung.geometry) * lung
    completeness = {}
    for name, (above, below) in LOBES_BESIDE.items():
        is_level = name == RIGHT_HORIZONTAL
        if not (is_below := labels == below).any():
            continue
        border = _find_border(is_below, labels == above[0] if is_level else lung & ~is_below)
        if np.count_nonzero(border & evidence.is_clear) >= MIN_BORDER_VOXELS:
            boundary = trace_boundary(evidence, border, 0.0 if is_level else OBLIQUE_TILT_DEGREES)
            completeness[name] = _rate(boundary, border, evidence).completeness
    return completeness


def is_cut_off(scan: Scan, lung: np.ndarray) -> bool:
    """Whether a face of the scan runs through much of one lung, given as a mask on its upright grid."""
    scanned = lung[scanned_slices(scan)]
    sections = (count_along(scanned, axis) for axis in range(3))
    return any(max(areas[0], areas[-1]) > MAX_CUT_SHARE * areas.max() for areas in sections)


def paint_lobes(found: LungLobes, lung: Volume, lobes: np.ndarray, fissures: np.ndarray) -> None:
    """Add a lung's labels to two maps on the grid of its mask. A fissure is one voxel thick, in the lobe below it."""
    box = bounding_box(lung.array)
    own = lung.cropped(box)
    labels = nearest_onto(found.lobes, own.geometry) * own.array
    lobes[box] += labels
    is_border = np.zeros(labels.shape, bool)
    for lobe in (RIGHT_MIDDLE, RIGHT_LOWER, LEFT_LOWER):
        if (is_own := labels == lobe).any():
            is_border |= _find_border(is_own, own.array & (labels < lobe))
    fissures[box] += nearest_onto(found.fissures, own.geometry) * is_border


def _penalise_horizontal(evidence: FissureEvidence, above_oblique_mm: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(evidence.lung.array.any(axis=(0, 2)))
    depths = (np.arange(above_oblique_mm.shape[1]) - rows[0]) / len(rows)
    cost = np.interp(depths, *POSTERIOR_COST).astype(np.float32)[:, None]

    def penalise(above_mm: np.ndarray, gap: np.ndarray) -> np.ndarray:
        return cost + (above_mm < OBLIQUE_GAP_MM) * np.maximum(GAP_WEIGHT * gap, 0)

    return slice_by_slice(penalise, above_oblique_mm, evidence.gap)


def _cut_middle_lobe(heights_mm: np.ndarray, lung: np.ndarray, is_lower: np.ndarray) -> np.ndarray:
    """Under the horizontal fissure, which ends where it first meets the lower lobe on its way to the back."""
    meets_lower = (is_lower & lung & (np.abs(heights_mm) <= 1)).any(axis=0)
    has_ended = np.logical_or.accumulate(meets_lower, axis=0)
    return _absorb_islands((heights_mm < 0) & ~is_lower & ~has_ended, lung & ~is_lower)


def _absorb_islands(mask: np.ndarray, lung: np.ndarray) -> np.ndarray:
    """A smooth surface can cut off a far edge of the lung. Give such a piece to the side that it hangs on."""
    for _ in range(2):
        pieces = Parts(mask & lung)
        if pieces.count > 1:
            is_island = pieces.overlaps(_find_border(mask & lung, ~mask & lung)) > 0
            is_island[pieces.sizes().argmax()] = False
            if is_island.any():
                islands = pieces.painted(is_island)
                mask = mask & ~(binary_dilation(islands, 1, 2) & (islands | ~lung))
        mask = ~mask
    return mask


def _find_border(mask: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The voxels of a mask that share a face with the other."""
    near = spread_maximum(other, [0]) | spread_maximum(other, [1]) | spread_maximum(other, [2])
    return mask & near


def _rate(boundary: Boundary, border: np.ndarray, evidence: FissureEvidence) -> FissureRating:
    is_sure, is_clear, is_visible = (
        boundary.project(values, border.shape)[border]
        for values in (boundary.is_sure, boundary.is_clear, boundary.is_visible)
    )
    if not is_clear.any():
        return FissureRating(0.0, 0.0)
    return FissureRating(float(np.mean(is_sure & ~evidence.is_airless[border])), float(is_visible[is_clear].mean()))


def _doubt_boundary(name: str, rating: FissureRating, least: float) -> str | None:
    if rating.certainty < least:
        return f"the {name.replace('_', ' ')} shows too little, as a line or as a gap between the vessels"
    return None


def _doubt_lobes(evidence: FissureEvidence, labels: np.ndarray, lobes: tuple[int, ...]) -> str | None:
    voxels, airless = (labels[mask] for mask in (evidence.lung.array, evidence.is_airless))
    for lobe in lobes:
        name, size = LOBES[lobe - 1].replace("_", " "), np.count_nonzero(voxels == lobe)
        least, most = LOBE_SHARES[lobe]
        if not least <= size / len(voxels) <= most:
            return f"the {name} would be {size / len(voxels):.0%} of its lung"
        if np.count_nonzero(airless == lobe) > MAX_AIRLESS_SHARE * size:
            return f"much of the {name} would be airless"
    return None
