"""What factors are related to: a cohort's outcomes, groups, covariates and other values, as arrays by case."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.errors import LungTextureQuantError
from ...core.remedies import Keyword
from ...io.tables import column_keys
from ..clinical import NAMES_OF_CODES, Clinical, Design

MEASURES: tuple[str, ...] = ("prm_fraction_emphysema", "prm_fraction_fsad", "jacobian_median", "adi_median")
MEASURES += ("air_trapping", "tissue_fraction_median", "volume_ratio", "awv")
MEASURES += ("laa950_normalised", "perc15_normalised", "haa600_250", "mean_hu", "volume")
"""The paper's imaging measures, and then some that need no expiration."""
MEASURED_SHARE = 0.9
MIN_GROUP = 5
"""With fewer subjects in a group, Welch's test rejects too often."""


class Variable(NamedTuple):
    """NaN where missing. With ``levels``, a value is its category's place among them: for two, 1 is the positive."""

    values: np.ndarray
    levels: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Variables:
    """Every array has an entry for each case. ``notes`` tells of columns that were passed over."""

    subjects: np.ndarray
    covariates: Mapping[str, Design]
    outcomes: Mapping[str, Variable]
    groups: Mapping[str, Variable]
    correlates: Mapping[str, Variable]
    measures: Mapping[str, np.ndarray]
    notes: Sequence[str] = ()

    def design(self, but: str = "") -> Design:
        """The covariates. A column that is itself being tested is not adjusted for."""
        designs = [design for name, design in self.covariates.items() if name != but]
        matrix = np.column_stack([np.empty((len(self.subjects), 0)), *(design.matrix for design in designs)])
        return Design(matrix, [name for design in designs for name in design.names])

    def one_visit_each(self, *needed: np.ndarray) -> np.ndarray:
        """The index of each subject's first case that has all the needed values."""
        whole = np.flatnonzero(np.isfinite(np.column_stack([np.zeros(len(self.subjects)), *needed])).all(axis=1))
        return np.sort(whole[np.unique(self.subjects[whole], return_index=True)[1]])

    def lacking(self, rows: np.ndarray) -> int:
        """How many subjects an analysis of these cases goes without."""
        return len(set(self.subjects)) - len(rows)


def read_variables(
    clinical: Clinical,
    outcomes: Sequence[str],
    covariates: Sequence[str] = (),
    groups: Sequence[str] = (),
    correlates: Sequence[str] = (),
    measures: Sequence[str] = (),
    positives: Sequence[str] = (),
) -> Variables:
    """The arguments are those of ``analyze_factors``."""
    outcomes, covariates, groups, correlates, measures = map(
        column_keys, (outcomes, covariates, groups, correlates, measures)
    )
    if empty := [name for name in covariates if not any(clinical.texts(name))]:
        raise LungTextureQuantError(
            f"No subject has a value for the covariate {empty[0]}. Fill it in, or leave it out."
        )
    if both := set(outcomes) & set(covariates):
        raise LungTextureQuantError(f"{min(both)} is both an outcome and a covariate. Give it as one of them.")
    predicted = {name: _variable(clinical, name, positives) for name in outcomes}
    known = {variable.levels[1].casefold() for variable in predicted.values() if variable.levels}
    if unknown := [value for value in positives if value.casefold() not in known]:
        raise LungTextureQuantError(
            f"No outcome with two values has the value {unknown[0]}. Check ", Keyword("positives"), "."
        )
    grouping = {name: _groups(clinical, name) for name in groups}
    grouping |= {name: variable for name, variable in predicted.items() if variable.levels}
    correlated = predicted | {name: _variable(clinical, name, positives) for name in correlates}
    others = [] if correlates else [name for name in clinical.columns if name not in ("subject", "visit", *outcomes)]
    for name in others:
        with suppress(LungTextureQuantError):
            correlated[name] = _variable(clinical, name, ())
    passed_over = ", ".join(name for name in others if name not in correlated and name not in grouping)
    note = (
        f"Not correlated, as they hold neither varying amounts nor two values: {passed_over}. "
        "Ask for one by name to learn why."
    )
    designs = {name: clinical.design([name]) for name in covariates}
    notes = [note] if passed_over else []
    return Variables(clinical.subjects, designs, predicted, grouping, correlated, _measures(clinical, measures), notes)


def _variable(clinical: Clinical, name: str, positives: Sequence[str]) -> Variable:
    """A number, or one of two values."""
    values = clinical.numbers(name) if clinical.is_numeric(name) else None
    levels = clinical.levels(name)[1]
    if len(levels) == 2:
        positive = next((level for level in levels if level.casefold() in map(str.casefold, positives)), None)
        binary = clinical.binary(name, positive)
        return Variable(binary.values, (binary.negative, binary.positive))
    if values is None or len(levels) < 2 or re.search(NAMES_OF_CODES, name):
        raise LungTextureQuantError(
            f"The column {name} of {clinical.path} holds neither varying amounts nor two values among the batch's "
            "subjects. Name another, or give one with several categories as ",
            Keyword("groups"),
            ".",
        )
    return Variable(values)


def _groups(clinical: Clinical, name: str) -> Variable:
    labels, levels = clinical.levels(name)
    if sum(len(set(clinical.subjects[labels == level])) >= MIN_GROUP for level in levels) < 2:
        raise LungTextureQuantError(
            Keyword("groups", name),
            f" needs two categories with {MIN_GROUP} subjects each. Merge some, or name another column.",
        )
    return Variable(np.array([levels.index(label) if label else np.nan for label in labels], float), levels)


def _measures(clinical: Clinical, named: Sequence[str]) -> dict[str, np.ndarray]:
    """Of both lungs. By default, those of ``MEASURES`` that nearly every case has."""
    by_case = [{m.measure: m.value for m in case.results().measures if m.region == "lungs"} for case in clinical.cases]
    columns = {name: np.array([own.get(name, np.nan) for own in by_case]) for name in named or MEASURES}
    if not named:
        return {name: values for name, values in columns.items() if np.isfinite(values).mean() >= MEASURED_SHARE}
    if absent := [name for name, values in columns.items() if np.isnan(values).all()]:
        raise LungTextureQuantError(f"No case has the measure {absent[0]}. Choose from {', '.join(by_case[0])}.")
    return columns
