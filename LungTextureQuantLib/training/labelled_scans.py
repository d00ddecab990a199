"""Scans with regions that a user has painted and named."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..anatomy.calibration import Calibration
from ..anatomy.coarse_scan import filter_spacing
from ..anatomy.user_mask import with_vessels
from ..core.errors import LungTextureQuantError
from ..core.filters import binary_dilation
from ..core.geometry import Geometry, bounding_box
from ..core.progress import Progress
from ..core.regridding import nearest_onto, places_on
from ..core.remedies import Keyword
from ..core.volume import Volume
from ..io.masks import MaskLayer, load_mask
from ..io.scans import ImageSource, ScanSource, load_scan
from ..study.analysis import analyze

MAX_SHARED = 0.1
IRRELEVANT_TO_TEXTURE = ("orientation", "lung-mask")
"""Checks that training overrules: a region teaches the same on either side, and in a mask of part of a lung."""
SKIPPED_MM = 6.0


class LabelledScan(NamedTuple):
    """Cropped to the lungs. For each class name, ``regions`` numbers the connected regions that were painted."""

    hu: Volume
    lung: np.ndarray
    calibration: Calibration
    is_contiguous: bool
    regions: dict[str, np.ndarray]

    def calibrated_hu(self) -> Volume:
        return self.hu.with_array(self.calibration.applied(self.hu.array))

    def regions_on(self, name: str, grid: Geometry) -> np.ndarray:
        """The region at each point of a coarser grid. Every slice counts for its nearest layer, as users paint few."""
        own = self.hu.geometry
        slices = Geometry(
            (own.shape[0], *grid.shape[1:]),
            own.points_at((0, *own.indices_at(grid.origin_mm)[1:])),
            np.vstack([own.steps_mm[0], grid.steps_mm[1:]]),
        )
        layers = np.zeros(grid.shape, np.int32)
        planes = nearest_onto(self.hu.with_array(self.regions[name]), slices)
        for place, plane in zip(places_on(own, grid)[0], planes, strict=True):
            np.maximum(layers[int(place + 0.5)], plane, out=layers[int(place + 0.5)])
        return layers


def class_key(name: str) -> str:
    """A class's name as it stands in measures and file names."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def plain_name(name: str) -> str:
    """Names that differ only in case or spacing are one class."""
    return " ".join(name.casefold().replace("_", " ").split())


def read_labelled_scans(
    inputs: Sequence[tuple[ScanSource, ImageSource, ImageSource | None]],
    names: Mapping[int, str],
    spacing_mm: Sequence[float] | None,
    progress: Progress,
    accept: str | Collection[str] = (),
) -> Iterator[LabelledScan]:
    """Read scans, each with its regions and its lung mask or None.

    Classes are named by a Slicer segmentation itself, or else by ``names``. ``accept`` is as for ``analyze``.
    """
    accepted = [*IRRELEVANT_TO_TEXTURE, *([accept] if isinstance(accept, str) else accept)]
    for number, (source, painted, mask) in enumerate(progress.over(inputs), 1):
        scan = load_scan(source, spacing_mm=spacing_mm)
        layers = load_mask(painted, scan, f"the regions of scan {number}")
        results = analyze(scan, mask=mask, steps=["lungs"], accept=accepted)
        sides = results.maps["lungs"].volume.turned_towards().array
        spacing = filter_spacing(scan)
        lung = sides > 0 if mask is None else with_vessels(sides, spacing)
        box = bounding_box(lung, (0, 16, 16))
        masks = _class_masks(layers, names, number)
        for name, own in masks.items():
            if not (own & lung).any():
                raise LungTextureQuantError(
                    f"No region of {name} lies in the lungs of scan {number}. Give the regions of this scan, or a "
                    "lung mask that holds them."
                )
        regions = {name: _numbered(own[box], spacing) * lung[box] for name, own in masks.items()}
        calibration = Calibration(**results.facts["calibration"])
        yield LabelledScan(scan.hu.cropped(box), lung[box], calibration, scan.is_contiguous, regions)


def _numbered(painted: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Regions painted above one another, on slices up to ``SKIPPED_MM`` apart, show the same lung and count as one."""
    joined = binary_dilation(painted, (spacing_mm[0], np.inf, np.inf), SKIPPED_MM / 2)
    return ndimage.label(joined, np.ones((3, 3, 3)))[0] * painted


def _class_masks(layers: Sequence[MaskLayer], names: Mapping[int, str], number: int) -> dict[str, np.ndarray]:
    spelling: dict[str, str] = {}
    masks: dict[str, np.ndarray] = {}
    for layer in layers:
        for value in np.unique(layer.labels[layer.labels > 0]).tolist():
            name = layer.names.get(value) or names.get(value, "")
            if not class_key(name):
                raise LungTextureQuantError(
                    f"Label {value} in the regions of scan {number} has no name. Name every label, as in ",
                    Keyword("names", {"1": "normal", "2": "centrilobular"}),
                    ".",
                )
            name = spelling.setdefault(plain_name(name), name)
            masks[name] = masks.get(name, False) | (layer.labels == value)
    if not masks:
        raise LungTextureQuantError(f"No region lies in scan {number}. Give the regions of this scan.")
    for (one, first), (other, second) in combinations(masks.items(), 2):
        if np.count_nonzero(first & second) > MAX_SHARED * min(np.count_nonzero(first), np.count_nonzero(second)):
            raise LungTextureQuantError(
                f"The regions of {one} and {other} overlap in scan {number}. Give each place one class, and leave "
                "out segments that are no class, such as whole lungs."
            )
    return masks
