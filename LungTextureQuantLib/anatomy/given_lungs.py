"""Lungs and lobes from a user's mask."""

from collections.abc import Sequence

import numpy as np

from ..core.filters import block_mean, gaussian
from ..core.geometry import bounding_box
from ..core.scan import Scan
from ..io.masks import MaskLayer
from .body import AIR_BELOW_HU
from .mask_labels import LOBES, PARTS, label_meanings
from .sides import LEFT, RIGHT, split_sides
from .survey import Survey, filter_spacing


def given_lungs(
    layers: Sequence[MaskLayer], scan: Scan, survey: Survey, convention: str | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """``RIGHT`` and ``LEFT`` for exactly the mask's lung voxels, and each lobe's place in ``LOBES`` from 1."""
    midline = (survey.midline + 0.5) * survey.factors[2] - 0.5
    meanings = label_meanings(layers, scan, midline, convention, name)
    parts = np.zeros(scan.hu.geometry.shape, np.uint8)
    for number, layer in enumerate(layers):
        codes = np.zeros(2**16, np.uint8)
        for (own, value), part in meanings.items():
            codes[value] |= (own == number) * (PARTS.index(part) + 1)
        np.maximum(parts, codes[layer.labels], out=parts)  # where segments overlap, the more specific one wins
    side_of = [RIGHT if part.startswith("right") else LEFT if part.startswith("left") else 0 for part in PARTS]
    sides = np.array([0, *side_of], np.uint8)[parts]
    if (undecided := (parts > 0) & (sides == 0)).any():
        box, spacing = bounding_box(parts, 2), filter_spacing(scan)
        split = split_sides(
            gaussian(scan.hu.array[box], 0.6 / spacing), parts[box] > 0, spacing, midline - box[2].start
        )
        sides[box] += split * undecided[box]
    return sides, np.array([0, *(LOBES.index(part) + 1 if part in LOBES else 0 for part in PARTS)], np.uint8)[parts]


def aerated_share(survey: Survey, sides: np.ndarray) -> float:
    """How much of a mask lies on air within the body. It is low if the mask is shifted, mirrored or another scan's."""
    lung = block_mean(sides > 0, survey.factors)
    return float(lung[survey.body & (survey.hu < AIR_BELOW_HU)].sum() / lung.sum())
