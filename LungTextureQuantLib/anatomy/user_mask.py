"""Lungs and lobes from a user's mask."""

from collections.abc import Sequence

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.filters import binary_closing, binary_dilation, block_mean, gaussian
from ..core.geometry import bounding_box
from ..core.scan import PARENCHYMA_BELOW_HU, Scan
from ..io.masks import MaskLayer
from .coarse_scan import CoarseScan, filter_spacing
from .mask_labels import LOBES, PARTS, label_meanings
from .opacities import CLOSING_MM
from .sides import LEFT, RIGHT, split_sides

MIN_VOXELS = 500
MAX_SOLID_SHARE = 0.7


def with_vessels(sides: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The lungs without the holes that some masks leave at vessels, each of which texture would take for pleura."""
    right, left = (binary_closing(sides == side, (np.inf, *spacing_mm[1:]), CLOSING_MM) for side in (RIGHT, LEFT))
    return right | left


def interpret_user_mask(
    layers: Sequence[MaskLayer], scan: Scan, coarse: CoarseScan, convention: str | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """``RIGHT`` and ``LEFT`` for exactly the mask's lung voxels, and each lobe's place in ``LOBES`` from 1."""
    midline = (coarse.midline + 0.5) * coarse.factors[2] - 0.5
    meanings = label_meanings(layers, scan, midline, convention, name)
    parts = np.zeros(scan.hu.geometry.shape, np.uint8)
    for number, layer in enumerate(layers):
        codes = np.zeros(2**16, np.uint8)
        for (own, value), part in meanings.items():
            codes[value] |= (own == number) * (PARTS.index(part) + 1)
        np.maximum(parts, codes[layer.labels], out=parts)  # where segments overlap, the more specific one wins
    if np.count_nonzero(parts) < MIN_VOXELS:
        raise LungTextureQuantError(f"{name} has under {MIN_VOXELS} lung voxels in the scan. Give a mask of the lungs.")
    side_of = [RIGHT if part.startswith("right") else LEFT if part.startswith("left") else 0 for part in PARTS]
    sides = np.array([0, *side_of], np.uint8)[parts]
    if (undecided := (parts > 0) & (sides == 0)).any():
        box, spacing = bounding_box(parts, 2), filter_spacing(scan)
        split = split_sides(
            gaussian(scan.hu.array[box], 0.6 / spacing), parts[box] > 0, spacing, midline - box[2].start
        )
        sides[box] += split * undecided[box]
    return sides, np.array([0, *(LOBES.index(part) + 1 if part in LOBES else 0 for part in PARTS)], np.uint8)[parts]


def misplaced_share(coarse: CoarseScan, sides: np.ndarray) -> float:
    """How much of a mask is out of place.

    A shifted mask takes in solid tissue on one side and leaves out lung on the other. One with consolidation does
    only the first, and one of a single lobe only the second.
    """
    lung = block_mean(sides > 0, coarse.factors) >= 0.5
    size, air = max(int(lung.sum()), 1), coarse.body & (coarse.hu < PARENCHYMA_BELOW_HU) & ~coarse.trachea
    solid = np.count_nonzero(lung & ~binary_dilation(air, coarse.spacing_mm, 2.0)) / size
    missed = np.count_nonzero(air & binary_dilation(lung, coarse.spacing_mm, 12.0) & ~lung) / size
    return float(solid if solid > MAX_SOLID_SHARE else min(solid, missed))
