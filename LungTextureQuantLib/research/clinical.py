"""A clinical table, joined to the cases of a batch."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..cohort.cohort_table import ABSENT
from ..cohort.finished_batch import FinishedBatch, FinishedCase
from ..core.errors import LungTextureQuantError
from ..core.outputs import NEGATIONS
from ..core.roles import INSPIRATION
from ..io.numbers import AmbiguousNumber, decimal_marks_of, read_number
from ..io.tables import column_key, read_table

MISSING = ABSENT - {"none"} | {".", "?", "--", "\u2013", "\u2014", "n.a.", "#n/a", "#null!", "missing", "unknown"}
MISSING_CODES = (-9999, -999, -99, -9, 999, 9999)
NEGATIVE = (
    rf"({'|'.join(sorted(NEGATIONS))}|0|n|nein|false|none|never|absent|free|neg(ative)?|control(s|led)?|ctrl"
    r"|hc|normal|healthy|stable|alive|living|survivors?|survived)(_|$)"
)
"""Words for the class that an outcome's other one is compared with."""
FROM_SCANS = ("manufacturer", "scanner", "kernel")
"""Columns that the scans' headers supply, where the table has none of that name."""
NAMES_OF_CODES = r"(^|_)(site|centre|center|hospital|scanner|manufacturer|vendor|kernel|race|ethnicity)(_|$)"
MOST_CODES = 6
Values = str | Sequence[str] | None
"""Some of a column's values. A text that is not one of them may list several, with commas."""


class LeftOut(NamedTuple):
    title: str
    reason: str


class Binary(NamedTuple):
    """An outcome as 1 and 0, NaN where it is missing, and what the table calls the two."""

    values: np.ndarray
    positive: str
    negative: str


class Design(NamedTuple):
    """Covariates as a matrix with a row for each case and no intercept. A category's first level has no column."""

    matrix: np.ndarray
    names: list[str]


