"""Whether two scans can be one person's inspiration and expiration."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ..core.checks import implausible
from ..core.outputs import Finding, Outputs
from ..core.remedies import Action, Remedy
from ..core.scan import EXPIRATION, INSPIRATION
from .quality import INCOMPLETE
from .subject import Subject, named_for

MAX_DAYS_APART = 30
SWAPPED_FROM_RATIO = 1.05
"""Expiration over inspiration volume. The sickest lungs barely deflate, hence the margin."""
SWAPPED_FROM_HU = 30.0
LITTLE_CHANGE_FROM_RATIO = 0.9
SAME_BREATH_WITHIN = 0.03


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


def check_lungs(subject: Subject, lungs: Outputs) -> Iterator[Finding]:
    """Compare volumes if both masks show the same whole lungs, and otherwise densities."""
    inspiration_ml, expiration_ml = lungs.measure("volume"), lungs.measure("volume_expiration")
    ratio, codes = expiration_ml / inspiration_ml, {finding.code for finding in lungs.findings}
    partial = {code.removeprefix("expiration-") for code in codes} & (INCOMPLETE | {"in-plane"}) - {"one-lung"}
    if partial or ("one-lung" in codes) != ("expiration-one-lung" in codes):
        inhaled, exhaled = (
            np.median(subject.scans[role].hu.array[lungs.maps[named_for(role, "lungs")].volume.array > 0])
            for role in (INSPIRATION, EXPIRATION)
        )
        if exhaled < inhaled - SWAPPED_FROM_HU:
            yield _swapped(
                subject, f"denser in the inspiration ({inhaled:.0f} HU) than in the expiration ({exhaled:.0f} HU)"
            )
    elif ratio > SWAPPED_FROM_RATIO:
        yield _swapped(
            subject,
            f"larger in the expiration ({expiration_ml:.0f} mL) than in the inspiration ({inspiration_ml:.0f} mL)",
        )
    elif ratio > LITTLE_CHANGE_FROM_RATIO:
        yield Finding(
            "little-volume-change",
            f"The expiration holds {ratio:.0%} of the inspiration's volume. That is severe gas trapping or a breath "
            "that was not let out; in the second case fSAD is overstated.",
        )


def check_motion(subject: Subject, jacobians: np.ndarray) -> Iterator[Finding]:
    """What only registration shows, whatever the two scans cover and however they were reconstructed."""
    if np.median(jacobians) > SWAPPED_FROM_RATIO:
        yield _swapped(subject, f"{np.median(jacobians):.2f} times as large in the expiration as in the inspiration")
    if np.median(np.abs(jacobians - 1)) < SAME_BREATH_WITHIN:
        problem = "The lungs do not change between the two scans, so they seem to be of the same breath-hold."
        yield implausible("same-scan", subject.accept, problem, "Give the other scan, or no expiration")


def _swapped(subject: Subject, how: str) -> Finding:
    return implausible(
        "swapped",
        subject.accept,
        f"The lungs are {how}, so the scans seem to be swapped.",
        Remedy(Action.SWAP_SCANS, "Exchange them"),
    )


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.casefold() != other.casefold())


def _days_apart(one: str | None, other: str | None) -> int:
    try:
        first, second = (date.fromisoformat((text or "").replace(".", "")) for text in (one, other))
    except ValueError:  # absent, or blanked by an anonymiser
        return 0
    return abs((first - second).days)
