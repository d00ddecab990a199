"""Tables as people save them, and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import LungTextureQuantError
from ..core.extras import require

MAX_BYTES = 50_000_000
MAX_TITLE_ROWS = 100
DELIMITERS = ",;\t|"
FORMULA = r"'*[=+\-@\t\r]"
"""How a cell starts that a spreadsheet would compute. An apostrophe before it keeps it text."""

Lines = list[tuple[int, list[str]]]


class Table(NamedTuple):
    """Column names as ``column_key`` gives them, and each row's cells by its number in the file."""

    columns: list[str]
    rows: dict[int, dict[str, str]]


def column_key(heading: str) -> str:
    """``Expiration Mask`` and ``--expiration-mask`` are both ``expiration_mask``. ``FEV1 %`` is not ``FEV1``."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold().replace("%", " percent ")))


def column_keys(headings: str | Iterable[str]) -> list[str]:
    """Of one heading or several, each once."""
    return list(dict.fromkeys(map(column_key, [headings] if isinstance(headings, str) else headings)))


def read_table(path: Path, required: Collection[str]) -> Table:
    """Read a CSV or xlsx file as text. Its header is the first row that names the required columns."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LungTextureQuantError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a table. Split it.")
        readings = _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _delimited(path, required)
    except OSError as error:
        raise LungTextureQuantError(f"The table {path} cannot be read: {error.strerror}. Check the path.") from error
    found = {name: rest for name, lines in readings.items() if (rest := _from_header(lines, required))}
    if not found:
        raise LungTextureQuantError(f"No row of {path} names the columns {' and '.join(required)}. Add such a header.")
    if len(found) > 1:
        raise LungTextureQuantError(f"{path} holds several such tables ({', '.join(found)}). Keep one in the file.")
    (_, headings), *lines = found.popitem()[1]
    columns = list(map(column_key, headings))
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise LungTextureQuantError(f"{path} has two columns named {repeated[0]}. Rename or remove one.")
    rows = {}
    for number, cells in lines:
        if any(cells[len(columns) :]):
            raise LungTextureQuantError(
                f"Row {number} of {path} has more cells than its header. Put quotes around values that hold the "
                "separator, or name the extra column."
            )
        if any(cells) and list(map(column_key, cells)) != columns:  # joined tables repeat their header
            rows[number] = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
    return Table([name for name in columns if name], rows)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which no text is a formula. ``read_table`` gives the same text back."""
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            writer.writerow(f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell for cell in row)


def _from_header(lines: Lines, required: Collection[str]) -> Lines:
    starts = (index for index, (_, cells) in enumerate(lines) if set(required) <= set(map(column_key, cells)))
    return lines[next(starts, len(lines)) :]


def _tidy(cell: str) -> str:
    return re.sub(f"^'(?={FORMULA})", "", cell.strip().strip("\ufeff\u200b"))


def _delimited(path: Path, required: Collection[str]) -> dict[str, Lines]:
    """The text, split by the separator that shows its header."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LungTextureQuantError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.") from error
    top = text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    for delimiter in DELIMITERS:
        if _from_header([(0, line.split(delimiter)) for line in top], required):
            lines = _split(text, delimiter, path, strict=False)
            if any("\n" in cell for _, cells in lines for cell in cells):  # an open quote swallows the rows after it
                _split(text, delimiter, path, strict=True)
            return {"text": [(number, list(map(_tidy, cells))) for number, cells in lines]}
    return {}


def _split(text: str, delimiter: str, path: Path, strict: bool) -> Lines:
    lines: Lines = []
    try:
        lines.extend(
            enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict), 1)
        )
    except csv.Error as error:
        raise LungTextureQuantError(
            f"Row {len(lines) + 1} of {path} cannot be read: {error}. Check its quotes."
        ) from error
    return lines


def _sheets(path: Path) -> dict[str, Lines]:
    openpyxl = require("openpyxl", "cohort", "An xlsx table", "save the table as 'CSV UTF-8'")
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about formatting that it does not keep
        try:
            computed, typed = (openpyxl.load_workbook(file, data_only=flag) for flag in (True, False))
            visible = [sheet for sheet in computed.worksheets if sheet.sheet_state == "visible"]
            return {f"sheet {sheet.title}": list(_sheet_lines(sheet, typed[sheet.title])) for sheet in visible}
        except Exception as error:  # openpyxl passes on whatever zip, zlib, XML and its own models raise
            raise LungTextureQuantError(f"{path} is damaged, encrypted or no xlsx file. Save it again.") from error


def _sheet_lines(sheet: Any, typed: Any) -> Iterator[tuple[int, list[str]]]:
    """A cell that is merged downwards counts in each of its rows. A formula that was never computed stays text."""
    rows: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), cell in typed._cells.items():  # iter_rows would make every cell up to the last formatted one
        if cell.value is not None:
            computed = sheet.cell(row, column)
            is_uncomputed = computed.value is None and computed.data_type == "n"
            rows[row][column] = _tidy(_shown(cell if is_uncomputed else computed))
    for area in sheet.merged_cells.ranges:
        for row in rows.keys() & range(area.min_row + 1, area.max_row + 1):
            rows[row][area.min_col] = rows.get(area.min_row, {}).get(area.min_col, "")
    width = max(map(max, rows.values()), default=0)
    for number in sorted(rows):
        yield number, [rows[number].get(column, "") for column in range(1, width + 1)]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        padded = re.fullmatch(r'(?:"([^"]*)")?(0+)', cell.number_format)  # such as 000, which shows 7 as 007
        return (padded[1] or "") + str(int(value)).zfill(len(padded[2])) if padded else str(int(value))
    return "" if value is None else str(value)
