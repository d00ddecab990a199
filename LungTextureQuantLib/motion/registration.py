"""Registering two scans of the same lungs."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Geometry
from ..core.progress import SILENT, Progress
from ..core.scan import FLOOR_HU
from ..core.volume import Volume
from .pyramid import FINEST_MM, finest_layer, shared_grids
from .refinement import Level, Stage, match_by_search, match_images
from .sampling import whole_displacement
from .spline import Spline

COARSEST_KNOT_MM = 40.0
SHAPE = Stage(bending=3000.0, mass=0.0, iterations=40)
SEARCH = Stage(bending=3000.0, mass=0.0, iterations=20)
COARSE = Stage(bending=100.0, mass=0.0, iterations=30)
MEDIUM = Stage(bending=100.0, mass=0.5, iterations=30)
FINE = Stage(bending=100.0, mass=0.5, iterations=25)
FIELD_MM = 2.0


@dataclass(frozen=True, eq=False)
class MaskedScan:
    """Hounsfield units, the lungs (non-zero) and the field of view (true), on one upright grid."""

    hu: Volume
    lungs: Volume
    scanned: Volume


@dataclass(frozen=True, eq=False)
class Registration:
    """The outcome of a registration.

    Attributes:
        displacement: LPS millimetres from a point of the fixed scan to its place in the moving scan.
        overlap: Dice coefficient of the two lung masks after registration, where both scans reach.
        texture_match: Correlation of the two scans' vessel patterns after registration, away from the pleura.
    """

    displacement: Volume
    overlap: float
    texture_match: float


def register(fixed: MaskedScan, moving: MaskedScan, progress: Progress = SILENT) -> Registration:
    """Align the lungs' shapes, search for large motion, and refine.

    Both scans move half way towards each other, so swapping them gives the inverse.
    """
    grids = shared_grids(fixed.lungs, moving.lungs)
    resolution = np.max([scan.hu.geometry.spacing_mm for scan in (fixed, moving)], axis=0).clip(FINEST_MM)
    layers = [
        finest_layer(s.hu, s.lungs, s.scanned, g, resolution) for s, g in zip((fixed, moving), grids, strict=True)
    ]
    fine = Level(*layers)
    medium = fine.coarser()
    coarse = medium.coarser()
    extent = (np.array(grids[0].shape) - 1) * FINEST_MM

    half = _match_moments(coarse, Spline.zero(extent, COARSEST_KNOT_MM))
    shapes = (coarse.fixed.shape(), coarse.moving.shape())
    for part in (progress.part(0.15, 0.17), progress.part(0.17, 0.2)):
        half = match_images(coarse, half, shapes, coarse.lungs_midway(half, 1.5), SHAPE, part)
    textures = (medium.fixed.texture(), medium.moving.texture())
    half = half.subdivided(extent)
    for part in (progress.part(0.2, 0.3), progress.part(0.3, 0.4)):
        half = match_by_search(medium, half, textures, SEARCH, part)
    half = match_images(medium, half, textures, medium.lungs_midway(half, 0.5), COARSE, progress.part(0.4, 0.45))
    half = half.subdivided(extent)
    half = match_images(medium, half, textures, medium.lungs_midway(half, 0.5), MEDIUM, progress.part(0.45, 0.55))
    textures = (fine.fixed.texture(), fine.moving.texture())
    half = match_images(fine, half, textures, fine.lungs_midway(half, 0.7), FINE, progress.part(0.6, 0.9))
    return Registration(_displacement(half, *grids), *_agreement(medium, half))


def registered(moving: MaskedScan, displacement: Volume, onto: Geometry) -> tuple[Volume, np.ndarray]:
    """The moving scan on a grid of the fixed one, in its own voxel type, and where it was scanned."""
    transform = sitk.DisplacementFieldTransform(displacement.with_array(displacement.array.astype(float)).to_image())
    known = moving.hu.with_array(np.where(moving.scanned.array, moving.hu.array, np.float32(np.nan)))
    hu = known.resampled(onto, outside=np.nan, transform=transform).array
    covered = np.isfinite(hu)
    hu[~covered] = FLOOR_HU
    return Volume(hu if moving.hu.array.dtype.kind == "f" else np.rint(hu).astype(moving.hu.array.dtype), onto), covered


def _match_moments(level: Level, half: Spline) -> Spline:
    """Shift and stretch along the axes until the masks have the same centre and spread."""
    fixed, moving = (
        np.argwhere(layer.lung * layer.scanned > 0.3) * level.voxel_mm for layer in (level.fixed, level.moving)
    )
    stretch = (moving.std(axis=0) - fixed.std(axis=0)) / (moving.std(axis=0) + fixed.std(axis=0) + 1e-6)
    shift, centre = (moving.mean(axis=0) - fixed.mean(axis=0)) / 2, (moving.mean(axis=0) + fixed.mean(axis=0)) / 2
    return half.with_coefficients(shift + stretch.clip(-0.25, 0.25) * (half.knots_mm() - centre))


def _displacement(half: Spline, fixed: Geometry, moving: Geometry) -> Volume:
    shape = tuple(int((size - 1) * FINEST_MM / FIELD_MM) + 1 for size in fixed.shape)
    midway = np.ascontiguousarray(np.moveaxis(half.on_grid(shape, FIELD_MM), -1, 0))
    field = whole_displacement(midway, FIELD_MM, 1.0) @ fixed.directions.astype(np.float32)
    field += (moving.origin_mm - fixed.origin_mm).astype(np.float32)
    return Volume(field, Geometry(shape, fixed.origin_mm, fixed.directions * FIELD_MM))


def _agreement(level: Level, half: Spline) -> tuple[float, float]:
    fixed, moving = level.fixed, level.moving
    pairs = (fixed.shape(), moving.shape()), (fixed.scanned, moving.scanned), (fixed.texture(), moving.texture())
    shapes, scanned, textures = level.midway(half, *pairs)
    both = np.minimum(*scanned) > 0.9
    first, second = ((shape < 0) & both for shape in shapes)
    overlap = 2 * np.count_nonzero(first & second) / max(int(first.sum() + second.sum()), 1)
    deep = both & (np.maximum(*shapes) < -3)
    match = np.corrcoef(textures[0][deep], textures[1][deep])[0, 1] if np.count_nonzero(deep) > 100 else 0.0
    return float(overlap), float(np.nan_to_num(match))
