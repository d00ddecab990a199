"""Whether two scans can be one person's inspiration and expiration."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ..core.checks import implausible
from ..core.outputs import Finding
from ..core.scan import EXPIRATION, INSPIRATION
from .subject import Subject

MAX_DAYS_APART = 30
SWAPPED_FROM_RATIO = 1.05
"""Expiration over inspiration volume. The sickest lungs barely deflate, hence the margin."""
LITTLE_CHANGE_FROM_RATIO = 0.9


def check_scans(subject: Subject) -> Iterator[Finding]:
    """What headers and voxels can tell before any work is done. No message repeats an id or a date."""
    first, second = subject.scans[INSPIRATION], subject.scans[EXPIRATION]
    if _differ(first.identity.patient_id, second.identity.patient_id):
        yield implausible("patient", subject.accept, "The two scans have different patient ids.", "Check the pair")
    if _days_apart(first.identity.study_date, second.identity.study_date) > MAX_DAYS_APART:
        problem = f"The two scans' study dates are more than {MAX_DAYS_APART} days apart."
        yield implausible("dates", subject.accept, problem, "Give the two scans of one visit")
    if np.array_equal(first.hu.array, second.hu.array):
        problem = "The inspiration and the expiration are the same scan."
        yield implausible("same-scan", subject.accept, problem, "Give the other scan, or no expiration")
    if _differ(first.acquisition.kernel, second.acquisition.kernel):
        yield Finding(
            "kernels-differ",
            f"The two scans have different kernels ({first.acquisition.kernel} and {second.acquisition.kernel}). "
            "Their low attenuation areas cannot be compared.",
        )


def check_volumes(subject: Subject, inspiration_ml: float, expiration_ml: float) -> Iterator[Finding]:
    ratio = expiration_ml / inspiration_ml
    if ratio > SWAPPED_FROM_RATIO:
        problem = (
            f"The lungs are larger in the expiration ({expiration_ml:.0f} mL) than in the inspiration "
            f"({inspiration_ml:.0f} mL), so the scans seem to be swapped."
        )
        yield implausible("swapped", subject.accept, problem, "Exchange them")
    elif ratio > LITTLE_CHANGE_FROM_RATIO:
        yield Finding(
            "little-volume-change",
            f"The expiration holds {ratio:.0%} of the inspiration's volume. That is severe gas trapping or a breath "
            "that was not let out; in the second case fSAD is overstated.",
        )


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.casefold() != other.casefold())


def _days_apart(one: str | None, other: str | None) -> int:
    try:
        first, second = (date.fromisoformat((text or "").replace(".", "")) for text in (one, other))
    except ValueError:  # absent, or blanked by an anonymiser
        return 0
    return abs((first - second).days)
