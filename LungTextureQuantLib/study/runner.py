"""Running the steps of one analysis."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.checks import overruled_checks
from ..core.fingerprint import fingerprint
from ..core.geometry import Geometry
from ..core.lookahead import Lookahead
from ..core.memory import release_freed_memory
from ..core.outputs import Finding, Map, Outputs
from ..core.progress import Progress
from ..core.roles import INSPIRATION, Role
from ..core.threads import has_room_side_by_side, map_in_threads
from ..core.version import VERSION
from ..core.volume import Volume
from ..io.record import RecordedSettings, StepOutputs, StudyRecord
from ..io.results import Results
from .context import Context
from .pair_checks import check_scans
from .selection import skip_reason
from .settings import Settings
from .staleness import Run, Scope, fingerprint_runs, plan_runs
from .step import Step, StepFailed, StepSkipped
from .step_cache import StepCache
from .visit import Visit, input_facts

FAILURE = "step_failure"
"""The fact under which a cache keeps why a step gave nothing."""
SKIP = "step_skip"
"""The same for a step that does not apply."""
StepCallback = Callable[[str, Outputs, Sequence[Finding]], None]
"""Takes the name of a run that has finished, its outputs, and the findings so far."""


def run_steps(
    visit: Visit,
    settings: Settings,
    steps: Sequence[Step],
    asked_for: RecordedSettings,
    progress: Progress,
    cache: StepCache | None = None,
    on_step: StepCallback | None = None,
) -> Results:
    """Run steps in their order, or take them from the cache. Label maps come back on the grids of the scans' files."""
    analysis = _Analysis(visit, settings, steps, asked_for, cache)
    costs = [analysis.steps[run.step].cost for run in analysis.plan]
    marks = (np.cumsum([0, *costs]) / sum(costs)).tolist()
    with threadpool_limits(1, "blas"), analysis.lookahead:  # BLAS's last digits would vary with its threads
        for run, start, stop in zip(analysis.plan, marks[:-1], marks[1:], strict=True):
            analysis.take(run, progress.part(start, stop, analysis.steps[run.step].activity))
            if on_step is not None:
                analysis.report(run, on_step)
    results = analysis.finish()
    progress.part(1, 1, "Done")(1)
    return results


