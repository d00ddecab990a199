"""Rows of ``measures.csv``."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..anatomy.regions import Regions
from ..core.measures import MEASURES, ClassMeasure, MeasureKind
from ..core.outputs import LabelClass, Measure

Statistics = Callable[[np.ndarray], Mapping[str, float]]
"""From a region's voxels to the value of each measure."""
DECIMALS = 4


def measure_row(region: str, name: str, value: float, kinds: Mapping[str, MeasureKind] = MEASURES) -> Measure:
    return Measure(region, name, round(float(value), DECIMALS), kinds[name].unit)


def by_region(
    regions: Regions, values: np.ndarray, statistics: Statistics, kinds: Mapping[str, MeasureKind] = MEASURES
) -> list[Measure]:
    """Measure each region's part of an array on the regions' grid, or of a list of the lung's voxels."""
    return [
        measure_row(region, name, value, kinds)
        for region, own in regions.split(values)
        for name, value in statistics(own).items()
    ]


def class_shares(
    regions: Regions, labels: np.ndarray, family: ClassMeasure, classes: Sequence[LabelClass]
) -> list[Measure]:
    """The percent of each region's voxels in each class."""
    kinds = family.kinds(classes)
    return [
        measure_row(region, family.name_for(item), 100 * int(counts[item.value]) / int(counts.sum()), kinds)
        for region, counts in regions.counts(labels)
        for item in classes
    ]
