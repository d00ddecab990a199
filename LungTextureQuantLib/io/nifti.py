"""NIfTI files whose axes are not at right angles, which ITK refuses or straightens without a word."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import SimpleITK as sitk

PERMISSIVE = "ITK_NIFTI_SFORM_PERMISSIVE"
RAS_TO_LPS = np.array([[-1.0], [-1.0], [1.0]])
MM_PER_UNIT = {1: 1000.0, 3: 0.001}
"""By the three low bits of ``xyzt_units``: metres and micrometres."""
SCANNER_SPACE = 1
ITK_MAX_SKEW = 1e-4
"""The cosine between two axes up to which ITK takes an sform as it stands."""


@contextmanager
def allow_skewed_sform() -> Iterator[None]:
    """ITK has this switch only in the environment. It then warns of a correction, which ``restore_sform`` undoes."""
    is_users = PERMISSIVE in os.environ
    os.environ.setdefault(PERMISSIVE, "ON")
    shows_warnings = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shows_warnings)
        if not is_users:
            os.environ.pop(PERMISSIVE, None)


def restore_sform(image: sitk.Image) -> None:
    """Give an image its skewed sform. One that leads to an atlas, beside a qform of the scanner, is left alone."""
    code = int(image.GetMetaData("sform_code"))
    if code <= 0 or image.GetDimension() < 3:
        return
    sform = np.array([image.GetMetaData(f"srow_{axis}").split() for axis in "xyz"], float) * RAS_TO_LPS
    sform *= MM_PER_UNIT.get(int(image.GetMetaData("xyzt_units")) & 7, 1.0)
    if not np.isfinite(sform).all() or not np.linalg.det(sform[:, :3]):
        return
    spacing = np.linalg.norm(sform[:, :3], axis=0)
    axes = sform[:, :3] / spacing
    shares_origin = np.allclose(image.GetOrigin()[:3], sform[:, 3], 0, 0.01)
    is_scanners = code == SCANNER_SPACE or int(image.GetMetaData("qform_code")) <= 0 or shares_origin
    if is_scanners and not np.allclose(axes.T @ axes, np.eye(3), 0, ITK_MAX_SKEW):
        direction = np.eye(image.GetDimension())
        direction[:3, :3] = axes
        image.SetDirection(direction.ravel().tolist())
        image.SetSpacing([*spacing.tolist(), *image.GetSpacing()[3:]])
        image.SetOrigin([*sform[:, 3].tolist(), *image.GetOrigin()[3:]])
