"""Telling the air inside the body from the air around it."""

import numpy as np
from scipy import ndimage, spatial

from ..core.filters import opened
from ..core.scan import AIR_HU

AIR_BELOW_HU = -400.0
"""Half way between lung and chest wall, which is where a blurred edge really lies."""
THINNEST_BODY_MM = 3.0
"""Table shells, sheets and clothes cannot hold a disc of this radius."""


def unscanned(hu: np.ndarray) -> np.ndarray:
    """The pixels outside the reconstructed circle: one low value in every slice, reaching a corner."""
    highest = hu.max(axis=0)
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    padding = highest[corners].min()
    if padding > AIR_HU:
        return np.zeros(highest.shape, bool)
    parts, _ = ndimage.label((highest == padding) & (hu.min(axis=0) == padding))
    return np.isin(parts, parts[corners]) & (parts > 0)


def body_outline(hu: np.ndarray, spacing_mm: np.ndarray, outside_field: np.ndarray) -> np.ndarray:
    """The body with all the air that it holds, slice by slice.

    A lung that the field of view cuts is not enclosed. It still lies within the body's convex hull, which the
    air around the patient does not.
    """
    tissue = hu > AIR_BELOW_HU
    solid = opened(tissue, (np.inf, *spacing_mm[1:]), THINNEST_BODY_MM)
    edge = ndimage.binary_dilation(outside_field, iterations=2, border_value=1)
    body = np.zeros(hu.shape, bool)
    for index, plane in enumerate(tissue):
        air, count = ndimage.label(~plane & ~outside_field)
        is_open = np.zeros(count + 1, bool)
        is_open[air[edge]] = True
        is_open[_cut_lungs(air, np.flatnonzero(is_open), hu[index], solid[index])] = False
        filled = plane | ((air > 0) & ~is_open[air])
        body[index] = _parts_holding_tissue(filled, solid[index], spacing_mm)
    return body


def _cut_lungs(air: np.ndarray, open_parts: np.ndarray, hu: np.ndarray, solid: np.ndarray) -> list[int]:
    rows = np.flatnonzero(solid.any(axis=1))
    if len(rows) < 3:
        return []
    ends = [solid[rows].argmax(axis=1), solid.shape[1] - 1 - solid[rows, ::-1].argmax(axis=1)]
    hull = spatial.ConvexHull(np.vstack([np.column_stack([rows, end]) for end in ends]), qhull_options="QJ").equations
    cut = []
    for part in open_parts[open_parts > 0]:
        pixels = np.argwhere(air == part)[::7]
        within_hull = (pixels @ hull[:, :2].T + hull[:, 2]).max(axis=1) <= 0.5
        if within_hull.mean() > 0.9 and np.median(hu[tuple(pixels.T)]) > AIR_HU + 15:
            cut.append(part)
    return cut


def _parts_holding_tissue(filled: np.ndarray, solid: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Drop a table, which encloses foam or air but has next to no solid tissue."""
    parts, count = ndimage.label(filled)
    solid_area = np.bincount(parts[solid], minlength=count + 1) * spacing_mm[1] * spacing_mm[2]
    return (solid_area > max(0.2 * solid_area.max(), 1))[parts]
