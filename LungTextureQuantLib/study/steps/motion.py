"""The step that registers the expiration to the inspiration, and measures how the lung deforms."""

from functools import partial

import numpy as np

from ...anatomy.body import unscanned
from ...core.outputs import Finding, LabelClass, Map, Outputs
from ...core.progress import Progress
from ...core.scan import EXPIRATION, INSPIRATION
from ...motion.mechanics import mechanics
from ...motion.registration import MaskedScan, register, registered
from ..measures import by_region
from ..pair_checks import check_motion
from ..step import Context, Step, Withheld
from ..subject import named_for

MIN_OVERLAP = 0.85
MIN_TEXTURE_MATCH = 0.35
MAX_FOLDED_SHARE = 1e-3
MIN_COVERED_SHARE = 0.98
TITLES = {
    "jacobian": "Jacobian determinant",
    "strain_trace": "Strain trace",
    "strain_variance": "Strain variance",
    "adi": "Anisotropic deformation index",
}
COVERED = (LabelClass(1, "covered", "Lung that both scans show", "#999999"),)


def run(context: Context, progress: Progress) -> Outputs:
    fixed, moving = (_masked(context, role) for role in (INSPIRATION, EXPIRATION))
    registration = register(fixed, moving, progress.part(0, 0.75))
    field = registration.displacement
    maps = mechanics(field)._asdict()
    progress(0.8)
    expiration, covered = registered(moving, field, context.hu.geometry)
    covered &= context.lung
    regions = context.regions.within(covered).resampled(field.geometry)
    jacobians = maps["jacobian"].array[regions.zones.array > 0]
    quality = {
        "overlap": round(registration.overlap, 4),
        "texture_match": round(registration.texture_match, 4),
        "folded_share": float(np.mean(jacobians <= 0)) if len(jacobians) else 1.0,
        "covered_share": round(np.count_nonzero(covered) / np.count_nonzero(context.lung), 4),
    }
    outputs = Outputs(facts={"registration": quality}, findings=_verdict(**quality))
    told = {finding.code for finding in context.results.findings}
    outputs.findings += [finding for finding in check_motion(context.subject, jacobians) if finding.code not in told]
    outputs.maps["displacement"] = Map(field, "Displacement", unit="mm")
    outputs.maps["registered_expiration"] = Map(expiration, "Registered expiration", unit="HU")
    outputs.maps["covered"] = Map(context.on_scan_grid(covered), "Covered by both scans", COVERED)
    for name, volume in maps.items():
        outputs.maps[name] = Map(volume, TITLES[name])
        outputs.measures += by_region(regions, volume.array, partial(_median, f"{name}_median"))
    return outputs


def _masked(context: Context, role: str) -> MaskedScan:
    hu = context.subject.scans[role].hu
    scanned = hu.with_array(np.broadcast_to(~unscanned(hu.array), hu.array.shape))
    return MaskedScan(hu, context.results.maps[named_for(role, "lungs")].volume, scanned)


def _median(name: str, values: np.ndarray) -> dict[str, tuple[float, str]]:
    return {name: (float(np.median(values)), "ratio")}


def _verdict(overlap: float, texture_match: float, folded_share: float, covered_share: float) -> list[Finding]:
    if overlap < MIN_OVERLAP or texture_match < MIN_TEXTURE_MATCH or folded_share > MAX_FOLDED_SHARE:
        raise Withheld(
            f"The registration failed (mask overlap {overlap:.2f}, vessel match {texture_match:.2f}, "
            f"{folded_share:.1%} folded), so gas trapping and mechanics are withheld. Check that both scans are of "
            "the same person, and check both lung masks."
        )
    if covered_share < MIN_COVERED_SHARE:
        message = f"The expiration shows {covered_share:.0%} of the lungs. Gas trapping and mechanics cover that part."
        return [Finding("partly-covered", message)]
    return []


STEP = Step("motion", "Registering the expiration", run, cost=12, needs_pair=True)
