"""The step that registers the expiration to the inspiration, and measures how the lung deforms."""

from functools import partial

import numpy as np

from ...core.outputs import Outputs
from ...core.progress import Progress
from ...core.scan import EXPIRATION, INSPIRATION
from ...motion.registration import MaskedScan, register
from ..measures import by_region
from ..pair_checks import check_motion
from ..registering import MECHANICS_TITLES, failure, masked, registration_outputs
from ..step import Context, Step, StepFailed
from ..subject import named_for


def run(context: Context, progress: Progress) -> Outputs:
    fixed, moving = (masked_scan(context, role) for role in (INSPIRATION, EXPIRATION))
    found = register(fixed, moving, progress.part(0, 0.8))
    if problem := failure(found.quality):
        raise StepFailed(f"{problem} Gas trapping and mechanics are withheld.")
    outputs = registration_outputs(found, fixed, moving, context.box, "registered_expiration")
    covered, jacobian = outputs.maps["covered"].volume.array[context.box] > 0, found.mechanics.jacobian.array
    regions = context.regions.within(covered).resampled(found.displacement.geometry)
    told, jacobians = {finding.code for finding in context.results.findings}, jacobian[regions.zones.array > 0]
    outputs.findings += [finding for finding in check_motion(context.subject, jacobians) if finding.code not in told]
    for name in MECHANICS_TITLES:
        outputs.measures += by_region(regions, outputs.maps[name].volume.array, partial(_median, f"{name}_median"))
    outputs.measures += by_region(regions, jacobian, lambda own: {"volume_ratio": (own.mean(dtype=float), "ratio")})
    return outputs


def masked_scan(context: Context, role: str) -> MaskedScan:
    return masked(context.subject.scans[role], context.results.maps[named_for(role, "lungs")].volume.array)


def _median(name: str, values: np.ndarray) -> dict[str, tuple[float, str]]:
    return {name: (float(np.median(values)), "ratio")}


STEP = Step("motion", "Registering the expiration", run, cost=12, needs_pair=True)
