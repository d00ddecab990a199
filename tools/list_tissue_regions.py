"""Write the list of model-labelled regions: balls of healthy or emphysematous lung, in LPS millimetres.

usage: python -m tools.list_tissue_regions DATA_FOLDER MORE_DATA_FOLDER
"""

import csv
from collections.abc import Iterator

import numpy as np

from LungTextureQuantLib.core.filters import distance_to, masked_gaussian
from LungTextureQuantLib.core.scan import PARENCHYMA_BELOW_HU
from LungTextureQuantLib.features.density import EMPHYSEMA_BELOW_HU

from .tissue_scans import REGION_LIST, RightLung, right_lung, scan_paths

SEED = 0
COUNTS = {
    "LIDC-IDRI-0002": {"healthy": 80},
    "LIDC-IDRI-0028": {"healthy": 35, "emphysema": 50},
    "QIN-LSC-0003": {"emphysema": 30},
    "Lung_Dx-A0001": {"healthy": 25},
}
RADII_MM = {"healthy": (7.0, 10.0), "emphysema": (3.5, 8.0)}
APART_MM = 18.0


def regions(source: RightLung, counts: dict[str, int], rng: np.random.Generator) -> Iterator[list[object]]:
    """Emphysema is where holes fill much of a few millimetres, and healthy is where there are next to none.

    Healthy regions with vessels, the hard ones, are drawn more often.
    """
    hu = source.hu.array
    lung = source.lung
    spacing = source.hu.geometry.spacing_mm
    holes = masked_gaussian(hu, lung & (hu < PARENCHYMA_BELOW_HU), 0.8 / spacing) < EMPHYSEMA_BELOW_HU
    share = masked_gaussian(holes, lung, 2.0 / spacing)
    vessels = masked_gaussian(hu > -700, lung, 3.0 / spacing)
    taken = [np.full(3, np.inf)]
    for name, count in counts.items():
        least, most = RADII_MM[name]
        is_healthy = name == "healthy"
        room = distance_to(lung & (share > 0.1 if is_healthy else share < 0.4), spacing, most)
        possible = lung & (room >= least)
        indices = np.argwhere(possible)
        odds = 0.05 + is_healthy * vessels[possible].astype(float) ** 1.5
        wanted = len(taken) + count
        for index in rng.choice(indices, 40 * count, p=odds / odds.sum()):
            point = source.hu.geometry.points_at(index)
            if len(taken) < wanted and np.linalg.norm(taken - point, axis=1).min() > APART_MM:
                taken.append(point)
                yield [name, *point.round(1), f"{room[tuple(index)]:.1f}"]


def main() -> None:
    rng = np.random.default_rng(SEED)
    rows = []
    for scan, paths in scan_paths(__doc__).items():
        rows += [[scan, *row] for row in regions(right_lung(paths[-1]), COUNTS[scan], rng)]
    with REGION_LIST.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([["scan", "class", "x", "y", "z", "radius"], *rows])


if __name__ == "__main__":
    main()
