"""Checking that voxel values are Hounsfield units, and tidying what lies outside the field of view."""

from dataclasses import replace

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.remedies import Action, Keyword, Part, Remedy
from ..core.scan import FLOOR_HU

PADDING_BELOW_HU = -1500
"""Scanners pad with -2000, -2048 or -3024. The noise of a sharp kernel does not reach this far."""
CLIPPED_ABOVE_HU = -980


def as_hounsfield(values: np.ndarray, offset: float, name: str, role: str, any_range: bool = False) -> np.ndarray:
    """Add the offset and replace padding. The result is int16 if that loses nothing, and otherwise float32."""
    hu = np.empty(values.shape, np.int16)
    is_plain = values.dtype == np.int16 and not offset
    for index, stored in enumerate(values):
        if is_plain:
            hu[index] = np.where(stored < PADDING_BELOW_HU, np.int16(FLOOR_HU), stored)
            continue
        plane = stored.astype(np.float32) + np.float32(offset)
        plane[~np.isfinite(plane) | (plane < PADDING_BELOW_HU)] = FLOOR_HU
        if hu.dtype == np.int16 and (plane.max() > np.iinfo(np.int16).max or (plane != np.rint(plane)).any()):
            hu = hu.astype(np.float32)
        hu[index] = plane
    if not any_range:
        _check_range(hu, offset, name, role)
    return hu


def _check_range(hu: np.ndarray, offset: float, name: str, role: str) -> None:
    sample = hu[:: -(-len(hu) // 32), ::2, ::2].astype(np.float32)
    low, high = np.percentile(sample, [0.5, 99.5])

    def share(start: float, stop: float) -> float:
        """Not counting a frame, whose value the corner has."""
        return float(np.mean((sample > start) & (sample < stop) & (sample != sample[0, -1, -1])))

    keyword = Keyword("hu_offset", role=role)
    cause: list[Part]
    if share(850, 1150) > 0.1 and share(-700, -200) < 0.01:
        cause = [
            "soft tissue reads about 1024 too high. ",
            Remedy(Action.GIVE_HU_OFFSET, "Give ", replace(keyword, value=offset - 1024)),
        ]
    elif high < -600 and offset:
        cause = [f"with {offset:g} added, nothing is denser than lung. Check ", keyword]
    elif low > -20 and high < 20:
        cause = ["they have been normalised, as for a neural network. Give the original scan"]
    elif low >= 0 and high <= 255:
        cause = ["they are 8-bit display values. Give the original scan"]
    elif low > -700:
        cause = ["nothing in it reads as air, so it is windowed or is no CT. Give the original chest CT"]
    elif sample.min() > CLIPPED_ABOVE_HU and np.mean(sample == sample.min()) > 0.05:
        cause = ["they are clipped above air, which would hide emphysema. Give the original scan"]
    else:
        return
    raise LungTextureQuantError(f"The values of {name} ({low:g} to {high:g}) are not Hounsfield units: ", *cause, ".")
