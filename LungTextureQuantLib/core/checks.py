"""Plausibility checks, which stop an analysis unless the user overrules them by name."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .errors import LungTextureQuantError
from .names import split_names
from .outputs import Finding
from .remedies import Accept, Keyword, Part
from .roles import INSPIRATION

CHECKS = (
    "patient",
    "dates",
    "same-scan",
    "swapped",
    "order",
    "mask-position",
    "orientation",
    "missing-slices",
    "slab",
    "lung-size",
    "lung-mask",
)


class Concern(NamedTuple):
    """Something about one scan that bears on its figures.

    Attributes:
        code: A finding's code, or one of ``CHECKS``, which then stops the analysis.
        problem: Goes after "The inspiration", as in "lacks 2 slices at 41.0 mm." It holds no path, UID or date.
        advice: The way out of a check, as in "Export the series again".
    """

    code: str
    problem: str
    advice: str = ""


def parse_accepted(accept: str | Sequence[str]) -> tuple[str, ...]:
    """The checks that a user overrules."""
    names = split_names(accept)
    if unknown := sorted(set(names) - set(CHECKS)):
        raise LungTextureQuantError(
            Keyword("accept"), f" knows no check {unknown[0]}. Choose from {', '.join(CHECKS)}."
        )
    return names


def overruled_checks(findings: Iterable[Finding]) -> set[str]:
    """The checks without which the work that gave these findings would have stopped."""
    codes = {finding.code for finding in findings}
    return {check for check in CHECKS if f"accepted-{check}" in codes}


def implausible(check: str, accepted: Collection[str], problem: str, advice: Part) -> Finding:
    """Stop with the problem and the way out or, if the check is overruled, return the problem as a finding."""
    if check not in accepted:
        raise LungTextureQuantError(f"{problem} ", advice, Accept(check), ".")
    return Finding(f"accepted-{check}", f"{problem} This check was overruled.")


def judge_concerns(concerns: Iterable[Concern], role: str, accepted: Collection[str]) -> list[Finding]:
    """The findings about the scan with this role. Stops at the first check that is not overruled."""
    findings = []
    for code, problem, advice in concerns:
        if code == "named-expiration" and role != INSPIRATION:
            continue
        if code in CHECKS:
            findings.append(implausible(code, accepted, f"The {role} {problem}", advice))
        else:
            findings.append(Finding(code if role == INSPIRATION else f"{role}-{code}", f"The {role} {problem}"))
    return findings
