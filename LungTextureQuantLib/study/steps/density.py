"""The step that measures density by region."""

from ...core.outputs import Outputs
from ...core.progress import Progress
from ...core.scan import EXPIRATION
from ...features.density import densitometry, expiration_densitometry
from ..measures import by_region
from ..step import Context, Step


def run(context: Context, progress: Progress) -> Outputs:
    measures = by_region(context.regions, context.hu.array, densitometry)
    if expiration := context.subject.scans.get(EXPIRATION):
        measures += by_region(context.regions_of(EXPIRATION), expiration.hu.array, expiration_densitometry)
    return Outputs(measures=measures)


STEP = Step("density", "Measuring density", run, cost=1.5)
