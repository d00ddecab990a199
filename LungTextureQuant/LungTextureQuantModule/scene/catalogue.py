"""The outlines of the steps that gave a case's results. A scene keeps them, since importing the steps is slow."""

from typing import Any

from LungTextureQuantLib.core.roles import Role
from LungTextureQuantLib.study.staleness import Run, Scope, StepOutline

from .case import Case

FIRST_RELEASE: dict[str, dict[str, Any]] = {
    "lungs": {"title": "Lungs", "scope": Scope.EACH_SCAN},
    "density": {"title": "Density", "scope": Scope.EACH_SCAN, "settings": ["reference_volume"]},
    "subtypes": {"title": "Emphysema subtypes (IGMRF)"},
    "tissue": {"title": "Tissue classes (Minkowski)"},
    "motion": {"title": "Registration and mechanics", "scope": Scope.PAIR},
    "prm": {"title": "Gas trapping (PRM)", "scope": Scope.PAIR},
    "multiscale": {"title": "Multi-scale features"},
    "phenotypes": {"title": "Phenotypes", "scope": Scope.WHOLE_RUN},
    "patterns": {"title": "Latent patterns", "scope": Scope.WHOLE_RUN},
    "report": {"title": "Report", "scope": Scope.WHOLE_RUN, "settings": ["label"]},
}
"""What scenes of version 0.1.0 do not say of its steps."""


def stepOutlines(case: Case) -> dict[str, StepOutline]:
    """By name, in running order."""
    return {step["name"]: StepOutline.from_json(_migrated(step)) for step in case.summary.get("catalogue", ())}


def runTitles(case: Case) -> dict[str, str]:
    """By the name of each step, and of its run on each further scan."""
    steps = stepOutlines(case).values()
    return {Run(step.name, role).name: role.titled(step.title) for step in steps for role in Role}


def _migrated(step: dict[str, Any]) -> dict[str, Any]:
    if "scope" in step:
        return step
    own = {"name": step["name"], "scope": Scope.INSPIRATION, "needs": step["after"], "options": step["options"]}
    return own | FIRST_RELEASE[step["name"]]
