"""Plausibility checks, which stop an analysis unless the user overrules them by name."""

from collections.abc import Collection

from .errors import LungTextureQuantError
from .outputs import Finding

CHECKS = ("patient", "dates", "same-scan", "swapped", "mask-position", "orientation")


def implausible(check: str, accepted: Collection[str], problem: str, advice: str) -> Finding:
    """Stop with the problem and the way out or, if the check is overruled, return the problem as a finding."""
    if check not in accepted:
        raise LungTextureQuantError(f"{problem} {advice}, or give --accept {check} if this is right.")
    return Finding(f"accepted-{check}", f"{problem} This check was overruled.")
