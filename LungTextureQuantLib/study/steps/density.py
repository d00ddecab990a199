"""The step that measures a scan's density by region."""

import numpy as np

from ...core.measures import HOLE_SHARES
from ...core.outputs import LabelClass, Map, Measure, Outputs
from ...core.palette import BLUE
from ...core.progress import Progress
from ...core.roles import INSPIRATION
from ...core.scan import AIR_HU, TISSUE_HU
from ...features import density
from ...features.holes import measure_holes
from ...features.prm import hu_at
from ..context import Context
from ..measures import by_region, measure_row
from ..quality import INCOMPLETE
from ..staleness import Scope
from ..step import Step

ADULT_VOLUME_ML = 5500.0
"""The default reference volume."""
LAA_CLASSES = (LabelClass(1, "emphysema", "Below −950 HU, normalised", BLUE),)


def run(context: Context, progress: Progress) -> Outputs:
    hu = context.hu.array
    if context.role is not INSPIRATION:
        return Outputs(measures=by_region(context.regions, hu, density.expiration_densitometry))
    normalised = density.normalised(context.calibrated_hu().array, context.spacing_mm)
    voxel_ml = context.hu.geometry.voxel_ml
    outputs = Outputs(measures=by_region(context.regions, hu, lambda own: density.densitometry(own, voxel_ml)))
    outputs.measures += by_region(context.regions, normalised, density.normalised_densitometry)
    outputs.measures += _adjusted_for_volume(context, outputs)
    outputs.measures += _by_each_air(context, normalised)
    is_low = (normalised < density.EMPHYSEMA_BELOW_HU) & context.lung
    del normalised  # a large scan leaves little memory
    outputs.maps["laa"] = Map(
        context.hu.with_array(is_low.view(np.uint8)), "Emphysema (LAA)", LAA_CLASSES, overlay=True
    )
    outputs.measures += _hole_sizes(context, is_low)
    return outputs


def _by_each_air(context: Context, normalised: np.ndarray) -> list[Measure]:
    """Normalised LAA-950 had one of the two air values alone been used. That only moves the threshold."""
    calibration = context.calibration()
    if calibration.trachea_hu is None or calibration.outside_hu is None:
        return []
    values = normalised[context.lung]
    rows = []
    air_fraction = (TISSUE_HU - density.EMPHYSEMA_BELOW_HU) / (TISSUE_HU - AIR_HU)
    for name, air_hu in (
        ("laa950_tracheal_air", calibration.trachea_hu),
        ("laa950_outside_air", calibration.outside_hu),
    ):
        own_hu = hu_at(air_fraction, air_hu)
        threshold_hu = float(calibration.applied(np.array([own_hu]))[0])
        rows.append(measure_row("lungs", name, density.share_below(values, threshold_hu)))
    return rows


def _hole_sizes(context: Context, is_low: np.ndarray) -> list[Measure]:
    sizes = measure_holes(is_low, context.spacing_mm)
    shares = 100 * np.array(sizes.by_width) / np.count_nonzero(context.lung)
    rows = [measure_row("lungs", name, share) for name, share in zip(HOLE_SHARES, shares, strict=True)]
    if context.scan.is_contiguous:
        rows.append(measure_row("lungs", "largest_bulla", sizes.largest_bulla * context.hu.geometry.voxel_ml))
    return rows


def _adjusted_for_volume(context: Context, measured: Outputs) -> list[Measure]:
    """Only for two whole lungs, and for a child's only at a volume that the user gives."""
    coverage = set(context.outputs_of("lungs").facts["coverage"])
    reference_ml = context.setting("reference_volume")
    if coverage & INCOMPLETE or (reference_ml is None and "small-chest" in coverage):
        return []
    volumes_ml = context.outputs_of("regions").measure("volume"), reference_ml or ADULT_VOLUME_ML
    plain_hu = density.volume_adjusted(measured.measure("perc15"), *volumes_ml)
    normalised_hu = density.volume_adjusted(measured.measure("perc15_normalised"), *volumes_ml)
    return [
        measure_row("lungs", "perc15_volume_adjusted", plain_hu),
        measure_row("lungs", "pd15", normalised_hu - AIR_HU),
    ]


STEP = Step(
    name="density",
    title="Density",
    activity="Measuring density",
    run=run,
    scope=Scope.EACH_SCAN,
    settings=("reference_volume",),
)
