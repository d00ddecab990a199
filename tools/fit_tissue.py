"""Fit the bundled tissue model on the regions of tissue_regions.csv, and print its error.

usage: python -m tools.fit_tissue DATA_FOLDER MORE_DATA_FOLDER
"""

import csv
from typing import NamedTuple

import numpy as np

from LungTextureQuantLib.core.filters import block_mean, gaussian, masked_gaussian
from LungTextureQuantLib.core.regridding import nearest_onto
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.features.tissue_curves import WINDOWINGS, tiled_lung
from LungTextureQuantLib.models.model_file import BUNDLED
from LungTextureQuantLib.models.tissue import CLASSES
from LungTextureQuantLib.training.examples import Examples
from LungTextureQuantLib.training.tissue import curves_of_tiles, train_tissue

from .lesions import dense_lung, destroyed_lung, random_field
from .scanners import simulate_breath, simulate_scanner
from .tissue_scans import REGION_LIST, RightLung, right_lung, scan_paths

SEED = 0
VARIATIONS = 12
HALF_BOX_MM = np.array([10.0, 24.0, 24.0])
HEALTHY, DENSE, EMPHYSEMA = (item.value for item in CLASSES)
WINDOWS_PER_VARIATION = {HEALTHY: 4, DENSE: 4, EMPHYSEMA: 2}
VESSEL_WINDOWS = 3
SOURCE = (
    "model-labelled regions of the right lungs of LIDC-IDRI-0002 and -0028 (doi:10.7937/K9/TCIA.2015.LO9QL9SX, "
    "CC BY 3.0), QIN-LSC-0003 (QIN LUNG CT, CC BY 3.0) and Lung_Dx-A0001 (Lung-PET-CT-Dx, CC BY 4.0) of The Cancer "
    "Imaging Archive, and from simulated disease set into them, by tools/fit_tissue.py"
)


class Region(NamedTuple):
    """Calibrated HU and the lung mask around a region, and its class wherever that is clear."""

    hu: Volume
    lung: np.ndarray
    labels: np.ndarray


def cut_out(source: RightLung, row: dict[str, str]) -> Region:
    grid = source.hu.geometry
    centre = np.array([float(row[axis]) for axis in "xyz"])
    low, high = (np.rint(grid.indices_at(centre) + side * HALF_BOX_MM / grid.spacing_mm) for side in (-1, 1))
    box = tuple(slice(max(int(start), 0), int(stop) + 1) for start, stop in zip(low, high, strict=True))
    hu = source.hu.cropped(box)
    lung = source.lung[box]
    distances = np.linalg.norm(hu.geometry.points_at(np.moveaxis(np.indices(lung.shape), 0, -1)) - centre, axis=-1)
    label = next(item.value for item in CLASSES if item.key == row["class"])
    return Region(hu, lung, label * (lung & (distances < float(row["radius"]))))


def augment(region: Region, rng: np.random.Generator) -> Region:
    """At another breath and slice thickness, from another scanner and, if healthy, often with simulated disease."""
    spacing = region.hu.geometry.spacing_mm
    lung = region.lung
    labels = region.labels.copy()
    is_healthy = labels.max() == HEALTHY
    hu = simulate_breath(region.hu.array, np.exp(rng.uniform(-0.15, 0.7) if is_healthy else rng.uniform(-0.05, 0.25)))
    if is_healthy and (label := rng.choice([HEALTHY, DENSE, EMPHYSEMA], p=[0.4, 0.45, 0.15])) != HEALTHY:
        where = random_field(hu.shape, spacing, rng.uniform(4, 9), rng) > rng.uniform(-1.5, 0.7)
        diseased = dense_lung(hu, spacing, rng) if label == DENSE else destroyed_lung(hu, rng)
        hu = hu + gaussian(where & lung, 0.8 / spacing) * (diseased - hu)
        share = masked_gaussian(where, lung, 2.5 / spacing)
        labels = np.select([share > 0.8, share < 0.12], [label, HEALTHY]) * (labels > 0)
    factors = (max(int(rng.choice([1, 1, 2.5, 5.1]) / spacing[0]), 1), 1, 1)
    thick = Volume(simulate_scanner(block_mean(hu, factors), rng), region.hu.geometry.scaled(factors))
    return Region(thick, block_mean(lung, factors) > 0.5, nearest_onto(region.hu.with_array(labels), thick.geometry))


def windows(region: Region, in_plane: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The curves and classes of a few windows. Healthy ones with large vessels, the hard ones, are drawn more often."""
    tiled = tiled_lung(region.hu, region.lung, WINDOWINGS["hierarchy"], in_plane)
    labels = nearest_onto(region.hu.with_array(region.labels), tiled.grid)
    found, curves = curves_of_tiles(tiled, labels > 0)
    labels = labels[found]
    solid = 1 - curves[:, 0, -1, 0]
    hard = (labels == HEALTHY) & (solid > 0.25)
    kinds = [*((labels == label, count) for label, count in WINDOWS_PER_VARIATION.items()), (hard, VESSEL_WINDOWS)]
    chosen = np.unique(np.concatenate([rng.permutation(np.flatnonzero(own))[:count] for own, count in kinds]))
    return curves[chosen], labels[chosen]


def main() -> None:
    scans = {name: [right_lung(path) for path in paths] for name, paths in scan_paths(__doc__).items()}
    with REGION_LIST.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    rng = np.random.default_rng(SEED)
    found: dict[bool, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = {False: [], True: []}
    for number, row in enumerate(rows):
        series = [cut_out(source, row) for source in scans[row["scan"]]]
        for turn in range(VARIATIONS):
            region = augment(series[turn % len(series)], rng)
            for in_plane, parts in found.items():
                curves, labels = windows(region, in_plane, rng)
                parts.append((curves, labels, np.full(len(labels), number)))
    forms = {}
    names = np.array(["", *(item.name for item in CLASSES)])
    for in_plane, parts in found.items():
        curves, labels, groups = map(np.concatenate, zip(*parts, strict=True))
        forms[in_plane] = Examples(curves, names[labels], groups, "region", SOURCE)
    model = train_tissue(forms, "hierarchy", "Bundled tissue").model
    model.save(BUNDLED / "tissue.npz")
    print(model.provenance)


if __name__ == "__main__":
    main()
