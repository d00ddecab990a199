"""How the classes of the parametric response map changed, where both visits have one."""

from dataclasses import replace

import numpy as np

from ...core.measures import PRM_SHARE, prm_transition_kinds, prm_transition_name
from ...core.outputs import Change, Finding, Outputs
from ..measures import class_shares, measure_row
from ..steps.prm import CLASSES
from .analysed_visit import VISIT_TITLES
from .density_changes import NO_LIMIT, change_row
from .registered_visits import RegisteredVisits

SAME_EXPIRATION_WITHIN = 0.05
"""Of the ratio of the expiration's volume to the inspiration's. A heuristic."""


def compare_prm(pair: RegisteredVisits) -> tuple[Outputs, list[Change]]:
    """Both maps in the baseline's box, the share of lung that went from each class to each, and the classes' change.

    All are of the lung that has a class at both visits. No limit is known for them.
    """
    baseline, followup = pair.visits
    lacking = [
        title
        for title, visit in zip(VISIT_TITLES.values(), pair.visits, strict=True)
        if "prm" not in visit.results.maps
    ]
    if len(lacking) == 1:
        message = f"The {lacking[0]} has no map of gas trapping, so its change is not given."
        return Outputs(findings=[Finding("no-prm-change", message)]), []
    if lacking:
        return Outputs(), []
    earlier = baseline.labels("prm").array
    later = pair.carry_back(followup.labels("prm"), baseline.hu.geometry, nearest=True)
    regions = pair.regions[0].within((earlier > 0) & (later > 0))
    outputs = Outputs()
    for (name, title), labels in zip(VISIT_TITLES.items(), (earlier, later), strict=True):
        volume = baseline.hu.with_array(labels * (regions.zones.array > 0))
        outputs.maps[f"{name}_prm"] = replace(baseline.results.maps["prm"], volume=volume, title=f"PRM at {title}")
    base = np.uint8(len(CLASSES) + 1)
    kinds = prm_transition_kinds(CLASSES)
    for region, counts in regions.counts(earlier * base + later):
        shares = {
            prm_transition_name(old, new): counts[old.value * base + new.value] for old in CLASSES for new in CLASSES
        }
        outputs.measures += [measure_row(region, name, 100 * own / counts.sum(), kinds) for name, own in shares.items()]
    ratios = [visit.results.measure("volume_ratio") for visit in pair.visits]
    if abs(ratios[1] - ratios[0]) > SAME_EXPIRATION_WITHIN:
        message = (
            f"The expiration holds {ratios[0]:.0%} of the inspiration's volume at baseline and {ratios[1]:.0%} at "
            "follow-up. Another effort changes the PRM classes just as disease does."
        )
        outputs.findings.append(Finding("expirations-differ", message))
    before, after = (class_shares(regions, labels, PRM_SHARE, CLASSES) for labels in (earlier, later))
    rows = zip(before, after, strict=True)
    return outputs, [change_row(*old[:2], old.value, new.value, NO_LIMIT, old.unit) for old, new in rows]
