"""The step that finds the lungs and airways of a scan, and judges the scan."""

from dataclasses import asdict

import numpy as np

from ...anatomy.calibration import calibrate
from ...anatomy.coarse_scan import CoarseScan, coarsen_scan
from ...anatomy.lungs import Lungs, segment_airways, segment_lungs
from ...anatomy.mask_labels import LOBES
from ...anatomy.mask_plausibility import spacing_concerns
from ...anatomy.sides import LEFT, RIGHT
from ...anatomy.user_mask import interpret_user_mask, misplaced_share
from ...core.checks import implausible, judge_concerns
from ...core.outputs import Outputs
from ...core.progress import Progress
from ...core.roles import INSPIRATION
from ..anatomy_maps import anatomy_map
from ..context import Context
from ..quality import NOT_WHOLE_ADULT_LUNGS, anatomy_concerns
from ..staleness import Scope
from ..step import Step

MAX_MISPLACED_SHARE = 0.04


def run(context: Context, progress: Progress) -> Outputs:
    scan, role = context.scan, context.role
    outputs = Outputs(findings=judge_concerns([*spacing_concerns(scan), *scan.concerns], role, context.accept))
    coarse = coarsen_scan(scan)
    progress(0.25)
    airways = segment_airways(scan, coarse)
    progress(0.4)
    if role in context.visit.masks:
        lungs, has_named_parts = _take_user_mask(context, coarse, outputs)
    else:
        lungs, has_named_parts = segment_lungs(scan, coarse, airways), False
    progress(0.8)
    calibration = calibrate(scan, coarse, lungs.sides)
    outputs.facts["calibration"] = asdict(calibration)
    outputs.facts["coverage"] = []
    for concern in anatomy_concerns(scan, coarse, lungs, airways, calibration, has_named_parts):
        outputs.findings += judge_concerns([concern], role, context.accept)
        if concern.code in NOT_WHOLE_ADULT_LUNGS:
            outputs.facts["coverage"].append(concern.code)
    outputs.maps = {"lungs": anatomy_map("lungs", scan, lungs.sides)} | outputs.maps
    if role is INSPIRATION:
        outputs.maps["airways"] = anatomy_map("airways", scan, airways.view(np.uint8))
    return outputs


def _take_user_mask(context: Context, coarse: CoarseScan, outputs: Outputs) -> tuple[Lungs, bool]:
    """The lungs, and whether the mask is one side or some lobes only. Its lobes and findings go into the outputs."""
    visit, role = context.visit, context.role
    sides, lobes = interpret_user_mask(visit.masks[role], context.scan, coarse, visit.mask_labels, f"the {role} mask")
    if (share := misplaced_share(coarse, sides)) > MAX_MISPLACED_SHARE:
        problem = f"About {share:.0%} of the {role} mask lies off the lungs, so it seems shifted or mirrored."
        outputs.findings.append(implausible("mask-position", context.accept, problem, "Give this scan's own mask"))
    lobe_count = np.count_nonzero(np.unique(lobes[lobes > 0]))
    if lobe_count:
        outputs.maps["lobes"] = anatomy_map("lobes", context.scan, lobes)
    is_one_side = not all((sides == side).any() for side in (RIGHT, LEFT))
    return Lungs(sides, is_given=True), bool(is_one_side or 0 < lobe_count < len(LOBES))


STEP = Step(
    name="lungs",
    title="Lungs",
    activity="Finding the lungs",
    run=run,
    cost=6,
    scope=Scope.EACH_SCAN,
    needs=(),
    runs_always=True,
)
