"""Topological PRM (Hoff et al., Scientific Reports, 2017): the Minkowski functionals of each class."""

from typing import NamedTuple

import numpy as np

from ..core.filters import block_mean, gaussian
from ..core.regridding import nearest_onto
from ..core.volume import Volume
from .tissue_curves import TiledLung, Windowing

VOXEL_MM = 1.5
TILE = 4
WINDOW_SIGMA_MM = 6.0
"""As wide as a cube of 21 mm."""


class Topology(NamedTuple):
    """Volume, surface, mean breadth and Euler number per cubic millimetre of lung, in cubes of ``TILE`` voxels.

    Attributes:
        cubes: Each cube's own, times its share of lung. They add up over any region.
        lung: That share.
        local: The mean in a window around each cube.
    """

    cubes: Volume
    lung: np.ndarray
    local: Volume


def class_topology(labels: Volume, value: int) -> Topology:
    """Of one class of a label map that is 0 outside the lung.

    ``labels`` has axes (z, y, x), and is resampled to voxels of ``VOXEL_MM``. The maps lie on cubes of ``TILE``
    voxels.
    """
    grid = labels.geometry.with_spacing(VOXEL_MM)
    voxels = nearest_onto(labels, grid)
    tiled = TiledLung(Volume((voxels != value).view(np.uint8), grid), voxels > 0, Windowing(None, TILE, ()), False)
    layers = np.concatenate(
        [np.concatenate([part.cells[..., None], part.curves[..., 0, :]], -1) for part in tiled.curves((0,))]
    )
    layers = np.pad(layers, ((0, -len(layers) % TILE), (0, 0), (0, 0), (0, 0)))
    lung, *sums = (block_mean(layer, (TILE, 1, 1)) / TILE**2 for layer in np.moveaxis(layers, -1, 0))
    cubes = tiled.grid.scaled((TILE, 1, 1))
    sigma = WINDOW_SIGMA_MM / (TILE * VOXEL_MM)
    local = np.stack([gaussian(own, sigma) for own in sums], -1) / np.maximum(gaussian(lung, sigma), 1e-3)[..., None]
    return Topology(Volume(np.stack(sums, -1), cubes), lung, Volume(local, cubes))
