"""Choosing the steps of an analysis, with their options and models."""

import os
from collections.abc import Mapping, Sequence

from ..core.errors import LungTextureQuantError
from ..core.remedies import Action, Keyword, Remedy
from ..core.roles import EXPIRATION, INSPIRATION
from ..models.model_file import BUNDLED_KINDS, ModelFile
from .option import OptionValue
from .staleness import Scope
from .step import Step
from .steps import STEPS
from .visit import Visit

GIVE_EXPIRATION = Remedy(Action.GIVE_EXPIRATION, "Give ", Keyword(EXPIRATION.value))


def steps_under(models: Mapping[str, ModelFile]) -> list[Step]:
    """Every step in running order, with the needs that it has under its model."""
    return [
        step.for_model(models[step.name]) if step.for_model and step.name in models else step for step in STEPS.values()
    ]


def wanted_steps(
    names: Sequence[str] | None, has_expiration: bool, models: Mapping[str, ModelFile], skip_unsuited: bool = False
) -> list[Step]:
    """The named steps with those that they need, in running order; by default, all that have their model.

    With ``skip_unsuited``, a model that lacks its expiration is no error: the run then skips its step.
    """
    steps = steps_under(models)
    lacking = {step.name for step in steps if step.scope is Scope.PAIR and not has_expiration}
    unsuited = [step.name for step in steps if step.for_model and step.name in lacking]
    for name in unsuited:
        if not skip_unsuited and (names is None or name in names):
            raise LungTextureQuantError(
                f"The model {models[name].name} was trained with expirations, and needs one. ",
                GIVE_EXPIRATION,
                ", or ",
                Remedy(Action.REMOVE_MODEL, "a model of inspirations alone"),
                ".",
            )
    basic = {step.name for step in steps if step.runs_always}
    if names is None:
        return [
            step for step in steps if (not step.methods or step.name in models) and step.name not in basic & lacking
        ]
    if not names or set(names) - set(STEPS):
        unknown = ", ".join(sorted(set(names) - set(STEPS))) or "an empty list"
        raise LungTextureQuantError(Keyword("steps"), f" cannot take {unknown}. Choose from {', '.join(STEPS)}.")
    wanted = (set(names) - basic) | (basic - lacking)
    for step in reversed(steps):
        if step.name not in wanted or step.name in unsuited:
            continue
        if step.name in lacking:
            raise LungTextureQuantError(f"The step {step.name} needs an expiration scan. ", GIVE_EXPIRATION, ".")
        if step.methods and step.name not in models:
            raise LungTextureQuantError(
                f"The step {step.name} needs a model of your cohort. ",
                Remedy(Action.GIVE_MODEL, "Give it with ", Keyword("models")),
                ".",
            )
        wanted |= set(step.needs) | (set(step.prefers) - lacking)
    return [step for step in steps if step.name in wanted]


def skip_reason(step: Step, visit: Visit) -> str | None:
    """Why the scans do not allow a step."""
    is_contiguous = visit.scans[INSPIRATION].is_contiguous
    if step.scope is Scope.PAIR:
        if len(visit.scans) < 2:
            return "It needs an expiration scan."
        if step.needs_volume and not all(scan.is_contiguous for scan in visit.scans.values()):
            return "It needs contiguous slices in both scans: registration cannot follow lung across gaps."
    if step.needs_volume and not is_contiguous:
        return "It needs contiguous slices, since it looks at lung in three dimensions."
    if step.needs_slices and is_contiguous:
        return "It needs single or spaced slices, since its model was fitted on such."
    return None


def checked_options(given: Mapping[str, object]) -> dict[str, OptionValue]:
    """The value of every step's options: as given, or else the default."""
    declared = {option.name: option for step in STEPS.values() for option in step.options}
    if unknown := sorted(set(given) - set(declared)):
        raise LungTextureQuantError(f"There is no setting {unknown[0]}. Choose from {', '.join(declared)}.")
    return {name: option.checked(given.get(name, option.default)) for name, option in declared.items()}


def load_models(paths: Sequence[str | os.PathLike[str]]) -> dict[str, ModelFile]:
    """The model of each kind: the given one, or else the bundled one."""
    models: dict[str, ModelFile] = {}
    for path in paths:
        model = ModelFile.load(path)
        if model.kind not in STEPS or model.method not in STEPS[model.kind].methods:
            raise LungTextureQuantError(
                f"This version cannot apply the model {path} ({model.kind}, {model.method}). ",
                Remedy(Action.UPDATE_FOR_MODEL, "Update LungTextureQuant"),
                ".",
            )
        if model.kind in models:
            raise LungTextureQuantError(
                f"Two {model.kind} models were given. ",
                Remedy(Action.REMOVE_MODEL, "Give one ", Keyword("models"), " of each kind"),
                ".",
            )
        models[model.kind] = model
    return {kind: ModelFile.bundled(kind) for kind in BUNDLED_KINDS if kind not in models} | models
