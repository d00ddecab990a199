"""The step that measures a scan's density by region."""

from ...core.outputs import Measure, Outputs
from ...core.progress import Progress
from ...core.roles import INSPIRATION
from ...core.scan import AIR_HU
from ...features import density
from ..context import Context
from ..measures import by_region, measure_row
from ..quality import INCOMPLETE
from ..staleness import Scope
from ..step import Step

ADULT_VOLUME_ML = 5500.0
"""The default reference volume."""


def run(context: Context, progress: Progress) -> Outputs:
    hu = context.hu.array
    if context.role is not INSPIRATION:
        return Outputs(measures=by_region(context.regions, hu, density.expiration_densitometry))
    normalised = density.normalised(context.calibrated_hu().array, context.spacing_mm)
    voxel_ml = context.hu.geometry.voxel_ml
    outputs = Outputs(measures=by_region(context.regions, hu, lambda own: density.densitometry(own, voxel_ml)))
    outputs.measures += by_region(context.regions, normalised, density.normalised_densitometry)
    outputs.measures += _adjusted_for_volume(context, outputs)
    return outputs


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
