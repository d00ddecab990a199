"""From whatever a user gives to a scan that is ready for analysis."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import SimpleITK as sitk

from ..core.checks import Concern
from ..core.errors import LungTextureQuantError
from ..core.geometry import UPRIGHT_AXES, Geometry
from ..core.notices import notify
from ..core.progress import SILENT, Progress
from ..core.remedies import Action, Keyword, Remedy
from ..core.roles import INSPIRATION
from ..core.scan import Acquisition, Identity, Scan
from ..core.volume import Volume
from .archives import is_archive, unpack_if_zipped
from .faulty_slices import replace_faulty_slices
from .frames import remove_frame
from .hounsfield import as_hounsfield
from .images import as_volume, has_no_placement, is_dicom_image, read_image
from .limits import check_size
from .shear import is_sheared, undo_shear
from .slice_gaps import shows_gaps

ImageSource: TypeAlias = str | os.PathLike[str] | sitk.Image | Volume
PIXEL_RANGE_MM = (0.05, 8.0)


class WithHeader(NamedTuple):
    """Voxels that have been parted from their DICOM header, as in Slicer's scene, with what the header knew."""

    source: ImageSource
    acquisition: Acquisition
    identity: Identity
    concerns: tuple[Concern, ...] = ()


ScanSource: TypeAlias = ImageSource | Scan | WithHeader


def refuse_array(source: object, name: str) -> None:
    if isinstance(source, np.ndarray):
        raise LungTextureQuantError(f"{name} is an array, which has no voxel size. Give ltq.Volume.from_array of it.")


def load_scan(
    source: ScanSource,
    *,
    role: str = INSPIRATION,
    series: str | None = None,
    spacing_mm: Sequence[float] | None = None,
    fallback_spacing_mm: Sequence[float] | None = None,
    hu_offset: float = 0.0,
    any_range: bool = False,
    progress: Progress = SILENT,
) -> Scan:
    """Read a DICOM folder or zip file, an image file, a SimpleITK image or a volume. A loaded scan is taken as it is.

    Args:
        role: ``inspiration`` or ``expiration``, for messages.
        series: The Series Instance UID to take from a folder that holds several. ``UID:2`` is its second phase.
        spacing_mm: Replaces the spacing; in the order x, y, z of the file's axes.
        fallback_spacing_mm: The same, but only for a file that carries none.
        hu_offset: Added to every value.
        any_range: Take clipped or windowed values too, which serve to register but not to measure.
    """
    name = f"the {role} scan"
    acquisition = Acquisition()
    identity = Identity()
    lacks_spacing = False
    concerns: tuple[Concern, ...] = ()
    header_grid = None
    if isinstance(source, Scan):
        if spacing_mm is None and not hu_offset:
            return replace(source, role=role)
        stored = source.hu.turned_towards(source.stored_grid.directions)
        header_grid = source.header_grid
        source = WithHeader(stored, source.acquisition, source.identity, source.concerns)
    if isinstance(source, WithHeader):
        source, acquisition, identity, concerns = source
    if isinstance(source, Volume):
        volume = source
    elif isinstance(source, sitk.Image):
        volume = as_volume(source, name)
        lacks_spacing = has_no_placement(source)
    else:
        refuse_array(source, f"The {role} scan")
        path = Path(source)
        name = os.fspath(source)
        if not name or not path.exists():
            raise LungTextureQuantError(f"The {role} scan '{name}' does not exist. Check the path.")
        if path.is_dir() or is_archive(path) or is_dicom_image(path):
            from .dicom import choose_series, read_series, stated_concerns  # other scans need not wait for pydicom

            with unpack_if_zipped(path, progress.part(0, 0.1)) as files:
                frames, concerns = choose_series(files, series, role, progress.part(0.1, 0.3))
                volume, gaps = read_series(frames, name, progress.part(0.3, 1))
            acquisition = frames[0].acquisition
            identity = frames[0].identity
            concerns += stated_concerns(frames) + gaps
        else:
            image = read_image(path)
            volume = as_volume(image, name)
            lacks_spacing = has_no_placement(image)
    if volume.array.shape[:3] != volume.geometry.shape:
        raise LungTextureQuantError(
            f"{name} has an array of shape {volume.array.shape} on a grid of shape {volume.geometry.shape}. "
            "Make it with Volume.from_array."
        )
    if volume.array.ndim != 3:
        raise LungTextureQuantError(f"{name} has several values a voxel, as colour pictures do. Give the CT in HU.")
    check_size(volume.geometry.shape, name)
    if lacks_spacing and spacing_mm is None:
        if fallback_spacing_mm is None:
            raise LungTextureQuantError(
                f"{name} carries no voxel spacing, or only the default of 1 with no origin. ",
                Remedy(Action.GIVE_SPACING, "Give it in millimetres with ", Keyword("spacing", ["X", "Y", "Z"], role)),
                ".",
            )
        spacing_mm = fallback_spacing_mm
    if spacing_mm is not None or is_sheared(volume.geometry):
        header_grid = header_grid or volume.geometry
    if spacing_mm is not None:
        volume = _with_spacing(volume, spacing_mm)
    volume = undo_shear(volume.with_array(as_hounsfield(volume.array, hu_offset, name, role, any_range)), name)
    upright = volume.turned_towards(UPRIGHT_AXES)
    _check_axial_pixels(upright.geometry, name, role)
    if not any_range:
        remove_frame(upright.array)
        concerns += tuple(replace_faulty_slices(upright))
    has_gaps = not acquisition.slice_thickness_mm and shows_gaps(upright)
    return Scan(upright, volume.geometry, acquisition, identity, header_grid, role, concerns, has_gaps)