class _Analysis:
    """Each run's outputs stay apart, under their plain names, until the end."""

    def __init__(
        self,
        visit: Visit,
        settings: Settings,
        steps: Sequence[Step],
        asked_for: RecordedSettings,
        cache: StepCache | None,
    ) -> None:
        self._visit = visit
        self._settings = settings
        self._cache = cache
        self._outputs: dict[Run, Outputs] = {}
        self._shared: dict[tuple[Role, str], Any] = {}
        self._record = _new_record(visit, settings, steps, asked_for)
        self._findings = list(check_scans(visit, settings.accept)) if len(visit.scans) > 1 else []
        skipped = self._record["skipped"]
        for step in steps:
            if step.for_model and step.name in skipped:
                message = f"The model {settings.models[step.name].name} is not applied. {skipped[step.name]}"
                self._findings.append(Finding("model-unsuited", message))
        self.steps = {step.name: step for step in steps if step.name not in skipped}
        self.plan = plan_runs(list(self.steps.values()), list(visit.scans))
        self._fingerprints = fingerprint_runs(self.plan, self._describe_inputs())
        self.lookahead = Lookahead()
        self._most_voxels = max(scan.hu.array.size for scan in visit.scans.values())
        self._runs_side_by_side = has_room_side_by_side(self._most_voxels)

    def take(self, run: Run, progress: Progress) -> None:
        """Keep a run's outputs, or else the reason why it has none."""
        step, record = self.steps[run.step], self._record
        if missing := self._missing_needs(run):
            record["skipped"].setdefault(run.name, f"It needs the step {missing[0]}.")
            return
        progress(0)
        self._offer_runs_after(run)
        outputs, seconds = self.lookahead.take(run, partial(self._compute_timed, run), progress)
        if reason := outputs.facts.get(SKIP):
            record["skipped"][run.name] = reason
            return
        if reason := outputs.facts.get(FAILURE):
            record["skipped"][run.name] = reason
            self._findings.insert(0, Finding(f"{run.name}-failed", reason))
            return
        self._outputs[run] = outputs
        self._findings += outputs.findings
        named = _named_for_role(outputs, run.role)
        listed = record["outputs"].setdefault(step.name, StepOutputs(maps=[], arrays=[], measures=[]))
        listed["maps"] += named.maps
        listed["arrays"] += named.arrays
        listed["measures"] += dict.fromkeys(row.measure for row in named.measures)
        record["fingerprints"][run.name] = self._fingerprints[run]
        record["seconds"][step.name] = round(record["seconds"].get(step.name, 0) + seconds, 2)

    def report(self, run: Run, on_step: StepCallback) -> None:
        if run in self._outputs:
            on_step(run.name, self._outputs[run], self._findings)

    def finish(self) -> Results:
        self._shared.clear()  # its copies of the box make room for the whole label maps
        release_freed_memory()
        places = [(run, name) for run, outputs in self._outputs.items() for name in outputs.maps]

        def turn_back(place: tuple[Run, str]) -> None:
            run, name = place
            maps = self._outputs[run].maps
            maps[name] = onto_stored_grid(maps[name], self._visit.scans[run.role].stored_grid)

        map_in_threads(turn_back, places, self._most_voxels)
        release_freed_memory()
        return self._gather(list(self._outputs), self._record)

    def _describe_inputs(self) -> dict[str, object]:
        """A scan's voxels stand for its series, spacing and offset too. No id or date goes into a fingerprint."""
        inputs = self._settings.describe_inputs()
        for role, scan in self._visit.scans.items():
            inputs[role] = self._record["inputs"][role], scan.concerns
            if role in self._visit.masks:
                inputs[role.prefixed("mask")] = fingerprint(self._visit.masks[role])
                inputs[role.prefixed("mask_labels")] = self._visit.mask_labels
        return inputs

    def _offer_runs_after(self, present: Run) -> None:
        """Those that have all the outputs that they read may go ahead, the longest first."""
        if not self._runs_side_by_side or self.lookahead.has_finished(present):  # a longer one may be ready in a moment
            return
        runs, skipped = list(self.plan), self._record["skipped"]
        for run in sorted(runs[runs.index(present) + 1 :], key=lambda run: -self.steps[run.step].cost):
            step = self.steps[run.step]
            if self._missing_needs(run):
                continue
            is_ready = all(each in self._outputs or each.name in skipped for each in self.plan[run].earlier)
            if is_ready and step.scope is not Scope.WHOLE_RUN:
                self.lookahead.offer(run, partial(self._compute_timed, run))
            elif step.prepare and Run("lungs", run.role) in self._outputs:
                self.lookahead.offer((run, "preparation"), partial(self._prepare, run))

    def _prepare(self, run: Run, progress: Progress) -> None:
        """Nobody takes this job, so an error in it is raised only when the run itself meets it."""
        step, lungs = self.steps[run.step], Run("lungs", run.role)
        if step.prepare:
            visit, earlier = self._visit.limited_to(self.plan[run].roles), {lungs: self._outputs[lungs]}
            step.prepare(Context(step, visit, self._settings, earlier, None, self._shared), progress)

    def _missing_needs(self, run: Run) -> list[str]:
        needed = {name for need in self.steps[run.step].needs for name in (need, Run(need, run.role).name)}
        return sorted(needed & set(self._record["skipped"]))

    def _compute_timed(self, run: Run, progress: Progress) -> tuple[Outputs, float]:
        began = time.perf_counter()
        outputs = self._compute(run, progress)
        if self._runs_side_by_side:
            release_freed_memory()
        return outputs, time.perf_counter() - began

    def _compute(self, run: Run, progress: Progress) -> Outputs:
        step, sources, key = self.steps[run.step], self.plan[run], self._fingerprints[run]
        earlier = {each: self._outputs[each] for each in sources.earlier if each in self._outputs}
        whole_run = None
        if step.scope is Scope.WHOLE_RUN:
            whole_run = self._gather(list(earlier), _without_timings_and_digests(self._record))
            key = fingerprint(key, whole_run.record, whole_run.findings)
        kept = self._cache.get(key) if self._cache else None
        if kept is not None and overruled_checks(kept.findings) <= set(self._settings.accept):
            return kept
        context = Context(step, self._visit.limited_to(sources.roles), self._settings, earlier, whole_run, self._shared)
        outputs = Results()
        try:
            outputs.add(step.run(context, progress))
        except StepFailed as reason:
            outputs.facts[FAILURE] = str(reason)
        except StepSkipped as reason:
            outputs.facts[SKIP] = str(reason)
        if self._cache:
            self._cache.put(key, outputs)
        return outputs

    def _gather(self, runs: Sequence[Run], record: StudyRecord) -> Results:
        results = Results(record=record)
        for run in runs:
            results.add(_named_for_role(self._outputs[run], run.role))
        results.findings = list(self._findings)
        return results


def _new_record(visit: Visit, settings: Settings, steps: Sequence[Step], asked_for: RecordedSettings) -> StudyRecord:
    options = {option.name: settings.options[option.name] for step in steps for option in step.options}
    return StudyRecord(
        program_version=VERSION,
        label=settings.label,
        synthetic=settings.synthetic,
        settings={**asked_for, "options": options},
        inputs={role.value: input_facts(scan, role in visit.masks) for role, scan in visit.scans.items()},
        models={step.name: settings.models[step.name].summary() for step in steps if step.name in settings.models},
        fingerprints={},
        seconds={},
        skipped={step.name: reason for step in steps if (reason := skip_reason(step, visit))},
        outputs={},
    )


def _without_timings_and_digests(record: StudyRecord) -> StudyRecord:
    return StudyRecord(
        program_version=record["program_version"],
        label=record["label"],
        synthetic=record["synthetic"],
        inputs=record["inputs"],
        models=record["models"],
        skipped=dict(record["skipped"]),
    )


def _named_for_role(outputs: Outputs, role: Role) -> Outputs:
    """Only the inspiration's maps are shown over the inspiration."""
    if role is INSPIRATION:
        return outputs
    return Outputs(
        maps={
            role.prefixed(name): replace(item, title=role.titled(item.title), overlay=False)
            for name, item in outputs.maps.items()
        },
        arrays={role.prefixed(name): arrays for name, arrays in outputs.arrays.items()},
        pages={role.prefixed(name): page for name, page in outputs.pages.items()},
        measures=[row._replace(measure=role.suffixed(row.measure)) for row in outputs.measures],
        facts={role.prefixed(name): value for name, value in outputs.facts.items()},
    )


def onto_stored_grid(item: Map, grid: Geometry) -> Map:
    """Give a label map the extent and the axis order of its scan's own file."""
    if not item.classes:
        return item
    return replace(item, volume=Volume(item.volume.turned_towards(grid.directions).set_into(grid).array, grid))
