"""Fit the lung-space network on eight CC BY scans with planted disease. It takes about 20 minutes on one core.

    python -m tools.fit_lung_space DATA MORE

LIDC-IDRI-0003, QIN-LSC-0028 and RIDER-1129164940 are set aside for testing.

The bundled weights were fitted in stages, as their description says, and this script's single run does not repeat them
exactly. Test new weights with Testing/real_ct/test_lung_space.py.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from LungTextureQuantLib.anatomy.coarse_scan import coarsen_scan
from LungTextureQuantLib.anatomy.lungs import segment_airways, segment_lungs
from LungTextureQuantLib.anatomy.space_network import DESCRIPTION, WEIGHTS_FILE
from LungTextureQuantLib.io.scans import load_scan

from .space_examples import CleanScan, Examples, prepare_scan
from .space_training import draw_batch, make_network
from .unet import train_unet

ITERATIONS = 7500
SEED = 0
FURTHER_SCANS = ("LIDC-IDRI-0001", "LIDC-IDRI-0295", "QIN-LSC-0003", "QIN-LSC-0014", "QIN-LSC-0064")
PROVENANCE = (
    "Fitted by tools/fit_lung_space.py on threshold masks (model-labelled) of LIDC-IDRI-0001, -0002, -0028 and -0295, "
    "QIN-LSC-0003, -0014 and -0064 (CC BY 3.0) and Lung_Dx-A0001 (CC BY 4.0), from The Cancer Imaging Archive, with "
    "simulated disease. See NOTICE.txt."
)


def list_scans(data: Path, more: Path) -> list[Path]:
    """Of the two series of Lung_Dx-A0001, the second has the soft kernel."""
    series = sorted({path.parent for path in (more / "Lung_Dx-A0001").rglob("*.dcm")})
    return [data / "near-normal-dicom", data / "emphysema.nii.gz", *(more / name for name in FURTHER_SCANS), series[1]]


def load_clean_scan(path: Path) -> CleanScan:
    scan = load_scan(path)
    coarse = coarsen_scan(scan)
    return prepare_scan(scan, segment_lungs(scan, coarse, segment_airways(scan, coarse), use_network=False).sides)


def save_weights(arrays: dict[str, np.ndarray], path: Path) -> None:
    about = {
        "name": "Lung space",
        "format_version": 1,
        "iterations": ITERATIONS,
        "seed": SEED,
        "provenance": PROVENANCE,
    }
    contents: dict[str, Any] = {DESCRIPTION: np.array(json.dumps(about)), **arrays}
    np.savez_compressed(path, **contents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds near-normal-dicom and emphysema.nii.gz")
    parser.add_argument("more", type=Path, help=f"the folder that holds {', '.join(FURTHER_SCANS)} and Lung_Dx-A0001")
    folders = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    examples = Examples([load_clean_scan(path) for path in list_scans(folders.data, folders.more)], SEED)
    network = make_network()
    for iteration, loss in train_unet(network, lambda: draw_batch(examples), ITERATIONS):
        print(f"Iteration {iteration} of {ITERATIONS}: loss {loss:.4f}", flush=True)
    save_weights(network.export_arrays(), WEIGHTS_FILE)


if __name__ == "__main__":
    main()
