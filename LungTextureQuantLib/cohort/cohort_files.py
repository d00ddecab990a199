"""``cohort.csv``, ``failures.csv`` and ``cohort.html``. Cases are read from the ledger one at a time."""

import sys
from array import array
from collections.abc import Mapping, Sequence

from ..core.progress import Progress
from ..core.roles import INSPIRATION, Role
from ..io.tables import write_table
from ..report.cohort_page import Overview, cohort_page, finding_codes
from ..report.outliers import watched_values
from .batch_folder import BatchFolder
from .case_process import CaseSummary
from .cohort_table import COHORT_FILE, FAILURES_FILE, PAGE_FILE, Case

ACQUISITION = ("manufacturer", "scanner", "kernel", "kvp", "slice_thickness_mm", "contiguous", "mask")


def write_cohort_files(
    folder: BatchFolder, finished: Sequence[Case], failures: Sequence[tuple[Case, str]], total: int, progress: Progress
) -> None:
    """``cohort.csv`` comes last, so that it is the sign of a run that ended."""
    columns: dict[str, int] = dict.fromkeys(("subject", "visit", "folder", "findings"), 0)
    overviews = []
    for case in progress.part(0, 0.4).over(finished):
        summary = folder.summary(case.name)
        for rank, cells in enumerate(_cells(case, summary)):
            columns |= dict.fromkeys(cells, rank)
        measures = {(region, name): value for region, name, value, _ in summary["measures"]}
        values = array("d", watched_values(measures | {("lungs", "mask_left_out"): summary["mask_left_out"]}))
        codes = [sys.intern(code) for code, _ in summary["findings"]]
        scan = summary["inputs"][INSPIRATION]["sha256"]
        overviews.append(Overview(case.name, case.title, values, codes, scan, summary["has_report"]))
    with folder.write_cohort_file(FAILURES_FILE) as path:
        rows = ((case.subject, case.visit, case.row, " ".join(cause.split())) for case, cause in failures)
        write_table(path, ("subject", "visit", "row", "cause"), rows)

    def details(name: str) -> tuple[str, list[tuple[str, str]]]:
        return folder.thumbnail(name), list(folder.summary(name)["findings"])

    with folder.write_cohort_file(PAGE_FILE) as path, path.open("w", encoding="utf-8") as file:
        file.writelines(cohort_page(overviews, details, [case.title for case, _ in failures], total))
    names = sorted(columns, key=columns.__getitem__)
    codes_by_name = {case.name: codes for case, codes in zip(finished, finding_codes(overviews), strict=True)}

    def row(case: Case) -> list[object]:
        own = {name: value for cells in _cells(case, folder.summary(case.name)) for name, value in cells.items()}
        own["findings"] = " ".join(codes_by_name[case.name])
        return [own.get(name) for name in names]

    with folder.write_cohort_file(COHORT_FILE) as path:
        write_table(path, names, map(row, progress.part(0.6, 1).over(finished)))


def _cells(case: Case, summary: CaseSummary) -> tuple[Mapping[str, object], ...]:
    """A case's row in the groups that its columns come in: who, the whole lungs, the scans, and the other regions."""
    who: dict[str, object] = {"subject": case.subject, "visit": case.visit, "folder": case.name}
    who["mask_left_out"] = summary["mask_left_out"]
    scans: dict[str, object] = {}
    for role, facts in summary["inputs"].items():
        own = {key: facts.get(key) for key in ACQUISITION} | summary["facts"][Role(role).prefixed("calibration")]
        own |= {f"spacing_{axis}_mm": value for axis, value in zip("xyz", facts["spacing_mm"], strict=True)}
        scans |= {Role(role).prefixed(key): value for key, value in own.items()}
    scans |= {f"registration_{key}": value for key, value in summary["facts"].get("registration", {}).items()}
    scans |= {f"{kind}_model": model["name"] for kind, model in summary["models"].items()}
    whole = {name: value for region, name, value, _ in summary["measures"] if region == "lungs"}
    parts = {f"{region}_{name}": value for region, name, value, _ in summary["measures"] if region != "lungs"}
    return who, whole, scans, parts
