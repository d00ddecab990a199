"""Reading a DICOM Segmentation or an RT Structure Set onto the slices of a scan."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom import uid

from ..core.errors import LungTextureQuantError
from ..core.geometry import Geometry
from ..core.scan import MAX_CONTIGUOUS_SPACING_MM
from ..core.volume import Volume
from .contours import fill_polygons
from .dicom_headers import damaged, read_header
from .dicom_tree import files_under
from .limits import check_size
from .shear import covering_grid
from .stacking import SAME_HEIGHT_MM

MODALITIES = ("SEG", "RTSTRUCT")
CLOSED_CONTOURS = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
PARALLEL_FROM_COSINE = 0.99999
MAX_LABEL = 2**16 - 1


class DicomSegment(NamedTuple):
    """One segment or structure. ``kind`` is the meaning of its coded type, and ``voxels`` are boolean."""

    number: int
    name: str
    kind: str
    voxels: Volume
    is_drawn: bool


def find_mask_file(path: Path) -> Path | None:
    """The one SEG or RTSTRUCT that is this file or lies under this folder."""
    found = {}
    errors = []
    for file in files_under(path):
        try:
            header = read_header(file)
        except LungTextureQuantError as error:
            errors.append(error)
            continue
        if header is not None and header.get("Modality") in MODALITIES:
            found[str(header.get("SOPInstanceUID", file))] = file
    if len(found) > 1:
        listed = "\n".join(f"  {file}" for file in found.values())
        raise LungTextureQuantError(f"{path} holds several DICOM masks. Give one of them.", private=listed)
    if errors and not found:
        raise errors[0]
    return next(iter(found.values()), None)


def read_segments(file: Path, scan_grid: Geometry) -> Iterator[DicomSegment]:
    """Each segment in turn, all on one grid: the scan's, perhaps with its axes turned, unless the mask is oblique."""
    try:
        with warnings.catch_warnings(action="ignore"):
            header = pydicom.dcmread(file, force=True)
            read = _read_segmentation if header.Modality == "SEG" else _read_structures
            yield from read(file, header, scan_grid)
    except (AttributeError, KeyError, IndexError, TypeError, ValueError, EOFError, OSError) as error:
        raise damaged(file, "its segments cannot be read") from error


def _read_segmentation(file: Path, header: pydicom.Dataset, scan_grid: Geometry) -> Iterator[DicomSegment]:
    groups = header.PerFrameFunctionalGroupsSequence
    orientation = _macro(header, groups[0], "PlaneOrientationSequence").ImageOrientationPatient
    measures = _macro(header, groups[0], "PixelMeasuresSequence")
    steps = np.array(orientation, float).reshape(2, 3)[::-1] * np.array(measures.PixelSpacing, float).reshape(2, 1)
    normal = np.cross(steps[1], steps[0])
    normal /= np.linalg.norm(normal)
    positions = np.array([_macro(header, own, "PlanePositionSequence").ImagePositionPatient for own in groups], float)
    spacing_mm = abs(float(measures.get("SpacingBetweenSlices") or 0)) or _plane_spacing(positions @ normal)
    grid = _turn_to_planes(scan_grid, normal)
    if grid is None:
        spacing_mm = spacing_mm or scan_grid.spacing_mm.min()
        grid = covering_grid(scan_grid, positions[0], np.vstack([normal * spacing_mm, steps]))
        check_size(grid.shape, str(file))
    pixels = _decode_frames(file, header)
    is_label_map = header.get("SegmentationType") == "LABELMAP"
    threshold = (header.get("MaximumFractionalValue") or 1) / 2
    planes_of = defaultdict(list)
    for index, own in enumerate(groups):
        owner = None if is_label_map else _macro(header, own, "SegmentIdentificationSequence").ReferencedSegmentNumber
        planes_of[owner].append(index)
    slices_at = _match_slices(grid, grid.indices_at(positions)[:, 0], spacing_mm)
    for segment in header.SegmentSequence:
        number = int(segment.SegmentNumber)
        if is_label_map and number == 0:  # the background
            continue
        voxels = np.zeros(grid.shape, bool)
        is_drawn = False
        for index in planes_of[None if is_label_map else number]:
            plane = pixels[index] == number if is_label_map else pixels[index] >= threshold
            if plane.any():
                is_drawn = True
                voxels[slices_at[index]] |= _project_plane(plane, positions[index], steps, grid)
        yield DicomSegment(number, str(segment.get("SegmentLabel", "")), _kind(segment), Volume(voxels, grid), is_drawn)


