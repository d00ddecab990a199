"""``batch`` and ``draft-table``."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ..options import Commands, add_command, number, setting
from ..terminal import progress_display
from ..wording import FLAGS

SOME_FAILED = 1
SHOWN_FAILURES = 10


def add_to(commands: Commands) -> None:
    summary = "analyse every case of a cohort table; the same command resumes"
    command = add_command(commands, "batch", summary, batch, overwrite=False)
    add = command.add_argument
    add("table", metavar="COHORT_TABLE", help="CSV or xlsx, with the columns subject and inspiration")
    add("--steps", metavar="A,B", help="only these steps and those that they need (default: all that can run)")
    add("--model", action="append", default=[], dest="models", metavar="FILE", help="your own, or a cohort's")
    add(
        "--set",
        action="append",
        type=setting,
        default=[],
        dest="settings",
        metavar="NAME=VALUE",
        help="a setting of a step",
    )
    add("--only", action="append", metavar="CASE", help="try this case alone; may be repeated")
    add("--no-compare", action="store_false", dest="compare", help="do not compare a subject's visits")
    add(
        "--time-limit",
        type=number,
        default=argparse.SUPPRESS,  # the default is that of run_batch
        metavar="MINUTES",
        help="stop a case that takes longer (default: an hour)",
    )
    add = command.add_mutually_exclusive_group().add_argument
    add("--workers", type=int, metavar="N", help="cases at once (default: as many as cores and memory allow)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers share this file system")
    summary = "draft a cohort table from a tree of DICOM files"
    add = add_command(commands, "draft-table", summary, draft_table, out="CSV_FILE", overwrite=False).add_argument
    add("tree", metavar="DICOM_DIR", help="searched to any depth")
    add("--patient-ids", action="store_true", help="name subjects by the headers' patient ids, and not by number")


def batch(table: str, out: str, settings: list[tuple[str, str]], **keywords: Any) -> int | None:
    from ...cohort.cohort_table import COMPARISONS_FILE, FAILURES_FILE, PAGE_FILE, read_cohort_table

    cohort = read_cohort_table(table)
    if cohort.ignored_columns:
        print(f"These columns are not used: {', '.join(cohort.ignored_columns)}.", file=sys.stderr)
    from ...cohort.batch import run_batch

    with progress_display() as progress:
        outcome = run_batch(cohort, out, **keywords, options=dict(settings), progress=progress)
    for name, cause in list(outcome.failures.items())[:SHOWN_FAILURES]:
        print(f"{name} failed: {cause.error.word(FLAGS)}", file=sys.stderr)
    print(f"{outcome.analysed} analysed, {outcome.reused} finished earlier, {len(outcome.failures)} failed.")
    if outcome.failures:
        print(f"The causes are in {Path(out, FAILURES_FILE)}.")
    if Path(out, COMPARISONS_FILE).exists():
        print(f"The verdicts on later visits are in {Path(out, COMPARISONS_FILE)}.")
    print(f"Results are in {out}. Open {PAGE_FILE} there.")
    return SOME_FAILED if outcome.failures else None


def draft_table(tree: str, out: str, patient_ids: bool) -> None:
    from ...cohort.table_draft import draft_cohort_table

    with progress_display() as progress:
        draft = draft_cohort_table(tree, out, patient_ids=patient_ids, progress=progress)
    for problem in draft.passed_over:
        print(f"Passed over: {problem}", file=sys.stderr)
    print(f"{draft.cases} cases, {draft.pairs} with an expiration, are in {out}. Read its notes before the batch.")
