"""Exploratory factor analysis of histograms, whose shares sum to one."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from .factor_scores import factor_scores, root_shares

MIN_PRESENCE = 0.1
"""A cluster that fewer of the subjects have would make a factor of one or two of them."""
SHUFFLES = 200
NULL_QUANTILE = 0.95
MIN_UNIQUENESS = 0.05
ROTATION_STARTS = 10


class HistogramFactors(TransformerMixin, BaseEstimator):
    """Principal-axis factors of the square roots of the shares, under an oblimin rotation. It needs statsmodels.

    Nothing inverts the correlation matrix, so clusters may outnumber subjects.

    Args:
        factors: By default, parallel analysis decides, and may find none. The data's rank limits the number.
        abnormality: A rough grade for each cluster, which tells the healthy end. Without it the rotation is plain.

    Attributes:
        parameters_: Plain arrays, which ``factor_scores`` applies.
        used_: Whether each cluster took part. The others have no loading.
        eigenvalues_, null_eigenvalues_: Of the correlation matrix, and what chance and closure alone stay under.
        communalities_: Each cluster's share of variance that the factors explain.
        correlations_: Between the factors.
    """

    def __init__(
        self, factors: int | None = None, abnormality: np.ndarray | None = None, random_state: int = 0
    ) -> None:
        self.factors = factors
        self.abnormality = abnormality
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        """``X`` has one histogram for each subject, in any unit."""
        X = validate_data(self, X, ensure_min_samples=3, dtype=float)
        check_non_negative(X, type(self).__name__)
        rng = np.random.default_rng(self.random_state)
        roots = root_shares(X)
        self.used_ = used = (np.mean(X > 0, axis=0) >= MIN_PRESENCE) & (roots.std(axis=0) > 1e-9)
        self.eigenvalues_ = _eigenvalues(roots[:, used])
        nulls = [_eigenvalues(root_shares(_shuffled(roots**2, rng))[:, used]) for _ in range(SHUFFLES)]
        self.null_eigenvalues_ = np.quantile(nulls, NULL_QUANTILE, axis=0)
        above_chance = int(np.cumprod(self.eigenvalues_ > self.null_eigenvalues_).sum())
        count = min(self.factors or above_chance, int(np.sum(self.eigenvalues_ > 1e-6)) - 1)
        compared = roots[:, used]
        if self.abnormality is not None and count > 0:
            compared = _against_health(compared, roots**2 @ self.abnormality)
        pattern, self.correlations_ = _rotated(roots[:, used], compared, count, rng)
        loadings, weights = np.zeros((2, X.shape[1], pattern.shape[1]))
        loadings[used] = pattern
        weights[used] = _score_weights(roots[:, used], pattern, self.correlations_)
        self.communalities_ = np.sum(loadings @ self.correlations_ * loadings, axis=1)
        self.parameters_ = {"mean": roots.mean(axis=0), "loadings": loadings, "weights": weights}
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return factor_scores(self.parameters_, validate_data(self, X, reset=False, dtype=float))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _eigenvalues(columns: np.ndarray) -> np.ndarray:
    """Of their correlation matrix, from the largest."""
    return np.linalg.svd(_standard(columns), compute_uv=False) ** 2 / len(columns)


def _shuffled(shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Independent amounts that, once divided by their sum, are correlated by that alone.

    Dividing by the sum takes a share ``m`` of the variance of a cluster whose mean share is ``m``, as in a multinomial
    or Dirichlet draw. The power gives that back beforehand.
    """
    mean = shares.mean(axis=0).clip(1e-12, 0.99)
    return mean * (rng.permuted(shares, axis=0) / mean) ** ((1 - mean) ** -0.5)


def _rotated(
    roots: np.ndarray, compared: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The pattern matrix and the factors' correlations, the largest factor first.

    The axes are those on which the columns of ``compared`` load most simply, and mostly upwards.
    """
    if count < 1:
        return np.zeros((roots.shape[1], 0)), np.zeros((0, 0))
    from statsmodels.multivariate.factor import Factor
    from statsmodels.multivariate.factor_rotation import rotate_factors

    plain = Factor(corr=np.corrcoef(roots.T), n_factor=count, smc=False).fit().loadings
    scores = _standard(roots @ _score_weights(roots, plain, np.eye(plain.shape[1])))
    relative = _standard(compared).T @ scores / len(roots)
    starts = np.linalg.qr(rng.normal(size=(ROTATION_STARTS, plain.shape[1], plain.shape[1]))).Q
    with np.errstate(divide="ignore"):  # it logs the gradient, which for one factor is zero
        found = [rotate_factors(relative, "quartimin", T=start) for start in starts]
    simplest, turn = min(found, key=lambda own: np.triu(own[0].T ** 2 @ own[0] ** 2, 1).sum())
    turn = turn * np.where(np.sum(simplest**3, axis=0) < 0, -1, 1)
    pattern = plain @ np.linalg.inv(turn).T
    order = np.argsort(-np.sum(pattern**2, axis=0))
    return pattern[:, order], turn[:, order].T @ turn[:, order]


def _against_health(roots: np.ndarray, severity: np.ndarray) -> np.ndarray:
    """Each cluster's ratio, to first order, to the sum of those that shrink as the subjects' severity grows.

    A trait takes its lung from all other clusters, which gives each a negative loading. A plain rotation then takes
    the sum and the difference of two traits for the simplest axes. The ratio is free of that common part.
    """
    growth = (severity - severity.mean()) @ roots
    healthy = np.linalg.norm(roots[:, growth <= max(growth.min(), 0)], axis=1, keepdims=True)
    return roots / roots.mean(axis=0) - healthy / healthy.mean()


def _standard(columns: np.ndarray) -> np.ndarray:
    """A constant column becomes zero."""
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-9)


def _score_weights(roots: np.ndarray, pattern: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Thurstone's regression, on the correlations that the model implies, which are never singular."""
    implied = pattern @ correlations @ pattern.T
    implied += np.diag(np.maximum(1 - np.diag(implied), MIN_UNIQUENESS))
    weights = np.linalg.solve(implied, pattern @ correlations)
    return weights / np.std(_standard(roots) @ weights, axis=0) / roots.std(axis=0)[:, None]
