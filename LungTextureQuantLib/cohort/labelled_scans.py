"""Scans with regions that a user has painted and named."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..anatomy.calibration import Calibration
from ..core.errors import LungTextureQuantError
from ..core.geometry import bounding_box
from ..core.progress import Progress
from ..core.volume import Volume
from ..io.masks import load_mask
from ..io.scans import ImageSource, load_scan
from ..study.analysis import analyze


class LabelledScan(NamedTuple):
    """Cropped to the lungs, with a mask for each class name."""

    hu: Volume
    lung: np.ndarray
    calibration: Calibration
    regions: dict[str, np.ndarray]


def class_key(name: str) -> str:
    """A class's name as it stands in measures and file names."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def labelled_scans(
    pairs: Sequence[tuple[ImageSource, ImageSource]],
    names: Mapping[int, str],
    spacing_mm: Sequence[float] | None,
    progress: Progress,
) -> Iterator[LabelledScan]:
    """Read scans with their regions, whose classes are named by a Slicer segmentation itself or else by ``names``."""
    for number, (source, painted) in enumerate(progress.over(pairs), 1):
        scan = load_scan(source, spacing_mm=spacing_mm)
        layers = load_mask(painted, scan, f"the regions of scan {number}")
        results = analyze(source, spacing=spacing_mm, steps=["lungs"])
        lung = results.maps["lungs"].volume.turned_towards().array > 0
        box = bounding_box(lung, (0, 16, 16))
        regions: dict[str, np.ndarray] = {}
        for layer in layers:
            labels = layer.labels[box] * lung[box]
            for value in np.unique(labels[labels > 0]).tolist():
                name = layer.names.get(value) or names.get(value, "")
                if not class_key(name):
                    raise LungTextureQuantError(
                        f"Label {value} in the regions of scan {number} has no name. Name every label, as in "
                        "--names 1=normal,2=centrilobular."
                    )
                regions[name] = regions.get(name, False) | (labels == value)
        if not regions:
            raise LungTextureQuantError(f"No region of scan {number} lies in its lungs. Give the regions of this scan.")
        yield LabelledScan(scan.hu.cropped(box), lung[box], Calibration(**results.facts["calibration"]), regions)
