"""Whether two scans can be one patient's baseline and follow-up. No message repeats an id or a date."""

from collections.abc import Collection, Iterator

import numpy as np

from ...core.checks import implausible
from ...core.errors import LungTextureQuantError
from ...core.outputs import Finding
from ...core.scan import Scan
from ..pair_checks import days_between, differ
from .analysed_visit import VISIT_TITLES


def check_visits(baseline: Scan, followup: Scan, accept: Collection[str]) -> Iterator[Finding]:
    """What headers and voxels can tell before any work is done. Registration then shows if the lungs are the same."""
    for title, scan in zip(VISIT_TITLES.values(), (baseline, followup), strict=True):
        if not scan.is_contiguous:
            raise LungTextureQuantError(
                f"The {title} has single or spaced slices, and registration cannot follow lung across gaps. Give "
                "contiguous slices, or analyse each visit alone."
            )
    if differ(baseline.identity.patient_id, followup.identity.patient_id):
        yield implausible("patient", accept, "The two visits have different patient ids.", "Check the pair")
    if days_between(baseline.identity.study_date, followup.identity.study_date) < 0:
        yield implausible("order", accept, "The follow-up's study date is before the baseline's.", "Exchange them")
    if np.array_equal(baseline.hu.array, followup.hu.array):
        problem = "The baseline and the follow-up are the same scan."
        yield implausible("same-scan", accept, problem, "Give the other visit's scan")


def describe_checks(baseline: Scan, followup: Scan) -> dict[str, bool]:
    """What the headers allowed ``check_visits`` to confirm."""
    first = baseline.identity
    second = followup.identity
    return {
        "same_patient_id": bool(first.patient_id and second.patient_id)
        and not differ(first.patient_id, second.patient_id),
        "dates_in_order": days_between(first.study_date, second.study_date) > 0,
    }
