"""What ``find_phenotypes`` found, and how it is put in words."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.outputs import LabelClass
from ...models.model_file import ModelFile
from ...models.phenotypes import PhenotypeModel
from ...report.figures import COLOURS
from ..inference import DISCOVERY_RATE, Estimate, auc_estimate
from .classifier import BOTH, COVARIATES, SAVED, SCANS, Sample, bootstrap_aucs
from .column_tests import ColumnTests, group_means
from .population import Population

GAIN = "Gain of the scans over the covariates"


class Predictions(NamedTuple):
    """A row for each subject, with the mean over its visits. One whose outcome changes has a row for each outcome."""

    subjects: list[str]
    outcome: np.ndarray
    probabilities: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Phenotypes:
    """Arrays have a row for each of ``population.clinical.cases``.

    Attributes:
        classes: What the table calls the negative and the positive one.
        summaries: Each column's mean over the lungs, then each one's standard deviation.
        tests: Of the columns of ``summaries``.
        profiles: From the whole cohort's components.
        predicted: Out of fold, by model.
    """

    population: Population
    outcome: str
    classes: tuple[str, str]
    covariates: list[str]
    sample: Sample
    seed: int
    folds: np.ndarray
    summaries: np.ndarray
    tests: ColumnTests
    profiles: np.ndarray
    predicted: dict[str, np.ndarray]
    model: PhenotypeModel

    @cached_property
    def _rows(self) -> np.ndarray:
        """Twice the number of the subject's first case, plus the outcome."""
        _, firsts, own = np.unique(self.sample.subjects, return_index=True, return_inverse=True)
        return 2 * firsts[own] + self.sample.outcome

    @cached_property
    def predictions(self) -> Predictions:
        firsts, outcome = np.divmod(np.unique(self._rows), 2)
        probabilities = {name: self.by_subject(values) for name, values in self.predicted.items()}
        return Predictions([self.population.clinical.cases[index].subject for index in firsts], outcome, probabilities)

    @cached_property
    def aucs(self) -> dict[str, Estimate]:
        """Out of fold, by model. The first is that of ``predictions.csv``."""
        subjects, outcome, probabilities = self.predictions
        aucs = {name: auc_estimate(outcome, own) for name, own in probabilities.items()}
        if self.covariates:
            resampled = bootstrap_aucs(np.array(subjects), outcome, probabilities, self.seed)
            limits = np.percentile(resampled[BOTH] - resampled[COVARIATES], [2.5, 97.5]).tolist()
            aucs[GAIN] = Estimate(aucs[BOTH].value - aucs[COVARIATES].value, *limits)
        return aucs

    @property
    def discoveries(self) -> int:
        return int(np.count_nonzero(self.tests.q < DISCOVERY_RATE))

    @property
    def labels(self) -> list[str]:
        return [f"{self.outcome} = {name}" for name in self.classes]

    @property
    def doubts(self) -> list[str]:
        if self.covariates and self.aucs[GAIN].low <= 0:
            return ["The scans are not shown to add to the covariates: the interval of the gain in AUC reaches 0."]
        if not self.covariates and self.aucs[SCANS].low <= 0.5:
            return ["The classifier is not shown to beat chance: the interval of its AUC reaches 0.5."]
        return []

    @property
    def warnings(self) -> list[str]:
        return self.population.warnings + self.doubts

    def by_subject(self, values: np.ndarray) -> np.ndarray:
        """From a row for each case to those of ``predictions``."""
        return group_means(self._rows, values)

    @property
    def contrast(self) -> str:
        negatives, positives = self.sample.class_sizes()
        changing = len(set(self.sample.subjects)) - negatives - positives
        text = f"{self.outcome}: {self.classes[1]} ({positives} subjects) against {self.classes[0]} ({negatives})"
        if changing:
            text += f", and {changing} more whose outcome changes between visits"
        return text

    @property
    def description(self) -> str:
        text = f"Fitted to {self.contrast}, on {len(self.model.columns)} features in {self.model.sampling}."
        if not self.covariates:
            return f"{text} Its cross-validated AUC is {self.aucs[SCANS]}."
        columns = ", ".join(dict.fromkeys(name.partition("=")[0] for name in self.covariates))
        return (
            f"{text} Its covariates ({columns}) are held at the cohort's mean, which gives a cross-validated AUC of "
            f"{self.aucs[SAVED]}. The scans add {self.aucs[GAIN]} to the AUC of the covariates alone."
        )

    def model_file(self) -> ModelFile:
        """For ``analyze --model``. It needs no covariates."""
        classes = tuple(map(LabelClass, (1, 2), ("negative", "positive"), self.labels, COLOURS))
        return self.model.to_file(f"Phenotypes of {self.outcome}", " ".join([self.description, *self.doubts]), classes)

    def sentences(self) -> list[str]:
        tested = np.count_nonzero(np.isfinite(self.tests.q))
        return [
            f"Compared {self.contrast}.",
            f"{self.discoveries} of {tested} column tests differ, at a false discovery rate of {DISCOVERY_RATE:.0%}.",
            *(f"{name}: AUC {estimate}." for name, estimate in self.aucs.items()),
        ]
