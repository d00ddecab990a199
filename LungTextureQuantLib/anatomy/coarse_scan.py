"""A coarse look at the whole scan, which segmentation and calibration share."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.filters import block_mean, gaussian
from ..core.geometry import Box
from ..core.remedies import Action, Keyword, Remedy
from ..core.scan import Scan
from .body import body_outline, unscanned
from .chest_size import child_scale
from .components import centre_of
from .trachea import find_trachea

COARSE_MM = 1.5
FAR_APART_MM = 1e4
"""As a slice spacing, it makes every filter work in plane."""


@dataclass(frozen=True, eq=False)
class CoarseScan:
    """The scan in blocks of about 1.5 mm.

    Attributes:
        factors: Voxels of the scan in one block, along each axis.
        spacing_mm: Of the blocks, for filters: slices that are not contiguous count as far apart.
        scale: 1 for an adult, and less for a child, whose ``spacing_mm`` is enlarged to give the chest an adult's size.
            So every length in a rule about anatomy is an adult's.
        outside_field: One slice; true where nothing was scanned.
        unscanned_pixels: The same on the scan's own pixels.
        midline: Column of the body's middle.
    """

    hu: np.ndarray
    factors: np.ndarray
    spacing_mm: np.ndarray
    outside_field: np.ndarray
    unscanned_pixels: np.ndarray
    body: np.ndarray
    trachea: np.ndarray
    midline: float
    scale: float

    @property
    def voxel_mm(self) -> np.ndarray:
        """Like ``spacing_mm``, for the scan's own voxels."""
        return self.spacing_mm / self.factors

    def fine_box(self, box: Box) -> Box:
        """The scan's voxels within a box of blocks."""
        return tuple(slice(part.start * n, part.stop * n) for part, n in zip(box, self.factors.tolist(), strict=True))


def no_lungs(scan: Scan) -> LungTextureQuantError:
    return LungTextureQuantError(
        f"No lungs were found in the {scan.role} scan. Check that it is a chest CT with the right voxel spacing, or ",
        Remedy(Action.GIVE_MASK, "give a mask with ", Keyword("mask", role=scan.role)),
        ".",
    )


def filter_spacing(scan: Scan) -> np.ndarray:
    """The voxel spacing that filters should assume, so that they never reach across a gap between slices."""
    spacing = scan.hu.geometry.spacing_mm
    return spacing if scan.is_contiguous else np.array([FAR_APART_MM, *spacing[1:]])


def coarsen_scan(scan: Scan) -> CoarseScan:
    unscanned_pixels = unscanned(scan.hu.array)
    scale = child_scale(scan.hu.array, unscanned_pixels, scan.hu.geometry.spacing_mm[1:])
    spacing = filter_spacing(scan) / (scale if scan.is_contiguous else np.array([1, scale, scale]))
    factors = np.maximum(np.floor(COARSE_MM / spacing + 0.4), 1).astype(int)
    spacing = spacing * factors
    hu = gaussian(block_mean(scan.hu.array, factors), 0.6 / spacing)
    outside_field = block_mean(unscanned_pixels[None], (1, *factors[1:]))[0] > 0.5
    body = body_outline(hu, spacing, outside_field)
    if not body.any():
        raise no_lungs(scan)
    midline = float(centre_of(body)[2])
    trachea = find_trachea(hu, body, spacing, midline, in_plane=not scan.is_contiguous)
    return CoarseScan(hu, factors, spacing, outside_field, unscanned_pixels, body, trachea, midline, scale)
