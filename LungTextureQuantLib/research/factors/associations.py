"""Tests of factor scores against groups and other values. Each subject counts once, and covariates are taken out."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import stats

from ...models.forward_regression import partial_correlations, residuals
from ..inference import q_values
from .variables import MIN_GROUP, Variable, Variables

MIN_FREEDOM = 5


class Correlation(NamedTuple):
    variable: str
    factor: int
    kind: str
    r: float
    p: float
    q: float
    subjects: int
    missing: int


class Anova(NamedTuple):
    """``missing`` counts the subjects that lack a value, and those in groups that are left out."""

    column: str
    factor: int
    f: float
    df_between: float
    df_within: float
    p: float
    q: float
    subjects: int
    missing: int


class Contrast(NamedTuple):
    """``p`` allows for all pairs of the column's groups."""

    group: str
    other_group: str
    difference: float
    t: float
    df: float
    p: float


def correlations(variables: Variables, scores: np.ndarray, searched: int = 1) -> list[Correlation]:
    """Of each factor with each clinical value and imaging measure. For ``searched``, see ``q_values``."""
    measures = [(name, Variable(values), "imaging") for name, values in variables.measures.items()]
    clinical = [(name, own, "biserial" if own.levels else "pearson") for name, own in variables.correlates.items()]
    found = []
    for name, variable, kind in clinical + measures:
        covariates = variables.design(but=name).matrix
        rows = variables.one_visit_each(variable.values, covariates)
        r = p = np.full(scores.shape[1], np.nan)
        sizes = np.bincount(variable.values[rows].astype(int), minlength=2) if variable.levels else [len(rows)]
        if min(sizes) >= MIN_GROUP and len(rows) - covariates.shape[1] - 2 >= MIN_FREEDOM:
            r, p, _ = partial_correlations(scores[rows], variable.values[rows], covariates[rows])
        title = f"{name}={variable.levels[1]}" if variable.levels else name
        counts = len(rows), variables.lacking(rows)
        found += [Correlation(title, n + 1, kind, r[n], p[n], np.nan, *counts) for n in range(len(r))]
    return [row._replace(q=q) for row, q in zip(found, q_values([row.p for row in found], searched), strict=True)]


def group_scores(variables: Variables, scores: np.ndarray, column: str) -> dict[str, np.ndarray]:
    """The adjusted scores, subjects × factors, of each group that is large enough.

    A group that the covariates determine is left out: its mean would be everybody's, whatever the truth.
    """
    variable = variables.groups[column]
    covariates = variables.design(but=column).matrix
    rows = variables.one_visit_each(variable.values, covariates)
    members = {level: variable.values[rows] == number for number, level in enumerate(variable.levels)}
    members = {
        level: own
        for level, own in members.items()
        if own.sum() >= MIN_GROUP and residuals(1.0 * own, covariates[rows])[0].any()
    }
    if not members:
        return {}
    adjusted = residuals(scores[rows], covariates[rows])[0] + scores[rows].mean(axis=0)
    return {level: adjusted[own] for level, own in members.items()}


def anovas(variables: Variables, scores: np.ndarray, searched: int = 1) -> list[Anova]:
    """Welch's, for each factor across each column's groups."""
    found = []
    for column in variables.groups:
        groups = list(group_scores(variables, scores, column).values())
        counts = sum(map(len, groups)), len(set(variables.subjects)) - sum(map(len, groups))
        for factor in range(scores.shape[1]):
            found.append(Anova(column, factor + 1, *welch([own[:, factor] for own in groups]), np.nan, *counts))
    return [row._replace(q=q) for row, q in zip(found, q_values([row.p for row in found], searched), strict=True)]


def welch(samples: Sequence[np.ndarray]) -> tuple[float, float, float, float]:
    """F, its two degrees of freedom and p. They are NaN without two groups that vary."""
    from statsmodels.stats.oneway import anova_oneway

    if not _comparable(samples):
        return np.nan, np.nan, np.nan, np.nan
    found = anova_oneway(samples, use_var="unequal")
    return found.statistic, found.df_num, found.df_denom, found.pvalue


def games_howell(samples: dict[str, np.ndarray]) -> Iterator[Contrast]:
    """Welch's t of each pair of groups, judged by the studentised range."""
    for (name, one), (other_name, other) in combinations(samples.items(), 2):
        if _comparable([one, other]):
            test = stats.ttest_ind(one, other, equal_var=False)
            p = stats.studentized_range.sf(np.sqrt(2) * abs(test.statistic), len(samples), test.df)
            p = np.clip(p, test.pvalue, comb(len(samples), 2) * test.pvalue)  # that integral is lost in the far tail
            yield Contrast(name, other_name, one.mean() - other.mean(), test.statistic, test.df, float(p))


def _comparable(samples: Sequence[np.ndarray]) -> bool:
    return len(samples) > 1 and all(len(sample) >= MIN_GROUP and np.ptp(sample) > 1e-9 for sample in samples)
