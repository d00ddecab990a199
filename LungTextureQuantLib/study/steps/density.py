"""The step that measures density by region."""

from ...core.outputs import Measure, Outputs
from ...core.progress import Progress
from ...core.scan import AIR_HU, EXPIRATION
from ...features import density
from ..measures import by_region
from ..quality import INCOMPLETE
from ..step import Context, Step
from ..subject import REFERENCE_VOLUME_ML


def run(context: Context, progress: Progress) -> Outputs:
    hu = context.hu.array
    normalised = density.normalised(context.calibrated_hu().array, context.spacing_mm)
    voxel_ml = context.hu.geometry.voxel_ml
    outputs = Outputs(measures=by_region(context.regions, hu, lambda own: density.densitometry(own, voxel_ml)))
    outputs.measures += by_region(context.regions, normalised, density.normalised_densitometry)
    codes = {finding.code for finding in context.results.findings}
    reference_ml = context.subject.reference_volume_ml or (None if "small-chest" in codes else REFERENCE_VOLUME_ML)
    if reference_ml and not codes & (INCOMPLETE | {"accepted-lung-size"}):
        volumes = context.results.measure("volume"), reference_ml
        adjusted = density.volume_adjusted(outputs.measure("perc15"), *volumes)
        pd15 = density.volume_adjusted(outputs.measure("perc15_normalised"), *volumes) - AIR_HU
        outputs.measures.append(Measure("lungs", "perc15_volume_adjusted", round(adjusted, 4), "HU"))
        outputs.measures.append(Measure("lungs", "pd15", round(pd15, 4), "g/L"))
    if expiration := context.subject.scans.get(EXPIRATION):
        regions = context.regions_of(EXPIRATION)
        outputs.measures += by_region(regions, expiration.hu.array, density.expiration_densitometry)
    return outputs


STEP = Step("density", "Measuring density", run, cost=1.5, settings=lambda subject: subject.reference_volume_ml)
