"""The CC BY scans that the tissue model learns from. Only their right lungs are used, so the left ones stay unseen."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from LungTextureQuantLib.anatomy.calibration import Calibration
from LungTextureQuantLib.anatomy.sides import RIGHT
from LungTextureQuantLib.core.geometry import bounding_box
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.io.scans import load_scan
from LungTextureQuantLib.study.analysis import analyze

REGION_LIST = Path(__file__).with_name("tissue_regions.csv")


class RightLung(NamedTuple):
    """Calibrated HU and the mask."""

    hu: Volume
    lung: np.ndarray


def scan_paths(description: str | None) -> dict[str, list[Path]]:
    """The series of each scan, in the folders that the command line names. Lung_Dx-A0001 has two kernels."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds near-normal-dicom and emphysema.nii.gz")
    parser.add_argument("more", type=Path, help="the folder that holds QIN-LSC-0003 and Lung_Dx-A0001")
    folders = parser.parse_args()
    return {
        "LIDC-IDRI-0002": [folders.data / "near-normal-dicom"],
        "LIDC-IDRI-0028": [folders.data / "emphysema.nii.gz"],
        "QIN-LSC-0003": [folders.more / "QIN-LSC-0003"],
        "Lung_Dx-A0001": sorted({path.parent for path in (folders.more / "Lung_Dx-A0001").rglob("*.dcm")}),
    }


def right_lung(path: Path) -> RightLung:
    scan = load_scan(path)
    results = analyze(scan, steps="lungs")
    lung = results.maps["lungs"].volume.turned_towards().array == RIGHT
    box = bounding_box(lung, (0, 8, 8))
    hu = Calibration(**results.facts["calibration"]).applied(scan.hu.array[box])
    return RightLung(Volume(hu, scan.hu.geometry.cropped(box)), lung[box])
