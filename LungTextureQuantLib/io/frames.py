"""Padding with a value that could be tissue, as viewers, converters and resampling leave around the picture."""

import numpy as np
from scipy import ndimage

from ..core.geometry import bounding_box
from ..core.scan import FLOOR_HU

CORNERS = ([0, 0, -1, -1], [0, -1, 0, -1])
AIR_BELOW_HU = -900
"""A darker frame passes for the air around the patient, and does no harm."""
SOFT_TISSUE_FROM_HU = -200
MIN_TISSUE_SHARE = 0.15
"""Of the picture within a frame. Vessels alone stay under this, so lungs on a plain background keep that background."""
MIN_BORDER_PIXELS = 16


def remove_frame(hu: np.ndarray) -> None:
    """Set to ``FLOOR_HU``, in place, each slice's wide areas of exactly one value that reach a corner, or padding.

    Measured tissue is noisy, so it never forms such an area.
    """
    frames = {index: np.packbits(frame) for index, plane in enumerate(hu) if (frame := _frame_of(plane)).any()}
    if not frames:
        return

    def frame_in(index: int) -> np.ndarray:
        return np.unpackbits(frames[index], count=hu[index].size).view(bool).reshape(hu[index].shape)

    sampled = range(0, len(hu), -(-len(hu) // 16))
    picture = np.concatenate(
        [hu[index][~frame_in(index)] if index in frames else hu[index].ravel() for index in sampled]
    )
    if np.count_nonzero(picture > SOFT_TISSUE_FROM_HU) > MIN_TISSUE_SHARE * np.count_nonzero(picture != FLOOR_HU):
        for index in frames:
            hu[index][frame_in(index)] = FLOOR_HU


def _frame_of(plane: np.ndarray) -> np.ndarray:
    """A frame may itself have been padded, as to a fixed size."""
    frame = np.zeros(plane.shape, bool)
    is_padding = (plane == plane[CORNERS].min()) & (plane <= AIR_BELOW_HU)
    if not is_padding.all():
        box = bounding_box(~is_padding)
        frame[box] = _areas_at_corners(plane[box])
    return frame


def _areas_at_corners(plane: np.ndarray) -> np.ndarray:
    frame = np.zeros(plane.shape, bool)
    border = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])
    for value in np.unique(plane[CORNERS]):
        if value > AIR_BELOW_HU and np.count_nonzero(border == value) >= MIN_BORDER_PIXELS:
            areas, _ = ndimage.label(plane == value)
            for number in set(areas[CORNERS].tolist()) - {0}:
                area = areas == number
                if np.count_nonzero(area) >= min(plane.shape):
                    frame |= area
    return frame
