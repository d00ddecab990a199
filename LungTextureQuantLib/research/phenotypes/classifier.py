"""Fitting the phenotype classifier, and measuring it on subjects that it has not seen."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ...models.phenotypes import Logistic
from ..folds import subject_folds, visit_weights
from ..inference import RESAMPLES
from .column_tests import group_means

FOLDS = 10
PROFILE_PRIOR_SD = 0.5
COVARIATE_PRIOR_SD = 3.0
"""The ridge penalty, in log odds per standard deviation. Covariates are nearly free, so that the scans are not credited
with what those explain. A penalty tuned in each fold would put the folds on different scales, and lower the pooled AUC.
"""
SCANS = "Scans"
BOTH = "Scans and covariates"
COVARIATES = "Covariates alone"
SAVED = "Scans, with covariates held fixed"


class Sample(NamedTuple):
    """A row for each case."""

    subjects: np.ndarray
    outcome: np.ndarray
    covariates: np.ndarray

    def part(self, chosen: np.ndarray) -> "Sample":
        return Sample(*(array[chosen] for array in self))

    def class_sizes(self) -> list[int]:
        """How many subjects are negative at every visit, and how many positive."""
        negative, positive = (set(self.subjects[self.outcome == value]) for value in (0, 1))
        return [len(negative - positive), len(positive - negative)]

    def folds(self, seed: int) -> np.ndarray:
        """Alike in the outcome and, within it, in categories such as the site."""
        categories = self.covariates[:, np.isin(self.covariates, (0, 1)).all(axis=0)]
        kinds = _kinds(np.column_stack([self.outcome, categories]))
        strata = self.outcome + 1e-3 * kinds / len(kinds)
        return subject_folds(self.subjects, strata, min(FOLDS, *self.class_sizes()), seed)

    def prevalence(self) -> float:
        return float(np.average(self.outcome, weights=visit_weights(self.subjects)))

    def balanced_weights(self) -> np.ndarray:
        """Each subject counts once, and each class as much as the other."""
        share = self.prevalence()
        return visit_weights(self.subjects) / np.where(self.outcome, 2 * share, 2 - 2 * share)


def fit_classifier(profiles: np.ndarray, sample: Sample, prevalence: float) -> Logistic:
    """Ridge logistic regression on profiles and then covariates.

    Classes are balanced, and the intercept then moved to ``prevalence``. Were each fold to learn its own, one that
    holds more positives would predict fewer, and the pooled AUC would fall below 0.5 when there is nothing to find.
    """
    inputs = np.column_stack([profiles, sample.covariates])
    scaler = StandardScaler().fit(inputs, sample_weight=visit_weights(sample.subjects))
    priors = np.repeat([PROFILE_PRIOR_SD, COVARIATE_PRIOR_SD], [profiles.shape[1], sample.covariates.shape[1]])
    fit = LogisticRegression(solver="newton-cholesky")
    fit.fit(scaler.transform(inputs) * priors, sample.outcome, sample.balanced_weights())
    return Logistic(scaler.mean_, scaler.scale_, fit.coef_[0] * priors, np.array(fit.intercept_[0] + logit(prevalence)))


def cross_validate(profiles: Sequence[np.ndarray], sample: Sample, folds: np.ndarray) -> dict[str, np.ndarray]:
    """Each case's probability from the folds that lack it, by model. The first is the classifier's own.

    Args:
        profiles: For each fold, those of all cases, from components that were fitted without the fold.
    """
    both, alone, saved = np.zeros((3, len(folds)))
    for fold, own in enumerate(profiles):
        seen = folds != fold
        unseen = folds == fold
        model = fit_classifier(own[seen], sample.part(seen), sample.prevalence())
        both[unseen] = model.probability(np.column_stack([own, sample.covariates])[unseen])
        if sample.covariates.size:
            saved[unseen] = model.first(own.shape[1]).probability(own[unseen])
            model = fit_classifier(own[seen, :0], sample.part(seen), sample.prevalence())
            alone[unseen] = model.probability(sample.covariates[unseen])
    if not sample.covariates.size:
        return {SCANS: both}
    # Equal covariates must tie. The folds would break each tie the wrong way, and so flatter the scans.
    alike = _kinds(sample.covariates)
    return {BOTH: both, COVARIATES: group_means(alike, alone)[alike], SAVED: saved}


def _kinds(rows: np.ndarray) -> np.ndarray:
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def bootstrap_aucs(
    subjects: np.ndarray, outcome: np.ndarray, probabilities: Mapping[str, np.ndarray], seed: int
) -> dict[str, np.ndarray]:
    """Each model's AUC in the same bootstrap samples of subjects."""
    names, own = np.unique(subjects, return_inverse=True)
    rng = np.random.default_rng(seed)
    aucs = []
    levels = [np.unique(values, return_inverse=True)[1] for values in probabilities.values()]
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[own]
        if (pairs := (weights @ outcome) * (weights @ (1 - outcome))) > 0:
            negatives = [np.bincount(level, weights * (1 - outcome)) for level in levels]
            beaten = [(tied.cumsum() - tied / 2)[level] for tied, level in zip(negatives, levels, strict=True)]
            aucs.append(np.array(beaten) @ (weights * outcome) / pairs)  # roc_auc_score would take ten seconds
    return dict(zip(probabilities, np.array(aucs).T, strict=True))
