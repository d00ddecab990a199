"""Component scores at sample points, put back into the lungs."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..core.geometry import bounding_box
from ..core.measures import SCORE_UNIT
from ..core.outputs import Map, component_maps
from ..core.volume import Volume
from .phenotypes import Sampling

VOXEL_MM = 3.0
REACH_IN_PITCHES = 1.5


def score_maps(lungs: Volume, points_mm: np.ndarray, scores: np.ndarray, sampling: Sampling) -> dict[str, Map]:
    """Each voxel takes the scores of the nearest point in its own lung, and in its own slice where slices have gaps.

    Voxels outside the lungs, or far from every point, are NaN. ``lungs`` is upright.

    ``points_mm`` is N × 3 LPS millimetres, and ``scores`` N × components. Each map has axes (z, y, x), on voxels
    of about ``VOXEL_MM``.
    """
    steps = np.maximum(np.rint(VOXEL_MM / lungs.geometry.spacing_mm), 1).astype(int)
    steps[0] = 1 if sampling.in_plane else steps[0]
    box = bounding_box(lungs.array, steps * (not sampling.in_plane, 1, 1))
    coarse = lungs.cropped(tuple(slice(side.start, side.stop, step) for side, step in zip(box, steps, strict=True)))
    reach = REACH_IN_PITCHES * sampling.pitch_mm

    def places(points: np.ndarray) -> np.ndarray:
        """With further axes that set lungs and slices out of each other's reach."""
        indices = np.rint(lungs.geometry.indices_at(points)).astype(int)
        apart = np.column_stack([lungs.array[tuple(indices.T)], indices[:, 0] * sampling.in_plane])
        return np.column_stack([points, 2 * reach * apart])

    voxels = np.argwhere(coarse.array)
    _, nearest = KDTree(places(points_mm)).query(places(coarse.geometry.points_at(voxels)), distance_upper_bound=reach)
    values = np.full((*coarse.array.shape, scores.shape[1]), np.nan, np.float32)
    values[tuple(voxels.T)] = np.vstack([scores, np.full(scores.shape[1], np.nan)])[nearest]
    titles = {f"phenotype_score_{n}": f"Phenotype score {n}" for n in range(1, scores.shape[1] + 1)}
    maps = component_maps(coarse.with_array(values), titles)
    return {name: replace(item, unit=SCORE_UNIT) for name, item in maps.items()}
