"""Linear regression whose predictors are chosen one by one, by F-test."""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data


class PartialCorrelations(NamedTuple):
    """``p`` is also that of the F-test for adding the column to the covariates. Both are NaN for a constant."""

    r: np.ndarray
    p: np.ndarray
    degrees_of_freedom: int


def residuals(values: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, int]:
    """What an intercept and the covariates leave of each column, and its degrees of freedom.

    A column that they explain whole comes back as zeros, and not as rounding errors.

    ``values`` has shape (N, columns), and ``covariates`` (N, covariates).
    """
    design = np.column_stack([np.ones(len(values)), covariates])
    basis = linalg.orth(design / np.maximum(np.linalg.norm(design, axis=0), 1e-300))
    left = values - basis @ (basis.T @ values)
    return left * (np.linalg.norm(left, axis=0) > 1e-9 * np.linalg.norm(values, axis=0)), len(values) - basis.shape[1]


def partial_correlations(columns: np.ndarray, target: np.ndarray, covariates: np.ndarray) -> PartialCorrelations:
    """Pearson's, of each column with the target, given the covariates.

    ``columns`` has shape (N, columns), ``target`` (N,) and ``covariates`` (N, covariates).
    """
    left, freedom = residuals(np.column_stack([target, columns]), covariates)
    with np.errstate(all="ignore"):
        unit = left / np.linalg.norm(left, axis=0)
        r = np.clip(unit[:, 0] @ unit[:, 1:], -1, 1)
        return PartialCorrelations(r, stats.f.sf((freedom - 1) * r**2 / (1 - r**2), 1, freedom - 1), freedom - 1)


class ForwardRegression(RegressorMixin, BaseEstimator):
    """Adds the column that raises R² most, while that has p below ``alpha`` and half the rows are left for the error.

    Args:
        kept: So many of the first columns, the covariates, are always in the model.

    Attributes:
        selected_: The columns, in the order in which they entered.
        coef_: For every column; zero for those that did not enter.
        aic_: Akaike's criterion on the rows that were fitted.
    """

    def __init__(self, kept: int = 0, alpha: float = 0.05) -> None:
        self.kept = kept
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Select columns of ``X``, of shape (N, columns), one at a time, and fit ``y``, of shape (N,)."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=float, ensure_min_samples=2)
        self.selected_ = list(range(self.kept))
        while True:
            r, p, freedom = partial_correlations(X, y.astype(float), X[:, self.selected_])
            if 2 * freedom < len(X) or not np.any(p < self.alpha):
                break
            self.selected_.append(int(np.nanargmax(r**2)))  # in a large cohort, many a p rounds to zero
        scaler = StandardScaler().fit(X)
        fitted = LinearRegression().fit(scaler.transform(X) * np.isin(range(X.shape[1]), self.selected_), y)
        self.coef_ = np.where(np.isin(range(X.shape[1]), self.selected_), fitted.coef_ / scaler.scale_, 0)
        self.intercept_ = float(fitted.intercept_ - scaler.mean_ @ self.coef_)
        error = max(np.mean((y - X @ self.coef_ - self.intercept_) ** 2), np.finfo(float).tiny)
        self.aic_ = float(len(X) * (np.log(2 * np.pi * error) + 1) + 2 * (len(X) - freedom - 1))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """From ``X`` of shape (N, columns) to predictions of shape (N,), in the unit of ``y``."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float) @ self.coef_ + self.intercept_
