"""Choosing the steps for a subject, and running them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import LungTextureQuantError
from ..core.fingerprint import fingerprint
from ..core.outputs import Finding
from ..core.progress import Progress
from ..core.remedies import Action, Keyword, Remedy
from ..core.scan import EXPIRATION, INSPIRATION
from ..core.version import VERSION
from ..core.volume import Volume
from ..io.results import Results
from ..models.model_file import ModelFile
from .option import OptionValue
from .step import Context, Step, StepFailed
from .step_cache import StepCache
from .steps import STEPS
from .subject import Subject, input_facts


def wanted_steps(
    names: Sequence[str] | None, has_expiration: bool, models: Mapping[str, ModelFile], skip_unsuited: bool = False
) -> list[Step]:
    """The named steps with those that they need, in running order; by default, all that have their model.

    With ``skip_unsuited``, a model that lacks its expiration is no error: the run then skips its step.
    """
    steps = [
        step.for_model(models[step.name]) if step.for_model and step.name in models else step for step in STEPS.values()
    ]
    unsuited = [step for step in steps if step.for_model and step.needs_pair and not has_expiration]
    for step in unsuited:
        if not skip_unsuited and (names is None or step.name in names):
            raise LungTextureQuantError(
                f"The model {models[step.name].name} was trained with expirations, and needs one. ",
                Remedy(Action.GIVE_EXPIRATION, "Give ", Keyword("expiration")),
                ", or ",
                Remedy(Action.REMOVE_MODEL, "a model of inspirations alone"),
                ".",
            )
    if names is None:
        return [step for step in steps if not step.methods or step.name in models]
    if not names or set(names) - set(STEPS):
        unknown = ", ".join(sorted(set(names) - set(STEPS))) or "an empty list"
        raise LungTextureQuantError(Keyword("steps"), f" cannot take {unknown}. Choose from {', '.join(STEPS)}.")
    wanted = set(names)
    for step in reversed(steps):
        if step.name in wanted and step in unsuited:
            wanted.add("lungs")
        elif step.name in wanted:
            if step.needs_pair and not has_expiration:
                raise LungTextureQuantError(
                    f"The step {step.name} needs an expiration scan. ",
                    Remedy(Action.GIVE_EXPIRATION, "Give ", Keyword("expiration")),
                    ".",
                )
            if step.methods and step.name not in models:
                raise LungTextureQuantError(
                    f"The step {step.name} needs a model of your cohort. ",
                    Remedy(Action.GIVE_MODEL, "Give it with ", Keyword("models")),
                    ".",
                )
            wanted |= {*step.needs, *(step.prefers if has_expiration else ())}
    return [step for step in steps if step.name in wanted]


def checked_options(given: Mapping[str, object]) -> dict[str, OptionValue]:
    """The value of every step's options: as given, or else the default."""
    declared = {option.name: option for step in STEPS.values() for option in step.options}
    if unknown := sorted(set(given) - set(declared)):
        raise LungTextureQuantError(f"There is no setting {unknown[0]}. Choose from {', '.join(declared)}.")
    return {name: option.checked(given.get(name, option.default)) for name, option in declared.items()}


def skip_reason(step: Step, subject: Subject) -> str | None:
    """Why the inputs do not allow a step."""
    if step.needs_pair and EXPIRATION not in subject.scans:
        return "It needs an expiration scan."
    if step.needs_pair and not all(scan.is_contiguous for scan in subject.scans.values()):
        return "It needs contiguous slices in both scans: registration cannot follow lung across gaps."
    if step.needs_volume and not subject.scans[INSPIRATION].is_contiguous:
        return "It needs contiguous slices, since its model looks at lung in three dimensions."
    if step.needs_slices and subject.scans[INSPIRATION].is_contiguous:
        return "It needs single or spaced slices, since its model was fitted on such."
    return None


