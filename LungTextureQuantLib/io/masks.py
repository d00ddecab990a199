"""Reading lung masks as other tools write them. What their labels mean is settled in ``anatomy.mask_labels``."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..core.errors import LungTextureQuantError
from ..core.geometry import Geometry
from ..core.scan import Scan
from ..core.volume import Volume
from .images import as_volume, has_no_placement, read_image
from .scans import ImageSource


class MaskLayer(NamedTuple):
    """Labels on the scan's upright grid, their names if they have some, and whether any voxel of the file is set."""

    labels: np.ndarray
    names: dict[int, str]
    has_labels: bool


def load_mask(source: ImageSource, scan: Scan, name: str) -> list[MaskLayer]:
    """Read a label map, a Slicer segmentation, or a folder of TotalSegmentator's ``lung_*_lobe_*`` files."""
    if isinstance(source, Volume):
        return [_layer(source, {}, scan, name)]
    if isinstance(source, sitk.Image):
        return _layers(source, scan, name)
    if not Path(source).is_dir():
        return _layers(read_image(Path(source)), scan, name)
    files = sorted(Path(source).glob("lung_*_lobe_*.nii*"))
    if not files:
        raise LungTextureQuantError(f"{os.fspath(source)} is a folder with no lung lobes in it. Give the mask's file.")
    layers = ((file.name.partition(".")[0], _layers(read_image(file), scan, name)[0]) for file in files)
    return [layer._replace(names={1: lobe}) for lobe, layer in layers]


def _layers(image: sitk.Image, scan: Scan, name: str) -> list[MaskLayer]:
    volume = as_volume(image, name)
    if volume.geometry.shape == scan.stored_grid.shape and has_no_placement(image):
        volume = Volume(volume.array, scan.stored_grid)
    elif scan.header_grid is not None:  # the mask shares the header that --spacing put right
        volume = Volume(volume.array, _corrected(volume.geometry, scan.header_grid, scan.stored_grid))
    arrays = np.moveaxis(volume.array, -1, 0) if volume.array.ndim == 4 else [volume.array]
    names = _segment_names(image)
    if len(arrays) > 1 and not names:
        raise LungTextureQuantError(f"{name} has several values a voxel and no segment names. Give a label map.")
    return [_layer(volume.with_array(array), names.get(n, {}), scan, name) for n, array in enumerate(arrays)]


def _corrected(grid: Geometry, wrong: Geometry, right: Geometry) -> Geometry:
    steps = grid.steps_mm @ np.linalg.inv(wrong.steps_mm) @ right.steps_mm
    return Geometry(grid.shape, right.points_at(wrong.indices_at(grid.origin_mm)), steps)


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
    grid = scan.hu.geometry
    upright = volume.with_array(labels).turned_towards(grid.directions)
    if not upright.geometry.agrees_with(grid, 0.25 * grid.spacing_mm.min()):
        upright = upright.resampled(grid, nearest=True, outside=0)
    return MaskLayer(upright.array, names, bool(labels.any()))