def _read_structures(file: Path, header: pydicom.Dataset, scan_grid: Geometry) -> Iterator[DicomSegment]:
    if "RTROIObservationsSequence" not in header and _is_cut_short(header):
        raise EOFError
    names = {int(item.ROINumber): str(item.get("ROIName", "")) for item in header.StructureSetROISequence}
    outlines = defaultdict(list)
    for structure in header.ROIContourSequence:
        for contour in structure.get("ContourSequence") or ():
            points = np.array(contour.ContourData, float).reshape(int(contour.NumberOfContourPoints), 3)
            if contour.ContourGeometricType in CLOSED_CONTOURS and len(points) > 2:
                outlines[int(structure.ReferencedROINumber)].append(points)
    every = [points for own in outlines.values() for points in own]
    if not every:
        raise LungTextureQuantError(f"{file} holds no closed contours. Give a structure set that outlines the lungs.")
    areas = [np.cross(points - points[0], np.roll(points, 1, axis=0) - points[0]).sum(axis=0) for points in every]
    normal = max(areas, key=lambda area: float(area @ area))
    grid = _turn_to_planes(scan_grid, normal / np.linalg.norm(normal))
    if grid is None:
        raise LungTextureQuantError(
            f"The contours of {file} do not lie in the scan's slices. Give the series that they were drawn on."
        )
    levels = [_level(grid, points) for points in every]
    spacing_mm = _plane_spacing(np.array(levels) * grid.spacing_mm[0])
    for number, own in outlines.items():
        planes = defaultdict(list)
        for points in own:
            planes[_level(grid, points)].append(grid.indices_at(points)[:, 1:])
        voxels = np.zeros(grid.shape, bool)
        slices_at = _match_slices(grid, np.array(list(planes)), spacing_mm)
        for slices, polygons in zip(slices_at, planes.values(), strict=True):
            voxels[slices] = fill_polygons(polygons, grid.shape[1:])
        label = number if 0 < number <= MAX_LABEL else max(set(range(MAX_LABEL + 1)) - set(names))
        yield DicomSegment(label, names.setdefault(label, names.get(number, "")), "", Volume(voxels, grid), True)


def _is_cut_short(header: pydicom.Dataset) -> bool:
    """pydicom reads a truncated sequence as far as it goes, which would drop contours without a word."""
    contours: Any = header.get_item("ROIContourSequence")
    return bool(contours.is_raw and contours.length != 0xFFFFFFFF and len(contours.value) < contours.length)


def _macro(header: pydicom.Dataset, own: pydicom.Dataset, keyword: str) -> Any:
    """A functional group, which stands either with each frame or once for all."""
    return (own.get(keyword) or header.SharedFunctionalGroupsSequence[0][keyword].value)[0]


def _decode_frames(file: Path, header: pydicom.Dataset) -> np.ndarray:
    shape = (len(header.PerFrameFunctionalGroupsSequence), header.Rows, header.Columns)
    check_size(shape, str(file))
    header.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    try:
        return header.pixel_array.reshape(shape)
    except RuntimeError as error:
        raise LungTextureQuantError(
            f"{file} is compressed in a way that pydicom cannot decode here. Export it uncompressed."
        ) from error


def _kind(segment: pydicom.Dataset) -> str:
    """Such as 'Left Lung', from the type 'Lung' and its modifier."""
    kinds = list(segment.get("SegmentedPropertyTypeCodeSequence") or ())
    modifiers = [item for kind in kinds for item in kind.get("SegmentedPropertyTypeModifierCodeSequence") or ()]
    return " ".join(str(item.get("CodeMeaning", "")) for item in modifiers + kinds)


def _turn_to_planes(grid: Geometry, normal: np.ndarray) -> Geometry | None:
    """The same grid with its first axis along a normal, if it has such an axis."""
    cosines = np.abs(grid.directions @ normal)
    if cosines.max() < PARALLEL_FROM_COSINE:
        return None
    first = int(cosines.argmax())
    return grid.turned([first, *(axis for axis in range(3) if axis != first)], (slice(None),) * 3)


def _level(grid: Geometry, points_mm: np.ndarray) -> float:
    """In slices, rounded so that the contours of one plane agree."""
    return round(float(grid.indices_at(points_mm.mean(axis=0))[0]) / 0.05) * 0.05


def _plane_spacing(heights_mm: np.ndarray) -> float:
    """0 if the planes are too few or too far apart to stand for what lies between them."""
    gaps = np.diff(np.sort(heights_mm))
    gaps = gaps[gaps > SAME_HEIGHT_MM]
    return float(np.median(gaps)) if len(gaps) and np.median(gaps) <= MAX_CONTIGUOUS_SPACING_MM else 0.0


def _match_slices(grid: Geometry, levels: np.ndarray, spacing_mm: float) -> list[np.ndarray]:
    """For the plane at each level, the slices that are nearest to it and within its own or their thickness."""
    distances = np.abs(levels[:, None] - np.arange(grid.shape[0]))
    reach = 0.5 * max(spacing_mm / grid.spacing_mm[0], 1.0) + 1e-3
    nearest = levels[distances.argmin(axis=0)]
    is_own = (np.abs(levels[:, None] - nearest) < 1e-3) & (distances <= reach)
    return [np.flatnonzero(row) for row in is_own]


def _project_plane(plane: np.ndarray, position_mm: np.ndarray, steps_mm: np.ndarray, grid: Geometry) -> np.ndarray:
    """A frame's pixels on the rows and columns of a grid that is parallel to it."""
    own = Geometry((1, *plane.shape), position_mm, np.vstack([grid.steps_mm[0], steps_mm]))
    onto = Geometry((1, *grid.shape[1:]), grid.points_at((grid.indices_at(position_mm)[0], 0, 0)), grid.steps_mm)
    return Volume(plane[None], own).resampled(onto, nearest=True, outside=0).array[0]
