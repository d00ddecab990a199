"""A simulated cohort of small chests with two independent planted traits, and its clinical table.

``emphysema`` is the share of the lung that is riddled with holes, and ``dense`` the share that is dense and grainy.
Each lies in patches of its own, which may overlap. Lung size, lung density and the site's noise vary as well.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, stats

from LungTextureQuantLib.cohort.batch import run_batch
from LungTextureQuantLib.core.geometry import Geometry
from LungTextureQuantLib.core.scan import AIR_HU, TISSUE_HU
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.study.phantom import HOLE_HU, LUNG_HU
from Testing.support.cohorts import write_rows

TRAITS = {"emphysema": 0.5, "dense": 0.35}
"""The largest share of each."""
SHAPE, SPACING_MM = np.array([64, 80, 120]), np.array([1.5, 1.25, 1.25])
GRID = Geometry.upright(SHAPE.tolist(), SPACING_MM, -((SHAPE - 1) * SPACING_MM / 2)[::-1])
NOISE_HU = {"north": 15.0, "south": 19.0}
WITH_TWO_VISITS = 4


class PlantedCohort(NamedTuple):
    """``rows`` are those of the clinical table, one for each case, in the batch's order."""

    table: Path
    clinical: Path
    batch: Path
    rows: list[dict]


def clinical_rows(subjects=52, seed=0):
    """``copd`` is the upper half of emphysema. The other outcomes follow both traits, with noise."""
    rng, rows = np.random.default_rng(seed), []
    levels = stats.qmc.LatinHypercube(len(TRAITS), seed=seed).random(subjects)
    for number, first in enumerate(levels):
        site, smoking = rng.choice(list(NOISE_HU)), rng.choice(["former", "current"])
        age, own_fev1, own_risk = rng.integers(45, 80), rng.normal(0, 5), rng.logistic()
        for visit in (1, 2) if number < WITH_TWO_VISITS else (1,):
            emphysema, dense = first + 0.04 * (visit - 1)
            fev1 = 110 - 50 * emphysema - 25 * dense - 6 * (smoking == "current") + own_fev1 + rng.normal(0, 2)
            row = {"subject": f"P{number + 1:02}", "visit": visit, "site": str(site), "smoking": str(smoking)}
            row |= {"emphysema": round(TRAITS["emphysema"] * emphysema, 4), "dense": round(TRAITS["dense"] * dense, 4)}
            row |= {"age": int(age), "fev1": round(fev1, 1), "copd": int(first[0] > 0.5)}
            row["exacerbation"] = "yes" if first @ (9, 4) - 6.5 + own_risk > 0 else "no"
            rows.append(row | {"severity": ("severe", "moderate", "mild")[np.digitize(fev1, (62, 78))]})
    return rows


def chest(row, rng):
    """The scan and its lungs (1 right, 2 left), of about 420 mL."""
    z, y, x = np.ix_(*((np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(SHAPE, SPACING_MM, strict=True)))
    size = rng.uniform(0.96, 1.04, 3) * (40, 35, 24)
    lung = (z / size[0]) ** 4 + (y / size[1]) ** 4 + ((np.abs(x) - 36) / size[2]) ** 4 < 1
    tissue = LUNG_HU + rng.normal(0, 5) + _patches(row["dense"], lung, rng) * (300 + 70 * _field(1.5, rng))
    tissue[_patches(row["emphysema"], lung, rng) & (_field(2, rng) > -0.1)] = HOLE_HU
    vessels = np.exp(-(_field(4, rng) ** 2 + _field(4, rng) ** 2) / 0.03)  # two surfaces meet in lines
    body = ((x / 72) ** 6 + (y / 46) ** 6 < 1) & ~((np.hypot(x, y + 8) < 7) & (z > 0))
    hu = np.where(lung, tissue + vessels * (TISSUE_HU - tissue), np.where(body, TISSUE_HU, AIR_HU))
    hu = ndimage.gaussian_filter(hu, 0.5) + rng.normal(0, NOISE_HU[row["site"]], hu.shape)
    return Volume(np.rint(hu).astype(np.int16), GRID), Volume((lung * (1 + (x > 0))).astype(np.uint8), GRID)


def _field(sigma_mm, rng):
    noise = rng.standard_normal(SHAPE, np.float32)
    field = ndimage.gaussian_filter(noise, sigma_mm / SPACING_MM, mode="wrap", truncate=3)
    return field / field.std()


def _patches(share, lung, rng):
    field = _field(10, rng)
    return field > np.quantile(field[lung], 1 - share)


def mixed_histograms(traits, sizes, rng, windows=500):
    """Counts without scans. Each trait, from 0 to 1, takes lung for ``sizes`` clusters; the last size is the rest's."""
    kinds = 0.8 / traits.shape[1] * traits
    kinds = np.column_stack([kinds, 1 - kinds.sum(axis=1)])
    shares = np.hstack([np.outer(own, rng.dirichlet([4] * size)) for own, size in zip(kinds.T, sizes, strict=True)])
    shares *= rng.lognormal(0, 0.15, shares.shape)
    return rng.multinomial(windows, shares / shares.sum(axis=1, keepdims=True))


def write_cohort(folder, subjects=52, seed=0):
    """Write the scans and both tables."""
    rows, rng, cases = clinical_rows(subjects, seed), np.random.default_rng([seed, 1]), []
    (folder / "scans").mkdir(parents=True)
    for row in rows:
        names = [f"scans/{row['subject']}-{row['visit']}{ending}.nrrd" for ending in ("", "-lungs")]
        for name, volume in zip(names, chest(row, rng), strict=True):
            sitk.WriteImage(volume.to_image(), str(folder / name))
        cases.append((row["subject"], row["visit"], *names))
    table = write_rows(folder / "table.csv", [("subject", "visit", "inspiration", "mask"), *cases])
    clinical = write_rows(folder / "clinical.csv", [rows[0].keys(), *(row.values() for row in rows)])
    return PlantedCohort(table, clinical, folder / "batch", rows)


def plant_cohort(folder, subjects=52, seed=0, steps="density,multiscale", **keywords):
    """Run the batch too. The keywords are those of ``run_batch``."""
    cohort = write_cohort(folder, subjects, seed)
    assert not run_batch(cohort.table, cohort.batch, steps=steps, compare=False, **keywords).failures
    return cohort
