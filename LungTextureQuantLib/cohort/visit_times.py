"""When a visit took place, as a cohort table says it."""

import re
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from ..io.numbers import read_number

DAYS_PER_YEAR = 365.25
YEARS_PER_UNIT = {"days": 1 / DAYS_PER_YEAR, "months": 1 / 12, "years": 1.0}
TIME_COLUMNS = ("date", *YEARS_PER_UNIT)
YEAR_FIRST = r"(\d{4})(?:([-/.])(\d\d?)\2(\d\d?)|(\d\d)(\d\d))(?:[ T]\d\d?:\d\d\S*)?"


class VisitTime(NamedTuple):
    """Years from any fixed start. Only times of one ``column`` can be subtracted. ``problem`` is a sentence."""

    column: str = ""
    years: float = 0.0
    problem: str = ""


def read_visit_time(row: int, cells: Mapping[str, str]) -> VisitTime:
    """From the first of ``TIME_COLUMNS`` among a row's cells that are filled in, or from a visit that is a date."""
    column = next((name for name in TIME_COLUMNS if name in cells), None)
    if column is None:
        try:
            return VisitTime("date", _read_date(cells.get("visit", "")))
        except ValueError:
            return VisitTime()
    text = cells[column]
    try:
        return VisitTime(column, _read_date(text) if column == "date" else read_number(text) * YEARS_PER_UNIT[column])
    except ValueError as error:
        return VisitTime(problem=f"In row {row}, {column} is '{text}', which {error}.")


def _read_date(text: str) -> float:
    """In years. With the year last, nothing says whether the day or the month comes first."""
    if found := re.fullmatch(YEAR_FIRST, text):
        year, month, day = (int(part) for part in found.groups() if part and part.isdigit())
        try:
            return date(year, month, day).toordinal() / DAYS_PER_YEAR
        except ValueError:
            pass
    raise ValueError("is no date with the year first. Write it as in 2024-01-31")
