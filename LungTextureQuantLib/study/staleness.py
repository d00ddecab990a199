"""What each step's results rest on, and so when they are stale: for the step cache, a batch and the panel alike.

Inputs are named as the keywords of ``analyze``, the steps' options, and ``model_input``. Each front end describes
them in its own way: by voxels, by a table's cells, or by the nodes of a scene. This file imports nothing heavy.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from ..core.fingerprint import fingerprint
from ..core.roles import INSPIRATION, Role
from ..core.version import VERSION
from ..io.scan_input import scan_keywords
from .option import Option


class Scope(StrEnum):
    """The scans that a step sees."""

    EACH_SCAN = "each scan"
    """It runs once for every scan, and sees that one."""
    INSPIRATION = "inspiration"
    PAIR = "pair"
    WHOLE_RUN = "whole run"
    """It sees whichever scans there are, and every finding."""


@dataclass(frozen=True, kw_only=True)
class StepOutline:
    """A step without its code.

    Attributes:
        needs: Steps that it brings in, and is skipped without.
        optional: Steps whose outputs it takes if they ran. They need not exist.
        settings: The keywords of ``analyze`` that it reads, apart from those of its scans.
        options: What users can set for it.
        methods: Those of the model files that it applies, whose kind is its name. Without a model it does not run.
        runs_always: It is part of every analysis that has its scans, asked for or not.
    """

    name: str
    title: str
    scope: Scope = Scope.INSPIRATION
    needs: tuple[str, ...] = ("lungs", "regions")
    optional: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    methods: tuple[str, ...] = ()
    runs_always: bool = False

    def to_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in StepOutline.__dataclass_fields__}
        return own | {"options": [asdict(option) for option in self.options]}

    @staticmethod
    def from_json(own: Mapping[str, Any]) -> "StepOutline":
        options = tuple(Option(**fields) for fields in own["options"])
        return StepOutline(**{**own, "scope": Scope(own["scope"]), "options": options})


class Run(NamedTuple):
    """One step on one scan. A step with a wider scope has a single run, under the inspiration's role."""

    step: str
    role: Role = INSPIRATION

    @property
    def name(self) -> str:
        return self.role.prefixed(self.step)


class Sources(NamedTuple):
    """What a run sees, and all the inputs and runs that it rests on, directly or through others."""

    roles: tuple[Role, ...]
    earlier: tuple[Run, ...]
    all_inputs: tuple[str, ...]
    all_runs: tuple[Run, ...]


def model_input(step: str) -> str:
    return f"{step} model"


def plan_runs(steps: Sequence[StepOutline], roles: Sequence[Role]) -> dict[Run, Sources]:
    """The runs of some steps on a visit's scans, in order. A step that lacks its scans has none."""
    plan: dict[Run, Sources] = {}
    for step in steps:
        for seen in _scans_seen(step.scope, roles):
            earlier = tuple(run for run in plan if run.step in (*step.needs, *step.optional) and run.role in seen)
            inputs = [name for role in seen for name in (*scan_keywords(role), role.prefixed("mask_labels"))]
            inputs += [*step.settings, *(option.name for option in step.options), model_input(step.name)]
            inputs += [name for run in earlier for name in plan[run].all_inputs]
            runs = [each for run in earlier for each in (*plan[run].all_runs, run)]
            plan[Run(step.name, seen[0])] = Sources(
                seen, earlier, tuple(dict.fromkeys(inputs)), tuple(dict.fromkeys(runs))
            )
    return plan


def fingerprint_runs(plan: Mapping[Run, Sources], inputs: Mapping[str, object]) -> dict[Run, str]:
    """A digest for each run, which changes when and only when something that it rests on does.

    Args:
        inputs: A description of each input that is given.
    """
    return {
        run: fingerprint(VERSION, run, sources.all_runs, {name: inputs.get(name) for name in sources.all_inputs})
        for run, sources in plan.items()
    }


def find_stale_runs(plan: Mapping[Run, Sources], changed: Collection[str]) -> dict[Run, str]:
    """The runs that rest on a changed input, each with the first such input."""
    causes = {run: [name for name in sources.all_inputs if name in changed] for run, sources in plan.items()}
    return {run: names[0] for run, names in causes.items() if names}


def _scans_seen(scope: Scope, roles: Sequence[Role]) -> list[tuple[Role, ...]]:
    if scope is Scope.EACH_SCAN:
        return [(role,) for role in roles]
    if scope is Scope.INSPIRATION:
        return [(INSPIRATION,)]
    return [] if scope is Scope.PAIR and len(roles) < 2 else [tuple(roles)]
