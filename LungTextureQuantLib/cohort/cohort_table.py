"""The cohort table: a row for each case, with its scans and the options about them."""

import hashlib
import os
import re
import unicodedata
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from ..core.errors import LungTextureQuantError
from ..core.roles import INSPIRATION, Role
from ..io.numbers import DECIMAL, read_number
from ..io.scan_input import InputKind, scan_keywords
from ..io.tables import read_table
from .visit_times import TIME_COLUMNS, VisitTime, read_visit_time


def _scan_columns(kind: InputKind) -> tuple[str, ...]:
    return tuple(column for role in Role for column in scan_keywords(role, kind))


REQUIRED = ("subject", INSPIRATION.value)
PATHS = _scan_columns(InputKind.PATH)
NUMBERS = (*_scan_columns(InputKind.NUMBER), "reference_volume")
SPACINGS = _scan_columns(InputKind.SPACING)
OPTIONS = (*PATHS, *NUMBERS, *SPACINGS, *_scan_columns(InputKind.TEXT), "mask_labels", "accept", "label")
"""Each is a keyword of ``analyze``."""
COLUMNS = ("subject", "visit", *OPTIONS)
ABSENT = {"", "-", "na", "n/a", "nan", "none", "null"}
COHORT_FILE, FAILURES_FILE, PAGE_FILE = OUTPUTS = ("cohort.csv", "failures.csv", "cohort.html")
"""What lies beside the cases' folders."""
COMPARISONS_FILE, CHANGES_FILE = VISIT_OUTPUTS = ("comparisons.csv", "changes.csv")
"""The same if a subject has several visits."""
HEADING_EXTRAS = (
    r"^insp[a-z]*_|lung_|_(scan|ct|image|path|file|folder|dir|instance|uid)(?=_|$)"
    r"|(?<=spacing)_mm$|(?<=offset)_hu$|(?<=volume)_ml$"
)
"""Words and units that people add to one of our columns. To ignore such a column would change the results."""


class Case(NamedTuple):
    """One row.

    Attributes:
        name: Of its results folder.
        inputs: Keywords of ``analyze``, with absolute paths.
        problem: Why the row cannot be analysed, if the table alone shows that.
    """

    subject: str
    visit: str
    name: str
    row: int
    inputs: dict[str, Any]
    problem: str = ""
    time: VisitTime = VisitTime()

    @property
    def title(self) -> str:
        return f"{self.subject}, visit {self.visit}" if self.visit else self.subject


class CohortTable(NamedTuple):
    cases: list[Case]
    ignored_columns: list[str]


def read_cohort_table(path: str | os.PathLike[str]) -> CohortTable:
    """Read a CSV or xlsx table. A bad value spoils its own case, and doubt about who is who spoils the table."""
    table = read_table(Path(path), REQUIRED)
    folder = Path(path).absolute().parent
    ignored = [name for name in table.columns if name not in (*COLUMNS, *TIME_COLUMNS)]
    for name in ignored:
        stem = re.sub(r"^exp(iratory)?(?=_|$)", "expiration", re.sub(HEADING_EXTRAS, "", name))
        unused = [column for column in COLUMNS if column not in table.columns and abs(len(column) - len(stem)) < 2]
        if meant := get_close_matches(stem, unused, 1, 0.85):
            raise LungTextureQuantError(
                f"{path} has a column {name}, which looks like {meant[0]}. Name it that, or something less alike."
            )
    cases: dict[str, Case] = {}
    for row, cells in table.rows.items():
        if not any(cells.get(name) for name in COLUMNS):
            continue
        if not cells["subject"]:
            raise LungTextureQuantError(f"Row {row} of {path} has no subject. Fill it in, or remove the row.")
        if any("\n" in cells.get(name, "") for name in COLUMNS):
            raise LungTextureQuantError(f"Row {row} of {path} has a line break in a cell. Check its quotes.")
        case = _case(row, cells, folder)
        if (other := cases.setdefault(case.name.casefold(), case)) is not case:
            raise LungTextureQuantError(
                f"Rows {other.row} and {row} of {path} would share the results folder {other.name}. Remove one, or "
                "tell them apart by subject or visit, and by more than letter case."
            )
    if not cases:
        raise LungTextureQuantError(f"{path} has a header and no cases. Add a row for each.")
    return CohortTable(list(cases.values()), ignored)


def case_name(subject: str, visit: str) -> str:
    """``SUBJECT`` or ``SUBJECT_VISIT``, if every system takes that as one plain folder; else its words and a digest."""
    name = unicodedata.normalize("NFC", f"{subject}_{visit}" if visit else subject)
    is_plain = re.fullmatch(r"\w([\w .-]*[\w-])?", name) and len(name.encode()) <= 100
    if is_plain and name.casefold() not in (*OUTPUTS, *VISIT_OUTPUTS) and not _is_device(name):
        return name
    digest = hashlib.sha256(f"{subject}\0{visit}".encode()).hexdigest()[:8]
    return "-".join(["_".join(re.findall(r"\w+", name))[:40] or "case", digest])


def _is_device(name: str) -> bool:
    return bool(re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", name, re.IGNORECASE))


def _case(row: int, cells: dict[str, str], folder: Path) -> Case:
    subject = cells["subject"]
    visit = "" if cells.get("visit", "").casefold() in ABSENT else cells["visit"]
    case = Case(subject, visit, case_name(subject, visit), row, {})
    inputs: dict[str, Any] = {"label": case.title}
    problem = ""
    for column in OPTIONS:
        if (text := cells.get(column, "")).casefold() not in ABSENT:
            try:
                inputs[column] = _value(column, text, folder)
            except ValueError as error:
                problem = f"In row {row}, {column} is '{text}', which {error}."
    if "inspiration" not in inputs:
        problem = f"Row {row} names no inspiration scan. Fill it in, or remove the row."
    filled = {column: text for column, text in cells.items() if text.casefold() not in ABSENT}
    return case._replace(inputs=inputs, problem=problem, time=read_visit_time(row, filled))


def _value(column: str, text: str, folder: Path) -> Any:
    if column in PATHS:
        path = text.strip('"')  # as Windows copies a path
        if not (os.path.lexists(folder / path) or PureWindowsPath(path).drive):
            path = os.path.expanduser(path.replace("\\", "/"))  # noqa: PTH111
        return os.path.realpath(folder / path)
    if column in NUMBERS:
        return read_number(text)
    if column in SPACINGS:
        parts = re.split(r"\s*[;x×\\]\s*|,?\s+", text)
        parts = parts if len(parts) == 3 else re.split(r"\s*,\s*", text)
        if len(parts) == 6:  # each number has its own decimal comma
            parts = [",".join(parts[index : index + 2]) for index in (0, 2, 4)]
        if len(parts) != 3 or not all(re.fullmatch(DECIMAL, part) for part in parts):
            raise ValueError("is not clearly three numbers. Write them with spaces, as in 0.78 0.78 1.25")
        return [float(part.replace(",", ".")) for part in parts]
    if column == "accept":
        return sorted(re.findall(r"[^\s,;]+", text.casefold()))
    return text
