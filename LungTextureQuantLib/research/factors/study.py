"""Everything that is computed from a cohort's histograms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.forward_regression import residuals
from ...models.patterns import PatternModel
from ..clinical import Clinical
from ..inference import Estimate
from .associations import Anova, Correlation, anovas, correlations
from .predictions import Fit, Rows, fit_outcome, predictor_sets, score
from .sweep import Candidate, Tallies, choose_best, fit_candidate, with_aic
from .variables import Variables


class Prediction(NamedTuple):
    """``score`` is R² or AUC on the held-out subjects."""

    fit: Fit
    score: Estimate


@dataclass(frozen=True, eq=False)
class FactorStudy:
    """Arrays have an entry for each of ``clinical.cases``.

    Attributes:
        rows: The cases that each outcome's models were fitted and scored on.
        deciding: The outcome whose AIC made one of the ``candidates`` the ``chosen`` one, which has the scores.
            It is empty if no outcome was named.
        predictions: By outcome and by set of predictors.
    """

    clinical: Clinical
    variables: Variables
    is_held_out: np.ndarray
    rows: Mapping[str, Rows]
    deciding: str
    candidates: list[Candidate]
    chosen: Candidate
    predictions: dict[str, dict[str, Prediction]]
    anovas: list[Anova]
    correlations: list[Correlation]

    @property
    def subject_counts(self) -> tuple[int, int]:
        """For training, and held out."""
        subjects = self.variables.subjects
        return len(set(subjects[~self.is_held_out])), len(set(subjects[self.is_held_out]))

    def warnings(self) -> Iterator[str]:
        """Where the study did less than its reader would assume."""
        if not self.deciding:
            yield "Nothing was predicted. For that, name an outcome: a column such as a lung function."
        if (count := self.chosen.scores.shape[1]) < (self.chosen.factors.factors or 0):
            yield f"These histograms hold only {count} of the {self.chosen.factors.factors} factors asked for."
        for name, (matrix, _) in self.variables.covariates.items():
            if _rank(matrix[np.isfinite(matrix).all(axis=1)]) == 1:
                yield f"Not adjusted for {name}, which all cases have alike."
            elif any(_rank(matrix[own.training]) < _rank(matrix[np.concatenate(own)]) for own in self.rows.values()):
                yield f"A value of {name} occurs only among held-out subjects, so predictions cannot allow for it."
        for name in dict.fromkeys(test.column for test in self.anovas if np.isnan(test.df_between)):
            yield f"The groups of {name} were not compared: they are too small, or the covariates determine them."


def _rank(covariates: np.ndarray) -> int:
    """With the intercept."""
    return len(covariates) - residuals(covariates, covariates)[1]


def study_factors(
    clinical: Clinical,
    variables: Variables,
    is_held_out: np.ndarray,
    rows: Mapping[str, Rows],
    tallies: Mapping[PatternModel, Tallies],
    factors: int | None,
    seed: int,
) -> FactorStudy:
    first = variables.one_visit_each()
    deciding = min(variables.outcomes, key=lambda name: bool(variables.outcomes[name].levels), default="")
    fitted = (fit_candidate(*pair, first[~is_held_out[first]], factors, seed) for pair in tallies.items())
    candidates = [with_aic(own, variables, deciding, rows[deciding]) if deciding else own for own in fitted]
    chosen = choose_best(candidates)
    sets = predictor_sets(chosen.score_columns, chosen.cluster_columns, variables.measures)
    predictions: dict[str, dict[str, Prediction]] = {outcome: {} for outcome in rows}
    for outcome, own in rows.items():
        values, levels = variables.outcomes[outcome]
        for name, predictors in sets.items():
            fit = fit_outcome(variables, outcome, own, predictors)
            found = score(values[own.held_out], fit.predicted[own.held_out], is_binary=bool(levels))
            predictions[outcome][name] = Prediction(fit, found)
    tests = anovas(variables, chosen.scores, len(candidates)), correlations(variables, chosen.scores, len(candidates))
    return FactorStudy(clinical, variables, is_held_out, rows, deciding, candidates, chosen, predictions, *tests)