@dataclass(frozen=True, eq=False)
class Clinical:
    """The cases that have a row in the table. Every array has an entry for each, in their order.

    Columns may be named in any letter case. ``rows`` has each case's row number and cells.
    """

    path: Path
    columns: list[str]
    cases: list[FinishedCase]
    rows: list[tuple[int, dict[str, str]]]
    left_out: list[LeftOut]

    @property
    def subjects(self) -> np.ndarray:
        """The same for all of a subject's visits."""
        return np.array([_key(case.subject) for case in self.cases])

    def texts(self, column: str) -> list[str]:
        """Empty where a value is missing. Values that differ only in letter case or a full stop are spelt alike."""
        name = column_key(column)
        if name in self.columns:
            texts = [cells[name] for _, cells in self.rows]
        elif name in FROM_SCANS:
            texts = [
                str(case.results().record["inputs"][INSPIRATION].get(name) or "not recorded") for case in self.cases
            ]
        else:
            raise LungTextureQuantError(f"{self.path} has no column {column}. It has {', '.join(self.columns)}.")
        spelling = {_key(text).rstrip("."): text for text in sorted(texts, reverse=True)}
        return ["" if _key(text) in MISSING else spelling[_key(text).rstrip(".")] for text in texts]

    def is_numeric(self, column: str) -> bool:
        """Whether most of its values are numbers, so that a stray word among them is a mistake."""
        given = [text for text in self.texts(column) if text]
        return 2 * sum(map(_looks_numeric, given)) > len(given)

    def numbers(self, column: str) -> np.ndarray:
        """NaN where a value is missing."""
        texts = [text.removesuffix("%").strip() for text in self.texts(column)]
        marks = decimal_marks_of(texts)
        values = np.full(len(texts), np.nan)
        for index, text in enumerate(texts):
            try:
                values[index] = read_number(text, marks) if text else np.nan
            except ValueError as error:
                raise self._bad_cell(index, column, f"{error}") from error
        is_code = np.isin(values, MISSING_CODES)
        others = values[np.isfinite(values) & ~np.isin(values, MISSING_CODES)]
        if len(set(others)) > 1:
            is_far = np.abs(values - np.median(others)) > 2 * np.ptp(others)
            if len(coded := np.flatnonzero(is_code & is_far)):
                raise self._bad_cell(coded[0], column, "looks like a code for a missing value. Leave such cells empty")
        return values

    def levels(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each case's category, empty where it is missing, and the categories in order. 1 and 1.0 are one."""
        texts = self.texts(column)
        if not all(_looks_numeric(text) for text in texts if text):
            return np.array(texts), sorted(set(texts) - {""}, key=_key)
        values = self.numbers(column)
        labels = ["" if np.isnan(value) else f"{value:.15g}" for value in values]
        return np.array(labels), sorted(set(labels) - {""}, key=float)

    def binary(self, column: str, positive: Values = None, negative: Values = None) -> Binary:
        """A side whose values are not given has the remaining ones. Values on neither side count as missing.

        With neither given, the negative value is the one that says so, or else the earlier one.
        """
        labels, levels = self.levels(column)
        if len(levels) < 2 or (len(levels) > 2 and not positive and not negative):
            raise LungTextureQuantError(
                f"The column {column} of {self.path} must hold two values among the batch's subjects, such as 0 and "
                f"1. It holds {format_levels(levels)}."
            )
        ones, zeros = (_chosen(column, levels, given) for given in (positive, negative))
        if not ones and not zeros:
            zeros = [_negative_of(levels)]
        ones = ones or [level for level in levels if level not in zeros]
        zeros = zeros or [level for level in levels if level not in ones]
        if not ones or not zeros or set(ones) & set(zeros):
            raise LungTextureQuantError(f"Each side needs values of its own. {column} holds {format_levels(levels)}.")
        values = np.select([np.isin(labels, ones), np.isin(labels, zeros)], [1.0, 0.0], np.nan)
        return Binary(values, " or ".join(ones), " or ".join(zeros))

    def is_categorical(self, column: str) -> bool:
        """Words, codes for a site or scanner, and a few whole numbers that recur."""
        if not self.is_numeric(column) or re.search(NAMES_OF_CODES, column_key(column)):
            return True
        values = self.numbers(column)
        distinct = np.unique(values[np.isfinite(values)])
        return bool(len(distinct) <= min(MOST_CODES, len(values) // 2) and (distinct % 1 == 0).all())

    def design(self, covariates: Iterable[str]) -> Design:
        """Of cases that have every covariate: see ``having``."""
        columns: dict[str, np.ndarray] = {}
        for name in map(column_key, covariates):
            if self.is_categorical(name):
                labels, levels = self.levels(name)
                columns |= {f"{name}={level}": np.where(labels == "", np.nan, labels == level) for level in levels[1:]}
            else:
                columns[name] = self.numbers(name)
        return Design(np.array(list(columns.values())).reshape(-1, len(self.cases)).T, list(columns))

    def having(self, columns: Iterable[str]) -> "Clinical":
        """Leave out, by name, the cases that lack a value in one of the columns."""
        texts = {column_key(column): self.texts(column) for column in columns}
        lacking = [[name for name in texts if not texts[name][index]] for index in range(len(self.cases))]
        return self.without([f"no value for {', '.join(names)}" if names else "" for names in lacking])

    def without(self, reasons: Sequence[str]) -> "Clinical":
        """Leave out each case that has a reason."""
        kept = [index for index, reason in enumerate(reasons) if not reason]
        left_out = [LeftOut(case.title, reason) for case, reason in zip(self.cases, reasons, strict=True) if reason]
        if not kept:
            raise LungTextureQuantError(f"No case is left. For {left_out[0].title}, the cause is: {reasons[0]}.")
        cases = [self.cases[index] for index in kept]
        rows = [self.rows[index] for index in kept]
        return replace(self, cases=cases, rows=rows, left_out=self.left_out + left_out)

    def some_left_out(self) -> str:
        """To end an error about too few subjects."""
        named = "; ".join(f"{title}: {reason}" for title, reason in self.left_out[:5])
        return named and f" {len(self.left_out)} cases were left out, such as {named}."

    def _bad_cell(self, index: int, column: str, fault: str) -> LungTextureQuantError:
        row = self.rows[index][0]
        text = self.texts(column)[index]
        return LungTextureQuantError(f"In row {row} of {self.path}, {column} is '{text}', which {fault}.")


def read_clinical(path: str | os.PathLike[str], batch: FinishedBatch) -> Clinical:
    """Join by subject, and by visit where both sides have one. A row with no visit serves all of a subject's visits."""
    table = read_table(Path(path), ("subject",))
    scanned = {_key(case.subject) for case in batch.cases}
    without_visits = scanned - {_key(case.subject) for case in batch.cases if case.visit}
    rows: dict[tuple[str, str], int] = {}
    for row, cells in table.rows.items():
        subject = _key(cells["subject"])
        visit = _key(cells.get("visit", ""))
        if not subject:
            continue  # such as a row of totals
        first = rows.setdefault((subject, "" if subject in without_visits or visit in ABSENT else visit), row)
        if subject in scanned and table.rows[first] != cells:
            raise LungTextureQuantError(
                f"Rows {first} and {row} of {path} differ, and both are for {cells['subject']}. Keep one, or tell them "
                "apart by a column visit, here and in the cohort table."
            )
    found = [rows.get((_key(c.subject), _key(c.visit))) or rows.get((_key(c.subject), "")) for c in batch.cases]
    if not any(found):
        raise LungTextureQuantError(
            f"No row of {path} is for a case of the batch, such as {batch.cases[0].title}. Spell subjects and visits "
            "as the cohort table does, leading zeros included."
        )
    left_out = [LeftOut(title, "not finished in the batch") for title in batch.unfinished]
    named = {_key(title) for title in batch.unfinished}
    for (subject, visit), row in rows.items():
        title = table.rows[row]["subject"] + (f", visit {table.rows[row]['visit']}" if visit else "")
        if row not in found and not named & {_key(title), subject}:
            left_out.append(LeftOut(title, "not in the batch"))
    cells_by_case = [(row, table.rows[row]) if row else (0, {}) for row in found]
    joined = Clinical(Path(path), table.columns, batch.cases, cells_by_case, left_out)
    return joined.without(["" if row else "not in the clinical table" for row in found])


def format_levels(levels: Sequence[str]) -> str:
    return ", ".join(levels[:6]) + (", …" if len(levels) > 6 else "") or "none"


def _chosen(column: str, levels: list[str], given: Values) -> list[str]:
    known = {_key(level) for level in levels}
    texts = [given] if isinstance(given, str) else given or ()
    keys = {_key(part) for text in texts for part in ([text] if _key(text) in known else text.split(","))} - {""}
    if unknown := sorted(keys - known):
        raise LungTextureQuantError(f"The column {column} holds {format_levels(levels)}, and no {unknown[0]}.")
    return [level for level in levels if _key(level) in keys]


def _negative_of(levels: list[str]) -> str:
    """Of two values, such as "infrequent" beside "frequent", but "stable" beside "unstable"."""
    keys = list(map(column_key, levels))
    for own, other in ((0, 1), (1, 0)):
        if keys[other] and re.match(f"(no|non|not|un|in)_?{keys[other]}", keys[own]):
            return levels[other if re.match(NEGATIVE, keys[other]) else own]
    signs = [[bool(re.search(words, key)) for words in (f"^{NEGATIVE}", f"_{NEGATIVE}", "^low")] for key in keys]
    return levels[signs.index(max(signs))]


def _key(text: str) -> str:
    """A program that took a column for numbers may have written 1001 as 1001.0."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFKC", " ".join(text.split())).casefold())


def _looks_numeric(text: str) -> bool:
    try:
        read_number(text.removesuffix("%").strip())
    except ValueError as error:
        return isinstance(error, AmbiguousNumber)
    return True
