"""Plausibility checks, which stop an analysis unless the user overrules them by name."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from .errors import LungTextureQuantError
from .outputs import Finding
from .remedies import Accept, Part

CHECKS = (
    "patient",
    "dates",
    "same-scan",
    "swapped",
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


def implausible(check: str, accepted: Collection[str], problem: str, advice: Part) -> Finding:
    """Stop with the problem and the way out or, if the check is overruled, return the problem as a finding."""
    if check not in accepted:
        raise LungTextureQuantError(f"{problem} ", advice, Accept(check), ".")
    return Finding(f"accepted-{check}", f"{problem} This check was overruled.")


def judge_concerns(concerns: Iterable[Concern], role: str, accepted: Collection[str]) -> list[Finding]:
    """The findings about the scan with this role. Stops at the first check that is not overruled."""
    findings = []
    for code, problem, advice in concerns:
        if code == "named-expiration" and role != "inspiration":
            continue
        if code in CHECKS:
            findings.append(implausible(code, accepted, f"The {role} {problem}", advice))
        else:
            findings.append(Finding(code if role == "inspiration" else f"{role}-{code}", f"The {role} {problem}"))
    return findings
