"""The regions that every measure is given for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..core.filters import block_mean, block_repeat, closed, eroded
from ..core.geometry import Box, Geometry, bounding_box
from ..core.volume import Volume
from .mask_labels import LOBES
from .sides import LEFT, RIGHT

SIDES, THIRDS, DEPTHS = ("right", "left"), ("upper_third", "middle_third", "lower_third"), ("core", "rind")
ZONES = tuple(product(SIDES, THIRDS, DEPTHS))
"""Zone ``n`` of the map, counted from 1, is ``ZONES[n - 1]``."""
RIND_MM = 10.0


def zone_map(sides: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Cut each lung between slices into thirds of equal volume, and at ``RIND_MM`` under its surface."""
    zones = np.zeros_like(sides)
    factors = np.maximum(np.rint(1.2 / spacing_mm), 1).astype(int)
    for index, side in enumerate((RIGHT, LEFT)):
        if (sides == side).any():
            box = bounding_box(sides == side, 6 / spacing_mm)
            lung = sides[box] == side
            area = np.count_nonzero(lung, axis=(1, 2))
            third = 2 - np.minimum(3 * (np.cumsum(area) - area / 2) // area.sum(), 2).astype(np.uint8)
            without_bronchi = closed(block_mean(lung, factors) >= 0.5, spacing_mm * factors, 4.0)
            rind = ~block_repeat(eroded(without_bronchi, spacing_mm * factors, RIND_MM), factors, lung.shape)
            zones[box] += lung * (1 + 6 * index + 2 * third[:, None, None] + rind)
    return zones


@dataclass(frozen=True, eq=False)
class Regions:
    """Zones, and lobes where they are known (all zero otherwise), on one grid."""

    zones: Volume
    lobes: Volume

    def cropped(self, box: Box) -> "Regions":
        return Regions(self.zones.cropped(box), self.lobes.cropped(box))

    def resampled(self, onto: Geometry) -> "Regions":
        return Regions(*(labels.resampled(onto, nearest=True, outside=0) for labels in (self.zones, self.lobes)))

    def within(self, mask: np.ndarray) -> "Regions":
        return Regions(self.zones.with_array(self.zones.array * mask), self.lobes)

    def split(self, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each region that has voxels, with its part of an array on this grid."""
        lung = self.zones.array > 0
        values, zones, lobes = values[lung], self.zones.array[lung], self.lobes.array[lung]
        by_zone = {words: values[zones == number] for number, words in enumerate(ZONES, 1)}
        names = [(), *product(SIDES), *product(SIDES, THIRDS), *product(DEPTHS), *product(SIDES, DEPTHS)]
        for words in names:
            own = np.concatenate([part for zone, part in by_zone.items() if set(words) <= set(zone)])
            if len(own):
                yield "_".join(words) or "lungs", own
        for number, name in enumerate(LOBES, 1):
            if len(own := values[lobes == number]):
                yield name, own