def read_scan(
    source: ImageSource, *, series: str | None = None, spacing: Sequence[float] | None = None, hu_offset: float = 0.0
) -> Volume:
    """Read a scan's Hounsfield units as ``analyze`` does, on the grid of its label maps.

    Nothing is calibrated or smoothed. Padding becomes −1024 HU. Faults of the series, such as missing slices, are
    logged as warnings.

    Args:
        source: A DICOM folder or zip file, an image file, a SimpleITK image or a ``Volume``.
        series, spacing, hu_offset: As for ``analyze``.

    Example:
        >>> import SimpleITK as sitk
        >>> sitk.WriteImage(ltq.make_phantom(spacing_mm=(3, 2, 2)).inspiration.to_image(), "phantom.nrrd")
        >>> ltq.read_scan("phantom.nrrd")
        <Volume of 63 × 100 × 135 int16 voxels, each 3 × 2 × 2 mm>
    """
    scan = load_scan(source, series=series, spacing_mm=spacing, hu_offset=hu_offset)
    for concern in scan.concerns:
        notify(f"The scan {concern.problem}")
    return scan.hu.turned_towards(scan.stored_grid.directions)


def _with_spacing(volume: Volume, spacing_mm: Sequence[float]) -> Volume:
    spacing = np.array(spacing_mm, float)
    if spacing.shape != (3,) or not np.all(np.isfinite(spacing) & (spacing > 0)):
        raise LungTextureQuantError(
            Keyword("spacing"), f" needs three positive numbers X,Y,Z in millimetres, not {spacing_mm}."
        )
    old = volume.geometry
    return Volume(volume.array, Geometry(old.shape, old.origin_mm, old.directions * spacing[::-1, None]))


def _check_axial_pixels(upright: Geometry, name: str, role: str) -> None:
    if min(upright.shape[1:]) < 16:
        raise LungTextureQuantError(f"{name} is too thin to cut axial slices from. Give the axial series.")
    pixel = upright.spacing_mm[1:]
    if pixel.min() < PIXEL_RANGE_MM[0] or pixel.max() > PIXEL_RANGE_MM[1]:
        raise LungTextureQuantError(
            f"The axial pixels of {name} measure {pixel[1]:g} × {pixel[0]:g} mm, outside {PIXEL_RANGE_MM[0]} to "
            f"{PIXEL_RANGE_MM[1]} mm. If its header uses another unit, ",
            Remedy(Action.GIVE_SPACING, "give millimetres with ", Keyword("spacing", ["X", "Y", "Z"], role)),
            ".",
        )
