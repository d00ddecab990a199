"""Outcomes predicted from sets of predictors, fitted on the training subjects and scored on the held-out ones."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.preprocessing import StandardScaler

from ...core.errors import LungTextureQuantError
from ...core.remedies import Keyword
from ...models.forward_regression import ForwardRegression
from ..inference import RESAMPLES, Estimate, auc_estimate
from .variables import MIN_GROUP, Variables

MIN_TRAINING = 20
MIN_HELD_OUT = 6
MIN_HELD_OUT_OF_A_CLASS = 2
BASELINE = "covariates alone"
FACTORS = "factors"
Predictors = Mapping[str, np.ndarray]
"""Each column by its name, with a value for every case."""


class Rows(NamedTuple):
    """One case of each subject that has the outcome, the covariates and the imaging measures."""

    training: np.ndarray
    held_out: np.ndarray


class Fit(NamedTuple):
    """``predicted`` is for every case: a value, or the positive class's probability. ``terms`` has the coefficients."""

    predicted: np.ndarray
    terms: dict[str, float]
    aic: float


def outcome_rows(variables: Variables, is_held_out: np.ndarray, outcome: str) -> Rows:
    """Raises if they are too few."""
    variable = variables.outcomes[outcome]
    covariates = variables.design().matrix
    whole = variables.one_visit_each(variable.values, covariates, *variables.measures.values())
    rows = Rows(whole[~is_held_out[whole]], whole[is_held_out[whole]])
    needed = max(MIN_TRAINING, 2 * covariates.shape[1] + 10)
    if len(rows.training) < needed or len(rows.held_out) < MIN_HELD_OUT:
        raise LungTextureQuantError(
            f"Too few subjects have {outcome}, the covariates and the imaging measures: {len(rows.training)} for "
            f"training and {len(rows.held_out)} held out, where {needed} and {MIN_HELD_OUT} are needed. Add subjects, "
            "fill in the table, or give fewer covariates."
        )
    for part, own, least in zip(("training", "held-out"), rows, (MIN_GROUP, MIN_HELD_OUT_OF_A_CLASS), strict=True):
        for number, level in enumerate(variable.levels):
            if (count := np.sum(variable.values[own] == number)) < least:
                raise LungTextureQuantError(
                    f"Too few {part} subjects have {outcome} = {level}: {count}, where {least} are needed. Add "
                    "subjects, change ",
                    Keyword("hold_out"),
                    ", or give the column as ",
                    Keyword("groups"),
                    " and not as ",
                    Keyword("outcomes"),
                    ".",
                )
        if not np.ptp(variable.values[own]):
            raise LungTextureQuantError(
                f"All {part} subjects have the same {outcome}. Name another ", Keyword("outcomes"), "."
            )
    return rows


def fit_outcome(variables: Variables, outcome: str, rows: Rows, predictors: Predictors) -> Fit:
    """With the covariates: forward selection for a number, and logistic regression for two values."""
    variable = variables.outcomes[outcome]
    covariates = variables.design()
    names = [*covariates.names, *predictors]
    columns = np.column_stack([covariates.matrix, *predictors.values()])
    known = np.isfinite(columns).all(axis=1)
    truth = variable.values[rows.training]
    columns = columns if names else np.zeros((len(known), 1))
    predicted = np.full(len(known), np.nan)
    if not variable.levels:
        line = ForwardRegression(len(covariates.names)).fit(columns[rows.training], truth)
        predicted[known] = line.predict(columns[known])
        terms = {"intercept": line.intercept_} | {names[index]: line.coef_[index] for index in line.selected_}
        return Fit(predicted, terms, line.aic_)
    scaler = StandardScaler().fit(columns[rows.training])
    standard = scaler.transform(columns)
    curve = LogisticRegression(max_iter=1000).fit(standard[rows.training], truth)  # its ridge survives separation
    predicted[known] = curve.predict_proba(standard[known])[:, 1]
    slopes = curve.coef_[0] / scaler.scale_
    terms = {"intercept": curve.intercept_[0] - slopes @ scaler.mean_} | dict(zip(names, slopes, strict=False))
    return Fit(predicted, terms, 2 * log_loss(truth, predicted[rows.training], normalize=False) + 2 * len(terms))


def predictor_sets(factors: Predictors, clusters: Predictors, measures: Predictors) -> dict[str, Predictors]:
    sets = {BASELINE: {}, FACTORS: factors, "clusters": clusters}
    return sets | ({"imaging measures": measures, "factors and measures": {**factors, **measures}} if measures else {})


def score(truth: np.ndarray, predicted: np.ndarray, is_binary: bool) -> Estimate:
    return auc_estimate(truth, predicted) if is_binary else _r_squared(truth, predicted)


def _r_squared(truth: np.ndarray, predicted: np.ndarray) -> Estimate:
    """The interval is from resampling the subjects."""
    drawn = np.random.default_rng(0).integers(len(truth), size=(len(truth), RESAMPLES))
    values = r2_score(truth[drawn], predicted[drawn], multioutput="raw_values")
    return Estimate(float(r2_score(truth, predicted)), *np.quantile(values, [0.025, 0.975]).tolist())
