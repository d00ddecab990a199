"""Whether two scans can be one person's inspiration and expiration."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from ..core.checks import implausible
from ..core.outputs import Finding
from ..core.remedies import Action, Remedy
from ..core.roles import EXPIRATION, INSPIRATION
from .visit import Visit

MAX_DAYS_APART = 30
SWAPPED_FROM_RATIO = 1.05
"""Expiration over inspiration volume. The sickest lungs barely deflate, hence the margin."""
SWAPPED_FROM_HU = 30.0
LITTLE_CHANGE_FROM_RATIO = 0.9
SAME_BREATH_WITHIN = 0.03


def check_scans(visit: Visit, accept: Collection[str]) -> Iterator[Finding]:
    """What headers and voxels can tell before any work is done. No message repeats an id or a date."""
    first, second = visit.scans[INSPIRATION], visit.scans[EXPIRATION]
    if differ(first.identity.patient_id, second.identity.patient_id):
        yield implausible("patient", accept, "The two scans have different patient ids.", "Check the pair")
    if abs(days_between(first.identity.study_date, second.identity.study_date)) > MAX_DAYS_APART:
        problem = f"The two scans' study dates are more than {MAX_DAYS_APART} days apart."
        yield implausible("dates", accept, problem, "Give the two scans of one visit")
    if np.array_equal(first.hu.array, second.hu.array):
        problem = "The inspiration and the expiration are the same scan."
        yield implausible("same-scan", accept, problem, "Give the other scan, or no expiration")
    if differ(first.acquisition.kernel, second.acquisition.kernel):
        yield Finding(
            "kernels-differ",
            f"The two scans have different kernels ({first.acquisition.kernel} and {second.acquisition.kernel}). "
            "Their low attenuation areas cannot be compared.",
        )


class ScannedLungs(NamedTuple):
    """``coverage`` has the concerns by which they are not two whole lungs."""

    volume_ml: float
    median_hu: float
    coverage: set[str]


def check_lungs(inhaled: ScannedLungs, exhaled: ScannedLungs, accept: Collection[str]) -> Iterator[Finding]:
    """Compare volumes if both masks show the same whole lungs, and otherwise densities."""
    ratio = exhaled.volume_ml / inhaled.volume_ml
    is_partial = (inhaled.coverage | exhaled.coverage) - {"one-lung", "small-chest"}
    if is_partial or "one-lung" in inhaled.coverage ^ exhaled.coverage:
        if exhaled.median_hu < inhaled.median_hu - SWAPPED_FROM_HU:
            yield _swapped(
                accept,
                f"denser in the inspiration ({inhaled.median_hu:.0f} HU) than in the expiration "
                f"({exhaled.median_hu:.0f} HU)",
            )
    elif ratio > SWAPPED_FROM_RATIO:
        yield _swapped(
            accept,
            f"larger in the expiration ({exhaled.volume_ml:.0f} mL) than in the inspiration "
            f"({inhaled.volume_ml:.0f} mL)",
        )
    elif ratio > LITTLE_CHANGE_FROM_RATIO:
        yield Finding(
            "little-volume-change",
            f"The expiration holds {ratio:.0%} of the inspiration's volume. That is severe gas trapping or a breath "
            "that was not let out; in the second case fSAD is overstated.",
        )


def check_motion(jacobians: np.ndarray, accept: Collection[str]) -> Iterator[Finding]:
    """What only registration shows, whatever the two scans cover and however they were reconstructed."""
    if np.median(jacobians) > SWAPPED_FROM_RATIO:
        yield _swapped(accept, f"{np.median(jacobians):.2f} times as large in the expiration as in the inspiration")
    if np.median(np.abs(jacobians - 1)) < SAME_BREATH_WITHIN:
        problem = "The lungs do not change between the two scans, so they seem to be of the same breath-hold."
        yield implausible("same-scan", accept, problem, "Give the other scan, or no expiration")


def _swapped(accept: Collection[str], how: str) -> Finding:
    return implausible(
        "swapped",
        accept,
        f"The lungs are {how}, so the scans seem to be swapped.",
        Remedy(Action.SWAP_SCANS, "Exchange them"),
    )


def differ(one: str | None, other: str | None) -> bool:
    """Whether two values from headers are both known, and not the same."""
    return bool(one and other and one.casefold() != other.casefold())


def days_between(one: str | None, other: str | None) -> int:
    """From one DICOM date to another; 0 if either is unknown."""
    try:
        first, second = (date.fromisoformat((text or "").replace(".", "")) for text in (one, other))
    except ValueError:  # absent, or blanked by an anonymiser
        return 0
    return (second - first).days
