"""The step that finds lungs, airways and regions in each scan, and judges the scans."""

from dataclasses import asdict

import numpy as np

from ...anatomy.calibration import calibrate
from ...anatomy.coarse_scan import coarsen_scan, filter_spacing
from ...anatomy.lungs import Lungs, segment_airways, segment_lungs
from ...anatomy.mask_labels import LOBES
from ...anatomy.mask_plausibility import spacing_concerns
from ...anatomy.regions import ZONES, Regions, zone_map
from ...anatomy.sides import LEFT, RIGHT
from ...anatomy.user_mask import interpret_user_mask, misplaced_share
from ...core.checks import implausible, judge_concerns
from ...core.outputs import LabelClass, Map, Measure, Outputs
from ...core.palette import CYAN, FOREST, INDIGO, OLIVE, ORANGE, PURPLE, ROSE, SAND, SKY_BLUE, TEAL, WINE, YELLOW
from ...core.progress import Progress
from ...core.scan import EXPIRATION, INSPIRATION
from ..measures import by_region
from ..pair_checks import check_lungs, check_scans
from ..quality import anatomy_concerns
from ..step import Context, Step
from ..subject import Subject, named_for

COLOURS: tuple[str, ...] = (INDIGO, CYAN, TEAL, FOREST, OLIVE, SAND)
COLOURS += (ROSE, WINE, PURPLE, "#dddddd", "#6699cc", "#661100")
MAX_MISPLACED_SHARE = 0.04


def _numbered(keys: list[str]) -> tuple[LabelClass, ...]:
    return tuple(LabelClass(n + 1, key, key.replace("_", " ").capitalize(), COLOURS[n]) for n, key in enumerate(keys))


CLASSES = {
    "lungs": (LabelClass(RIGHT, "right", "Right lung", SKY_BLUE), LabelClass(LEFT, "left", "Left lung", ORANGE)),
    "airways": (LabelClass(1, "airways", "Airways", YELLOW),),
    "regions": _numbered(["_".join(zone) for zone in ZONES]),
    "lobes": _numbered(list(LOBES)),
}


def run(context: Context, progress: Progress) -> Outputs:
    subject, outputs = context.subject, Outputs()
    is_pair = EXPIRATION in subject.scans
    if is_pair:
        outputs.findings += check_scans(subject)
    for index, role in enumerate(subject.scans):
        outputs.add(
            _anatomy(subject, role, progress.part(index / len(subject.scans), (index + 1) / len(subject.scans)))
        )
    if is_pair:
        outputs.findings += list(check_lungs(subject, outputs))
    return outputs


def _anatomy(subject: Subject, role: str, progress: Progress) -> Outputs:
    scan, outputs = subject.scans[role], Outputs()
    outputs.findings += judge_concerns([*spacing_concerns(scan), *scan.concerns], role, subject.accept)
    coarse = coarsen_scan(scan)
    progress(0.25)
    airways = segment_airways(scan, coarse)
    progress(0.4)
    lobes = np.zeros(airways.shape, np.uint8)
    if role not in subject.masks:
        lungs = segment_lungs(scan, coarse, airways)
    else:
        sides, lobes = interpret_user_mask(subject.masks[role], scan, coarse, subject.mask_labels, f"the {role} mask")
        lungs = Lungs(sides, is_given=True)
        if (share := misplaced_share(coarse, sides)) > MAX_MISPLACED_SHARE:
            problem = f"About {share:.0%} of the {role} mask lies off the lungs, so it seems shifted or mirrored."
            outputs.findings.append(implausible("mask-position", subject.accept, problem, "Give this scan's own mask"))
    progress(0.8)
    calibration = calibrate(scan, coarse, lungs.sides)
    outputs.facts[named_for(role, "calibration")] = asdict(calibration)
    is_one_side = not all((lungs.sides == side).any() for side in (RIGHT, LEFT))
    has_named_parts = role in subject.masks and (is_one_side or 0 < len(np.unique(lobes[:, ::2, ::2])) - 1 < len(LOBES))
    concerns = anatomy_concerns(scan, coarse, lungs, airways, calibration, has_named_parts)
    outputs.findings += judge_concerns(concerns, role, subject.accept)
    zones = zone_map(lungs.sides, filter_spacing(scan))
    arrays = {"lungs": lungs.sides, "regions": zones}
    arrays |= {"airways": airways.view(np.uint8)} if role == INSPIRATION else {}
    arrays |= {"lobes": lobes} if lobes.any() else {}
    for name, array in arrays.items():
        title = named_for(role, name).replace("_", " ").capitalize()
        overlay = role == INSPIRATION and name != "regions"
        outputs.maps[named_for(role, name)] = Map(scan.hu.with_array(array), title, CLASSES[name], overlay=overlay)
    name, voxel_ml = "volume" if role == INSPIRATION else f"volume_{role}", scan.hu.geometry.voxel_ml
    regions = Regions(scan.hu.with_array(zones), scan.hu.with_array(lobes))
    outputs.measures += by_region(regions, zones, lambda own: {name: (len(own) * voxel_ml, "mL")})
    if role == INSPIRATION and scan.is_contiguous and airways.any():
        share = 100 * np.count_nonzero(airways) / np.count_nonzero(zones)
        outputs.measures.append(Measure("lungs", "awv", round(share, 4), "%"))
    return outputs


def _settings(subject: Subject) -> object:
    """Ids and dates stay out of fingerprints, so what the checks make of them stands in their place."""
    header_findings = list(check_scans(subject)) if EXPIRATION in subject.scans else []
    concerns = [scan.concerns for scan in subject.scans.values()]
    return subject.masks, subject.mask_labels, sorted(subject.accept), header_findings, concerns


STEP = Step("lungs", "Finding the lungs", run, cost=12, needs=(), settings=_settings)
