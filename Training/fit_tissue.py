"""Fit the bundled tissue model on the right lungs of two scans. Their left lungs stay unseen.

usage: python -m Training.fit_tissue DATA_FOLDER
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from LungTextureQuantLib.anatomy.calibration import calibrate
from LungTextureQuantLib.anatomy.lungs import segment_airways, segment_lungs
from LungTextureQuantLib.anatomy.sides import RIGHT
from LungTextureQuantLib.anatomy.survey import survey_scan
from LungTextureQuantLib.core.filters import block_mean, gaussian, masked_gaussian
from LungTextureQuantLib.core.geometry import bounding_box
from LungTextureQuantLib.core.scan import PARENCHYMA_BELOW_HU
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.features.density import EMPHYSEMA_BELOW_HU
from LungTextureQuantLib.features.tissue_curves import standard_levels, tile_grid, tissue_curves
from LungTextureQuantLib.io.scans import load_scan
from LungTextureQuantLib.models import tissue
from LungTextureQuantLib.models.kernel_classifier import FunctionalKernelClassifier
from LungTextureQuantLib.models.model_file import BUNDLED, ModelFile, grouped

from .lesions import dense_lung, destroyed_lung, random_field
from .scanners import breathed, rescanned

SEED = 0
SLAB_MM = 15.0
SLABS = {"near-normal-dicom": 110, "emphysema.nii.gz": 50}
HEALTHY, DENSE, EMPHYSEMA = (item.value for item in tissue.CLASSES)
WINDOWS_PER_SLAB = {HEALTHY: 70, DENSE: 25, EMPHYSEMA: 25}
PROVENANCE = (
    "Fitted by Training/fit_tissue.py on model-labelled regions of the right lungs of LIDC-IDRI-0002 and "
    "LIDC-IDRI-0028 (Armato et al., The Cancer Imaging Archive, doi:10.7937/K9/TCIA.2015.LO9QL9SX, CC BY 3.0), "
    "and on simulated disease set into them."
)


class Labelled(NamedTuple):
    """Calibrated HU, the lung mask, and a class wherever it is clear."""

    hu: Volume
    lung: np.ndarray
    labels: np.ndarray


def right_lung(path: Path) -> Labelled:
    """Emphysema is where holes fill most of a few millimetres, and healthy is where there are next to none."""
    scan = load_scan(path)
    survey = survey_scan(scan)
    sides = segment_lungs(scan, survey, segment_airways(scan, survey)).sides
    box = bounding_box(sides == RIGHT, (0, 8, 8))
    hu, lung = calibrate(scan, survey, sides).applied(scan.hu.array[box]), sides[box] == RIGHT
    per_mm = 1 / scan.hu.geometry.spacing_mm
    holes = masked_gaussian(hu, lung & (hu < PARENCHYMA_BELOW_HU), 0.8 * per_mm) < EMPHYSEMA_BELOW_HU
    share = masked_gaussian(holes, lung, 2.0 * per_mm)
    labels = np.select([share > 0.4, share < 0.08], [EMPHYSEMA, HEALTHY]) * lung
    return Labelled(Volume(hu, scan.hu.geometry.cropped(box)), lung, labels.astype(np.uint8))


def varied_slab(source: Labelled, has_emphysema: bool, rng: np.random.Generator) -> Labelled:
    """A few slices with simulated disease, at another breath and slice thickness, from another scanner."""
    spacing = source.hu.geometry.spacing_mm
    count = round(SLAB_MM / spacing[0])
    area = source.lung.sum(axis=(1, 2))[count // 2 : -count].astype(float)
    start = rng.choice(len(area), p=area / area.sum())
    box = np.s_[start : start + count, :, :]
    hu, lung, labels = source.hu.array[box], source.lung[box], source.labels[box].copy()
    hu = breathed(hu, np.exp(rng.uniform(-0.05, 0.25) if has_emphysema else rng.uniform(-0.25, 0.75)))
    if not has_emphysema:
        field = random_field(hu.shape, spacing, rng.uniform(4, 10), rng)
        for label, where, diseased in (
            (DENSE, field > 1.0, dense_lung(hu, spacing, rng)),
            (EMPHYSEMA, field < -1.3, destroyed_lung(hu, rng)),
        ):
            hu = hu + gaussian(where & lung, 0.8 / spacing) * (diseased - hu)
            share = masked_gaussian(where, lung, 2.0 / spacing)
            labels[share > 0.25] = 0
            labels[(share > 0.8) & lung] = label
    factors = (int(rng.choice([1, 1, 2, 4] if spacing[0] < 2 else [1, 1, 2])), 1, 1)
    thick = Volume(rescanned(block_mean(hu, factors), rng), source.hu.geometry.cropped(box).scaled(factors))
    middle = slice(factors[0] // 2, None, factors[0])
    return Labelled(thick, block_mean(lung, factors) > 0.5, labels[middle])


def windows(slab: Labelled, in_plane: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Features and classes of a few windows. Healthy ones with vessels, the hard ones, are drawn more often."""
    levels = standard_levels(slab.hu, slab.lung, in_plane)
    grid = tile_grid(levels.geometry, in_plane)
    parts = list(tissue_curves(levels, in_plane))
    mask, features = np.concatenate([part.mask for part in parts]), np.vstack([part.features for part in parts])
    labels = slab.hu.with_array(slab.labels).resampled(grid, nearest=True).array[mask]
    vessels = masked_gaussian(slab.hu.array > -700, slab.lung, 3.0 / slab.hu.geometry.spacing_mm)
    odds = 0.1 + slab.hu.with_array(vessels).resampled(grid).array[mask].astype(float) * (labels == HEALTHY)
    chosen = []
    for label, count in WINDOWS_PER_SLAB.items():
        if len(own := np.flatnonzero(labels == label)):
            chosen.append(rng.choice(own, min(count, len(own)), replace=False, p=odds[own] / odds[own].sum()))
    return features[np.concatenate(chosen)], labels[np.concatenate(chosen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {' and '.join(SLABS)}")
    data = parser.parse_args().data
    rng = np.random.default_rng(SEED)
    examples: dict[bool, list[tuple[np.ndarray, np.ndarray]]] = {False: [], True: []}
    for name, count in SLABS.items():
        source = right_lung(data / name)
        for _ in range(count):
            slab = varied_slab(source, "emphysema" in name, rng)
            for in_plane, found in examples.items():
                found.append(windows(slab, in_plane, rng))
    arrays: dict[str, np.ndarray] = {}
    for in_plane, found in examples.items():
        features, labels = (np.concatenate(part) for part in zip(*found, strict=True))
        slabs = np.repeat(np.arange(len(found)), [len(part) for _, part in found])
        classifier = FunctionalKernelClassifier().fit(features, labels, groups=slabs)
        arrays |= grouped(tissue.form_name(in_plane), classifier.parameters_)
    ModelFile("tissue", tissue.METHOD, "Bundled tissue", PROVENANCE, tissue.CLASSES, arrays).save(
        BUNDLED / "tissue.npz"
    )


if __name__ == "__main__":
    main()
