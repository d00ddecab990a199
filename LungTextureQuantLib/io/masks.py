"""Reading lung masks as other tools write them. What their labels mean is settled in ``anatomy.mask_labels``."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..core.errors import LungTextureQuantError
from ..core.geometry import Geometry
from ..core.scan import Scan
from ..core.volume import Volume
from .archives import unpack_if_zipped
from .images import as_volume, has_no_placement, read_image
from .scans import ImageSource, refuse_array
from .shear import is_sheared, rectangular_grid

SAME_ORIGIN_MM = 0.01


class MaskLayer(NamedTuple):
    """Labels on the scan's upright grid, their names if they have some, and whether any voxel of the file is set.

    Attributes:
        kinds: Only for DICOM, whose masks may outline anything: the meaning of each label's coded type.
    """

    labels: np.ndarray
    names: dict[int, str]
    has_labels: bool
    kinds: dict[int, str] | None = None


def load_mask(source: ImageSource, scan: Scan, name: str) -> list[MaskLayer]:
    """Read a label map, a Slicer segmentation, a DICOM SEG or RTSTRUCT, or a folder of TotalSegmentator's lobes."""
    if isinstance(source, Volume):
        return [_layer(source, {}, scan, name)]
    if isinstance(source, sitk.Image):
        return _layers(source, scan, name)
    refuse_array(source, "A mask")
    with unpack_if_zipped(Path(source)) as path:
        if lobe_files := sorted(path.glob("lung_*_lobe_*.nii*")):
            layers = ((file.name.partition(".")[0], _layers(read_image(file), scan, name)[0]) for file in lobe_files)
            return [layer._replace(names={1: lobe}) for lobe, layer in layers]
        from .dicom_masks import find_mask_file  # an analysis without a mask need not wait for pydicom

        if dicom_file := find_mask_file(path):
            return _dicom_layers(dicom_file, scan, name)
        if path.is_dir():
            raise LungTextureQuantError(f"{path} holds no lung lobes, DICOM SEG or RTSTRUCT. Give the mask's file.")
        return _layers(read_image(path), scan, name)


def _dicom_layers(file: Path, scan: Scan, name: str) -> list[MaskLayer]:
    """Segments share a layer unless they overlap."""
    from .dicom_masks import read_segments

    grid = scan.stored_grid if scan.header_grid is None else rectangular_grid(scan.header_grid)
    layers: list[MaskLayer] = []
    for number, text, kind, voxels, is_drawn in read_segments(file, grid):
        own = _on_scan(_with_scans_spacing(voxels, scan), scan)
        _fill_repeated_slices(own, scan)
        index = next((n for n, layer in enumerate(layers) if not layer.labels[own].any()), len(layers))
        if index == len(layers):
            layers.append(MaskLayer(np.zeros(own.shape, np.uint16), {}, False, {}))
        labels, names, has_labels, kinds = layers[index]
        labels[own] = number
        layers[index] = MaskLayer(
            labels, names | {number: text}, has_labels or is_drawn, (kinds or {}) | {number: kind}
        )
    if not layers:
        raise LungTextureQuantError(f"{name} is empty. Give the mask that was made for this scan, or leave it out.")
    return layers


def _fill_repeated_slices(segment: np.ndarray, scan: Scan) -> None:
    """A slice that stands in for a missing one has no contours of its own, so it takes those of its original."""
    hu = scan.hu.array
    is_drawn = [plane.any() for plane in segment]
    upwards = list(pairwise(range(len(hu))))
    for source, target in upwards + [pair[::-1] for pair in reversed(upwards)]:
        if is_drawn[source] and not is_drawn[target] and np.array_equal(hu[source], hu[target]):
            segment[target] = segment[source]
            is_drawn[target] = True


def _layers(image: sitk.Image, scan: Scan, name: str) -> list[MaskLayer]:
    volume = as_volume(image, name)
    if volume.geometry.shape == scan.stored_grid.shape and has_no_placement(image):
        volume = Volume(volume.array, scan.stored_grid)
    elif scan.header_grid is not None:
        if _has_lost_shear(volume.geometry, has_no_placement(image), scan.header_grid):
            volume = Volume(volume.array, scan.header_grid)
        volume = _with_scans_spacing(volume, scan)
    arrays = np.moveaxis(volume.array, -1, 0) if volume.array.ndim == 4 else [volume.array]
    names = _segment_names(image)
    if len(arrays) > 1 and not names:
        raise LungTextureQuantError(f"{name} has several values a voxel and no segment names. Give a label map.")
    return [_layer(volume.with_array(array), names.get(n, {}), scan, name) for n, array in enumerate(arrays)]


def _has_lost_shear(grid: Geometry, is_unplaced: bool, scans: Geometry) -> bool:
    """Whether a mask was made on the voxels of a sheared scan by a program that knows only right angles."""
    if grid.shape != scans.shape or not is_sheared(scans):
        return False
    has_same_axes = np.allclose(grid.directions, scans.directions, 0, 0.5)
    has_same_pixels = np.allclose(grid.spacing_mm, scans.spacing_mm, 0.2)
    has_same_origin = np.allclose(grid.origin_mm, scans.origin_mm, 0, SAME_ORIGIN_MM)
    is_rectified = grid.agrees_with(rectangular_grid(scans), SAME_ORIGIN_MM)
    return is_unplaced or (has_same_axes and has_same_pixels and has_same_origin and not is_rectified)


def _with_scans_spacing(volume: Volume, scan: Scan) -> Volume:
    """A mask shares the header that --spacing put right."""
    wrong = scan.header_grid
    if wrong is None:
        return volume
    scale = scan.stored_grid.spacing_mm / rectangular_grid(wrong).spacing_mm
    right = Geometry(wrong.shape, wrong.origin_mm, wrong.steps_mm * scale[:, None])
    grid = volume.geometry
    steps = grid.steps_mm @ np.linalg.inv(wrong.steps_mm) @ right.steps_mm
    return Volume(volume.array, Geometry(grid.shape, right.points_at(wrong.indices_at(grid.origin_mm)), steps))


def _segment_names(image: sitk.Image) -> dict[int, dict[int, str]]:
    """By layer and label, from the header of a ``.seg.nrrd``. In old ones, each segment is a layer."""
    header = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if key.startswith("Segment")}
    names: dict[int, dict[int, str]] = {}
    segment = 0
    while (name := header.get(f"Segment{segment}_Name")) is not None:
        layer = int(header.get(f"Segment{segment}_Layer", segment))
        names.setdefault(layer, {})[int(header.get(f"Segment{segment}_LabelValue", 1))] = name
        segment += 1
    return names


def _layer(volume: Volume, names: dict[int, str], scan: Scan, name: str) -> MaskLayer:
    with np.errstate(invalid="ignore"):
        labels = (np.rint(volume.array) if volume.array.dtype.kind == "f" else volume.array).astype(np.uint16)
    if not all(np.allclose(whole, stored, 0, 0.01) for whole, stored in zip(labels, volume.array, strict=True)):
        raise LungTextureQuantError(
            f"{name} holds values that are no labels, such as fractions or negative numbers. Give a label map."
        )
    return MaskLayer(_on_scan(volume.with_array(labels), scan), names, bool(labels.any()))


def _on_scan(volume: Volume, scan: Scan) -> np.ndarray:
    grid = scan.hu.geometry
    upright = volume.turned_towards(grid.directions)
    if upright.geometry.agrees_with(grid, 0.25 * grid.spacing_mm.min()):
        return upright.array
    source = volume if is_sheared(volume.geometry) else upright  # so that ties fall as they did in the scan
    return source.resampled(grid, nearest=True, outside=0).array
