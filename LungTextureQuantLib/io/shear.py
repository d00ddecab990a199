"""Grids whose axes are not at right angles, as converters record gantry tilt and rounded orientations."""

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.geometry import UPRIGHT_AXES, Geometry
from ..core.scan import FLOOR_HU
from ..core.volume import Volume
from .limits import check_size

MAX_SKEW = 1e-3
"""The cosine between two axes up to which they count as perpendicular."""
MAX_SKEW_IN_PLANE = 0.05
"""About 3°. No scanner shears its slices, so more than rounding can explain means a warped image."""


def is_sheared(grid: Geometry) -> bool:
    return not np.allclose(grid.directions @ grid.directions.T, np.eye(3), 0, MAX_SKEW)


def rectangular_grid(grid: Geometry) -> Geometry:
    """The grid with right angles that has the same axial planes and voxel volume, and covers this one."""
    if not is_sheared(grid):
        return grid
    order = list(grid.turn_towards(UPRIGHT_AXES)[0][::-1])
    axes, lengths = np.linalg.qr(grid.steps_mm[order].T)
    steps = np.empty((3, 3))
    steps[order] = (axes * np.diag(lengths)).T
    return covering_grid(grid, grid.origin_mm, steps)


def covering_grid(grid: Geometry, through_mm: np.ndarray, steps_mm: np.ndarray) -> Geometry:
    """The grid with these steps, and a voxel at this point, that holds the centres of all voxels of another."""
    lattice = Geometry(grid.shape, through_mm, steps_mm)
    corners = np.rint(lattice.indices_at(grid.corners_mm())).astype(int)
    return Geometry(tuple((np.ptp(corners, axis=0) + 1).tolist()), lattice.points_at(corners.min(axis=0)), steps_mm)


def undo_shear(volume: Volume, name: str) -> Volume:
    """Move each voxel to the nearest place on a rectangular grid. Averaging would lower the noise."""
    if not is_sheared(volume.geometry):
        return volume
    upright = volume.geometry.turned(*volume.geometry.turn_towards(UPRIGHT_AXES))
    if abs(upright.directions[1] @ upright.directions[2]) > MAX_SKEW_IN_PLANE:
        raise LungTextureQuantError(f"The rows and columns of {name} are not at right angles. Give the original scan.")
    grid = rectangular_grid(volume.geometry)
    check_size(grid.shape, name)
    return volume.resampled(grid, nearest=True, outside=min(float(volume.array.min()), FLOOR_HU))
