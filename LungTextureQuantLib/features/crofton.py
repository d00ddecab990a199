"""Look-up tables of Minkowski measures for the 256 ways to fill a cell of 2 × 2 × 2 voxels.

Surface and mean breadth follow Crofton's formula over 13 directions, weighted for the voxel's true shape
(Legland, Kiêu and Devaux, Image Analysis and Stereology 26:83, 2007). Corner ``(z, y, x)`` is bit ``4z + 2y + x``.
"""

from itertools import combinations

import numpy as np
from scipy.spatial import SphericalVoronoi

CORNERS = np.array(list(np.ndindex(2, 2, 2)))
DIRECTIONS = np.array([step for step in np.ndindex(3, 3, 3) if step > (1, 1, 1)]) - 1
FILLED = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)


def cell_table(spacing_mm: np.ndarray) -> np.ndarray:
    """256 × 4: volume (mm³), surface (mm²), mean breadth (mm) and Euler number (6-connected) of each filling.

    A cell is 2 × 2 × 2 voxel centres, and a row's number has a bit for each. ``spacing_mm`` is along (z, y, x).
    """
    volume = FILLED.mean(axis=1) * spacing_mm.prod()
    return np.column_stack([volume, _surface(spacing_mm), _mean_breadth(spacing_mm), _euler_number()])


def plane_table(pixel_mm: np.ndarray) -> np.ndarray:
    """256 × 3: area (mm²), perimeter (mm) and Euler number (4-connected) of a cell's lower face.

    ``pixel_mm`` is along (y, x).
    """
    face = np.arange(4)
    diagonal = float(np.hypot(*pixel_mm))
    angle = np.arctan2(*pixel_mm) / np.pi  # of the diagonal from the rows, in half turns
    lines = [
        (angle / pixel_mm[1], [(0, 1), (2, 3)]),
        ((0.5 - angle) / pixel_mm[0], [(0, 2), (1, 3)]),
        (0.25 / diagonal, [(0, 3)]),
        (0.25 / diagonal, [(1, 2)]),
    ]
    perimeter = np.pi / 2 * pixel_mm.prod() * sum(weight * _crossings(pairs) for weight, pairs in lines)
    return np.column_stack([FILLED[:, face].mean(axis=1) * pixel_mm.prod(), perimeter, _rectangle_euler(face, 0.0)])


def _sphere_shares(vectors: np.ndarray) -> np.ndarray:
    """The share of all directions that lies nearer to each vector, or its opposite, than to the others."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return SphericalVoronoi(np.vstack([units, -units])).calculate_areas()[: len(units)] / (2 * np.pi)


def _crossings(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.mean([FILLED[:, a] != FILLED[:, b] for a, b in pairs], axis=0)


def _surface(spacing_mm: np.ndarray) -> np.ndarray:
    steps = DIRECTIONS * spacing_mm
    total = np.zeros(256)
    for direction, length, share in zip(DIRECTIONS, np.linalg.norm(steps, axis=1), _sphere_shares(steps), strict=True):
        pairs = [(a, b) for a, b in combinations(range(8), 2) if np.array_equal(CORNERS[b] - CORNERS[a], direction)]
        total += 2 * share * spacing_mm.prod() / length * _crossings(pairs)
    return total


def _mean_breadth(spacing_mm: np.ndarray) -> np.ndarray:
    """The Euler number of plane sections, integrated along each plane's normal."""
    normals = DIRECTIONS / spacing_mm
    total = np.zeros(256)
    for direction, normal, share in zip(DIRECTIONS, normals, _sphere_shares(normals), strict=True):
        heights = CORNERS @ direction
        sections = [np.flatnonzero(heights == height) for height in np.unique(heights)]
        rectangles = [_rectangle_euler(corners, 0.5) for corners in sections if len(corners) == 4]
        triangles = [_triangle_euler(corners) for corners in sections if len(corners) == 3]
        euler = np.mean(rectangles, axis=0) if rectangles else np.sum(triangles, axis=0)
        total += share * euler / np.linalg.norm(normal)
    return total


def _rectangle_euler(corners: np.ndarray, diagonals_joined: float) -> np.ndarray:
    """A rectangle's part of its plane's Euler number. Its first and last corners are opposite."""
    a, b, c, d = FILLED[:, corners].T
    count = FILLED[:, corners].sum(axis=1)
    only_a_diagonal = (count == 2) & (a == d) & (b == c)
    return ((count == 1) * 1.0 - (count == 3)) / 4 + only_a_diagonal * (0.5 - diagonals_joined)


def _triangle_euler(corners: np.ndarray) -> np.ndarray:
    count = FILLED[:, corners].sum(axis=1)
    return ((count == 1) * 1.0 - (count == 2)) / 6


def _euler_number() -> np.ndarray:
    """Vertices less edges plus faces less cubes, each shared out among the cells that it belongs to."""
    total = np.zeros(256)
    for extents in np.ndindex(3, 3, 3):  # along each axis: the lower side, the upper side, or both
        spanned = np.array(extents) == 2
        corners = np.all((np.array(extents) == CORNERS) | spanned, axis=1)
        total += (-2.0) ** spanned.sum() / 8 * FILLED[:, corners].all(axis=1)
    return total
