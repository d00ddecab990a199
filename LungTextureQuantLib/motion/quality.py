"""How far a registration can be trusted."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..core.filters import masked_gaussian
from ..core.volume import Volume
from .refinement import Level
from .spline import Spline

NEIGHBOURHOOD_MM = 8.0
MATCHED_FROM = 0.3
MIN_SCANNED_SHARE = 0.9
MIN_DEPTH_VOXELS = 2
MIN_DEEP_VOXELS = 100
"""With less lung than this away from the pleura, nothing counts as matched."""
INVERSE_STRIDE = 11
"""One lung voxel in so many is carried there and back."""
LIMITS = {
    "overlap": ("mask overlap {:.2f}", 0.93, 0.85),
    "texture_match": ("vessel match {:.2f}", 0.6, 0.45),
    "unmatched_share": ("{:.0%} of the lung unmatched", 0.08, 0.3),
    "folded_share": ("{:.2%} folded", 0.0, 1e-3),
    "inverse_error_mm": ("{:.1f} mm off there and back", 0.3, 1.0),
}
"""For each figure: its words, and the limits of a good and of a doubtful registration."""


class Quality(NamedTuple):
    """Over the lung that both scans show.

    Attributes:
        overlap: Dice coefficient of the two masks.
        texture_match: Correlation of the two vessel patterns, away from the pleura. The rest is the residual.
        unmatched_share: Of the lung, where that correlation is locally poor.
        mass_ratio: The moving lung's tissue over the fixed one's. Blood leaves with the breath, so it is no test.
        inverse_error_mm: The mean distance from its start of a point that is carried there and back.
    """

    overlap: float
    texture_match: float
    unmatched_share: float
    mass_ratio: float
    folded_share: float
    inverse_error_mm: float

    def shortfalls(self, *, failing: bool) -> list[str]:
        """The figures, in words, that are too poor for a good registration or even for a doubtful one."""
        return [
            words.format(getattr(self, name))
            for name, (words, good, poor) in LIMITS.items()
            if not (getattr(self, name) - (poor if failing else good)) * (good - poor) >= 0
        ]

    def facts(self) -> dict[str, Any]:
        verdict = (
            "failed" if self.shortfalls(failing=True) else "doubtful" if self.shortfalls(failing=False) else "good"
        )
        return {"verdict": verdict} | {name: round(value, 5) for name, value in self._asdict().items()}


def image_agreement(level: Level, half: Spline) -> tuple[float, float, float, float]:
    """The first four figures of ``Quality``.

    ``half`` is the half-displacement in millimetres. The figures are taken in the midway space, and have no unit.
    """
    fixed = level.fixed
    moving = level.moving
    shapes, scanned, tissues, textures = level.midway(
        half,
        (fixed.shape(), moving.shape()),
        (fixed.scanned, moving.scanned),
        (fixed.tissue, moving.tissue),
        level.textures,
    )
    both = np.minimum(*scanned) > MIN_SCANNED_SHARE
    first, second = ((shape < 0) & both for shape in shapes)
    overlap = 2 * np.count_nonzero(first & second) / max(int(first.sum() + second.sum()), 1)
    deep = both & (np.maximum(*shapes) < -MIN_DEPTH_VOXELS)
    if np.count_nonzero(deep) < MIN_DEEP_VOXELS:
        return float(overlap), 0.0, 1.0, 1.0
    products = [textures[a] * textures[b] for a, b in ((0, 1), (0, 0), (1, 1))]
    whole = [float(product[deep].mean(dtype=float)) for product in products]
    local = [masked_gaussian(product, deep, NEIGHBOURHOOD_MM / level.voxel_mm)[deep] for product in products]
    unmatched = np.mean(local[0] <= MATCHED_FROM * np.sqrt(local[1] * local[2]))
    slopes = np.stack(np.gradient(half.on_grid(deep.shape, level.voxel_mm), level.voxel_mm, axis=(0, 1, 2)), -1)[deep]
    masses = [
        np.sum(tissue[deep] * np.linalg.det(np.eye(3) + sign * slopes))
        for sign, tissue in zip((-1, 1), tissues, strict=True)
    ]
    match = whole[0] / (np.sqrt(whole[1] * whole[2]) + 1e-9)
    return float(overlap), float(match), float(unmatched), float(masses[1] / max(masses[0], 1e-9))


def inverse_error_mm(displacement: Volume, inverse: Volume, lung: np.ndarray) -> float:
    """From the two fields as they are saved, over a mask on the first one's grid.

    The fields are LPS millimetres with shape (z, y, x, 3), and ``lung`` is boolean with shape (z, y, x).
    """
    indices = np.argwhere(lung)[::INVERSE_STRIDE]
    there = displacement.array[tuple(indices.T)]
    places = inverse.geometry.indices_at(displacement.geometry.points_at(indices) + there).T
    back = [ndimage.map_coordinates(inverse.array[..., axis], places, order=1, mode="nearest") for axis in range(3)]
    return float(np.linalg.norm(there + np.transpose(back), axis=1).mean())
