"""What the DICOM files say about a volume that Slicer has loaded from them."""

from pathlib import Path

import numpy as np

from ..core.checks import Concern
from ..core.errors import LungTextureQuantError
from .dicom import is_numbered_part, read_series, stated_concerns
from .dicom_concerns import PART_OF_SERIES
from .dicom_phases import heights_of
from .dicom_tree import frames_in, stacks_of

STRETCHED = " Slicer may have spread the slices evenly instead, which displaces them."


def scene_concerns(files: list[Path], name: str) -> tuple[Concern, ...]:
    """Slicer stacks whatever it is given at one spacing, so an uneven series must pass the command line's checks."""
    frames = frames_in(files)
    if not frames:
        return ()
    stack, *others = stacks_of(frames).values()
    if others:
        raise LungTextureQuantError(
            f"{name} holds several phases or acquisitions. Load one of them alone, with Advanced in the DICOM browser."
        )
    concerns = list(stated_concerns(stack))
    if is_numbered_part(stack):
        concerns.append(PART_OF_SERIES)
    if len(stack) < len(frames):
        problem = (
            f"has {len(frames) - len(stack)} of its slices twice, where two acquisitions overlap. Slicer has loaded "
            "them all, so that lung counts twice. A batch or the command line joins the acquisitions."
        )
        concerns.append(Concern("repeated-slices", problem))
    gaps = np.diff(np.sort(heights_of(stack)))
    is_uneven = len(gaps) > 1 and np.ptp(gaps) > 0.1 * np.median(gaps)
    if is_uneven or len({frame.rescale for frame in stack}) > 1:
        concerns += [gap._replace(problem=gap.problem + STRETCHED) for gap in read_series(stack, name)[1]]
    return tuple(concerns)