def run_steps(
    subject: Subject,
    steps: Sequence[Step],
    settings: dict[str, Any],
    progress: Progress,
    cache: StepCache | None = None,
) -> Results:
    subject = replace(subject, options=checked_options(subject.options))
    results = Results(record=_new_record(subject, steps, settings))
    context, skipped = Context(subject, results), results.record["skipped"]
    for step in steps:
        if step.for_model and step.name in skipped:
            message = f"The model {subject.models[step.name].name} is not applied. {skipped[step.name]}"
            results.findings.append(Finding("model-unsuited", message))
    steps = [step for step in steps if step.name not in skipped]
    marks = np.cumsum([0, *(step.cost for step in steps)]) / sum(step.cost for step in steps)
    for step, start, stop in zip(steps, marks[:-1].tolist(), marks[1:].tolist(), strict=True):
        if missing := [name for name in step.needs if name in skipped]:
            skipped[step.name] = f"It needs the step {missing[0]}."
        else:
            _take(step, context, progress.part(start, stop, step.activity), cache)
    del context  # its copies of the box make room for the whole label maps
    _labels_onto_stored_grids(results, subject)
    progress.part(1, 1, "Done")(1)
    return results


def _new_record(subject: Subject, steps: Sequence[Step], settings: dict[str, Any]) -> dict[str, Any]:
    options = {option.name: subject.options[option.name] for step in steps for option in step.options}
    return {
        "program_version": VERSION,
        "label": subject.label,
        "synthetic": subject.synthetic,
        "settings": settings | {"options": options},
        "inputs": {role: input_facts(scan, role in subject.masks) for role, scan in subject.scans.items()},
        "models": {step.name: subject.models[step.name].summary() for step in steps if step.name in subject.models},
        "fingerprints": {},
        "seconds": {},
        "skipped": {step.name: reason for step in steps if (reason := skip_reason(step, subject))},
        "outputs": {},
    }


def _take(step: Step, context: Context, progress: Progress, cache: StepCache | None) -> None:
    """Add a step's outputs to the results, from the cache if they are there, or else the reason why it has none."""
    results, record, began = context.results, context.results.record, time.perf_counter()
    progress(0)
    own = _fingerprint(step, context.subject, record)
    key = fingerprint(own, record | {"seconds": None}) if step.uses else own  # it may tell of the whole run
    outputs = cache.get(key) if cache else None
    if outputs is None:
        outputs = _run(step, context, progress)
        if cache:
            cache.put(key, outputs)
    if reason := outputs.record.get("withheld"):
        record["skipped"][step.name] = reason
        results.findings.insert(0, Finding(f"{step.name}-failed", reason))
        return
    results.add(outputs)
    measures = list(dict.fromkeys(row.measure for row in outputs.measures))
    record["fingerprints"][step.name] = own
    record["outputs"][step.name] = {"maps": [*outputs.maps], "arrays": [*outputs.arrays], "measures": measures}
    record["seconds"][step.name] = round(time.perf_counter() - began, 2)


def _fingerprint(step: Step, subject: Subject, record: dict[str, Any]) -> str:
    earlier = [record["fingerprints"].get(name) for name in (*step.needs, *step.prefers, *step.uses)]
    model = record["models"].get(step.name, {}).get("sha256")
    options = {option.name: subject.options[option.name] for option in step.options}
    return fingerprint(VERSION, step.name, record["inputs"], earlier, model, step.settings(subject), options)


def _run(step: Step, context: Context, progress: Progress) -> Results:
    outputs = Results()
    try:
        with threadpool_limits(1, "blas"):  # whose last digits would vary with its threads
            outputs.add(step.run(context, progress))
    except StepFailed as reason:
        outputs.record["withheld"] = str(reason)
    return outputs


def _labels_onto_stored_grids(results: Results, subject: Subject) -> None:
    """Give each label map the extent and the axis order of its scan's own file."""
    for name, item in results.maps.items():
        if item.classes:
            grid = subject.scans[EXPIRATION if name.startswith(f"{EXPIRATION}_") else INSPIRATION].stored_grid
            labels = item.volume.turned_towards(grid.directions).set_into(grid).array
            results.maps[name] = replace(item, volume=Volume(labels, grid))
