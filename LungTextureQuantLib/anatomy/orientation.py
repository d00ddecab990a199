"""Noticing a header that does not match the anatomy, as converters leave behind."""

import numpy as np

from ..core.filters import block_mean
from ..core.geometry import bounding_box
from .dense_parts import BONE_FROM_HU
from .survey import FAR_APART_MM, Survey
from .trachea import find_trachea

MIDLINE_BAND_MM = 20.0
WHOLE_TRACHEA_MM = 40.0


def wrong_orientation(survey: Survey, sides: np.ndarray) -> str | None:
    """What is the wrong way round, if the scan shows that clearly."""
    lung = block_mean(sides > 0, survey.factors) > 0.5
    if not lung.any() or survey.spacing_mm[0] == FAR_APART_MM:
        return None
    if not survey.trachea.any() and not lung[-1].any():
        from_below = find_trachea(survey.hu[::-1], survey.body[::-1], survey.spacing_mm, survey.midline, in_plane=False)
        if np.count_nonzero(from_below.any(axis=(1, 2))) * survey.spacing_mm[0] > WHOLE_TRACHEA_MM:
            return "has its trachea below the lungs"
    front, back = _midline_bone(survey, lung)
    return "has its spine in front of the lungs" if front > 2 * back + 100 else None


def _midline_bone(survey: Survey, lung: np.ndarray) -> tuple[float, float]:
    """The lower quartile over slices of the bone's area in the front and back quarter of the chest, in mm².

    A spine is in every slice. A sternum is not, and neither is contrast in the heart.
    """
    heights, rows, _ = bounding_box(lung)
    band = np.abs(np.arange(lung.shape[2]) - survey.midline) * survey.spacing_mm[2] < MIDLINE_BAND_MM
    bone = ((survey.hu[heights] > BONE_FROM_HU) & survey.body[heights])[:, :, band].sum(axis=2)
    quarter = (rows.stop - rows.start) // 4
    ends = (bone[:, : rows.start + quarter], bone[:, rows.stop - quarter :])
    front, back = (float(np.quantile(end.sum(axis=1), 0.25) * survey.spacing_mm[1:].prod()) for end in ends)
    return front, back
