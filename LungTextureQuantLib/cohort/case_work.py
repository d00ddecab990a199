"""What a worker does with one case. It writes only to the run's scratch folder; the driver publishes."""

import base64
from pathlib import Path
from typing import Any, Literal

from ..core.checks import parse_accepted
from ..core.errors import Cancelled, LungTextureQuantError
from ..core.progress import Progress, ProgressCallback
from ..core.remedies import Action, Keyword, Part, Remedy
from ..core.version import VERSION
from ..io.atomic import CannotSave, cannot_save
from ..io.results import Results
from ..report.thumbnail import thumbnail
from ..study.analysis import analyze
from ..study.comparison.analysed_visit import MAPS_READ, AnalysedVisit
from ..study.comparison.assembly import compare_analysed
from .case_inputs import content_digest, file_state
from .case_process import CaseSummary, Job, Outcome
from .finished_batch import FinishedCase, read_inspiration
from .mask_check import left_out_percent


def work_on(job: Job, progress: ProgressCallback) -> Outcome:
    try:
        return _analysed(job, progress)
    except CannotSave as error:
        return {"stop": cannot_save(job["out"], error.reason).to_json()}
    except LungTextureQuantError as error:
        return {"failure": error.to_json()}
    except MemoryError:
        fewer = Remedy(Action.FEWER_WORKERS, "Give fewer ", Keyword("workers"))
        return _end("failure", "The memory ran out. ", fewer, ", or crop the scan to the chest.")
    except Exception as error:  # a fault of ours must not take the other cases with it
        return _end("failure", f"The analysis stopped at an unexpected {type(error).__name__}.", private=str(error))


def _end(key: Literal["failure", "stop"], *parts: Part, private: str = "") -> Outcome:
    error = LungTextureQuantError(*parts, private=private).to_json()
    return Outcome(stop=error) if key == "stop" else Outcome(failure=error)


def _analysed(job: Job, progress: ProgressCallback) -> Outcome:
    inputs = dict(job["inputs"])
    folder = Path(job["folder"])
    if job["version"] != VERSION:
        return _end(
            "stop", f"A worker has LungTextureQuant {VERSION}, not {job['version']}. Install the same everywhere."
        )
    if not folder.parent.is_dir():
        return _end(
            "stop",
            f"A worker cannot see {folder.parent}. Every machine needs ",
            Keyword("out"),
            " under the same path.",
        )
    progress(0, "Checking its files")
    files: Outcome = {"state": file_state(inputs), "content": content_digest(inputs)}  # first: a later edit must show
    if files["content"] == job["known_content"]:
        return files

    def while_wanted(fraction: float, message: str) -> None:
        if not folder.parent.is_dir():
            raise Cancelled
        progress(fraction, message)

    if "visits" in inputs:
        results = _compare_cases(inputs, Progress(while_wanted))
        results.save(folder)
        return {**files, "summary": _summarise(results, 0.0), "thumbnail": ""}
    while_wanted(0, "Reading the inspiration")
    scan = read_inspiration(inputs)
    if "spacing" not in inputs and not inputs.get("hu_offset"):  # which analyze would apply a second time
        inputs["inspiration"] = scan
    results = analyze(
        **inputs, steps=job["steps"], models=job["models"], skip_unsuited_models=True, progress=while_wanted
    )
    while_wanted(1, "Saving the results")
    results.save(folder)
    lungs = results.maps["lungs"].volume.turned_towards().array
    summary = _summarise(results, left_out_percent(scan.hu, lungs, results.facts["calibration"]["trachea_hu"]))
    return {**files, "summary": summary, "thumbnail": base64.b64encode(thumbnail(results, scan)).decode()}


def _compare_cases(inputs: dict[str, Any], progress: Progress) -> Results:
    visits = []
    for fields in progress.part(0, 0.2, "Reading the visits").over(inputs["visits"]):
        case = FinishedCase(**fields | {"folder": Path(fields["folder"])})
        visits.append(AnalysedVisit(case.inspiration(), case.results(MAPS_READ)))
    accepted = parse_accepted(inputs["accept"])
    return compare_analysed(visits[0], visits[1], inputs["label"], accepted, progress.part(0.2, 1))


def _summarise(results: Results, mask_left_out: float) -> CaseSummary:
    return CaseSummary(
        inputs=results.record["inputs"],
        models=results.record["models"],
        measures=results.measures,
        findings=results.findings,
        facts=results.facts,
        has_report="report" in results.pages,
        mask_left_out=mask_left_out,
    )
